"""The command line: each command parses its arguments, calls the library, and presents the answer."""

import os
import sys


def main() -> None:
    # OpenBLAS starts a thread a core as NumPy loads, which costs a short command more than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from tellback.cli.failures import run
    from tellback.cli.group import tellback
    from tellback.cli.output import survive_any_encoding

    survive_any_encoding()
    sys.exit(run(tellback))
