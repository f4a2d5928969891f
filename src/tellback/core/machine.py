"""This machine: its own addresses, its cores, and threads to use them."""

import ipaddress
import itertools
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 4
# For each item. With less, handing Python's lock back and forth costs more than a second core saves.
_SECONDS_WORTH_A_THREAD = 0.002


def is_loopback(host: str) -> bool:
    """Return whether the host is this machine, by its name alone."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


# For the whole process: many callers at once fill the cores anyway, and each thread holds a database open.
_spare_cores = threading.Semaphore(min(usable_cores(), _MOST_THREADS) - 1)


def map_in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return the result for each item, in order. Other threads join in once the work has proved slow.

    It pays for work that lets go of Python's lock, such as SQLite's. Importing `concurrent.futures` for it
    would add 6 ms to a search in a fresh process.
    """
    started = time.perf_counter()
    results: list[Result] = []
    for done, item in enumerate(items):
        if done >= 2 and (time.perf_counter() - started) / done > _SECONDS_WORTH_A_THREAD:
            return results + _map_with_helpers(work, items[done:])
        results.append(work(item))
    return results


def _map_with_helpers(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Share the items among the caller and the spare cores, never waiting for one that another caller has."""
    numbers = itertools.count()
    results: dict[int, Result] = {}
    failures: list[BaseException] = []

    def work_off() -> None:
        try:
            while not failures and (number := next(numbers)) < len(items):
                results[number] = work(items[number])
        except BaseException as error:
            failures.append(error)

    def assist() -> None:
        work_off()
        _spare_cores.release()

    helpers: list[threading.Thread] = []
    while len(helpers) + 1 < len(items) and _spare_cores.acquire(blocking=False):
        helper = threading.Thread(target=assist, name="map-helper")
        try:
            helper.start()
        except RuntimeError:  # the system allows no more threads
            _spare_cores.release()
            break
        helpers.append(helper)
    work_off()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[0]
    return [results[number] for number in range(len(items))]
