"""The whole loop, on real JACK, Whisper and Piper."""

import json
import socket
import sys
import threading
from contextlib import ExitStack

import pytest
from support.cli import run
from support.jack_server import Server, running
from support.needs import REPOSITORY
from support.network import has_run_in_own_network
from support.ollama import add_model, running_ollama
from support.speech import (
    RATE,
    VOICE,
    need_voice_extra,
    piper_program,
    recording,
    spoken,
    transcript,
    voice_file,
    whisper_folder,
)
from support.speech_host import Host, scripted
from support.waiting import wait_until

from tellback.assistant.voice.phrases import words_of

# One at a time: sound runs by the clock, and two such tests would starve each other.
pytestmark = pytest.mark.xdist_group("voice")

FRANCE = "Computer, what is the capital of France?"
SKY = "Jupiter, what color is the sky?"
LISTENING = "Listening for"
EXAMPLES = REPOSITORY / "examples" / "history"


@pytest.fixture(autouse=True)
def _extra_and_no_sound_card(tmp_path, monkeypatch):
    need_voice_extra()
    (tmp_path / "alsa.conf").write_text("pcm.absent { type hw card 31 }")
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))


def facing(server, **ports):
    return {"server": server.name, "inputs": ["person:mouth"], "outputs": ["person:ear"]} | ports


def heard_in(path):
    import soundfile

    return transcript(*soundfile.read(path, dtype="float32"))


def test_a_spoken_question_is_stored_and_answered_aloud_by_ollama(tmp_path):
    with (
        running_ollama(tmp_path) as url,
        Server("one", tmp_path).running() as server,
        server.person() as person,
    ):
        add_model(url, "smol", "HuggingFaceTB/SmolLM2-135M-Instruct")
        llm = {"url": url, "model": "smol", "answer_tokens": 20, "context_window": 1024}
        with Host(tmp_path / "studio", llm, jack=facing(server)).started() as host:
            host.wait_for(LISTENING)
            person.say(FRANCE)
            host.wait_for(LISTENING, 2)
            heard = transcript(person.wait_for_quiet(0.3))
    (asker, question), (answerer, answer) = host.history()
    assert (asker, answerer) == ("user", "assistant")
    assert "capital of france" in question
    assert "computer" not in question
    assert set(words_of(heard)) & set(words_of(answer))


def test_only_the_host_addressed_answers_across_jacktrip(tmp_path, request):
    # What needs the network is fetched first.
    whisper_folder(), spoken(FRANCE), spoken(SKY), run("index", "--agent", "warm", EXAMPLES)
    if has_run_in_own_network(request, "jackd", "jacktrip"):  # JackTrip listens on every interface
        return
    wake = {"studio": "computer", "attic": "jupiter"}
    answers = {"france": ["It is Paris, as our friend Jupiter knows."], "sky": ["The sky is blue today."]}
    with ExitStack() as stack:
        llm = stack.enter_context(scripted(**answers))
        near, far = (stack.enter_context(Server(name, tmp_path).running()) for name in ("near", "far"))
        person = stack.enter_context(near.person())
        # Each host hears the person and the other host. The person hears both.
        ports = {"inputs": ["person:mouth", "trip:receive_1"], "outputs": ["person:ear", "trip:send_1"]}
        studio = Host(tmp_path / "studio", llm, wake=wake, jack=facing(near, name="studio", **ports))
        ports = {"inputs": ["back:receive_1"], "outputs": ["back:send_1"]}
        attic = Host(tmp_path / "attic", llm, wake=wake, jack=facing(far, name="attic", **ports))
        for host in (studio, attic):
            stack.enter_context(host.started())
        for host in (studio, attic):
            host.wait_for(LISTENING)
        stack.enter_context(near.trip("trip", "-s", "-B", 24464))
        stack.enter_context(far.trip("back", "-c", "127.0.0.1", "-B", 24465, "-P", 24464))
        near.connect("person:mouth", "trip:send_1")
        near.connect("trip:receive_1", "person:ear")
        for host in (studio, attic):
            host.wait_for("JACK is connected")

        person.say(FRANCE)
        studio.wait_for(LISTENING, 2)
        assert "paris" in transcript(person.wait_for_quiet())
        attic.wait_for("friend")  # it heard the answer that holds its name

        person.say(SKY)
        attic.wait_for(LISTENING, 2)
        assert "blue" in transcript(person.wait_for_quiet())
        studio.wait_for("blue")
    for host, word in ((studio, "france"), (attic, "sky")):
        question, answer = host.history()
        assert word in question[1]
        assert answer == ("assistant", answers[word][0].lower())


def test_it_outlives_jack_and_never_answers_its_own_voice(tmp_path):
    server, rest = Server("again", tmp_path), threading.Event()
    with scripted(france=["It is Paris. Computer", rest, ", what is the capital of Spain?"]) as llm:
        # Its own voice comes straight back to it.
        ports = facing(server, inputs=["person:mouth", "tellback:out"])
        with Host(tmp_path / "studio", llm, jack=ports).started() as host:
            host.wait_for("is not running")
            with server.running(rate=48_000):
                host.wait_for("no port person:")
                host.wait_for(LISTENING)
            host.wait_for("is not running", 2)
            with server.running(), server.person() as person:
                host.wait_for("JACK is connected")
                person.say(FRANCE)
                # The first sentence is heard while the model still holds back the second.
                assert "paris" in transcript(person.wait_for_quiet(0.5))
                rest.set()
                host.wait_for(LISTENING, 2)
                # Utterances are taken in order, so its own would have come before this one.
                person.say(SKY)
                host.wait_for("Not for this host")
    assert [role for role, _ in host.history()] == ["user", "assistant"]
    assert "sky" in host.log().partition("Not for this host")[2].splitlines()[0].lower()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the default device is a real one")
def test_the_default_sound_device(tmp_path, monkeypatch):
    """With no sound card, PortAudio's default device is JACK's dummy."""
    with (
        scripted(france=["It is Paris."]) as llm,
        Server("device", tmp_path).running() as server,
        server.person() as person,
    ):
        monkeypatch.setenv("JACK_DEFAULT_SERVER", server.name)
        with Host(tmp_path / "studio", llm).started() as host:
            host.wait_for(LISTENING)
            server.connect("person:mouth", "PortAudio:in_0")
            server.connect("PortAudio:out_0", "person:ear")
            person.say(FRANCE)
            assert "paris" in transcript(person.wait_for_quiet(0.5))


def test_dictation_from_a_file_goes_on_after_the_model_fails(tmp_path):
    dictation = (
        "Computer, start recording.",
        2,
        "My favorite animal is the elephant.",
        2,
        "What does it eat?",
    )
    question = recording(tmp_path / "in.wav", FRANCE, 2, *dictation, 2, "Stop recording.", 2, SKY)
    answer = "They eat **grass** and leaves.\n```\nprint('banana')\n```"
    with scripted(elephant=[answer]) as llm:
        host = Host(tmp_path / "studio", llm)
        done = host.run("--input", question, "--output", tmp_path / "out.wav", code=1)
    assert "1 of 2 questions got no answer" in done.stderr
    failed, dictated, answered = (content for _, content in host.history())
    assert "france" in failed
    assert "elephant" in dictated
    assert dictated.endswith("eat?")
    assert "recording" not in dictated
    assert answered == answer.lower()
    heard = heard_in(tmp_path / "out.wav")
    assert all(word in heard for word in ("sorry", "grass"))
    assert not any(word in heard for word in ("asterisk", "banana"))


def test_a_watched_file_is_answered_aloud_through_a_wyoming_server(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    url = "tcp://{}:{}".format(*address)
    command = [
        piper_program("wyoming-piper"),
        "--uri",
        url,
        "--voice",
        VOICE,
        "--data-dir",
        voice_file().parent,
    ]

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    with scripted(sky=["The sky is blue today."]) as llm:
        host = Host(tmp_path / "studio", llm, piper={"url": url})
        arguments = ("--watch", tmp_path / "llm_query.txt", "--output", tmp_path / "out.wav")
        assert "correct voice.piper.url" in host.run(*arguments, code=1).stderr
        with running(command, tmp_path / "wyoming.log"):
            wait_until(is_listening)
            with host.started(*arguments):
                (tmp_path / "llm_query.txt").write_text("What color is the sky?")
                wait_until((tmp_path / "llm_response.txt").exists, seconds=180)
    assert (tmp_path / "llm_response.txt").read_text() == "The sky is blue today.\n"
    assert "blue" in heard_in(tmp_path / "out.wav")


def test_check_tries_every_part_and_keeps_the_configuration(tmp_path):
    with scripted() as llm, Server("check", tmp_path).running() as server:
        host = Host(tmp_path / "studio", llm, jack={"server": server.name})
        before = host.config.read_bytes()
        lines = host.run("--check", code=1).stdout.splitlines()
    # The dummy driver's microphone is silent.
    assert [" ".join(line.split()[:2]) for line in lines] == [
        "ok Audio",
        "FAILED Microphone",
        "ok Piper",
        "ok Whisper",
        "ok Model",
    ]
    assert "time" in lines[3]
    assert host.config.read_bytes() == before


def test_check_on_a_bare_machine_writes_a_starter_and_says_what_to_get(tmp_path, home):
    with scripted() as llm:
        stopped = llm["url"].removesuffix("/v1")
    bare = {"PATH": "", "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", "OLLAMA_HOST": stopped}
    bare |= {"JACK_DEFAULT_SERVER": "tellback-none"}
    done = run("voice", "--check", code=1, env=bare, cwd=tmp_path)
    assert all(advice in done.stdout for advice in ("pipx install piper-tts", "voice.whisper.model", "llama"))
    starter = json.loads((home / "tellback" / "voice_assistant_config.json").read_text())
    assert starter["voice"]["wake"] == ["computer"]


def test_it_chimes_when_woken_and_is_interrupted_by_a_person_but_not_by_itself(tmp_path):
    import numpy as np

    own = "You can say, computer, stop. That is all there is to know about the sky."
    story = ["The river runs through the middle of the old town. "] * 2000
    with (
        scripted(color=[own], france=story) as llm,
        Server("stop", tmp_path).running() as server,
        server.person() as person,
    ):
        host = Host(tmp_path / "studio", llm, jack=facing(server), chime=True, dictation_seconds=600)
        with host.started():
            host.wait_for(LISTENING)
            server.connect("tellback:out", "tellback:in")  # its chime and voice come straight back to it
            person.say("Hey computer.")
            tone = person.wait_for_quiet(1.2)
            assert np.abs(np.fft.rfft(tone)).argmax() * RATE / len(tone) == pytest.approx(880, abs=10)
            person.say("What color is the sky?")
            host.wait_for(LISTENING, 2)
            assert "know" in transcript(person.heard())  # it spoke on, past its own "computer, stop"
            assert "Stopped" not in host.log()

            server.disconnect("tellback:out", "tellback:in")
            person.say(FRANCE)
            wait_until(lambda: (np.abs(person.heard()) > 0.01).sum() > RATE, "the story to begin", 180)
            person.say("Computer, stop.")
            host.wait_for("Stopped")
            stopped = len(person.heard())
            wait_until(lambda: len(person.heard()) > stopped + RATE)
            assert not person.heard()[stopped:].any()
    assert [role for role, _ in host.history()] == ["user", "assistant", "user"]
