"""Lists the standing instructions that a person gave, with their repeats grouped."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from tellback.agents.agent import LocalAgent, ask_each
from tellback.core.results import Rule
from tellback.core.rules import Reach
from tellback.search.query import content_stems
from tellback.search.turns import sentences
from tellback.store.instructions import Instruction, instructions

# Two sentences are one rule if they share so much of the shorter one's words, and of the longer one's.
_OF_THE_SHORTER = 0.75
_OF_THE_LONGER = 0.4
_COVERED = 0.6
_FORBIDS = re.compile(r"\b(?:never|not|no|dont|avoid|stop)\b|n['’]t\b", re.IGNORECASE)
_INSTEAD = re.compile(r"instead of|rather than|, not\b", re.IGNORECASE)


def list_rules(agents: Sequence[LocalAgent], start: str | None, stop: str | None) -> list[Rule]:
    """Return each project's rules: the most repeated first, and of those the latest."""
    answers = ask_each(agents, lambda _, database: instructions(database, start, stop))
    rules = [rule for agent, said in answers for rule in rules_of(agent.id, said)]
    return sorted(rules, key=lambda rule: (rule.is_firm, rule.count, rule.last or ""), reverse=True)


def rules_of(agent: str, said: Sequence[Instruction]) -> list[Rule]:
    """Group instructions, which come newest first. A rule has the words of its latest general one."""
    groups: list[tuple[frozenset[str], list[Instruction]]] = []
    for each in said:
        stems = content_stems(each.sentence)
        if members := next((members for known, members in groups if _is_same_rule(stems, known)), None):
            members.append(each)
        else:
            groups.append((stems, [each]))
    rules = []
    for _, related in groups:
        # What was said the other way round before no longer holds.
        latest = _stance(related[0].sentence)
        members = [each for each in related if _stance(each.sentence) == latest]
        best = max(members, key=lambda each: each.reach)
        is_firm = best.reach == Reach.LASTING or len({each.session_id for each in members}) > 1
        if is_firm or best.reach == Reach.GENERAL:
            rule = Rule(
                text=best.sentence,
                agent=agent,
                id=best.id,
                session_id=best.session_id,
                count=len({each.id for each in members}),
                first=members[-1].timestamp,
                last=members[0].timestamp,
                is_firm=is_firm,
            )
            rules.append(rule)
    return rules


def _is_same_rule(one: frozenset[str], other: frozenset[str]) -> bool:
    shorter, longer = sorted((len(one), len(other)))
    return len(one & other) >= max(_OF_THE_SHORTER * shorter, _OF_THE_LONGER * longer, 1)


# Every rule is checked against the same sentences.
_stems = lru_cache(maxsize=4096)(content_stems)


def is_covered(sentence: str, text: str) -> bool:
    """Tell whether a sentence of the text, or two lines of it, say about the same."""
    wanted, stance, parts = content_stems(sentence), _stance(sentence), sentences(text)
    spans = (*parts, *map(" ".join, pairwise(parts)))
    near = (each for each in spans if len(wanted & _stems(each)) >= _COVERED * len(wanted))
    return any(_stance(each) == stance for each in near)


def _stance(sentence: str) -> tuple[bool, frozenset[str]]:
    """Return whether a sentence forbids, and what it turns down in favour of something else."""
    wanted, _, refused = _INSTEAD.sub("\0", sentence, count=1).partition("\0")
    return bool(_FORBIDS.search(wanted)), content_stems(" ".join(refused.split()[:1]))
