"""The library's own folder: its settings, state and locks, and the connections that this process has open."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from tellback.core.files import locked, make_private_folder, write_atomically
from tellback.core.settings import Settings, changing_settings, default_home, load_settings
from tellback.privacy.tombstones import TombstoneFilter, TombstoneSet
from tellback.store.pool import Pool
from tellback.store.state import State
from tellback.store.tombstones import TombstoneTable, read_format_1


class Home:
    """`$TELLBACK_HOME`. Threads may share one."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = (default_home() if path is None else Path(path).expanduser()).absolute()
        self.agents_folder = self.path / "agents"
        self.pool = Pool()
        self.state = State(self.path)
        self._settings: tuple[bytes, Settings] | None = None

    def __reduce__(self) -> tuple[type["Home"], tuple[Path]]:
        """Pickle the path alone, since a child process opens connections of its own."""
        return Home, (self.path,)

    def settings(self) -> Settings:
        """Return the current settings. They are shared between callers, so not to be changed."""
        try:
            saved = (self.path / "config.json").read_bytes()
        except OSError:
            return load_settings(self.path)
        known = self._settings
        if known is None or known[0] != saved:
            known = self._settings = saved, load_settings(self.path)
        return known[1]

    def changing_settings(self) -> AbstractContextManager[Settings]:
        make_private_folder(self.path)
        return changing_settings(self.path)

    def lock(self, name: str, *, wait: bool = True) -> AbstractContextManager[bool]:
        """Hold a lock across processes. Without `wait`, it yields False if another process has it."""
        make_private_folder(self.path)
        return locked(self.path / "locks" / name, wait=wait)

    def tombstones(self, agent: str = "") -> TombstoneFilter:
        """Return what the library has forgotten for all agents, and for the one with this key."""
        # The earlier format's file stays only where it cannot be taken over, as on a read-only disk.
        library = TombstoneFilter(TombstoneTable(self.state.rows, agent))
        return library.plus(TombstoneSet(read_format_1(self.path)))

    def library_id(self) -> str:
        """Return a random id, which is the same for as long as this library exists."""
        path = self.path / "library-id"
        if not path.exists():
            with self.lock("library-id"):
                if not path.exists():
                    write_atomically(path, os.urandom(16).hex().encode())
        return path.read_text()

    def close(self) -> None:
        """Close the idle connections. Later calls open them again."""
        self.pool.close()
        self.state.close()
