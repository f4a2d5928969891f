"""`tellback serve`"""

import os
import signal
import threading
from pathlib import Path

import click

from tellback.ui.cli import options, output
from tellback.ui.cli.failures import Failure
from tellback.ui.cli.opening import open_library, reading_library
from tellback.ui.cli.output import Line

DEFAULT_PORT = 8355

_FILE = click.Path(readable=False, path_type=Path)


@click.command(
    "serve",
    epilog=options.examples(
        "tellback serve --open",
        "tellback serve --team",
        "tellback serve --host 0.0.0.0 --tls-cert cert.pem --tls-key key.pem",
    ),
)
@click.option("--host", default="127.0.0.1", metavar="HOST", help="Listen here (default 127.0.0.1).")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    metavar="PORT",
    help=f"Default {DEFAULT_PORT}; 0 takes any free port.",
)
@click.option("--open", "opens", is_flag=True, help="Open the dashboard in a browser.")
@click.option("--token", "force_token", is_flag=True, help="Ask for the token on loopback too.")
@click.option("--allow-host", metavar="NAME", multiple=True, help="Answer to this name too. Repeatable.")
@click.option("--tls-cert", metavar="FILE", type=_FILE, help="Serve HTTPS with this PEM certificate.")
@click.option("--tls-key", metavar="FILE", type=_FILE, help="Its key, if that is in another file.")
@options.team
def command(
    host: str,
    port: int,
    opens: bool,
    force_token: bool,
    allow_host: tuple[str, ...],
    tls_cert: Path | None,
    tls_key: Path | None,
    team: bool,
) -> None:
    """Serve the dashboard, the HTTP API and MCP.

    It follows your logs while it runs. Any address or name other than loopback needs a token, which is
    made for you and kept in the library; TELLBACK_TOKEN sets your own.

    With --team it only reads the team index, so several can run at once; give them one TELLBACK_TOKEN.
    """
    from tellback.core.machine import is_loopback
    from tellback.integrations.team.server import URL_VARIABLE, require_extra
    from tellback.ui.web import server
    from tellback.ui.web.access import TOKEN_FILE, TOKEN_VARIABLE, host_name

    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert.")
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
