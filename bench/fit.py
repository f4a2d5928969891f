"""Fits the ranker's points: `python -m bench.fit --set FOLDER QUESTIONS.jsonl [--set ...]`.

It makes an answering message as likely as it can be under a softmax of the scores, in hybrid and in keyword
search, and the current statement likelier than the outdated one. Each set counts the same. The points that
it prints go into `search/ranking.py`. Lateness depends on the points there, so run it twice after a change.
"""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.quality import Question, open_library, read_questions
from tellback import Library
from tellback.search import Filters
from tellback.search.candidates import Flags, Floats, Integers, Request
from tellback.search.engine import candidates_for
from tellback.search.evidence import Column, Evidence, lateness
from tellback.search.query import parse_query
from tellback.search.ranking import POINTS, best_of, total

_NAMES = list(POINTS)
_DIALOGUE_CANDIDATES = 200
_TOOL_CANDIDATES = 30
_KEYWORD_WEIGHT = 0.3
_STALE_WEIGHT = 2.0
_SHRINKAGE = 0.0005
_FOLDS = 3


class Example(NamedTuple):
    evidence: Floats
    """A row for each candidate."""
    is_answer: Flags
    weight: float
    set: int
    number: int
    is_scored: bool
    """Whether it is a whole hybrid search."""


def examples(library: Library, questions: Sequence[Question], set: int) -> Iterator[Example]:
    for number, question in enumerate(each for each in questions if each.get("messages")):
        for use_meaning, weight in ((True, 1.0), (False, _KEYWORD_WEIGHT)):
            evidence, uuids = _candidates(library, question, use_meaning)
            is_answer, weight = np.isin(uuids, question["messages"]), weight / len(questions)
            yield Example(evidence, is_answer, weight, set, number, use_meaning)
            if (is_stale := np.isin(uuids, question.get("stale", []))).any():
                both = is_answer | is_stale
                yield Example(evidence[both], is_answer[both], weight * _STALE_WEIGHT, set, number, False)


def _candidates(library: Library, question: Question, use_meaning: bool) -> tuple[Floats, list[str]]:
    """Return the evidence for the best candidates, and their records' ids."""
    backend = library._backend(library._select(question.get("agent")))
    request = Request(parse_query(question["query"]), Filters(), 10, True, use_meaning)
    request, found = candidates_for(backend, request)
    evidence, documents = (
        Evidence(request.query, found.candidates, found.statistics),
        found.candidates.dialogue.documents,
    )
    scores = total(said := list(evidence.of_dialogue()), len(documents))
    rows = best_of(np.flatnonzero(evidence.strength > 0), scores, _DIALOGUE_CANDIDATES)
    late = _matrix(lateness(request.query, documents.time[rows], scores[rows]), np.arange(len(rows)))
    scores = total(used := list(evidence.of_tool_text()), len(evidence.tool_rows))
    best = best_of(np.arange(len(scores)), scores, _TOOL_CANDIDATES)
    keys = [found.locate(True, row)[0] for row in rows]
    keys += [found.locate(False, row)[0] for row in evidence.tool_rows[best]]
    stored = backend.read(keys)
    matrix = np.concatenate([_matrix(said, rows) + late, _matrix(used, best)])
    return matrix, [stored[key][0].uuid or "" for key in keys]


def _matrix(columns: Iterable[Column], rows: Integers) -> Floats:
    matrix = np.zeros((len(rows), len(_NAMES)))
    for name, values in columns:
        if name in POINTS:
            matrix[:, _NAMES.index(name)] = values[rows]
    return matrix


def fit(all_examples: Sequence[Example], without: Sequence[str] = ()) -> Floats:
    """Return the best points, by Newton's method."""
    usable = [each for each in all_examples if each.is_answer.any()]
    evidence = np.concatenate([each.evidence for each in usable]) * ~np.isin(_NAMES, without)
    is_answer = np.concatenate([each.is_answer for each in usable])
    sizes, weights = np.array([len(each.evidence) for each in usable]), np.array([e.weight for e in usable])
    starts, row_weights = np.cumsum(sizes) - sizes, np.repeat(weights, sizes)

    def shares(odds: Floats) -> Floats:
        return odds / np.repeat(np.add.reduceat(odds, starts), sizes)

    points = np.zeros(len(_NAMES))
    for _ in range(25):
        odds = np.exp(evidence @ points)
        likely, wanted = shares(odds), shares(odds * is_answer)
        centred = evidence - np.repeat(np.add.reduceat(evidence * likely[:, None], starts), sizes, axis=0)
        curvature = (centred.T * (likely * row_weights)) @ centred + _SHRINKAGE * np.eye(len(points))
        step = np.linalg.solve(curvature, ((wanted - likely) * row_weights) @ evidence - _SHRINKAGE * points)
        points += step / max(1, np.abs(step).max() / 2)
    return points


def held_out(all_examples: Sequence[Example], without: Sequence[str] = ()) -> str:
    """Return each set's hit@10 and MRR by scores alone, under points that were fitted on other questions."""
    fitted = [fit([e for e in all_examples if e.number % _FOLDS != fold], without) for fold in range(_FOLDS)]
    places: dict[int, list[int]] = {}
    for each in (each for each in all_examples if each.is_scored):
        scores = each.evidence @ fitted[each.number % _FOLDS]
        best = scores[each.is_answer].max(initial=-np.inf)
        places.setdefault(each.set, []).append(int((scores > best).sum()) + 1)
    found = map(np.array, places.values())
    return "   ".join(f"{(each <= 10).mean():.2f} {((each <= 10) / each).mean():.2f}" for each in found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--set", type=Path, nargs=2, action="append", required=True, metavar=("FOLDER", "FILE")
    )
    parser.add_argument("--without", action="append", default=[], help="also score without these: a,b")
    parser.add_argument("--scratch", type=Path, default=Path(".demo/quality"), help="where indexes are kept")
    arguments = parser.parse_args()
    found: list[Example] = []
    for number, (logs, file) in enumerate(arguments.set):
        with open_library(logs, arguments.scratch) as library:
            found += examples(library, read_questions(file), number)
    for name, points in zip(_NAMES, fit(found), strict=True):
        print(f'    "{name}": {points:.1f},')
    print(held_out(found), "  held out")
    for names in arguments.without:
        print(held_out(found, names.split(",")), "  without", names)


if __name__ == "__main__":
    main()
