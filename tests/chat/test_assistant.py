import signal
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from support import cli
from support.scripted_ollama import scripted_ollama

from tellback import LocalConversationStore, TellbackError
from tellback.assistant.chat.config import load_config
from tellback.assistant.chat.servers import Endpoint
from tellback.core.times import to_iso


def stored(**options):
    with LocalConversationStore(**options) as store:
        return [message.content for message in store.history()]


def earlier(*texts, **options):
    with LocalConversationStore(**options) as store:
        for number, text in enumerate(texts):
            store.add_message("assistant" if number % 2 else "user", text)


def test_the_command_remembers_counts_and_starts_anew(model, library):
    assert cli.run("chat", "my", "name is Ada").stdout == "An answer.\n"
    cli.run("chat", input=b"who am I?\n")
    assert model.texts()[1:] == ["my name is Ada", "An answer.", "who am I?"]
    request = model.requests[-1]
    assert (request["truncate"], request["options"]["num_ctx"], request["keep_alive"]) == (
        False,
        8192,
        "1860s",
    )
    cli.run("chat", "--new", "-", input=b"two\nlines")
    assert model.texts()[1:] == ["two\nlines"]
    assert library.stats().totals.tokens_output == 6


def test_warming_up_sends_the_next_prompts_prefix_and_stores_nothing(model, assistant):
    earlier("one", "two")
    with assistant(spoken=True) as opened:
        assert "tiny on Ollama" in opened.check()
        opened.warm_up()
        assert stored() == ["one", "two"]
        list(opened.ask("three"))
    assert model.texts(0)[:-1] == model.texts(1)[:-1]
    assert "read aloud" in model.texts()[0]


def test_secrets_are_neither_sent_nor_stored(model, ask):
    key = "ghp_" + "aB3xZ9" * 6
    ask(f"is {key} valid?")
    assert key not in str([model.requests, stored()])


@pytest.mark.parametrize("limit", ["window", "budget"])
def test_the_prefix_changes_seldom(model, ask, configure, notices, limit):
    model.window = 1024 if limit == "window" else 8192
    configure(session={"recall_tokens": 0, "max_context_tokens": 500 if limit == "budget" else 30_000})
    for number in range(24):
        ask(f"{number} " + "word " * 30)
    prompts = [request["messages"] for request in model.requests]
    assert 1 <= sum(new[: len(old)] != old for old, new in pairwise(prompts)) <= 4
    assert "left out" in notices[-1]
    assert (model.refusals, len(stored())) == (0, 48)


def test_it_recovers_when_the_estimate_was_short(model, ask, notices):
    model.window, model.tokens_per_word = 2048, 4
    earlier(*["word " * 40] * 20)
    assert ask("and?") == ask("so?") == "An answer."
    assert 1 <= model.refusals <= 2
    assert "left out" in notices[-1]


@pytest.mark.parametrize(("words", "tokens_per_word"), [(9000, 1), (3000, 4)])
def test_a_question_too_long_is_kept_and_not_cut(model, ask, words, tokens_per_word):
    model.tokens_per_word = tokens_per_word
    with pytest.raises(TellbackError, match="question alone"):
        ask("word " * words)
    assert (model.requests, stored()) == ([], ["word " * words])


@pytest.mark.parametrize("is_ollama", [True, False])
@pytest.mark.parametrize(
    ("ending", "message"), [("drop", "broke off"), ("error", "out of memory"), ("garbage", "no model's")]
)
def test_half_an_answer_is_not_stored(model, ask, is_ollama, ending, message):
    model.is_ollama, model.ending = is_ollama, ending
    with pytest.raises(TellbackError, match=message):
        ask("why?")
    assert stored() == ["why?"]


def test_an_answer_that_the_server_gave_up_is_not_stored(model, ask):
    model.is_ollama, model.ending = False, "abort"
    with pytest.raises(TellbackError, match="broke off"):
        ask("why?")
    assert stored() == ["why?"]


def test_roles_alternate_after_an_unanswered_question(model, ask):
    earlier("one", "two", "unanswered")
    with LocalConversationStore() as store:
        store.add_message("system", "Be brief.")
    ask("why?")
    roles = [message["role"] for message in model.requests[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "user"]
    assert model.texts()[0].endswith("Be brief.")
    assert model.texts()[1:] == ["one", "two", "unanswered\n\nwhy?"]


@pytest.mark.parametrize("failure", [(429, "Too many tokens this minute"), (504, "It took too long")])
def test_a_busy_server_costs_no_history(model, ask, failure):
    earlier("one", "two")
    model.failure = failure
    with pytest.raises(TellbackError, match=failure[1]):
        ask("why?")
    model.failure = None
    ask("well?")
    assert model.texts()[1:3] == ["one", "two"]


def test_a_window_too_large_for_the_memory_is_named(model, ask):
    model.failure = (500, "model requires more system memory (7 GiB) than is available (5 GiB)")
    with pytest.raises(TellbackError, match=r"7 GiB.*8,192 tokens.*llm\.context_window"):
        ask("why?")


def test_a_models_refusal_is_its_answer(model, ask):
    model.is_ollama, model.field, model.pieces = False, "refusal", ["I cannot help with that."]
    assert ask("why?") == "I cannot help with that."


@pytest.mark.parametrize(("scheme", "key"), [("https", "letmein"), ("http", "")])
def test_openais_key_never_travels_in_the_clear(configure, monkeypatch, library, scheme, key):
    monkeypatch.setenv("OPENAI_API_KEY", "letmein")
    path = configure(llm={"url": f"{scheme}://api.openai.com/v1"})
    with closing(Endpoint(load_config(path, library.home))) as endpoint:  # it connects only when asked
        assert endpoint.key == key


def test_an_answer_that_ran_out_of_room_is_marked(model, ask, notices):
    model.ending = "length"
    ask("why?")
    assert stored()[1] == "An answer. [cut short]"
    assert "cut short" in notices[0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_keeps_the_question(model):
    model.ending = "hang"
    with subprocess.Popen([*cli.COMMAND, "chat", "why?"], stdout=subprocess.PIPE) as process:
        assert process.stdout.read(3) == b"An "
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert stored() == ["why?"]


def test_what_is_missing_is_named(model, ask, configure):
    for models, name, advice in [
        ([], None, "ollama pull"),
        (["a", "b"], None, "a, b"),
        (["a"], "c", "pull c"),
    ]:
        model.models = models
        configure(llm={"model": name})
        with pytest.raises(TellbackError, match=advice):
            ask("why?")
    with scripted_ollama() as stopped:
        configure(llm={"url": stopped.url})
    assert "ollama serve" in cli.run("chat", "why?", code=1).stderr
    assert stored() == ["why?"] * 4


@pytest.mark.parametrize("database", [{"enabled": False}, {"path": "."}, {"backend": "postgres"}])
def test_it_answers_without_a_database(model, ask, configure, notices, library, database):
    configure(database=database)
    assert ask("one") == ask("two") == "An answer."
    assert (model.texts()[1:], library.agents()) == (["two"], [])
    assert "without history" in notices[0]


def test_an_openai_compatible_server(model, ask, configure, monkeypatch, library):
    model.is_ollama, model.pieces = False, ["a\u2028b"]
    monkeypatch.setenv("MY_KEY", "letmein")
    configure(llm={"url": f"{model.url}/v1", "api_key_env": "MY_KEY"})
    assert ask("why?") == "a\u2028b"
    assert (model.requests[0]["path"], model.keys) == ("/v1/chat/completions", ["Bearer letmein"])
    assert library.stats().totals.tokens_output == 2


def test_ollama_is_recognised_behind_v1(model, ask, configure):
    configure(llm={"url": f"{model.url}/v1"})
    ask("why?")
    assert model.requests[0]["path"] == "/api/chat"


def test_a_stray_configuration_cannot_name_another_machine(configure, folder, home):
    path = configure(llm={"url": "https://models.invalid/v1"})
    with pytest.raises(TellbackError, match="--config"):
        Endpoint(load_config(None, home))
    for trusted in (load_config(path, home), load_config(None, folder)):
        endpoint = Endpoint(trusted)  # it connects to nothing until it is asked
        assert endpoint.address == "https://models.invalid"
        endpoint.close()


def test_earlier_sessions_are_recalled_by_meaning_after_the_history(model, ask):
    ask("My dog is called Biscuit.")
    ask("What is the capital of Peru?", new_session=True)
    assert model.texts()[1:] == ["What is the capital of Peru?"]
    ask("Name of our puppy?")
    assert model.texts()[1:3] == ["What is the capital of Peru?", "An answer."]
    assert "Biscuit" in model.texts()[-1]
    assert "Peru" not in model.texts()[-1]
    assert stored()[2] == "Name of our puppy?"


def test_another_hosts_talk_is_not_recalled(model, ask, configure):
    configure(database={"path": "shared.db"})
    ask("My dog is called Biscuit.", hostname="a")
    ask("What is my dog called?", hostname="b")
    assert "Biscuit" not in str(model.texts())


def test_what_was_asked_yesterday(model, ask, clock):
    for days, text in [(5, "Tune the harp"), (1, "Boil an egg"), (0, None)]:
        clock(to_iso(datetime.now(UTC) - timedelta(days)))
        if text:
            earlier(text)
    ask("What did I ask yesterday?")
    assert "Boil an egg" in model.texts()[-1]
    assert "harp" not in model.texts()[-1]


def test_coding_history_is_cited(model, library, log, logs):
    log.prompt("How should authentication work?")
    log.reply("Authentication uses signed cookies.")
    library.index(logs, embed=False)
    hit = library.search("signed cookies", type="keyword")[0]
    for option in ("--recall", "--agent"):
        done = cli.run("chat", option, "shop", "what did we decide about authentication?")
        assert "signed cookies" in model.texts()[-1]
        assert "[1] shop" in done.stdout
        assert library.show(done.stdout.split()[-1]).session.session_id == hit.session_id
    assert len(stored(agent="shop")) == len(stored()) == 2
    assert "no project" in cli.run("chat", "--recall", "absent", "why?", code=1).stderr


@pytest.mark.parametrize(("host", "address"), [("::1", "[::1]"), ("::", "127.0.0.1")])
def test_a_bare_ipv6_host_is_taken_as_ollama_takes_it(monkeypatch, tmp_path, host, address):
    monkeypatch.setenv("OLLAMA_HOST", host)
    with closing(Endpoint(load_config(None, tmp_path))) as endpoint:
        assert endpoint.address == f"http://{address}:11434"


@pytest.mark.parametrize("think", [None, False, True, "low"])
def test_ollama_is_told_whether_to_think_only_if_that_is_set(model, configure, ask, think):
    configure(llm={"think": think})
    ask("Why?")
    assert model.requests[0].get("think", "unset") == ("unset" if think is None else think)
