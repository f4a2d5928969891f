"""What JACK, sound cards and Wyoming servers do, without Whisper or Piper."""

import os
import signal
import socket
import sys
import threading
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from support.jack_server import Server, running
from support.speech import need_voice_extra

pytestmark = pytest.mark.xdist_group("voice")


@pytest.fixture(autouse=True)
def _extra():
    need_voice_extra()


def card(rate, opened):
    """A stream of a sound card that has a single rate."""

    def open_stream(callback, samplerate=None, **form):
        if samplerate not in (None, rate):
            raise ValueError("Invalid sample rate")
        opened[rate] = callback
        return SimpleNamespace(samplerate=float(rate), start=lambda: None, close=lambda: None)

    return open_stream


def test_the_microphone_and_the_speakers_each_keep_their_rate(monkeypatch):
    from tellback.assistant.voice.audio import HEARING_RATE, Sound
    from tellback.assistant.voice.devices import DeviceAudio

    callbacks = {}
    cards = SimpleNamespace(
        InputStream=card(32_000, callbacks), OutputStream=card(48_000, callbacks), PortAudioError=OSError
    )
    monkeypatch.setitem(sys.modules, "sounddevice", cards)
    with closing(DeviceAudio(listens=True)) as audio:
        callbacks[32_000](np.ones((32_000, 1), np.float32))
        assert len(audio.read()) == pytest.approx(HEARING_RATE, rel=0.1)
        audio.play(Sound(np.ones(22_050, np.float32), 22_050))
        callbacks[48_000](played := np.empty((96_000, 1), np.float32))
        assert np.count_nonzero(played) == 48_000


def test_a_jack_port_may_be_named_by_its_alias(tmp_path):
    # In a process of its own, since the JACK library confuses the ports of two servers.
    program = """
import sys
from tellback.assistant.voice.config import JackSettings
from tellback.assistant.voice.devices import JackAudio

for name in ("dummy_pcm:dummy:out1", "dummy_pcm:dummy:in1"):
    audio = JackAudio(JackSettings(sys.argv[1], inputs=[name]), lambda notice: None, listens=True)
    print(audio.problem)
    audio.close()
"""
    with (
        Server("alias", tmp_path).running() as server,
        running([sys.executable, "-c", program, server.name], tmp_path / "printed") as process,
    ):
        process.wait()
    microphone, speaker = (tmp_path / "printed").read_text().splitlines()
    assert microphone == "None"
    assert "no port dummy_pcm:dummy:in1 to listen to" in speaker


def test_a_jack_port_that_closes_while_being_connected_counts_as_absent(tmp_path):
    program = """
import sys
import jack
from tellback.assistant.voice.config import JackSettings
from tellback.assistant.voice.devices import JackAudio

jack.OwnPort.is_output = jack.Port.is_output
jack.Port.is_output = False  # a port that has just closed has no direction
audio = JackAudio(JackSettings(sys.argv[1], inputs=["system:capture_1"]), lambda notice: None, listens=True)
print(audio.problem)
audio.close()
"""
    with (
        Server("closing", tmp_path).running() as server,
        running([sys.executable, "-c", program, server.name], tmp_path / "printed") as process,
    ):
        process.wait()
    assert "no port system:capture_1 to listen to" in (tmp_path / "printed").read_text()


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def speak_through(listener, answer):
    from tellback.assistant.voice.synthesis import WyomingClient

    def serve():
        with listener.accept()[0] as connection:
            connection.recv(4096)
            answer(connection)
            while connection.recv(4096):
                pass

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        WyomingClient(f"tcp://127.0.0.1:{listener.getsockname()[1]}", None).synthesize("Hello.")
    finally:
        thread.join()


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_is_not_lost_while_a_wyoming_server_works(listener):
    with pytest.raises(KeyboardInterrupt):
        speak_through(listener, lambda connection: os.kill(os.getpid(), signal.SIGINT))


def test_a_wyoming_server_that_ends_within_a_chunk_is_reported(listener):
    from tellback.assistant.voice import VoiceUnavailable

    def break_off(connection):
        connection.sendall(b'{"type": "audio-chunk", "payload_length": 100}\nhalf')
        connection.shutdown(socket.SHUT_WR)

    with pytest.raises(VoiceUnavailable, match="did not speak"):
        speak_through(listener, break_off)
