"""Prints docs/reference/commands.md, from the commands' own --help."""

from collections.abc import Iterator

import click

from tellback.ui.cli.commands import tellback

OPENING = """\
# Commands

`make docs` writes this page from each command's `--help`.

`--agent` is another name for `--project`. In JSON and CSV, a project is called an agent.

The exit code is 0 for success, 1 for a failure, 2 for wrong usage and 130 after Ctrl-C.

## Shell completion

Tab completes commands, options, their choices, projects and paths, once your shell's file has this line:

| File | Line |
|---|---|
| `~/.bashrc` (Bash 4.4 or later) | `eval "$(_TELLBACK_COMPLETE=bash_source tellback)"` |
| `~/.zshrc`, after `compinit` | `eval "$(_TELLBACK_COMPLETE=zsh_source tellback)"` |
| `~/.config/fish/completions/tellback.fish` | `_TELLBACK_COMPLETE=fish_source tellback \\| source` |

Put a space before a value, not `=`. In fish, a path that starts with `~` is not completed.
"""


def contexts(
    command: click.Command = tellback, name: str = "tellback", parent: click.Context | None = None
) -> Iterator[click.Context]:
    """A command and all below it, in the order of --help."""
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield context
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from contexts(command.get_command(context, child), child, context)


def reference() -> str:
    sections = [f"## {each.command_path}\n\n```text\n{each.get_help()}\n```\n" for each in contexts()]
    return "\n".join([OPENING, *sections])


if __name__ == "__main__":
    print(reference(), end="")
