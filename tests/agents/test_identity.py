"""Which folders are one project, by what git and the logs say of their repository."""

import json
import shutil

import pytest
from support.claude_logs import ClaudeLog
from support.codex_logs import CodexLog
from support.git import git
from support.stored import found

from tellback import Library
from tellback.agents.identity import normal_remote
from tellback.core.errors import NotFound

SHOP = "https://forge.example/acme/shop.git"


def sessions_by_agent(library, logs):
    library.index(logs, embed=False)
    return {agent.id: agent.sessions for agent in library.agents()}


def session(logs, cwd, text="hello"):
    log = ClaudeLog(logs / f"{len(list(logs.glob('*.jsonl')))}.jsonl", cwd=cwd)
    log.prompt(text)
    return log


def push(log, remote=SHOP, command="git push"):
    log.tool("Bash", {"command": command}, f"To {remote}\n   1a2b3c4..5d6e7f8  main -> main")


def repository(folder, remote=None):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", f"Start {folder}")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


@pytest.mark.parametrize(
    "url",
    [
        SHOP,
        "https://dev:word@Forge.example/Acme/Shop/",
        "git@forge.example:acme/shop.git",
        "ssh://git@forge.example:2222/acme/shop.git",
        "forge.example:acme/shop",
    ],
)
def test_a_remote_is_the_same_under_any_protocol_and_login(url):
    assert normal_remote(url) == "forge.example/acme/shop"


@pytest.mark.parametrize("url", ["", "/srv/git/shop.git", "../shop", "C:\\git\\shop", "file:///srv/shop"])
def test_a_local_path_is_no_remote(url):
    assert normal_remote(url) is None


def test_clones_are_one_agent_by_their_root_commit(library, logs, tmp_path):
    original = repository(tmp_path / "shop")
    git(tmp_path, "clone", original, tmp_path / "second")
    for folder in (original, original, tmp_path / "second", repository(tmp_path / "other" / "shop")):
        session(logs, folder)
    assert sorted(sessions_by_agent(library, logs).values()) == [1, 3]


def test_a_moved_project_keeps_its_history(library, logs, tmp_path):
    session(logs, repository(tmp_path / "shop"))
    library.index(logs, embed=False)
    (tmp_path / "shop").rename(tmp_path / "store")
    session(logs, tmp_path / "store")
    assert sessions_by_agent(library, logs) == {"shop": 2}


def test_folders_that_are_gone_are_tied_by_the_remote_in_their_logs(library, logs):
    push(session(logs, "/gone/shop"))
    session(logs, "/gone/shop")
    CodexLog(logs, "/gone/copy", git={"repository_url": "git@forge.example:acme/shop"}).prompt("hello")
    linking = session(logs, "/gone/third")
    linking.record({"type": "pr-link", "prUrl": "https://forge.example/acme/shop/pull/7", "prNumber": 7})
    assert sessions_by_agent(library, logs) == {"shop": 4}


@pytest.mark.parametrize(
    "command",
    ["cd ../shop && git push", "git -C /gone/shop push", f"git push {SHOP} main", f"git clone {SHOP}"],
)
def test_a_remote_that_is_not_the_folders_own_is_no_evidence(library, logs, command):
    push(session(logs, "/gone/shop"))
    push(session(logs, "/gone/blog", f"Do it as in {SHOP}"), command=command)
    assert sessions_by_agent(library, logs) == {"shop": 1, "blog": 1}


def test_a_mount_point_does_not_tie_the_repositories_that_it_held(library, logs):
    for name in ("shop", "blog"):
        push(session(logs, f"/gone/{name}"), f"https://forge.example/acme/{name}")
        push(session(logs, "/workspace"), f"https://forge.example/acme/{name}")
    assert sessions_by_agent(library, logs) == {"shop": 2, "blog": 2}


@pytest.mark.parametrize("checkout_first", [True, False])
def test_the_worktrees_of_known_tools_join_their_project(library, logs, checkout_first):
    folders = [
        "/Users/dev/conductor/workspaces/shop/lisbon",
        "/Users/dev/conductor/workspaces/shop/oslo/src",
        "/Users/dev/.codex/worktrees/1a2b/shop",
    ]
    for folder in ["/Users/dev/code/shop", *folders][:: 1 if checkout_first else -1]:
        session(logs, folder)
        library.index(logs, embed=False)
    assert sessions_by_agent(library, logs) == {"shop": 4}


def test_a_worktree_joins_neither_of_two_projects_with_its_name(library, logs):
    for folder in ("/Users/dev/a/shop", "/Users/dev/b/shop", "/Users/dev/.codex/worktrees/1a2b/shop"):
        session(logs, folder)
    assert list(sessions_by_agent(library, logs).values()) == [1, 1, 1]


def test_a_windows_folder_is_one_agent_under_all_its_spellings(library, logs):
    for folder in (
        "C:\\Work\\Shop",
        "c:/work/shop/",
        "\\\\?\\C:\\Work\\Shop",
        "/mnt/c/Work/Shop",
        "/c/Work/Shop",
    ):
        session(logs, folder)
    assert list(sessions_by_agent(library, logs).values()) == [5]


def test_chats_without_a_project_share_an_agent(library, logs):
    for number, folder in enumerate(("2026-03-01/fix-my-printer", "2026-03-02/plan-a-trip")):
        start = f"2026-03-0{number + 1}T10:00:00Z"
        CodexLog(logs, f"/Users/dev/Documents/Codex/{folder}", start).prompt("hello")
    assert sessions_by_agent(library, logs) == {"Codex": 2}


@pytest.fixture
def fresh_clone(library, logs, tmp_path, monkeypatch):
    """A folder that has only its remote in common with the project in the logs."""
    push(session(logs, "/gone/shop", "the basket is in Redis"))
    session(logs, "/gone/blog", "the drafts are in Redis")
    library.index(logs, embed=False)
    clone = repository(tmp_path / "another-name", "git@forge.example:acme/shop.git")
    (clone / "src").mkdir()
    monkeypatch.chdir(clone / "src")
    return clone


def test_a_dot_is_the_project_of_the_current_folder(library, fresh_clone):
    assert found(library, "Redis", agent=".") == ["the basket is in Redis"]
    assert library.agent_for(fresh_clone) == "shop"


def test_a_note_in_a_fresh_clone_joins_the_projects_history(library, fresh_clone):
    assert library.add_memory("Note", "Redis stays", project=fresh_clone).agent == "shop"
    assert len(found(library, "Redis", agent=".")) == 2


def test_a_dot_in_a_folder_without_history_says_so(library, fresh_clone, tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "new" / "shop"))
    with pytest.raises(NotFound, match="has no history yet"):
        library.search("Redis", agent=".")


def test_doctor_names_the_merges_for_a_library_that_knew_only_folders(library, logs, tmp_path):
    """Each folder gets an agent in a library of its own, as one that groups by folder alone would give it."""
    projects = {}
    for name in ("shop", "copy"):
        log = session(logs / name, f"/gone/{name}")
        push(log)
        if name == "shop":
            log.reply("The larger one.")
        with Library(tmp_path / name) as apart:
            apart.index(logs / name, embed=False)
            projects |= json.loads((apart.home / "config.json").read_text())["projects"]
        shutil.copytree(apart.home / "agents" / name, library.home / "agents" / name)
    (library.home / "config.json").write_text(json.dumps({"projects": projects}))

    (finding,) = (each for each in library.doctor().findings if each.check == "projects")
    assert "`tellback merge copy shop`" in finding.advice
