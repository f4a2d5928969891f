"""Answers each moment of a running session from its own project's history, and never twice."""

from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from tellback.agents.home import Home
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable
from tellback.core.failures import error_line, signature
from tellback.core.patches import parse_patch
from tellback.core.prompts import own_words
from tellback.core.results import RecallItem, RecallMoment
from tellback.core.run import Run
from tellback.core.times import now
from tellback.features.forget import purge_before_reading
from tellback.features.recall import ledger
from tellback.features.recall.checkout import Checkout
from tellback.features.recall.items import Scope, framed
from tellback.privacy.masking import mask
from tellback.search.query import content_stems

_CATCH_UP_SECONDS = 0.6
# A later prompt changes the subject if it has so many words, and no more than this share was used before.
_WORDS_OF_A_SUBJECT = 5
_SAME_SUBJECT = 0.2
_LATER_CAUTION = 1.0
_MOST_SUBJECTS = 3
_READ_CHARACTERS = 4000


def answer(moment: RecallMoment, folder: str, session_id: str, text: str, has_failed: bool) -> str:
    with closing(Home()) as home:
        if moment in home.settings().recall.off or not home.path.exists():
            return ""
        registry = Registry(home)
        if moment in ("start", "compaction"):
            _catch_up(registry)
        if (agent := registry.agent_of_folder(Path(folder))) is None:
            return ""
        purge_before_reading(home, [agent])
        page = ledger.page_of(home, session_id, agent.key)
        told = frozenset(id for entry in page.entries if entry.moment == "prompt" for id in entry.sessions)
        scope = Scope(agent, None, Checkout(Path(folder)), session_id, told)
        words = (
            ledger.marks(content_stems(own_words(text)[:_READ_CHARACTERS])) if moment == "prompt" else set()
        )
        if moment == "prompt":
            items = list(_on_a_new_subject(registry, scope, text, page, words))
        else:
            items = list(_items(moment, scope, text, has_failed))
        if not (items or words):
            return ""
        with ledger.changing_page(home, session_id, agent.key) as page:
            # A compaction makes the agent lose what an earlier one gave back.
            said = {id for entry in page.entries if entry.moment != "compaction" for id in entry.ids}
            recall = framed(moment, (item for item in items if item.id not in said))
            page.subject |= words
            if recall.items:
                ids, sessions = [item.id for item in recall.items], [item.session_id for item in recall.items]
                page.entries.append(ledger.Entry(now(), moment, ids, sessions))
        return recall.text


def _catch_up(registry: Registry) -> None:
    from tellback.ingest.indexer import index_sources

    with suppress(OSError, AgentUnavailable):
        purge_before_reading(registry.home, registry.agents())
        index_sources(registry, registry.home.settings().followed(), Run(seconds=_CATCH_UP_SECONDS))


def _on_a_new_subject(
    registry: Registry, scope: Scope, prompt: str, page: ledger.Page, words: set[int]
) -> Iterable[RecallItem]:
    is_new = len(words) >= _WORDS_OF_A_SUBJECT and len(words & page.subject) <= _SAME_SUBJECT * len(words)
    subjects = sum(entry.moment == "prompt" for entry in page.entries)
    if page.subject and not (is_new and subjects < _MOST_SUBJECTS):
        return ()
    from tellback.embedding import EmbedderLoader
    from tellback.features.recall.related import related
    from tellback.search.cache import SearchCache
    from tellback.search.local import LocalBackend
    from tellback.usage.prices import price_table

    loader = EmbedderLoader(registry.home.path, registry.embedding)
    backend = LocalBackend([scope.agent], lambda: price_table(registry.home.settings()), loader, SearchCache)
    return related(backend, scope, prompt, _LATER_CAUTION * bool(page.subject))


def _items(moment: RecallMoment, scope: Scope, text: str, has_failed: bool) -> Iterable[RecallItem]:
    if moment == "start":
        from tellback.features.recall.brief import brief

        return brief(scope)
    if moment == "compaction":
        from tellback.features.recall.compaction import lost_words

        return lost_words(scope)
    if moment == "failure":
        from tellback.features.recall.failure import known_fix

        line = error_line(text, has_failed=has_failed)
        return known_fix(scope, signature(mask(line)[0])) if line else ()
    from tellback.features.recall.edit import stated_reason

    return [item for change in parse_patch(text) for item in stated_reason(scope, change)][:1]
