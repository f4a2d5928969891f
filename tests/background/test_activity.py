from types import SimpleNamespace
from unittest.mock import Mock

from tellback.features import background


def test_an_idle_library_is_seldom_listed_but_news_shows_at_once(library, monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(background, "time", clock)
    registry = library._registry
    watching = background.Activity(registry)

    def look():
        clock.now += 0.5
        return [agent.id for agent in watching.changed_agents()]

    registry.agent_named("shop")
    assert look() == ["shop"]
    listing = Mock(wraps=registry.agents)
    monkeypatch.setattr(registry, "agents", listing)
    assert [look() for _ in range(100)] == [[]] * 100
    assert listing.call_count < 15

    library.add_memory("Storage", "SQLite.", group_id="shop")
    assert look() == ["shop"]
    registry.agent_named("blog")
    assert look() == ["blog"]
