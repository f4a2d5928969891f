"""The reader in the docs, installed as another package would install it."""

import json
import re

from support.cli import ask, run
from support.needs import REPOSITORY


def documented_reader():
    return re.search(
        r"```python\n(.*?)```", (REPOSITORY / "docs" / "reference/reader-plugins.md").read_text(), re.S
    )[1]


def install(site, name, source):
    info = site / f"{name}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[tellback.readers]\n{name} = {name}:NotesReader\n")
    (site / f"{name}.py").write_text(source)


def test_the_documented_reader_works_beside_a_broken_one(tmp_path, logs):
    install(tmp_path / "site", "notes_reader", documented_reader())
    install(tmp_path / "site", "broken_reader", "import nothing_of_this_name")
    env = {"PYTHONPATH": str(tmp_path / "site")}
    (logs / "a.jsonl").write_text(
        '{"note_id": "1", "topic": "t", "said": "buy oat milk", "at": 1767225600}\n{}\n'
    )
    done = run("index", logs, "--no-embed", env=env)
    assert "broken_reader" in done.stderr
    assert "a.jsonl:2" in done.stdout
    (hit,) = ask("search", "milk", "--tool", "notes", env=env)["results"]
    assert (hit["agent"], hit["kind"], hit["timestamp"]) == ("notes", "prompt", "2026-01-01T00:00:00.000Z")


def test_a_wrong_value_from_a_plug_in_costs_only_its_line(tmp_path, logs):
    install(tmp_path / "site", "notes_reader", documented_reader())
    notes = [(7, "ocelots"), ("t", ["ocelots"]), ("t", "half of \ud83d"), ("t", "ocelots")]
    records = [{"note_id": n, "topic": topic, "said": said, "at": 1} for n, (topic, said) in enumerate(notes)]
    (logs / "a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    report = ask("index", logs, "--no-embed", env={"PYTHONPATH": str(tmp_path / "site")})
    assert report["messages"] == 1
    assert [problem["line"] for problem in report["problems"]] == [1, 2, 3]
    assert "session_id" in report["problems"][0]["reason"]
