"""The delay from the end of speech to the first sound, by stage: `python -m bench.voice`.

It runs the real loop on a recording, with Whisper, Piper and Ollama, in a scratch home. A sound card's
own buffers come on top. It needs the tests' tools: see .ci/run.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import speech
from support.ollama import add_model, running_ollama

from tellback.assistant.chat.assistant import Assistant
from tellback.assistant.chat.config import load_config
from tellback.assistant.voice import prepare
from tellback.assistant.voice.config import load_voice

QUESTIONS = (
    "Computer, what is the capital of France?",
    "Computer, what color is the sky?",
    "Computer, what does an elephant eat?",
    "Computer, how many days are in a week?",
    "Computer, where do penguins live?",
)
# Each ends at the loop's first report of that name after an utterance.
STAGES = {"question": "Whisper", "text": "first token", "sentence": "first sentence", "sound": "Piper"}


def configure(folder: Path, url: str, whisper: str) -> Path:
    voice = {
        "whisper": {"model": str(speech.whisper_folder(whisper))},
        "piper": {"program": speech.piper_program(), "voice": str(speech.voice_file())},
    }
    llm = {"url": url, "model": "smol", "answer_tokens": 40}
    path = folder / "assistant.json"
    path.write_text(json.dumps({"llm": llm, "database": {"path": "talk.sqlite3"}, "voice": voice}))
    return path


def fill_history(path: Path, tokens: int) -> None:
    from tellback import LocalConversationStore
    from tellback.core.text import estimate_tokens

    with LocalConversationStore(path, home=path.parent / "library") as store:
        day = 0
        while tokens > 0:
            day += 1
            question = f"What did the band work on in the studio on day {day}, and how did it go?"
            answer = (
                f"On day {day} the band played the slow song again, and then we mixed the drums until late."
            )
            store.add_message("user", question)
            store.add_message("assistant", answer)
            tokens -= estimate_tokens(question) + estimate_tokens(answer)


def measure(folder: Path, url: str, whisper: str, tokens: int) -> dict[str, float]:
    from tellback.assistant.voice.loop import listen

    folder.mkdir()
    config = load_config(configure(folder, url, whisper), folder / "library")
    fill_history(folder / "talk.sqlite3", tokens)
    voice = load_voice(config)
    source = speech.recording(folder / "in.wav", *(part for text in QUESTIONS for part in (text, 2)))
    ready: list[float] = []
    turns: list[dict[str, float]] = []

    def report(stage: str, text: str) -> None:
        if stage == "problem":
            print(text, file=sys.stderr)
        elif stage == "listening":
            ready.append(time.perf_counter())
        elif stage == "utterance":
            turns.append({stage: time.perf_counter()})
        else:
            turns[-1].setdefault(stage, time.perf_counter())

    started = time.perf_counter()
    with Assistant(config, notify=lambda text: report("problem", text), spoken=True) as assistant:
        listen(voice, assistant, report, source, folder / "out.wav")
    answered = [turn for turn in turns if "sound" in turn]
    if len(answered) != len(QUESTIONS):
        raise SystemExit(f"Only {len(answered)} of {len(QUESTIONS)} questions were answered.")
    pause = voice.settings.pause_seconds
    figures = {"pause (a setting)": pause}
    for before, (stage, label) in zip(["utterance", *STAGES], STAGES.items(), strict=False):
        figures[label] = statistics.median(turn[stage] - turn[before] for turn in answered)
    totals = [pause + turn["sound"] - turn["utterance"] for turn in answered]
    return figures | {
        "total": statistics.median(totals),
        "slowest": max(totals),
        "start, once": ready[0] - started,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whisper", default="base", choices=["tiny", "base", "small"])
    parser.add_argument(
        "--tokens", type=int, default=5000, help="the full history; the model's window is 8,192"
    )
    arguments = parser.parse_args()
    prepare()
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    os.environ["PATH"] += os.pathsep + str(speech.CACHE / "ollama" / "bin")
    with tempfile.TemporaryDirectory() as name, running_ollama(Path(name)) as url:
        os.environ |= {"HOME": name, "TELLBACK_HOME": str(Path(name, "library"))}
        for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME"):
            os.environ.pop(variable, None)
        add_model(url, "smol", "HuggingFaceTB/SmolLM2-135M-Instruct")
        empty = measure(Path(name, "empty"), url, arguments.whisper, 0)
        full = measure(Path(name, "full"), url, arguments.whisper, arguments.tokens)
    print(f"Seconds; medians of {len(QUESTIONS)} questions; load average {os.getloadavg()[0]:.1f}.\n")
    print(f"| Stage | Empty history | {arguments.tokens:,} tokens |\n|---|---:|---:|")
    for label in empty:
        print(f"| {label} | {empty[label]:.2f} | {full[label]:.2f} |")


if __name__ == "__main__":
    main()
