"""A project's decisions, recurring errors and most edited files."""

import pytest
from support.claude_logs import ClaudeLog

ERROR = "ModuleNotFoundError: No module named 'ledger_rates'"


@pytest.fixture
def session(logs):
    return lambda day: ClaudeLog(logs / "-work-shop" / f"{day}.jsonl", start=f"2026-01-{day}T10:00:00Z")


@pytest.fixture
def overview(library, logs):
    def read():
        library.index(logs, embed=False)
        return library.overview("shop")

    return read


def test_a_decision_names_the_one_that_changed_it(session, overview):
    session(11).prompt("Use Redis for the login sessions.")
    session(12).prompt("Let's use Stripe for card payments. Use the staging server for the trial run.")
    session(13).prompt("Let's use Postgres for the login sessions instead of Redis.")
    postgres, stripe, redis = overview().decisions
    assert (redis.text, redis.superseded_by) == ("Use Redis for the login sessions.", postgres.id)
    assert (stripe.text, stripe.superseded_by) == ("Let's use Stripe for card payments.", None)
    assert postgres.superseded_by is None


def test_steps_questions_and_examples_are_no_decisions(session, overview):
    log = session(11)
    log.prompt("Should we use Postgres for the login sessions instead of Redis?")
    log.reply("Now let's use the linter on the payment module. The cache layer should be faster soon.")
    log.reply('An example of a note: "We chose SQLite over Postgres for local privacy."')
    log.prompt("Pasted: " + "filler words " * 150 + ". We decided to ship the mobile app in March.")
    log.prompt("Let's use that.")
    log.reply("**Decision**: refunds go through the nightly batch job.")
    assert [each.text for each in overview().decisions] == [
        "Decision: refunds go through the nightly batch job."
    ]


def test_each_answer_stands_with_its_question(session, overview):
    answers = {"Which store?": "Postgres (Recommended)", "All good?": "Looks good", "When?": "After the sale"}
    said = ", ".join(f'"{question}"="{answer}"' for question, answer in answers.items())
    call = {"questions": [{"question": question} for question in answers]}
    session(11).tool("AskUserQuestion", call, f"User has answered your questions: {said}")
    assert [(each.question, each.text) for each in overview().decisions] == [
        ("Which store?", "Postgres"),
        ("When?", "After the sale"),
    ]


def test_a_rewound_decision_is_left_out(session, overview):
    log = session(11)
    log.prompt("Where do the invoices go?")
    fork = log.reply("That is open.")
    log.prompt("Let's store the invoice files in the database.")
    log.prompt("Let's store the invoice files in a bucket.", parentUuid=fork)
    assert [each.text for each in overview().decisions] == ["Let's store the invoice files in a bucket."]


def test_an_error_recurs_across_sessions_and_its_fix_is_what_made_the_same_command_pass(session, overview):
    for day in (11, 12, 13):
        log = session(day)
        log.tool("Bash", {"command": "sh check.sh"}, ERROR, is_error=True)
        if day == 12:
            log.tool("Bash", {"command": "pip install ledger_rates"})
            log.tool("Bash", {"command": "sh check.sh"})
        log.tool("Bash", {"command": "make test all unit"}, "error: the database is locked", is_error=True)
        log.tool("Bash", {"command": "make clean"})
        log.tool("Bash", {"command": "make test all unit --dry-run"})
        log.tool("Bash", {"command": "sh x"}, f"sh: {day}.txt: No such file or directory", is_error=True)
        log.reply("That is all.")
    for _ in range(3):
        log.tool("Bash", {"command": "cargo build"}, "error: only this session had it", is_error=True)
    found = {each.text: each for each in overview().errors}
    assert found.keys() == {ERROR, "error: the database is locked"}
    assert (found[ERROR].sessions, found[ERROR].fix.commands) == (3, ["pip install ledger_rates"])
    assert found["error: the database is locked"].fix is None


def test_files_rank_by_sessions_and_are_the_projects_own(session, overview):
    for day, paths in ((11, ["cart.py", *["tax.py"] * 3]), (12, ["cart.py"])):
        log = session(day)
        for path in (*(f"/work/shop/{each}" for each in paths), "/tmp/notes.md"):
            log.tool("Write", {"file_path": path, "content": "x = 1\n"})
    assert [(each.path, each.sessions, each.edits) for each in overview().files] == [
        ("cart.py", 2, 2),
        ("tax.py", 1, 3),
    ]
