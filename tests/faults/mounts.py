"""Mounts that only one forked child sees, and permissions that hold even for root."""

import ctypes
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from faults.children import in_child
from support.needs import missing

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000


def with_own_mounts(action):
    _need_namespace("-m" if os.name == "posix" and os.getuid() == 0 else "-rm")

    def isolated():
        user, group = os.getuid(), os.getgid()
        assert ctypes.CDLL(None).unshare(_NEW_MOUNTS | (_NEW_USERS if user else 0)) == 0
        if user:
            for name, text in (
                ("setgroups", "deny"),
                ("uid_map", f"0 {user} 1"),
                ("gid_map", f"0 {group} 1"),
            ):
                Path("/proc/self", name).write_text(text)
        mount("--make-rprivate", "/")
        action()

    assert in_child(isolated)


def without_privileges(action):
    """In a user namespace of its own, root is bound by a file's permissions like any owner."""
    _need_namespace("-U")

    def bound():
        assert ctypes.CDLL(None).unshare(_NEW_USERS) == 0
        action()

    assert in_child(bound)


def _need_namespace(flags):
    if not shutil.which("unshare") or subprocess.run(["unshare", flags, "true"]).returncode:
        missing(f"needs `unshare {flags}` to work")


def mount(*arguments):
    subprocess.run(["mount", "--no-mtab", *arguments], check=True)


def mount_small_disk(folder):
    mount("-t", "tmpfs", "-o", "size=6m", "tmpfs", folder)


@contextmanager
def only_room_for(size, folder):
    filler = folder / "filler"
    with filler.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(folder).free - size)
    yield
    filler.unlink()
