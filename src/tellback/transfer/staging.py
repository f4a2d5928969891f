"""A hidden folder beside the agents, where one is put together before it appears."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tellback.files import locked, make_private_folder


@contextmanager
def staging(home: Path) -> Iterator[Path]:
    """One at a time, so that whatever is there already was left by a killed run."""
    make_private_folder(home)
    root = home / "staging"
    with locked(home / "locks" / "staging"):
        shutil.rmtree(root, ignore_errors=True)
        make_private_folder(root)
        try:
            yield Path(tempfile.mkdtemp(dir=root))
        finally:
            shutil.rmtree(root, ignore_errors=True)
