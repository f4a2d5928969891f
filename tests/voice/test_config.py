import json
import sys

import pytest

from tellback.assistant.chat.config import load_config
from tellback.assistant.voice import VoiceUnavailable, prepare
from tellback.assistant.voice.config import load_voice
from tellback.core.errors import InvalidInput

NAME = "voice_assistant_config.json"


def loaded(folder, home, voice, *, named=True, **document):
    (folder / NAME).write_text(json.dumps({"voice": voice, **document}))
    return load_voice(load_config(folder / NAME if named else None, home))


@pytest.mark.parametrize(
    ("voice", "message"),
    [
        ({"wak": "x"}, "did you mean 'wake'"),
        ({"jack": {"input": []}}, "did you mean 'inputs'"),
        ({"pause_seconds": "long"}, "pause_seconds"),
        ({"piper": {"url": "http://127.0.0.1"}}, "tcp://"),
        ({"wake": "?!"}, "has no word"),
        ({"wake": {"attic": "jupiter"}}, "no wake phrase for this host"),
        ({"wake": {"attic": "Karl", "studio": "Carl"}}, "sounds like another host's"),
        ([], "wrong value"),
    ],
)
def test_mistakes_are_named(tmp_path, home, voice, message):
    with pytest.raises(InvalidInput, match=message):
        loaded(tmp_path, home, voice, hostname="studio")


def test_one_file_serves_every_host(tmp_path, home):
    wake = loaded(tmp_path, home, {"wake": {"Studio": ["a", "b"], "attic": "c"}}, hostname="studio.lan").wake
    assert (wake.own, wake.others) == (["a", "b"], ["c"])


@pytest.mark.parametrize(
    "voice",
    [
        {"piper": {"program": "./run"}},
        {"piper": {"program": "sh"}},
        {"piper": {"url": "tcp://127.0.0.1:1"}},
        {"piper": {"voice": "mine.onnx"}},
        {"whisper": {"model": "somebody/model"}},
    ],
)
def test_a_file_merely_in_the_current_folder_names_nothing_to_run(tmp_path, home, monkeypatch, voice):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInput, match="--config"):
        loaded(tmp_path, home, voice, named=False)
    assert loaded(tmp_path, home, voice, named=True)
    assert loaded(tmp_path, home, {"wake": "jupiter"}, named=False).wake.own == ["jupiter"]
    (tmp_path / NAME).unlink()
    assert loaded(home, home, voice, named=False)


def test_paths_are_relative_to_the_file(tmp_path, home):
    piper = loaded(tmp_path, home, {"piper": {"program": "bin/piper", "voice": "a.onnx"}}).settings.piper
    assert (piper.program, piper.voice) == (str(tmp_path / "bin/piper"), str(tmp_path / "a.onnx"))


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "faster_whisper", None)
    with pytest.raises(VoiceUnavailable, match=r"pip install '\.\[voice\]'"):
        prepare()
