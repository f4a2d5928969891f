"""Exits with 0 if Tellback's dependencies have wheels for the Python that runs it. The Makefile asks."""

import platform
import sys


def fits(version: "tuple[int, int]", macos: str, machine: str) -> bool:
    is_older_mac = macos and (machine == "x86_64" or int(macos.split(".")[0]) < 14)
    return (3, 11) <= version <= ((3, 13) if is_older_mac else (3, 14))


if __name__ == "__main__":
    sys.exit(not fits(sys.version_info[:2], platform.mac_ver()[0], platform.machine()))
