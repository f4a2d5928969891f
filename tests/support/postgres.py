"""A real PostgreSQL with pgvector, on a loopback port, with passwords."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

from support.needs import missing

ADMIN = "postgres"
_SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
port = {port}
fsync = off
shared_buffers = 32MB
"""
# PostgreSQL refuses to run as root.
_USER = "nobody" if os.name == "posix" and os.getuid() == 0 else None


class Postgres:
    """Runs within `with`. Given a primary, it is a streaming replica of that."""

    def __init__(self, primary=None):
        self._programs = _find_programs()
        self._primary = primary
        self.password = primary.password if primary else secrets.token_hex(12)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]

    def __enter__(self):
        # Not one of pytest's folders, which only their owner may enter.
        self._folder = Path(tempfile.mkdtemp(prefix="tellback-postgres-"))
        self._data = self._folder / "data"
        try:
            self._create()
            self.start()
        except BaseException:
            shutil.rmtree(self._folder)
            raise
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "-D", self._data, "--log", self._folder / "log")

    def stop(self):
        """As a crash would: the next start recovers from the write-ahead log."""
        if (self._data / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "-D", self._data, "--mode", "immediate")

    def restart(self):
        self.stop()
        self.start()

    def replica(self):
        return Postgres(primary=self)

    def url(self, role=ADMIN, database="postgres"):
        """All roles have the same password."""
        return f"postgresql://{role}:{self.password}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, values=None, *, role=ADMIN, database="postgres"):
        """The rows of a query, or how many rows any other statement changed."""
        import psycopg

        with psycopg.connect(self.url(role, database), autocommit=True) as connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else cursor.rowcount

    def add_role(self, name):
        self.sql(f"CREATE ROLE {name} LOGIN PASSWORD '{self.password}'")

    def _create(self):
        if _USER:
            shutil.chown(self._folder, _USER)
        if self._primary:
            source = ("--dbname", self._primary.url())
            self._run("pg_basebackup", "-D", self._data, *source, "-R", "--checkpoint=fast", "--no-sync")
        else:
            (password_file := self._folder / "password").write_text(self.password)
            login = ("-U", ADMIN, "--auth=scram-sha-256", "--pwfile", password_file)
            self._run("initdb", "-D", self._data, *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        with (self._data / "postgresql.conf").open("a") as file:
            file.write(_SETTINGS.format(port=self.port))

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        done = subprocess.run(command, user=_USER, cwd=self._folder, capture_output=True, text=True)
        assert done.returncode == 0, f"{program}: {done.stdout}{done.stderr}"


def _find_programs():
    if not find_spec("psycopg"):
        missing("needs the extra [team]")
    for folder in os.get_exec_path():
        if found := shutil.which("pg_ctl", path=folder):
            programs = Path(found).resolve().parent
            shared = subprocess.check_output([programs / "pg_config", "--sharedir"], text=True).strip()
            if Path(shared, "extension", "vector.control").exists():
                return programs
    return missing("needs PostgreSQL with pgvector on PATH; .ci/run shows how to install it")
