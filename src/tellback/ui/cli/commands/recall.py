"""`tellback rules`: what you have told your agents to do and not to do."""

from collections.abc import Iterator, Sequence
from typing import Any

import click

from tellback.core.results import Rule
from tellback.ui.cli import options, output
from tellback.ui.cli.library import reading_library
from tellback.ui.cli.output import Line
from tellback.ui.display import local_time, one_line


@click.command("rules", epilog=options.examples("tellback rules", "tellback rules --agent . --markdown"))
@options.agent
@options.since
@options.until
@click.option("--markdown", is_flag=True, help="Print a list to paste into CLAUDE.md or AGENTS.md.")
@options.no_refresh
@options.as_json
def rules_command(markdown: bool, no_refresh: bool, as_json: bool, **filters: Any) -> None:
    """List the standing instructions that you gave.

    They are in your own words, with repeats grouped. Read them before you paste them: some were
    meant for one task.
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
        output.print_text("\n".join(dict.fromkeys(f"- {one_line(rule.text)}" for rule in rules)))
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
