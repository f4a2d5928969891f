"""`tellback hook`, for --help and completion. `main` runs a real hook before Click is loaded."""

import click

from tellback.ui.cli import options


@click.command("hook", epilog=options.examples("tellback hook claude-code", "tellback setup"))
@click.argument("tool", shell_complete=options.complete_clients)
def hook_command(tool: str) -> None:
    """Answer a coding agent's hook with what it should recall.

    TOOL is claude-code, codex or gemini, which runs this command once `tellback setup` has added the hooks.
    It reads the tool's event on stdin, prints JSON or nothing, and always exits with 0.
    `tellback doctor` shows its last failure.
    """
    from tellback.ui import hooks

    hooks.run([tool])
