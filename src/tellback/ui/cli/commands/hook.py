"""`tellback hook`, for --help and completion. `main` runs a real hook before Click is loaded."""

import click

from tellback.ui.cli import options


@click.command("hook", epilog=options.examples("tellback hook claude-code", "tellback setup"))
@click.argument("tool", shell_complete=options.complete_clients)
def hook_command(tool: str) -> None:
    """Remind a coding agent of earlier work, when its hook asks.

    You do not run this yourself: TOOL (claude-code, codex or gemini) does, after `tellback setup`.
    It reads the tool's event on stdin, prints JSON or nothing, and always exits with 0.
    `tellback doctor` shows its last failure.
    """
    from tellback.ui import hooks

    hooks.run([tool])
