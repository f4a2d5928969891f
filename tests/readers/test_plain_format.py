"""The example in docs/reference/plain-format.md does what the page says."""

from datetime import UTC, datetime

from support import manual
from support.project import Project
from support.stored import query

from tellback.core.failures import signature


def test_the_example_carries_a_coding_tools_history(library, tmp_path):
    project = Project(tmp_path / "shop", tmp_path / "logs")
    project.clock = datetime(2026, 1, 31, 9, 1, tzinfo=UTC)
    project.write("cart.py", "total = sum(item.price_in_cents for item in items)\n")
    project.commit("Count in cents")
    example = dict(manual.blocks("jsonl"))["plain-format.md"]
    (tmp_path / "log.jsonl").write_text(example.replace("/work/shop", project.folder.as_posix()))

    assert library.index(tmp_path / "log.jsonl", embed=False).problems == []
    (session,) = library.sessions().items
    assert (session.title, session.branch) == ("Totals in cents", "cents")
    assert query(library, "SELECT model, input, output FROM responses") == [("claude-sonnet-4-5", 1200, 30)]
    error = "AssertionError: the total is not a whole number of cents"
    assert query(library, "SELECT signature FROM errors") == [(signature(error),)]
    (answer,) = library.why("cart.py:1", cwd=project.folder).commits
    assert answer.reason[0].snippet == "Totals are off by a cent. Fix them."
