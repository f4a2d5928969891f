"""Scores search on any logs and questions: `python -m bench.quality FOLDER QUESTIONS.jsonl...`.

`docs/internals/quality.md` has the format of the questions and says what each figure means.
"""

import argparse
import json
import zlib
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

from tellback import Library

Question = dict[str, Any]
_DEPTH = 30


def open_library(logs: Path, scratch: Path, model: str | None = None) -> Library:
    """Return a library of these logs alone. It is kept, so that they are embedded only once."""
    library = Library(scratch / f"{zlib.crc32(f'{logs.resolve()} {model}'.encode()):08x}")
    library.index(logs, model=model)
    return library


def read_questions(*files: Path) -> list[Question]:
    lines = (line for file in files for line in file.read_text("utf-8-sig").split("\n"))
    return [json.loads(line) for line in lines if line.strip()]


def score(library: Library, question: Question) -> dict[str, float]:
    text, agent = question["query"], question.get("agent")
    results = library.search(text, limit=_DEPTH, agent=agent)
    figures: dict[str, float] = {"weak": results.weak}

    def place(uuids: list[str]) -> int:
        return next((number for number, hit in enumerate(results, 1) if hit.uuid in uuids), _DEPTH + 1)

    if question.get("messages"):
        first = place(question["messages"])
        figures |= {"hit@10": first <= 10, "mrr@10": (first <= 10) / first}
        if question.get("stale"):
            figures["stale_first"] = place(question["stale"]) < first
    if question.get("answer"):
        figures["in_2000"] = _plain(question["answer"]) in _plain(library.context(text, agent=agent).text)
    return figures


def _plain(text: str) -> str:
    return " ".join(text.split()).casefold()


def table(library: Library, questions: list[Question]) -> dict[str, dict[str, float]]:
    """Return the mean figures for each kind of question, and for all that have an answer."""
    rows: defaultdict[str, list[dict[str, float]]] = defaultdict(list)
    for question in questions:
        figures = score(library, question)
        for kind in ["all"] * bool(question.get("messages")) + [question.get("kind", "other")]:
            rows[kind].append(figures)
    return {
        kind: {"questions": len(scored)}
        | {name: mean(each[name] for each in scored if name in each) for one in scored for name in one}
        for kind, scored in rows.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    parser.add_argument("questions", type=Path, nargs="+")
    parser.add_argument("--model", help="as for `tellback index`")
    parser.add_argument("--scratch", type=Path, default=Path(".demo/quality"), help="where indexes are kept")
    arguments = parser.parse_args()
    with open_library(arguments.logs, arguments.scratch, arguments.model) as library:
        for kind, figures in table(library, read_questions(*arguments.questions)).items():
            print(f"{kind:12}", *(f"{name} {round(value, 3):g} " for name, value in figures.items()))


if __name__ == "__main__":
    main()
