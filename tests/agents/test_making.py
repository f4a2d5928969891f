"""Making agents from what was last discovered."""

import shutil

import pytest

from tellback.agents import registry as module
from tellback.agents.home import Home
from tellback.agents.identity import Project
from tellback.agents.registry import Registry


@pytest.fixture
def registry(library, monkeypatch):
    monkeypatch.setattr(module, "_RECENT_SECONDS", 1e9)
    return library._registry


def test_many_projects_take_one_discovery(registry, monkeypatch):
    calls = []
    discover = module.discover
    monkeypatch.setattr(module, "discover", lambda *arguments: calls.append(1) or discover(*arguments))
    projects = [f"/work/{number}/app" for number in range(12)]
    made = [registry.agent_for_project(Project((project,))) for project in projects]
    assert [registry.agent_for_project(Project((project,))) for project in projects] == made
    assert len(calls) == 1
    assert len(set(made)) == 12
    assert registry.select(None) == registry.agents()


def test_another_process_is_noticed_even_if_no_timestamp_moved(registry, monkeypatch):
    monkeypatch.setattr(Registry, "stamp", lambda self, settings: "the same")
    other = Registry(Home(registry.home.path), list)
    registry.agent_for_project(Project(("/work/first",)))
    shop = other.agent_named("shop")
    assert registry.agent_for_project(Project(("/work/shop",))).id == "shop-2"
    assert registry.agent("shop") == shop
    blog = other.agent_for_project(Project(("/work/blog",)))
    assert registry.agent_for_project(Project(("/work/blog",))) == blog


def test_an_agent_that_was_just_deleted_is_made_again(registry):
    agent = registry.agent_for_project(Project(("/work/shop",)))
    shutil.rmtree(agent.path)
    assert registry.agent_for_project(Project(("/work/shop",))).database.exists()
