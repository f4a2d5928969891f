import shutil

import pytest
from support.codex_logs import CodexLog
from support.git import git
from support.project import CART

from tellback import Library

TAX = """def tax(cents, country):
    # Rates come from the ministry's table, refreshed every January.
    return round(cents * RATES_BY_COUNTRY[country])
"""


def links(commit):
    return [(link.session_id, link.confidence) for link in commit.links]


@pytest.mark.parametrize(("options", "words"), [((), "printed its sha"), (("-q",), "with this subject")])
def test_a_commit_that_a_session_made(project, why, options, words):
    session = project.session("Totals are off by a cent; count in whole cents.")
    session.write("cart.py", CART)
    sha = session.commit("Count in cents", *options)
    (commit,) = why("HEAD")
    assert (commit.sha, commit.subject, links(commit)) == (sha, "Count in cents", [(session.id, "certain")])
    assert words in commit.links[0].evidence
    assert [said.part for said in commit.reason] == ["prompt"]


def test_a_squash_with_a_new_message_on_a_clone_elsewhere(project, why, tmp_path):
    project.git("switch", "-c", "work")
    session = project.session("Count in whole cents.")
    session.write("src/cart.py", CART)
    session.commit("wip")
    project.git("switch", "main")
    project.git("merge", "--squash", "work")
    project.commit("Something else entirely")
    project.git("branch", "-D", "work")
    git(tmp_path, "clone", project.folder, "renamed")
    shutil.rmtree(project.folder)
    assert links(why("HEAD", cwd=tmp_path / "renamed")[0]) == [(session.id, "likely")]


def test_a_rebase_keeps_the_link_and_the_rebaser_gets_none(project, why):
    project.git("switch", "-c", "work")
    author = project.session("Count in whole cents.")
    author.write("cart.py", CART)
    author.commit("Count in cents")
    project.git("switch", "main")
    project.write("notes.txt", "Meanwhile, on the main branch.\n")
    project.commit("Notes")
    rebaser = project.session("Bring the branch up to date.")
    project.git("rebase", "main", "work")
    rebaser.tool(
        "Bash", {"command": "git commit --allow-empty -m x; git log"}, project.git("log", "--oneline")
    )
    assert links(why("work")[0]) == [(author.id, "certain")]


def test_two_sessions_at_once_each_get_their_own(project, why):
    first, second = project.session("Count in whole cents."), project.session("We must charge sales tax.")
    first.write("cart.py", CART)
    second.write("tax.py", TAX)
    for path in ("cart.py", "tax.py"):
        project.git("add", path)
        project.git("commit", "-m", f"Add {path}")
    assert [links(commit) for commit in why("HEAD~2..HEAD")] == [
        [(second.id, "likely")],
        [(first.id, "likely")],
    ]


def test_a_bot_that_commits_during_a_long_session_gets_no_link(project, why):
    session = project.session("Count in whole cents.")
    session.write("cart.py", CART)
    session.commit("Count in cents")
    project.write("cart.py", CART + "LOCKED_VERSION_OF_THE_PRICING_LIBRARY = '4.2.1'\n")
    project.commit("Bump the pricing library", "--author", "renovate[bot] <bot@example.com>")
    session.write("tax.py", TAX)
    (commit,) = why("HEAD")
    assert (commit.links, commit.reason) == ([], [])


def test_neither_a_refused_edit_nor_a_later_one_links(project, why):
    session = project.session("Count in whole cents.")
    session.tool("Write", {"file_path": "cart.py", "content": CART}, "The user refused.", is_error=True)
    project.write("cart.py", CART)
    project.commit("By hand")
    session.write("cart.py", CART)
    assert why("HEAD")[0].links == []


def test_a_commit_that_only_removes_lines(project, why):
    project.write("cart.py", CART + TAX)
    project.commit("Both")
    session = project.session("The payment provider adds tax now, so ours must go.")
    session.edit("cart.py", TAX, "")
    project.commit("Tidy")
    assert links(why("HEAD")[0]) == [(session.id, "likely")]


@pytest.mark.parametrize("command", ["git rm -q old/cache.py", "cd old && rm -f *.py", "rm -rf 'old'"])
def test_a_deleted_path(project, why, command):
    project.write("old/cache.py", CART)
    project.commit("Cache")
    session = project.session("Nothing reads the cache any more; remove it.")
    shutil.rmtree(project.folder / "old")
    session.tool("Bash", {"command": command})
    project.commit("Tidy")
    deletion, creation = why("old/cache.py")
    assert (links(deletion), creation.links) == ([(session.id, "likely")], [])
    assert "Nothing reads the cache" in deletion.reason[0].snippet


def test_a_file_that_was_deleted_and_never_committed(project, why):
    session = project.session("That scratch script has served its purpose.")
    session.tool("Bash", {"command": "rm scratch.py"})
    (change,) = why("scratch.py")
    assert (change.sha, links(change)) == (None, [(session.id, "likely")])


def test_a_rename_is_linked_and_a_line_is_followed_through_it(project, why):
    author = project.session("Count in whole cents.")
    author.write("cart.py", CART)
    project.commit("Cart")
    mover = project.session("The product calls it a basket, so the code should too.")
    mover.git("git mv cart.py basket.py", "mv", "cart.py", "basket.py")
    project.commit("Rename")
    assert links(why("HEAD")[0]) == [(mover.id, "likely")]
    assert links(why("basket.py:3")[0]) == [(author.id, "likely")]


def test_a_codex_patch_and_a_here_document(project, why, logs):
    codex = CodexLog(logs, cwd=str(project.folder), start=project.clock.isoformat())
    codex.prompt("Count in whole cents.")
    added = "".join(f"+{line}\n" for line in CART.splitlines())
    codex.tool("apply_patch", {"input": f"*** Begin Patch\n*** Add File: cart.py\n{added}*** End Patch"})
    project.write("cart.py", CART)
    project.commit("Cart")
    shell = project.session("We must charge sales tax.")
    shell.tool("Bash", {"command": f"cat > tax.py <<'END'\n{TAX}END"})
    project.write("tax.py", TAX)
    project.commit("Tax")
    assert [len(commit.links) for commit in why("HEAD~2..")] == [1, 1]


def test_links_survive_export_import_and_rebuild(project, why, library, tmp_path):
    session = project.session("Count in whole cents.")
    session.write("src/größe cart.py", CART)
    project.commit("Cart")
    why("HEAD")
    library.export("shop", tmp_path / "shop.tar.gz")
    with Library(tmp_path / "other") as other:
        other.import_agent(tmp_path / "shop.tar.gz")
        for _ in range(2):
            assert links(other.why("HEAD", cwd=project.folder).commits[0]) == [(session.id, "likely")]
            other.index(rebuild=True, embed=False)
