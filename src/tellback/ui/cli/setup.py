"""`tellback setup`"""

import click

from tellback.ui.cli import completion, consent, options, output
from tellback.ui.cli.output import Line
from tellback.ui.cli.views.setup import change_lines, done_line


@click.command(
    "setup",
    epilog=options.examples(
        "tellback setup",
        "tellback setup codex --dry-run",
        "tellback setup --service",
        "tellback setup --undo",
    ),
)
@click.argument("tools", metavar="[TOOL]...", nargs=-1, shell_complete=completion.clients)
@click.option("--service", is_flag=True, help="Also install a service that keeps logs as they are written.")
@click.option("--voice", is_flag=True, help="Also install a service that runs the voice assistant.")
@click.option("--no-mcp", is_flag=True, help="Leave the tools' settings alone.")
@click.option("--undo", is_flag=True, help="Take back what setup did: everything, or for the tools named.")
@click.option("--dry-run", is_flag=True, help="Only show the changes.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def command(
    tools: tuple[str, ...], service: bool, voice: bool, no_mcp: bool, undo: bool, dry_run: bool, yes: bool
) -> None:
    """Register the MCP server with your coding agents.

    TOOL is claude-code, codex or gemini; by default, those that are installed.
    It shows each change, and asks.
    """
    from tellback.core.settings import default_home
    from tellback.integrations.setup.plan import plan_setup, plan_undo

    services = [name for name, is_wanted in (("watch", service), ("voice", voice)) if is_wanted]
    if no_mcp and (tools or not (services or undo)):
        raise click.UsageError("--no-mcp goes with --service, --voice or --undo, and with no TOOL.")
    if voice and not undo:
        from tellback.assistant.voice.extra import prepare

        prepare()
    plan = (plan_undo if undo else plan_setup)(default_home().absolute(), tools, services, mcp=not no_mcp)
    output.print_lines(Line(note) for note in plan.notes)
    for change in plan.changes:
        output.print_lines(change_lines(change))
    for warning in plan.warnings:
        output.notice(warning)
    if not plan.changes:
        output.print_lines([Line("Nothing to undo." if undo else "Nothing to change.")])
        return
    if dry_run:
        output.print_lines([Line("This was a dry run; nothing was changed.")])
        return
    if not yes:
        consent.ask("Go on?", otherwise="Nothing was changed")
    for change in plan.changes:
        change.apply()
        output.print_lines([done_line(change)])
