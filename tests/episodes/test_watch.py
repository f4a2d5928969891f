import os
import shutil
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest
from support import cli
from support.claude_logs import ClaudeLog
from support.git import git
from support.needs import CACHE, missing
from support.waiting import wait_until

from tellback.core.errors import TellbackError
from tellback.core.git import Repository
from tellback.features.watch.reflog import Position, ask_for_entries, position_name, read_entries
from tellback.features.watch.watching import RepositoryWatch
from tellback.store import backlog


def commit(folder, message, **files):
    for name, text in files.items():
        (folder / f"{name}.txt").write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", message)
    return git(folder, "rev-parse", "HEAD")


class Watching:
    def __init__(self, library, repo):
        self.library, self.repo, self.told = library, repo, set()
        library.watch(repo)
        self.configure(debounce_seconds=0)
        self.restart()

    def configure(self, **values):
        with self.library._registry.home.changing_settings() as settings:
            for name, value in values.items():
                setattr(settings.watch, name, value)

    def restart(self):
        self.watch = RepositoryWatch(self.library._registry, str(self.repo))
        self.watch.look()

    def news(self):
        self.watch.look()
        fresh = [each for each in self.library.episodes(limit=500).items if each.id not in self.told]
        self.told.update(each.id for each in fresh)
        return fresh[::-1]

    def summary(self):
        """The kind of each operation, and the name of each save."""
        return sorted(
            each.name if each.source == "filesystem_watch" else each.content.split()[2].rstrip(":")
            for each in self.news()
            if each.source != "git_context" or "\nDeleted" in each.content
        )


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    git(folder, "init")
    (folder / ".gitignore").write_text("build/\n*.log\n")
    commit(folder, "Begin", a="1\n2\n3\n4\n5\n6\n", b="b\n")
    return folder


@pytest.fixture
def watching(library, repo):
    return Watching(library, repo)


def test_a_commit_gets_its_facts_reason_and_dialogue(library, repo, logs, watching):
    start = (datetime.now(UTC) - timedelta(minutes=2)).isoformat()
    log = ClaudeLog(logs / "-shop" / "a.jsonl", cwd=repo, start=start)
    library.index(logs, embed=False)
    code = "retry_limit = compute_backoff(attempts, ceiling=30)\n"
    log.prompt("The payment gateway drops calls, so add a retry limit")
    log.tool("Write", {"file_path": str(repo / "retry.txt"), "content": code})
    log.reply("x" * 900)
    old, new = git(repo, "rev-parse", "HEAD"), commit(repo, "Limit retries", retry=code)
    metadata, context = (each for each in watching.news() if each.name != "retry.txt")
    assert (metadata.source, context.source) == ("git_metadata", "git_context")
    assert metadata.name.removeprefix("git-metadata-") == context.name.removeprefix("git-context-")
    assert f"from {old} to {new}\nFiles changed: 1\nadded retry.txt" in metadata.content
    reason, dialogue = context.content.split("Conversation at the time")
    assert "prompt: The payment gateway" in reason
    assert dialogue.endswith(f"assistant: {'x' * 499}…")
    assert "compute_backoff" not in dialogue


def test_each_operation_is_recorded_once_and_its_files_never(repo, watching, tmp_path):
    def after(*arguments):
        git(repo, *arguments)
        return watching.summary()

    assert watching.summary() == []
    assert after("checkout", "-b", "side") == ["checkout"]
    commit(repo, "One", **{f"f{n}": f"{n}\n" for n in range(47)})
    commit(repo, "Two", c="c\n")
    assert after("commit", "--amend", "-m", "Second") == sorted(
        ["amend", "commit", "commit", "c.txt", *(f"f{n}.txt" for n in range(47))]
    )
    git(repo, "pack-refs", "--all")
    assert after("checkout", "main") == ["checkout"]
    commit(repo, "Three", d="d\n")
    assert watching.summary() == ["commit", "d.txt"]
    assert after("checkout", "side") == ["checkout"]
    assert after("rebase", "main") == ["rebase"]
    assert after("checkout", "main") == ["checkout"]
    assert after("merge", "--no-ff", "side", "-m", "Join") == ["merge"]
    assert after("reset", "--hard", "HEAD~") == ["reset"]
    git(tmp_path, "clone", repo, "other")
    commit(tmp_path / "other", "Theirs", e="e\n")
    commit(repo, "Ours", g="g\n")
    assert after("pull", "--rebase", tmp_path / "other", "main") == ["commit", "g.txt", "pull"]
    assert after("worktree", "add", tmp_path / "tree") == []
    commit(tmp_path / "tree", "Elsewhere", h="h\n")
    assert any("Worktree: tree" in each.content for each in watching.news())


def test_a_rebase_with_a_conflict_is_recorded_when_it_ends(repo, watching):
    commit(repo, "Ours", b="ours\n")
    git(repo, "checkout", "-b", "side", "HEAD~")
    commit(repo, "Theirs", b="theirs\n")
    watching.news()
    with pytest.raises(subprocess.CalledProcessError):
        git(repo, "rebase", "main")
    assert watching.summary() == []
    (repo / "b.txt").write_text("both\n")
    assert watching.summary() == ["b.txt"]
    git(repo, "add", "b.txt")
    git(repo, "-c", "core.editor=true", "rebase", "--continue")
    assert watching.summary() == ["rebase"]


def test_stashing_and_restoring_are_no_saves(repo, watching):
    (repo / "a.txt").write_text("one\n2\n3\n4\n5\n6\n")
    (repo / "new.txt").write_text("untracked\n")
    assert watching.summary() == ["a.txt", "new.txt"]
    git(repo, "stash", "-u")
    assert watching.summary() == ["stash"]
    commit(repo, "Six", a="1\n2\n3\n4\n5\nsix\n")
    watching.news()
    git(repo, "stash", "pop")
    assert watching.summary() == ["stash"]
    git(repo, "checkout", "--", "a.txt")
    assert watching.summary() == []


def test_edits_right_after_a_checkout_are_told_from_it_despite_filters(repo, watching):
    (repo / ".gitattributes").write_text("*.txt text eol=crlf ident\n")
    commit(repo, "Filters", a="$Id$\nnew\n", b="new\n", c="new\n")
    git(repo, "checkout", "HEAD~")
    watching.news()
    git(repo, "checkout", "main")
    assert b"\r\n" in (repo / "a.txt").read_bytes()
    (repo / "b.txt").write_text("by hand\n")
    (repo / "c.txt").write_text("by hand, and staged\n")
    time.sleep(0.02)  # a tick of the file system's clock
    git(repo, "add", "c.txt")
    assert watching.summary() == ["b.txt", "c.txt", "checkout"]


def test_downtime_a_kill_expiry_and_a_rebuild_repeat_nothing(library, repo, watching):
    state = library._registry.home.state
    before = state.load(position_name(str(repo)), Position)
    for _ in range(2):
        git(repo, "checkout", "main")
    commit(repo, "While off", c="c\n")
    watching.restart()
    assert watching.summary() == ["checkout", "checkout", "commit"]
    state.save(position_name(str(repo)), before)
    git(repo, "reflog", "delete", "--rewrite", "HEAD@{3}")
    library.index(embed=False, rebuild=True)
    watching.restart()
    assert watching.summary() == []
    git(repo, "reflog", "expire", "--expire=now", "--all")
    commit(repo, "Later", d="d\n")
    assert watching.summary() == ["commit", "d.txt"]


def test_saves_are_capped_debounced_and_not_repeated(library, repo, watching):
    watching.configure(debounce_seconds=3600, file_characters=20)
    for text in ("draft", "final " * 50):
        (repo / "a.txt").write_text(text)
        assert watching.news() == []
    watching.configure(debounce_seconds=0)
    (save,) = watching.news()
    assert (save.source, save.content) == ("filesystem_watch", "a.txt\nfinal final final f…")
    for _ in range(2):
        (repo / "a.txt").write_text("final " * 50)
        (repo / "b.txt").touch()
        assert watching.news() == []
        watching.restart()
    library.watch([], files=False)
    (repo / "a.txt").write_text("off")
    assert watching.news() == []


def test_what_is_skipped(repo, watching, tmp_path):
    ignored = ("build/x/out.txt", "run.log", "a/deep.log", "a/build/x/out.txt")
    for name in (*ignored, ".env", "a/id_rsa", "node_modules/p/i.js", ".claude/s.json"):
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text("text\n")
    (repo / "image.png").write_bytes(b"PNG\0")
    (tmp_path / "outside.txt").write_text("private\n")
    (repo / "link.txt").symlink_to(tmp_path / "outside.txt")
    (repo / "a" / "kept.py").write_text("text\n")
    assert watching.summary() == ["a/kept.py"]
    assert watching.watch.folders() == {str(repo), str(repo / "a")}


def test_deletions_at_once_make_one_context(repo, watching):
    (repo / "a.txt").unlink()
    (repo / "b.txt").unlink()
    (episode,) = watching.news()
    assert episode.source == "git_context"
    assert "Deleted 2 files\na.txt\nb.txt" in episode.content


def test_saves_never_crowd_out_conversation(library, repo, logs, watching):
    story = "A long story, in which among many other things the zeppelin is mentioned just once."
    ClaudeLog(logs / "-shop" / "a.jsonl", cwd=repo).prompt(story)
    library.index(logs, embed=False)
    for number in range(12):
        (repo / f"z{number}.txt").write_text(f"zeppelin zeppelin {number}\n")
    watching.news()
    assert [hit.kind for hit in library.search("zeppelin", type="keyword")] == ["prompt", *["episode"] * 2]
    assert len(library.search("zeppelin", type="keyword", kind="episode")) == 10
    with library._registry.agent("shop").read() as database:
        assert backlog.text_of(database, next(backlog.entries(database)).row) == story


def test_odd_repositories_get_one_sentence(library, repo, watching, tmp_path):
    (tmp_path / "plain").mkdir()
    assert "not inside a git repository" in cli.run("watch", tmp_path / "plain", code=1).stderr
    git(tmp_path / "plain", "init")
    assert "no commits yet" in library.watch(tmp_path / "plain").notices[0]
    empty = Watching(library, tmp_path / "plain")
    commit(empty.repo, "First", a="a\n")
    assert empty.summary() == ["a.txt", "commit"]
    shutil.rmtree(repo)
    with pytest.raises(TellbackError, match="is gone"):
        watching.news()
    cli.run("watch", "--remove", repo)
    assert library.watch([]).repositories == [str(empty.repo)]


def test_the_command_enrols_prints_and_catches_up_from_anywhere(repo, tmp_path):
    printed = tmp_path / "printed"

    def start(folder):
        with printed.open("w") as file:
            return subprocess.Popen([*cli.COMMAND, "watch"], cwd=folder, stdout=file, stderr=file)

    def sees(text):
        wait_until(lambda: text in printed.read_text(), text)

    with start(repo) as process:
        try:
            sees("Following")
            commit(repo, "Seen live", c="c\n")
            sees("git commit: Seen live")
            (repo / "src").mkdir()
            (repo / "src" / "new.py").write_text("saved = True\n")
            sees("src/new.py  saved = True")
        finally:
            process.terminate()
    commit(repo, "Made while off")
    with start(tmp_path) as process:
        try:
            sees("git commit: Made while off")
        finally:
            process.terminate()
    assert process.returncode == 0
    assert "Seen live" not in printed.read_text()


def test_a_context_goes_with_the_session_that_it_quotes(library, repo, logs, watching, tmp_path):
    log = ClaudeLog(logs / "a.jsonl", cwd=repo, start=(datetime.now(UTC) - timedelta(minutes=1)).isoformat())
    log.prompt("a private remark")
    watching.configure(files=False)
    library.index(logs, embed=False)
    commit(repo, "Change", a="changed")
    watching.news()
    agent = library.agents()[0].id
    assert library.search("private remark", type="keyword", kind="episode").count == 1
    assert library.export(agent, exclude_sessions=[log.session_id], dry_run=True).messages == 1
    library.forget(session=log.session_id)
    assert library.search("private remark", type="keyword").count == 0

    library.forget(session=library.episodes().items[0].session_id)
    commit(repo, "Later", a="again")
    watching.news()
    library.index(rebuild=True, embed=False)
    assert library.episodes().total == 2
    library.forget(agent=agent)
    assert library._registry.home.settings().watch.repositories == []


def test_a_message_is_read_whatever_encoding_git_would_print(repo, watching):
    git(repo, "config", "i18n.logOutputEncoding", "ISO-8859-1")
    commit(repo, "Rename\n\nFor the café", a="new\n")
    assert any("For the café" in each.content for each in watching.news() if each.source == "git_metadata")


def test_git_tells_the_same_entries_as_the_files_hold(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "files")
    repo = tmp_path / "shop"
    git(tmp_path, "init", repo)
    commit(repo, "Begin", a="a\n")
    repository, logs = Repository(repo), repo / ".git" / "logs"
    assert ask_for_entries(repository, "refs/stash", "stash") == []
    git(repo, "checkout", "-b", "side")
    commit(repo, "Mind the @{1} and the %s", c="c\n")
    git(repo, "worktree", "add", tmp_path / "tree")
    (repo / "a.txt").write_text("changed\n")
    git(repo, "stash")
    for ref, file in (
        ("main-worktree/HEAD", logs / "HEAD"),
        ("worktrees/tree/HEAD", repo / ".git" / "worktrees" / "tree" / "logs" / "HEAD"),
        ("refs/stash", logs / "refs" / "stash"),
    ):
        assert ask_for_entries(repository, ref, "name") == read_entries(file, "name") != []


def test_a_repository_that_keeps_its_refs_in_a_reftable(library, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(CACHE / "git" / "bin"), prepend=os.pathsep)
    repo = tmp_path / "shop"
    try:
        git(tmp_path, "init", "--ref-format=reftable", repo)
    except subprocess.CalledProcessError:
        missing("needs git 2.45")
    old = commit(repo, "Begin", a="a\n")
    watching = Watching(library, repo)
    new = commit(repo, "Go on", a="b\n")
    (metadata,) = (each for each in watching.news() if each.source == "git_metadata")
    assert f"from {old} to {new}" in metadata.content
    git(repo, "worktree", "add", tmp_path / "tree")
    watching.news()
    commit(tmp_path / "tree", "Elsewhere", h="h\n")
    assert watching.summary() == ["commit", "h.txt"]
    (repo / "a.txt").write_text("c\n")
    git(repo, "stash")
    assert watching.summary() == ["stash"]
    git(repo, "checkout", "--orphan", "pages")
    assert watching.summary() == []
    commit(repo, "Pages")
    assert watching.summary() == ["commit"]


def test_enrolling_says_when_reflogs_are_off(library, repo):
    assert library.watch(repo).notices == []
    git(repo, "config", "core.logAllRefUpdates", "no")
    (notice,) = library.watch(repo).notices
    assert "git config core.logAllRefUpdates true" in notice


def test_a_save_that_is_committed_at_once_is_recorded(repo, watching):
    commit(repo, "Quick", a="changed\n", c="new\n")
    assert watching.summary() == ["a.txt", "c.txt", "commit"]
    watching.configure(debounce_seconds=3600)
    (repo / "a.txt").write_text("a draft\n")
    assert watching.summary() == []
    (repo / "a.txt").write_text("the last word\n")
    git(repo, "commit", "-a", "--amend", "-m", "Quicker")
    git(repo, "checkout", "-b", "side")
    assert watching.summary() == ["amend", "checkout"]
    watching.configure(debounce_seconds=0)
    assert [each.content for each in watching.news()] == ["a.txt\nthe last word\n"]


def test_a_conflict_that_is_settled_and_committed_at_once_is_a_save(repo, watching):
    commit(repo, "Ours", b="ours\n", c="c\n")
    git(repo, "checkout", "-b", "side", "HEAD~")
    commit(repo, "Theirs", b="theirs\n")
    watching.news()
    with pytest.raises(subprocess.CalledProcessError):
        git(repo, "merge", "main")
    commit(repo, "Join", b="both\n")
    assert watching.summary() == ["b.txt", "merge"]


def test_what_git_wrote_is_no_save_even_if_it_is_committed_at_once(repo, watching, tmp_path):
    git(repo, "checkout", "-b", "side")
    commit(repo, "Side", c="c\n")
    git(repo, "format-patch", "-1", "--output", tmp_path / "patch")
    git(repo, "checkout", "main")
    watching.news()
    git(repo, "merge", "--squash", "side")
    git(repo, "commit", "-m", "Squashed")
    assert watching.summary() == ["commit"]
    git(repo, "reset", "--hard", "HEAD~")
    watching.news()
    git(repo, "am", tmp_path / "patch")
    assert watching.summary() == ["am"]


@pytest.mark.parametrize("days", [-3, 3])
@pytest.mark.parametrize("is_running", [True, False])
def test_a_commit_with_another_date_gets_the_context_of_when_it_was_made(
    library, repo, logs, watching, days, is_running
):
    started = datetime.now(UTC)
    dated, code = started + timedelta(days=days), "retry_limit = compute_backoff(attempts, ceiling=30)\n"
    then = ClaudeLog(logs / "then.jsonl", cwd=repo, start=(dated - timedelta(minutes=2)).isoformat())
    then.prompt("A talk of another day")
    log = ClaudeLog(logs / "now.jsonl", cwd=repo, start=(started - timedelta(minutes=2)).isoformat())
    log.prompt("Add a retry limit")
    log.tool("Write", {"file_path": str(repo / "retry.txt"), "content": code})
    library.index(logs, embed=False)
    (repo / "retry.txt").write_text(code)
    git(repo, "add", "-A")
    env = os.environ | {f"GIT_{who}_DATE": dated.isoformat() for who in ("AUTHOR", "COMMITTER")}
    git(repo, "commit", "-m", "Limit retries", env=env)
    git(repo, "checkout", "-b", "side", env=env)
    if not is_running:
        watching.restart()
    contexts = [each for each in watching.news() if each.source == "git_context"]
    assert len(contexts) == 2
    for context in contexts:
        assert "user: Add a retry limit" in context.content
        assert "another day" not in context.content
        assert abs(datetime.fromisoformat(context.timestamp) - started) < timedelta(hours=1)
    assert any("prompt: Add a retry limit" in context.content for context in contexts)
