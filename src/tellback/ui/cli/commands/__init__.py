"""The `tellback` command. It loads a subcommand's module only when that is asked for."""

from importlib import import_module
from typing import Any

import click

from tellback.core import __version__
from tellback.ui.cli.failures import WRONG_USAGE, Failure, as_failures
from tellback.ui.cli.options import examples

# The headings of --help. Each command has the module that defines it as `NAME_command`.
TASKS = {
    "Get started": {"index": "index", "setup": "servers", "serve": "servers"},
    "Find and read": {"search": "search", "show": "history", "sessions": "sessions", "why": "history"},
    "Carry on with earlier work": {
        "recall": "recall",
        "rules": "recall",
        "resume": "sessions",
        "handover": "sessions",
        "restore": "transfer",
    },
    "See size and cost": {"projects": "usage", "agents": "usage", "stats": "usage"},
    "Move and share": {
        "export": "transfer",
        "import": "transfer",
        "sync": "transfer",
        "team": "sharing",
        "graphiti": "sharing",
    },
    "Look after your history": {
        "watch": "index",
        "merge": "maintenance",
        "forget": "maintenance",
        "doctor": "maintenance",
    },
    "Talk with a model": {"chat": "assistant", "voice": "assistant"},
    "Run by your coding agents": {"mcp": "servers", "hook": "hook"},
}
COMMANDS = {name: module for commands in TASKS.values() for name, module in commands.items()}

# What people try first, and what does it here.
_INSTEAD = {
    "help": "--help",
    "version": "--version",
    "init": "index",
    "find": "search",
    "list": "projects",
    "status": "doctor",
    "dashboard": "serve --open",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"{__name__}.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        room = formatter.width - width - 6
        for task, names in TASKS.items():
            rows = [
                (name.ljust(width), command.get_short_help_str(room))
                for name in names
                if (command := self.get_command(ctx, name)) and not command.hidden
            ]
            with formatter.section(task):
                formatter.write_dl(rows)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            raise Failure(f"There is no command {args[0]!r}; {_advice(args[0].lower())}", WRONG_USAGE)
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeats(command, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        with as_failures():
            return super().invoke(ctx)


def _refuse_repeats(command: click.Command, arguments: list[str]) -> None:
    """Fail if an option that takes one value is given twice.

    Click would keep the last value, and `forget --text A --text B` would seem to have done both.
    """
    context = click.Context(command, resilient_parsing=True)  # the real parse names any other mistake
    given = command.make_parser(context).parse_args(list(arguments))[2]
    for option in given:
        takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
        if takes_one and given.count(option) > 1:
            raise Failure(f"{option.opts[-1]} can be given only once; run the command for each.", WRONG_USAGE)


def _advice(word: str) -> str:
    from difflib import get_close_matches

    if word in _INSTEAD:
        return f"try `tellback {_INSTEAD[word]}`."
    nearest = get_close_matches(word, COMMANDS, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(COMMANDS)}."


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples("tellback index", "tellback search why did we drop redis"),
)
@click.version_option(__version__, message="tellback %(version)s")
def tellback() -> None:
    """Tellback remembers what you and your coding agents said, and finds it again.

    It reads the logs of tools such as Claude Code and Codex, and keeps one history per project.
    Start with `tellback index`. Every command has its own --help.
    """
