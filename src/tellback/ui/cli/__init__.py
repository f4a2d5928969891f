"""The command line: each command parses its arguments, calls the library, and presents the answer."""

import gc
import os
import sys


def main() -> None:
    # OpenBLAS starts a thread a core as NumPy loads, which costs a short command more than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing makes many objects and no garbage, and looking for some takes a tenth of a short command.
    gc.set_threshold(100_000)

    if sys.argv[1:] == ["--version"]:
        from tellback.core import __version__

        print(f"tellback {__version__}")
        return
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] not in (["--help"], ["-h"]):
        from tellback.ui import hooks

        hooks.run(sys.argv[2:])

    try:
        from tellback.ui.cli.commands import tellback
        from tellback.ui.cli.failures import run
        from tellback.ui.cli.output import set_up_encoding
    except KeyboardInterrupt:
        sys.exit(130)  # too early for `run` to deal with it

    set_up_encoding()
    code = run(tellback)
    gc.freeze()  # nor is it worth collecting on the way out
    sys.exit(code)
