"""`tellback serve`, `mcp` and `setup`: running the servers, and having other programs start them."""

import os
import shlex
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tellback.ui.cli import options, output
from tellback.ui.cli.failures import WRONG_USAGE, Failure, confirm
from tellback.ui.cli.library import open_library, open_team, reading_library
from tellback.ui.cli.output import DONE, Line
from tellback.ui.display import one_line

if TYPE_CHECKING:
    from tellback.integrations.setup.change import Change

DEFAULT_PORT = 8355

_COLOURS = {"+": "green", "-": "red"}


@click.command(
    "serve",
    epilog=options.examples(
        "tellback serve --open",
        "tellback serve --team",
        "tellback serve --host 0.0.0.0 --tls-cert cert.pem --tls-key key.pem",
    ),
)
@click.option(
    "--host", default="127.0.0.1", metavar="HOST", help="Listen on this address (default 127.0.0.1)."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    metavar="PORT",
    help=f"Listen on this port (default {DEFAULT_PORT}; 0 picks a free one).",
)
@click.option("--open", "opens", is_flag=True, help="Open the dashboard in a browser.")
@click.option("--token", "force_token", is_flag=True, help="Require the token on this machine too.")
@click.option(
    "--allow-host", metavar="NAME", multiple=True, help="Accept this host name too. Can be repeated."
)
@click.option(
    "--tls-cert", metavar="FILE", type=options.UNCHECKED_PATH, help="Serve HTTPS with this PEM certificate."
)
@click.option(
    "--tls-key",
    metavar="FILE",
    type=options.UNCHECKED_PATH,
    help="The certificate's key, if it is a separate file.",
)
@options.team
def serve_command(
    host: str,
    port: int,
    opens: bool,
    force_token: bool,
    allow_host: tuple[str, ...],
    tls_cert: Path | None,
    tls_key: Path | None,
    team: bool,
) -> None:
    """Run the dashboard, to read your history in a browser.

    It also serves the HTTP API and MCP, and reads new logs while it runs. On any address or name other
    than this machine's own (loopback), visitors need a token. Tellback makes one and says where it is;
    set TELLBACK_TOKEN to use your own.

    With --team it only reads the team index, so several can run at once; give them one TELLBACK_TOKEN.
    """
    from tellback.core.machine import is_loopback
    from tellback.integrations.team.server import URL_VARIABLE, require_extra
    from tellback.ui.web import server
    from tellback.ui.web.access import TOKEN_FILE, TOKEN_VARIABLE, host_name

    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert; give both.")
    if team:
        require_extra()
        # A server that is down may come back, but a missing address will not.
        if not os.environ.get(URL_VARIABLE, "").strip():
            raise Failure(f"--team needs {URL_VARIABLE}; set it to postgresql://USER:PASSWORD@HOST/DATABASE.")
    if tls_cert:
        server.check_certificate(tls_cert, tls_key)
    # Until the server runs, SIGTERM too must unwind, so that the databases are closed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with server.listen(host, port) as listener:
        address, url = listener.getsockname()[0], server.address_of(listener, tls=bool(tls_cert))
        names = [*allow_host, host] if host_name(host) else allow_host
        home = open_library().home
        access = server.access_for(home, address, names, force_token=force_token)

        def announce() -> None:
            output.print_lines([Line("Tellback is at ", (url, "bold cyan"), fit="whole")])
            if access.token:
                place = TOKEN_VARIABLE if os.environ.get(TOKEN_VARIABLE) else home / TOKEN_FILE
                output.notice(f"Sign in with the token in {place}", style="")
            if not is_loopback(address) and not tls_cert:
                output.notice("Without --tls-cert, the token and your history cross the network unencrypted.")
            output.notice("Press Ctrl-C to stop.", style="dim")
            if opens:
                import webbrowser

                threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

        with reading_library(no_refresh=False, team=team) as library:
            server.serve(
                library,
                listener,
                access,
                certificate=tls_cert,
                key=tls_key,
                on_ready=announce,
                on_notice=output.notice,
            )


@click.command(
    "mcp",
    epilog=options.examples(
        "tellback mcp --project-only",
        "tellback mcp --team",
        "tellback setup",
        "claude mcp add tellback -- tellback mcp",
    ),
)
@click.option("--project-only", is_flag=True, help="Let it read only the history of the current project.")
@options.team
def mcp_command(project_only: bool, team: bool) -> None:
    """Let a coding agent search your history, as an MCP server.

    You do not run this yourself: after `tellback setup`, your tool starts it and talks to it on standard
    input and output.
    """
    if project_only and team:
        raise click.UsageError("--project-only does not go with --team, whose index has no current project.")
    if sys.stdin.isatty():  # it would seem to hang, and not end at Ctrl-C
        raise Failure(
            "A coding agent starts this command, not a person; `tellback setup` registers it.", WRONG_USAGE
        )
    from tellback.ui.mcp import defer_validators

    defer_validators()
    from tellback.ui.mcp.server import serve_stdio

    with open_team() if team else open_library() as library:
        serve_stdio(library, project_only=project_only)


@click.command(
    "setup",
    epilog=options.examples(
        "tellback setup",
        "tellback setup codex --dry-run",
        "tellback setup --no-hooks",
        "tellback setup --service",
        "tellback setup --undo",
    ),
)
@click.argument("tools", metavar="[TOOL]...", nargs=-1, shell_complete=options.complete_clients)
@click.option("--service", is_flag=True, help="Also install a service that reads logs as they are written.")
@click.option("--voice", is_flag=True, help="Also install a service that runs the voice assistant.")
@click.option("--all-projects", is_flag=True, help="Let your tools read the history of other projects too.")
@click.option("--no-hooks", is_flag=True, help="Add no hooks, and take out those that setup added before.")
@click.option("--no-mcp", is_flag=True, help="Leave the tools' settings alone.")
@click.option("--undo", is_flag=True, help="Undo the setup: all of it, or that of the tools named.")
@click.option("--dry-run", is_flag=True, help="Only show the changes.")
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
def setup_command(
    tools: tuple[str, ...],
    service: bool,
    voice: bool,
    all_projects: bool,
    no_hooks: bool,
    no_mcp: bool,
    undo: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Connect your coding agents, so that they remember too.

    Each tool can then read the history of the project that it works in. Setup adds an MCP server (for
    searching), hooks (for automatic reminders) and a skill (on when to search). It shows each change,
    and asks first.

    TOOL is claude-code, codex or gemini. The default is all that are installed.
    """
    from tellback.core.settings import default_home
    from tellback.integrations.setup import plan_setup, plan_undo

    services = [name for name, is_wanted in (("watch", service), ("voice", voice)) if is_wanted]
    if no_mcp and (tools or not (services or undo)):
        raise click.UsageError("--no-mcp goes with --service, --voice or --undo, and with no TOOL.")
    if all_projects and (no_mcp or undo):
        raise click.UsageError("--all-projects goes with neither --no-mcp nor --undo.")
    if no_hooks and undo:
        raise click.UsageError("--no-hooks does not go with --undo; alone, it takes out only the hooks.")
    if voice and not undo:
        from tellback.assistant.voice import prepare

        prepare()
    home = default_home().absolute()
    if undo:
        plan = plan_undo(home, tools, services, mcp=not no_mcp)
    else:
        plan = plan_setup(
            home, tools, services, mcp=not no_mcp, hooks=not no_hooks, all_projects=all_projects
        )
    output.print_lines(Line(note) for note in plan.notes)
    for change in plan.changes:
        output.print_lines(_change_lines(change))
    output.notice(*plan.warnings)
    if not plan.changes:
        output.print_lines([Line("Nothing to undo." if undo else "Nothing to change.")])
        return
    if dry_run:
        output.print_lines([Line("This was a dry run; nothing was changed.")])
        return
    if not yes:
        confirm("Go on?", otherwise="Nothing was changed")
    for change in plan.changes:
        change.apply()
        output.print_lines([Line(DONE, f"{change.summary}. ", (change.next_step, "dim"))])


def _change_lines(change: "Change") -> Iterator[Line]:
    yield Line((change.summary, "bold"))
    yield Line((one_line(str(change.path)), "cyan"), margin="  ", fit="whole")
    for line in change.difference():
        yield Line((line, _COLOURS.get(line[0], "dim")), margin="  ", fit="whole")
    for words in change.commands:
        yield Line(("run  ", "dim"), one_line(shlex.join(words)), margin="  ", fit="whole")
    yield Line()
