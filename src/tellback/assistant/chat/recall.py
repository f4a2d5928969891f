"""Finds what bears on a question in history that the prompt does not hold."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tellback.agents.agent import LocalAgent, ask_each
from tellback.agents.registry import Registry
from tellback.assistant.chat.store import LocalConversationStore
from tellback.core.errors import TellbackError
from tellback.core.results import Progress
from tellback.core.run import Run
from tellback.core.text import estimate_tokens
from tellback.core.times import to_iso
from tellback.embedding import EmbedderLoader
from tellback.embedding.worker import embed_backlog
from tellback.library import Library
from tellback.search import Filters
from tellback.search.context import SMALLEST_BUDGET, hits_wanted, pack
from tellback.search.engine import search
from tellback.search.hits import Found
from tellback.search.query import Period, named_period
from tellback.store import backlog, dialogue
from tellback.store.dialogue import ChatMessage

_ABOUT_THE_TALK = re.compile(r"\b(i|we)\b.{0,20}\b(ask|say|said|tell|told|talk|discuss|work|do\b)", re.I)
_HAS_A_TOPIC = re.compile(
    r"\b(about|regarding|with|on)\s+(?!yesterday|today|last\b|this\b|in\b|on\b|\d|\w+ \d)\w", re.I
)
_SHARE_OF_THE_BEST = 0.5
_MOST_LISTED = 50
_LISTED_CHARACTERS = 200


class Source(NamedTuple):
    agent: str
    timestamp: str | None
    id: str


class Recalled(NamedTuple):
    text: str = ""
    sources: tuple[Source, ...] = ()
    """In the order of the numbers in the text."""


class Recall:
    """Searches the history for a question.

    `others` is an agent or `all`. Without it or `whole_agent`, only this host's sessions count.
    """

    def __init__(
        self,
        home: Path,
        store: LocalConversationStore | None,
        *,
        others: str | None,
        whole_agent: bool,
        notify: Callable[[str], None],
    ) -> None:
        self._library = Library(home)
        self._registry: Registry = self._library._registry
        self._loader: EmbedderLoader = self._library._loader
        self._own = store._agent if store else None
        self._host = store.hostname if store and not (others or whole_agent) else None
        self._others, self._notify = others, notify
        self._can_embed = True
        self._agents()  # an unknown agent is reported before any question

    def close(self) -> None:
        self._library.close()

    def embed_new(self) -> None:
        """Embed one step of the backlog, newest first. The rest of a large one is `index`'s work."""
        if self._own is None or not self._can_embed:
            return
        run, steps = Run(self._on_progress), count()
        try:
            with self._own.read() as database:
                if backlog.model(database) not in (None, self._loader.model_id()):
                    return
            self._can_embed = embed_backlog(self._loader, [self._own], run, lambda: next(steps) > 0)
        except TellbackError as error:
            self._can_embed = False
            run.notice(f"Recall goes on by keyword. {error}")
        for notice in run.report.notices:
            self._notify(notice)

    def find(self, question: ChatMessage, in_prompt: list[ChatMessage], budget: int) -> Recalled:
        agents = self._agents()
        if budget < SMALLEST_BUDGET or not agents:
            return Recalled()
        known = {message.id for message in (*in_prompt, question)}
        text = question.content
        period = named_period(text)
        if period and _ABOUT_THE_TALK.search(text) and not _HAS_A_TOPIC.search(text):
            return self._questions_of(period, agents, known, budget)
        if self._host is None:
            self._library.refresh()
        self.embed_new()
        # What the prompt holds must not make a search look as if it had found something.
        stop = (in_prompt[0] if in_prompt and self._host else question).created_at
        backend = self._library._backend(agents)
        outcome = search(backend, text, "hybrid", Filters(stop=stop), hits_wanted(budget) * 2)
        found = [each for each in outcome.found if each.hit.id not in known and self._may_see(each)]
        if outcome.results.weak:
            # Without vectors a fair match looks weak too, so history that was asked for gets the benefit.
            may_lack_vectors = self._host is None and outcome.results.semantic_coverage < 1
            found = [each for each in found if may_lack_vectors and each.hit.highlights]
        if not found:
            return Recalled()
        floor = outcome.found[0].hit.relevance_score * _SHARE_OF_THE_BEST
        strong = [each for each in found if each.hit.relevance_score >= floor]
        context = pack(replace(outcome, found=strong), budget)
        return Recalled(context.text, tuple(Source(hit.agent, hit.timestamp, hit.id) for hit in context))

    def _agents(self) -> list[LocalAgent]:
        own = [self._own] if self._own else []
        if self._others is None:
            return own
        named = self._registry.select(None if self._others == "all" else self._others)
        return list({agent.database: agent for agent in (*own, *named)}.values())

    def _may_see(self, found: Found) -> bool:
        if self._host is None:
            return True
        with self._registry.select(found.hit.agent)[0].read() as database:
            return dialogue.host_of(database, found.hit.session_id) in (None, self._host)

    def _questions_of(
        self, period: Period, agents: list[LocalAgent], known: set[str], budget: int
    ) -> Recalled:
        """List the prompts of a period: a question about what was asked shares no words with its answer."""
        start, stop = (to_iso(datetime.fromtimestamp(edge / 1000, UTC)) for edge in period)
        answers = ask_each(
            agents,
            lambda _, database: dialogue.prompts_between(database, start, stop, self._host, _MOST_LISTED),
        )
        prompts = [(agent, each) for agent, found in answers for each in found if each.id not in known]
        prompts.sort(key=lambda pair: pair[1].created_at or "", reverse=True)
        lines, sources = ["What the user asked in that period, latest first:"], list[Source]()
        for agent, prompt in prompts:
            day = datetime.fromisoformat(prompt.created_at or start).astimezone().date()
            words = " ".join(prompt.content.split())[:_LISTED_CHARACTERS]
            line = f"[{len(sources) + 1}] {agent.id}, {day}: {words}"
            if estimate_tokens("\n".join([*lines, line])) > budget * 0.7:  # dates cost many tokens
                lines.append("(There was more.)")
                break
            lines.append(line)
            sources.append(Source(agent.id, prompt.created_at, prompt.id))
        return Recalled("\n".join(lines), tuple(sources)) if sources else Recalled()

    def _on_progress(self, progress: Progress) -> None:
        if progress.text:
            self._notify(progress.text)
