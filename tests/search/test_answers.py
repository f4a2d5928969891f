"""Search answers the question that was meant: turns, changed decisions, fixes, pasted text, languages."""

from datetime import timedelta

import pytest
from support.claude_logs import ClaudeLog
from support.cli import run
from support.codex_logs import CodexLog
from support.keeping import write_lines
from support.stored import found

from tellback import InvalidInput
from tellback.core.failures import error_line, signature
from tellback.search.query import parse_query


def hits(library, logs, query, **options):
    library.index(logs, embed=False)
    return library.search(query, type="keyword", **options).results


def test_a_conclusion_comes_before_narration_and_shows_its_question(library, logs, log):
    log.prompt("Why is the checkout slow?")
    log.reply("Let me check the invoice query.")
    log.tool("Bash", {"command": "make profile"})
    log.reply("The invoice query lacks an index.")
    first, second = hits(library, logs, "invoice query")
    assert (first.content, first.question) == (
        "The invoice query lacks an index.",
        "Why is the checkout slow?",
    )
    assert second.content.startswith("Let me")
    assert hits(library, logs, "checkout")[0].answer == "The invoice query lacks an index."


def test_a_reply_to_a_notice_is_not_paired_with_the_prompt_before(library, logs, log):
    log.prompt("Rename the cart.")
    log.reply("It is the basket now.")
    log.prompt("<task-notification>The build ended.</task-notification>")
    log.reply("The nightly build passed.")
    assert hits(library, logs, "nightly")[0].question is None
    assert hits(library, logs, "rename")[0].answer == "It is the basket now."


@pytest.mark.parametrize(
    "change",
    [
        "We keep sessions in Postgres instead of Redis.",
        "Change of plan. Let's keep sessions in Postgres.",
        "I switched the sessions from Redis to Postgres.",
    ],
)
def test_the_current_decision_comes_first_and_the_past_is_still_found(library, logs, log, change):
    log.reply("We will keep sessions in Redis, as sessions are small and sessions expire.")
    ClaudeLog(logs / "later.jsonl", start="2026-02-01T10:00:00Z").reply(change)
    new, old = hits(library, logs, "where do we keep sessions")
    assert (new.content, new.superseded_by, old.superseded_by) == (change, None, new.id)
    assert new.relevance_score >= old.relevance_score
    assert f"superseded by {new.id}" in library.context("where do we keep sessions", type="keyword").text
    assert hits(library, logs, "where did we originally keep sessions")[0].id == old.id
    assert hits(library, logs, "where do we keep sessions", until="2026-01-20")[0].superseded_by is None


@pytest.mark.parametrize(
    ("later", "folder"),
    [
        ("Should we keep sessions in Postgres instead of Redis?", "/work/shop"),
        ("The sessions in Redis work well.", "/work/shop"),
        ("We keep sessions in Postgres instead of Redis.", "/work/blog"),
    ],
)
def test_a_question_an_echo_or_another_project_changes_nothing(library, logs, log, later, folder):
    log.reply("We will keep sessions in Redis.")
    ClaudeLog(logs / "later.jsonl", cwd=folder, start="2026-02-01T10:00:00Z").reply(later)
    assert [hit.superseded_by for hit in hits(library, logs, "sessions")] == [None, None]


def rewind_claude_code(logs):
    log = ClaudeLog(logs / "a.jsonl")
    log.prompt("Start the garden.")
    point = log.reply("The garden is started.")
    log.prompt("Plant quinces in the garden.")
    log.prompt("Plant lemons in the garden.", parentUuid=point)


def rewind_codex(logs):
    log = CodexLog(logs)
    log.prompt("Start the garden.")
    log.prompt("Plant quinces in the garden.")
    log.event("thread_rolled_back", num_turns=1)
    log.prompt("Plant lemons in the garden.")


def rewind_gemini(logs):
    def prompt(id, text):
        return {"id": id, "type": "user", "timestamp": f"2026-01-15T10:0{id}:00Z", "content": text}

    header = {"sessionId": "3f2a9c1e-0000-4000-8000-000000000000", "projectHash": "ab", "startTime": "2026"}
    said = prompt("1", "Start the garden."), prompt("2", "Plant quinces in the garden.")
    again = prompt("3", "Plant lemons in the garden.")
    write_lines(logs / "chats" / "session-1.jsonl", header, *said, {"$rewindTo": "2"}, again)


@pytest.mark.parametrize("rewind", [rewind_claude_code, rewind_codex, rewind_gemini])
def test_a_rewound_turn_is_marked_and_ranks_lower(library, logs, rewind):
    rewind(logs)
    results = hits(library, logs, "plant garden")
    assert "lemons" in results[0].content
    assert [hit.content for hit in results if hit.rewound] == ["Plant quinces in the garden."]


ERROR = "Exit code 1\n/work/shop/cart.py:12: error: Name 'total' is not defined"


def fail(log, output=ERROR, **options):
    log.tool("Bash", {"command": "cd /work/shop && make check 2>&1 | tail"}, output, **options)


def test_an_error_from_elsewhere_finds_what_cured_it(library, logs, log):
    fail(log, is_error=True)
    log.reply("The name is misspelt in the cart module.")
    log.tool("Bash", {"command": "cat cart.py"})
    log.tool("Edit", {"file_path": "/work/shop/cart.py", "old_string": "total", "new_string": "sum"})
    log.tool("Bash", {"command": "make check"}, "")
    log.reply("Done.")
    fail(ClaudeLog(logs / "unsolved.jsonl", start="2026-02-01T10:00:00Z"), is_error=True)
    pasted = "/home/dev/app/basket.py:977: error: Name 'total' is not defined"
    first, second, *_ = hits(library, logs, pasted)
    assert (first.fix.summary, second.fix) == ("edited cart.py; then `make check` passed", None)
    assert library.show(first.fix.id).focus == first.fix.id
    assert "misspelt" in library.context(pasted, type="keyword").text
    assert "Fixed: edited cart.py" in run("search", "--type", "keyword", pasted).stdout
    assert hits(library, logs, pasted, until=log.clock - timedelta(seconds=25))[0].fix is None


@pytest.mark.parametrize("is_edited", [False, True], ids=["passed by chance", "failed again"])
def test_what_cured_nothing_is_no_fix(library, logs, log, is_edited):
    fail(log)
    if is_edited:
        log.tool("Write", {"file_path": "/work/shop/cart.py", "content": "x"})
    fail(log, ERROR if is_edited else "all good")
    log.reply("Done.")
    assert {hit.fix for hit in hits(library, logs, "total is not defined")} == {None}


@pytest.mark.parametrize(
    ("then", "passed"),
    [("cd cli && bun test src/cart/", "cd cli && bun test src/cart/"), ("bun test src/tax/", None)],
)
def test_another_folder_can_be_a_fix_and_another_target_is_none(library, logs, log, then, passed):
    log.tool("Bash", {"command": "bun test src/cart/"}, "error: Cannot find module zod", is_error=True)
    log.tool("Bash", {"command": then}, "3 pass")
    log.reply("Done.")
    fix = hits(library, logs, "Cannot find module zod")[0].fix
    assert (fix and fix.passed) == passed


def test_a_signature_leaves_out_paths_numbers_and_ids():
    lines = [
        "Error: connect ECONNREFUSED 127.0.0.1:5432 in /a/b.js (job 3f2a9c1e)",
        "Error: connect ECONNREFUSED 10.0.0.7:6543 in C:\\c\\d.js (job 99aa0011)",
    ]
    assert len({signature(error_line(f"Starting\n{line}", has_failed=False)) for line in lines}) == 1
    assert signature("Cannot find module '@acme/core' from '/a/b.ts'") == "cannot find module acme core from"
    assert error_line("Handles the error case when input is missing", has_failed=False) is None


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ('"connection refused"', 1),
        ('why did we get "connection refused" in the tests', 1),
        ('TypeError: Cannot read property "id" of undefined', 0),
        ('The button says "Save".\nThen nothing happens.', 0),
        ('load(name="cart") hangs', 0),
        (
            'When I press "Save" on the settings page with an empty form, the whole page goes white',
            0,
        ),
    ],
)
def test_only_quotes_that_were_typed_are_required(text, phrases):
    assert len(parse_query(text).required) == phrases


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("сеть", "Проблема с сетью"),
        ("база", "Ошибка в базе"),
        ("Datenbank", "Beide Datenbanken laufen"),
        ("configuración", "Las configuraciones están listas"),
    ],
)
def test_other_forms_of_a_word_are_found_outside_english(library, logs, log, query, text):
    log.prompt(text)
    log.prompt("Something else")
    [hit] = hits(library, logs, query)
    assert hit.content == text
    assert hit.highlights


def test_a_question_in_another_language_finds_its_answer(library, logs):
    subjects = [
        "Passwords are hashed with Argon2.",
        "Invoices are sent on Mondays.",
        "Images shrink on upload.",
    ]
    for number, text in enumerate(subjects):
        ClaudeLog(logs / f"{number}.jsonl").reply(text)
    library.index(logs)
    questions = [
        "как мы храним пароли?",
        "請求書はいつ送りますか？",
        "Was passiert mit hochgeladenen Bildern?",
    ]
    assert [library.search(question)[0].content for question in questions] == subjects
    assert library.search("why did the Terraform lock for invoices get stuck?").weak


def test_a_question_about_ones_own_words_finds_the_prompt(library, logs, log):
    log.prompt("Keep commits small.")
    ClaudeLog(logs / "b.jsonl").reply("I kept the commits small, and say so in each of the small commits.")
    assert hits(library, logs, "what did I say about small commits")[0].kind == "prompt"


def test_a_broad_question_gets_each_session_with_its_conclusion(library, logs):
    for name in "abc":
        log = ClaudeLog(logs / f"{name}.jsonl")
        log.prompt(f"Work on authentication, part {name}")
        for step in range(4):
            log.reply(f"Let me discuss authentication step {step} of {name}.")
        log.reply(f"Authentication {name} is done.")
    best = hits(library, logs, "What did we discuss about authentication?", limit=3)
    assert sorted(hit.content for hit in best) == [f"Authentication {name} is done." for name in "abc"]


def test_several_phrasings_are_one_search(library, logs, log):
    log.prompt("Fix the login page")
    log.prompt("Add a sign-in button")
    library.index(logs, embed=False)
    assert sorted(found(library, "login", also=["sign-in"])) == ["Add a sign-in button", "Fix the login page"]
    with pytest.raises(InvalidInput, match="up to 5"):
        library.search("login", also=list("abcdef"))


def test_a_budget_goes_to_whole_statements(library, logs, log):
    filler = "".join(f"Step {number} of the work went as it was planned. " for number in range(200))
    log.reply(f"{filler}\n\nThe quince needs full sun, and water twice a week in a dry summer.\n\n{filler}")
    library.index(logs, embed=False)
    context = library.context("quince", type="keyword", budget=150)
    assert "The quince needs full sun, and water twice a week in a dry summer." in context.text
    assert context.tokens <= 150
