"""`tellback recall` and `rules`: what an agent is handed, and what you have told your agents."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

import click

from tellback.core.results import Backtest, Handed, RecallMoment, Rule
from tellback.core.text import counted
from tellback.ui.cli import options, output
from tellback.ui.cli.library import reading_library, spinner
from tellback.ui.cli.output import Line
from tellback.ui.display import local_time, one_line, rules_markdown

_MOMENT = click.Choice(get_args(RecallMoment))


@click.command(
    "recall",
    epilog=options.examples(
        "tellback recall",
        "tellback recall move the prices in src/cart.py",
        "tellback recall --backtest",
        "tellback recall --off edit",
    ),
)
@click.argument("words", metavar="[PROMPT]...", nargs=-1)
@options.agent_option("Use this project (default: the current folder's).")
@click.option(
    "--backtest", is_flag=True, help="Replay recent sessions, and show what recall would have said."
)
@click.option("--log", is_flag=True, help="Show what recall has told your tools lately.")
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    default=50,
    metavar="N",
    help="At most N sessions for --backtest, or N entries for --log (default 50).",
)
@click.option(
    "--off",
    type=_MOMENT,
    multiple=True,
    metavar="MOMENT",
    help=f"Turn recall off at this moment: {', '.join(get_args(RecallMoment))}. Can be repeated.",
)
@click.option("--on", type=_MOMENT, multiple=True, metavar="MOMENT", help="Turn it on again at this moment.")
@options.no_refresh
@options.as_json
def recall_command(
    words: tuple[str, ...],
    agent: str | None,
    backtest: bool,
    log: bool,
    limit: int,
    off: tuple[RecallMoment, ...],
    on: tuple[RecallMoment, ...],
    no_refresh: bool,
    as_json: bool,
) -> None:
    """Show what Tellback would remind a coding agent of.

    With a PROMPT, it shows earlier sessions on the same subject, if there are any. Without one, it shows
    the project's latest work and your rules. After `tellback setup`, your tools get this automatically.
    """
    if sum(map(bool, (words, backtest, log, off or on))) > 1:
        raise click.UsageError("Choose one of a PROMPT, --backtest, --log, and --on or --off.")
    with reading_library(no_refresh=no_refresh or bool(off or on), needs_model=bool(words)) as library:
        if off or on:
            silent = library.switch_recall(on=on, off=off)
            line = (
                f"The hooks are silent at: {', '.join(silent)}."
                if silent
                else "The hooks speak at every moment."
            )
            output.print_result({"off": silent}, [Line(line)], as_json)
        elif log:
            handed = library.recalled(limit)
            lines = list(_handed_lines(handed)) or [Line("The hooks have handed over nothing yet.")]
            output.print_result({"handed": handed}, lines, as_json)
        elif backtest:
            with spinner("Replaying"):
                report = library.backtest(agent=agent or ".", limit=limit)
            output.print_result(report, _backtest_lines(report), as_json)
        else:
            recall = library.recall(" ".join(words) or None, agent=agent or ".")
            if as_json:
                output.print_json(recall)
            elif recall.text:
                output.print_text(recall.text)
            else:
                output.notice(
                    "Nothing is worth saying; `tellback search` shows the nearest messages.", style=""
                )


def _backtest_lines(report: Backtest) -> Iterator[Line]:
    yield from _handed_lines(report.handed)
    prompts = sum(each.moment == "prompt" for each in report.handed)
    yield Line(
        f"In {counted(report.sessions, 'session')}, recall would have spoken at {prompts} of "
        f"{counted(report.prompts, 'first prompt')} and {len(report.handed) - prompts} of "
        f"{counted(report.failures, 'error')}."
    )


def _handed_lines(handed: Sequence[Handed]) -> Iterator[Line]:
    for each in handed:
        where = f" · {one_line(each.agent)} · session {one_line(each.session_id[:8])}"
        yield Line((f"{local_time(each.time)} {each.moment}", "bold"), (where, "dim"))
        if each.cause:
            yield Line(one_line(each.cause), margin=("  > ", "dim"))
        for item in each.items:
            source = f" ({local_time(item.timestamp)[:10] or 'undated'}, {item.id[:8]})"
            yield Line("- ", one_line(item.text), (source, "dim"), margin="  ", fit="hang")
        yield Line()


@click.command("rules", epilog=options.examples("tellback rules", "tellback rules --project . --markdown"))
@options.agent
@options.since
@options.until
@click.option("--markdown", is_flag=True, help="Print a list to paste into CLAUDE.md or AGENTS.md.")
@options.no_refresh
@options.as_json
def rules_command(markdown: bool, no_refresh: bool, as_json: bool, **filters: Any) -> None:
    """List the standing instructions that you gave your tools.

    An example is "always run the tests first". They are in your own words, with repeats grouped.
    Read them before you paste them anywhere: some were meant for one task only.
    """
    with reading_library(no_refresh=no_refresh) as library:
        rules = library.rules(**filters)
    if as_json:
        output.print_json({"rules": rules})
    elif not rules:
        output.notice(
            'No standing instruction was found, such as "always ..." or "don\'t use ...".', style=""
        )
    elif markdown:
        output.print_text(rules_markdown(rules))
    else:
        output.print_lines(_rule_lines(rules))


def _rule_lines(rules: Sequence[Rule]) -> Iterator[Line]:
    for agent in dict.fromkeys(rule.agent for rule in rules):
        yield Line((one_line(agent), "bold"))
        for rule in (rule for rule in rules if rule.agent == agent):
            days = " to ".join(
                dict.fromkeys(local_time(each)[:10] or "undated" for each in (rule.first, rule.last))
            )
            times = f"{rule.count} times" if rule.count > 1 else "once"
            yield Line("- ", one_line(rule.text), margin="  ", fit="hang")
            yield Line(
                (f"{times} · {days} · ", "dim"), (f"tellback show {rule.id[:8]}", "cyan"), margin="    "
            )
