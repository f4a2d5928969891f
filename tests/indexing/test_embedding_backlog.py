import json
import re

import numpy as np
import pytest
from support.claude_logs import ClaudeLog
from support.stored import query

from tellback import Library, TellbackError
from tellback.core.run import Run
from tellback.core.settings import DEFAULT_MODEL, SMALL_MODEL, EmbeddingSettings
from tellback.core.times import now
from tellback.embedding import model_files
from tellback.embedding.order import start_of_recent
from tellback.embedding.passages import cut_passages
from tellback.embedding.worker import BacklogWorker


def set_model(library, model):
    path = library.home / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"embedding": {"model": str(model)}}))


def test_the_end_of_a_long_message_is_found_by_meaning(library, logs, log):
    ending = "My puppy chewed through the garden hose. The puppy then dug up the lawn and barked. " * 4
    log.reply("The invoice table has twelve columns. " * 200 + f"\n\n{ending}")
    log.reply("The pricing page needs a new header.")
    library.index(logs)
    hit = library.search("dog destroyed something outdoors", type="semantic")[0]
    assert "puppy" in hit.snippet


@pytest.mark.parametrize("text", ["a b. " * 900, "数" * 3000, "x" * 3000, "  short  ", "\n\n"])
def test_passages_hold_all_of_a_text(text):
    pieces = [text[start:stop] for start, stop in cut_passages(text)]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(0 < len(piece) <= 700 for piece in pieces)


def test_identical_text_is_embedded_once(library, logs, log):
    log.prompt("run the tests")
    ClaudeLog(logs / "b.jsonl", cwd="/work/other").prompt("run the tests")
    assert library.index(logs).passages_embedded == 1
    log.prompt("run the tests")
    assert library.index().passages_embedded == 0
    results = library.search("execute checks", type="semantic")
    assert (results.count, results.semantic_coverage) == (3, 1)


def test_the_backlog_resumes_and_goes_newest_first(library, logs, log, monkeypatch):
    monkeypatch.setattr("tellback.embedding.worker._MESSAGES_PER_STEP", 1)
    for text in ("oldest apples", "middle pears", "newest plums"):
        log.prompt(text)

    def interrupt(progress):
        if progress.stage == "embedding" and progress.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        library.index(logs, progress=interrupt)
    results = library.search("fruit", type="semantic")
    assert [hit.content for hit in results] == ["newest plums"]
    assert results.semantic_coverage == pytest.approx(1 / 3, abs=0.001)
    assert library.index().passages_embedded == 2


def test_recent_prompts_and_conclusions_go_first_across_agents(library, logs, log, tmp_path):
    old = ClaudeLog(logs / "old.jsonl", cwd="/work/other")
    old.prompt("old prompt")
    old.reply("old narration")
    old.tool("Bash", {"command": "ls"}, "src")
    old.reply("old conclusion")
    old.path.write_text(re.sub(r'("timestamp": ?")\d{4}', r"\g<1>2020", old.path.read_text()))
    for name, each in (("first", log), ("second", ClaudeLog(logs / "b.jsonl", cwd="/work/other"))):
        each.prompt(f"{name} prompt")
        each.reply(f"{name} narration")
        each.tool("Bash", {"command": "ls"}, "src")
        each.reply(f"{name} conclusion")
    log.prompt("long " * 2000)
    library.index(logs, embed=False)
    embedded = []

    class Recorder:
        def embed(self, texts):
            embedded.extend(text[:17] for text in texts if text != "ready")
            return np.ones((len(texts), 4), np.float32)

    BacklogWorker("recorder", Recorder, Run()).work_off(library._registry.agents())
    order = list(dict.fromkeys(embedded))
    assert set(order[:4]) == {"first prompt", "first conclusion", "second prompt", "second conclusion"}
    assert set(order[4:7]) == {"first narration", "second narration", "long long long lo"}
    assert order[7:] == ["old prompt", "old conclusion", "old narration"]


def test_a_time_in_the_future_does_not_make_the_present_old():
    assert start_of_recent("2999-01-01T00:00:00.000Z") < now()
    assert start_of_recent("2020-03-31T00:00:00.000Z") == "2020-03-01T00:00:00.000Z"
    assert start_of_recent("0001-01-01T00:00:00.000Z") == ""


def test_another_model_embeds_again_and_never_mixes(library, logs, log, tmp_path):
    log.prompt("the cat sat on the mat")
    library.index(logs, model="small")
    for name, path in model_files(EmbeddingSettings(SMALL_MODEL), library.home / "models").items():
        target = tmp_path / "model" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(path.read_bytes() + (b" " if name.endswith("tokenizer.json") else b""))
    set_model(library, tmp_path / "model")
    results = library.search("kitten")
    assert (results.count, results.semantic_coverage) == (0, 0)
    assert "another model" in results.notices[0]
    assert library.index().passages_embedded == 1
    assert library.search("kitten").count == 1
    assert query(library, "SELECT length(data) FROM vectors") == [(384,)]


def test_without_a_model_everything_goes_on_by_keyword(library, logs, log, tmp_path, monkeypatch):
    log.prompt("the cat sat on the mat")
    library.index(logs)
    log.prompt("the cat left")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    with Library() as bare:
        set_model(bare, tmp_path / "no-such-model")
        assert "by keyword" in bare.index().notices[0]
        assert query(bare, "SELECT count(*) FROM vectors") == [(1,)]
        assert bare.search("cat").count == 2
        set_model(bare, EmbeddingSettings(DEFAULT_MODEL).model)
        results = bare.search("cat")
        assert results.count == 2
        assert "keyword only" in results.notices[0]
        with pytest.raises(TellbackError):
            bare.search("cat", type="semantic")
