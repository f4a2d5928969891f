import json
import shutil
from pathlib import Path

import pytest
from support.claude_logs import ClaudeLog
from support.git import git
from support.stored import found

from tellback import Library


def agents_for(library, logs, *folders):
    for number, folder in enumerate(folders):
        ClaudeLog(logs / f"{number}.jsonl", cwd=folder).prompt("hello")
    library.index(logs, embed=False)
    return {agent.id: agent.sessions for agent in library.agents()}


def test_worktrees_and_subfolders_of_a_repository_are_one_agent(library, logs, tmp_path):
    repository = tmp_path / "shop"
    (repository / "src").mkdir(parents=True)
    git(repository, "init")
    git(repository, "commit", "--allow-empty", "-m", "start")
    git(repository, "worktree", "add", tmp_path / "hotfix")
    assert agents_for(library, logs, tmp_path / "hotfix", repository, repository / "src") == {"shop": 3}


def test_a_worktree_that_is_gone_joins_by_its_suffix(library, logs):
    folders = ["/gone/shop", "/gone/shop/.claude/worktrees/x", "/gone/shop-worktrees/y"]
    assert agents_for(library, logs, *folders) == {"shop": 3}


def test_neither_a_prefix_nor_a_name_groups(library, logs):
    agents = agents_for(library, logs, "/a/shop", "/a/shop/admin", "/b/Shop", "C:\\Users\\dev\\my app")
    assert set(agents) == {"shop", "admin", "Shop-2", "my-app"}


def test_a_home_kept_in_git_does_not_swallow_projects(library, logs, home):
    git(home, "init")
    for name in ("one", "two"):
        (home / name).mkdir()
    assert agents_for(library, logs, home / "one", home / "two") == {"one": 1, "two": 1}


@pytest.mark.parametrize("name", ["everything", "../../escape"])
def test_a_named_agent_is_remembered_with_its_source(library, logs, name):
    ClaudeLog(logs / "a.jsonl", cwd="/work/a").prompt("one")
    library.index(logs, agent=name, embed=False)
    ClaudeLog(logs / "b.jsonl", cwd="/work/b").prompt("two")
    library.index(embed=False)
    (agent,) = library.agents()
    assert agent.sessions == 2
    assert Path(agent.path).parent == library.home / "agents"


def test_in_place_keeps_the_agent_beside_its_logs(library, logs, log):
    log.prompt("one")
    library.index(logs, in_place=True, embed=False)
    ClaudeLog(logs / "-work-blog" / "a.jsonl", cwd="/work/blog").prompt("two")
    assert library.index(embed=False).problems == []
    assert {agent.id: Path(agent.path) for agent in library.agents()} == {
        "shop": logs / "-work-shop" / "tellback",
        "blog": logs / "-work-blog" / "tellback",
    }


@pytest.mark.parametrize("place", ["elsewhere/agents/handed", "home/.claude/projects/client/handed"])
def test_a_copied_folder_is_discovered_and_works(library, logs, log, tmp_path, place):
    log.prompt("carried over")
    library.index(logs, embed=False)
    source = library.agents()[0].path
    library.close()
    shutil.copytree(source, tmp_path / place)
    with Library(tmp_path / "elsewhere") as other:
        assert found(other, "carried", agent="handed") == ["carried over"]


def test_the_users_own_keys_stay_in_an_agents_configuration(library, logs, log):
    log.prompt("one")
    library.index(logs, embed=False)
    path = Path(library.agents()[0].path, "config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"terminal": {"font": "mono"}}))
    library.index()
    config = json.loads(path.read_text())
    assert (config["terminal"], config["working_directories"]) == ({"font": "mono"}, ["/work/shop"])
    assert "granite" in config["embedding_model"]
