import json
import shutil
import urllib.request

import pytest
from support.cli import ask, run
from support.git import git
from support.project import CART
from support.server import running_server

from tellback.core.errors import TellbackError
from tellback.core.git import Repository
from tellback.features.why.commits import questions_about


def test_the_reason_skips_nudges_and_quotes_what_they_approved(project, why):
    session = project.session("Customers say that totals are off by a cent. What is going on?")
    session.reply(
        "Floats lose cents to rounding when totals are summed. I propose to count in whole cents instead."
    )
    session.prompt("yes, go ahead")
    session.write("cart.py", CART)
    session.reply(
        "Totals are now whole cents from end to end, which removes the rounding that customers had seen."
    )
    session.prompt("commit")
    session.commit("Count totals in whole cents")
    session.reply(
        "Committed, and all of the tests pass on this branch, so there is nothing more to do here today."
    )
    reason = why("HEAD")[0].reason
    assert [(said.part, said.snippet[:12]) for said in reason] == [
        ("prompt", "Customers sa"),
        ("proposal", "Floats lose "),
        ("explanation", "Totals are n"),
    ]


def test_a_line_gets_the_turn_that_wrote_it(project, why):
    session = project.session("Add up the cart in whole cents, please.")
    session.write("cart.py", CART)
    session.prompt("Now cap an order at fifty items, since the warehouse cannot pack more.")
    session.edit("cart.py", "def total", "MOST_ITEMS_IN_ONE_ORDER = 50\ndef total")
    for expected_sha in (None, "committed"):
        (change,) = why("cart.py:1")
        assert bool(change.sha) == bool(expected_sha)
        assert "warehouse" in change.reason[-1].snippet
        assert "whole cents" in why("cart.py:4")[0].reason[-1].snippet
        project.commit("Cart")


def test_several_lines_get_each_change_once(project, why):
    session = project.session("Add up the cart in whole cents, please.")
    session.write("cart.py", CART)
    project.commit("Cart")
    session.prompt("Now cap an order at fifty items, since the warehouse cannot pack more.")
    session.edit("cart.py", "def total", "MOST_ITEMS_IN_ONE_ORDER = 50\ndef total")
    cap, cart = why("cart.py:1-99")
    assert (cap.sha, cart.subject) == (None, "Cart")
    assert "warehouse" in cap.reason[-1].snippet
    assert "whole cents" in cart.reason[-1].snippet


def test_the_changes_of_several_lines_come_newest_first(project, why):
    text = ""
    for word in ("First", "Second", "Third"):
        text += f"{word} of the steps\n"
        project.write("steps.txt", text)
        project.commit(word)
    project.write("steps.txt", f"{text}Not committed\n")
    subjects = [change.subject for change in why("steps.txt:1-4")]
    assert subjects == ["Uncommitted change to steps.txt:1-4", "Third", "Second", "First"]
    cut = run("why", "steps.txt:1-3", "--limit", "1", cwd=project.folder)
    assert "Third" in cut.stdout
    assert "--limit" in cut.stderr
    answer = json.loads(
        run("why", "steps.txt:1-3", "HEAD", "--limit", "1", "--json", cwd=project.folder).stdout
    )
    assert answer["cut_short"] == {"steps.txt:1-3": answer["notices"][0]}


def test_an_uncommitted_change_comes_before_the_commits(project, why):
    session = project.session("Say in the README that we ship abroad.")
    session.edit("README.md", "tools.\n", "tools.\nWe ship to every country in the European Union.\n")
    change, start = why("./README.md")
    assert (change.sha, change.links[0].session_id, start.subject) == (None, session.id, "Start")


def test_a_shallow_clone_links_what_it_can_and_says_so(project, why, library, tmp_path):
    session = project.session("Count in whole cents.")
    session.write("cart.py", CART)
    session.commit("Count in cents")
    project.commit("Empty, by hand")
    why("HEAD")
    git(tmp_path, "clone", "--depth", 2, project.folder.as_uri(), "shallow")
    answer = library.why(["HEAD", "HEAD~1"], cwd=tmp_path / "shallow")
    assert [len(commit.links) for commit in answer.commits] == [0, 1]
    assert "--unshallow" in answer.notices[0]


def test_a_clone_that_lacks_a_blob_goes_on_with_the_rest(project, why):
    session = project.session("Count in whole cents.")
    session.write("cart.py", CART)
    project.write("large.bin", "data")
    project.commit("Cart")
    blob = project.git("rev-parse", "HEAD:large.bin")
    (project.folder / ".git" / "objects" / blob[:2] / blob[2:]).unlink()
    assert [link.session_id for link in why("HEAD")[0].links] == [session.id]


@pytest.mark.parametrize(
    ("target", "code", "words"),
    [
        ("no-such-branch", 1, "neither a revision nor a path"),
        ("a..b", 1, "neither a revision nor a path"),
        ("--output=x", 1, "neither a revision nor a path"),
        ("README.md:9", 2, "has 1 line"),
        ("gone.py:1", 1, "no file gone.py"),
        ("../elsewhere", 1, "outside the repository"),
    ],
)
def test_a_wrong_target_gets_one_sentence(project, target, code, words):
    (line,) = run("why", "--no-refresh", "--", target, cwd=project.folder, code=code).stderr.splitlines()
    assert words in line


def test_outside_a_repository_and_in_an_empty_one(tmp_path):
    assert "not inside a git repository" in run("why", "--no-refresh", "HEAD", cwd=tmp_path, code=1).stderr
    git(tmp_path, "init", "empty")
    assert "no commits yet" in run("why", "--no-refresh", "HEAD", cwd=tmp_path / "empty", code=1).stderr


def test_from_the_first_index_to_the_terminal_and_the_api(project, logs):
    session = project.session("Totals are off by a cent; count in whole cents.")
    session.write("cart.py", CART)
    sha = session.commit("Count in cents")
    project.commit("By hand")
    assert f"tellback why {sha[:8]}" in run("index", logs, "--no-embed", cwd=project.folder).stdout
    printed = run("why", "HEAD~2..", cwd=project.folder).stdout
    assert "Totals are off" in printed
    assert "No indexed conversation" in printed
    with (
        running_server() as url,
        urllib.request.urlopen(f"{url}/api/agents/shop/why?target={sha}") as response,
    ):
        assert json.load(response)["commits"] == ask("why", sha, cwd=project.folder)["commits"]


def test_a_line_is_blamed_though_the_revisions_to_ignore_are_missing(project, why):
    project.git("config", "blame.ignoreRevsFile", ".git-blame-ignore-revs")
    assert why("README.md:1")[0].subject == "Start"


def test_a_line_of_a_file_whose_name_git_quotes(project):
    project.write('the "cart".py', CART)
    project.commit("Cart")
    (subject,) = questions_about(Repository(project.folder), project.folder, 'the "cart".py:1', 1)
    assert subject.path == 'the "cart".py'


@pytest.mark.parametrize("variable", ["GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"])
def test_the_shell_may_have_its_own_way_with_paths(why, monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert [change.subject for change in why("README.md")] == ["Start"]


def test_a_repository_that_git_refuses_is_not_called_no_repository(project, why, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(TellbackError, match="`git status` there says why"):
        why("HEAD")


def test_a_sha_256_repository(project, why):
    shutil.rmtree(project.folder / ".git")
    project.git("init", "--object-format=sha256")
    session = project.session("Count in whole cents.")
    session.write("cart.py", CART)
    sha = session.commit("Count in cents")
    (change,) = why("cart.py:1")
    assert (len(sha), change.sha, change.links[0].confidence) == (64, sha, "certain")
