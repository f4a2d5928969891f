"""Spreads work that lets go of Python's lock, such as SQLite's, over the cores."""

import ipaddress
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


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


# For the whole process: many callers at once fill the cores anyway, and each thread holds a database open.
_spare_cores = threading.Semaphore(min(usable_cores(), _MOST_THREADS) - 1)


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in order. Other threads join in only once the work has proved slow."""
    started = time.perf_counter()
    results: list[Result] = []
    for done, item in enumerate(items):
        if done >= 2 and (time.perf_counter() - started) / done > _SECONDS_WORTH_A_THREAD:
            return results + _shared(work, items[done:])
        results.append(work(item))
    return results


def _shared(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The caller works too, and never waits for a core that another caller has."""
    waiting = list(enumerate(items))[::-1]
    results: dict[int, Result] = {}
    failures: list[BaseException] = []

    def work_off() -> None:
        try:
            while entry := _take(waiting):
                results[entry[0]] = work(entry[1])
        except BaseException as error:
            waiting.clear()
            failures.append(error)

    def assist() -> None:
        work_off()
        _spare_cores.release()

    helpers: list[threading.Thread] = []
    while len(helpers) + 1 < len(items) and _spare_cores.acquire(blocking=False):
        helper = threading.Thread(target=assist, name="side-by-side")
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


def _take(waiting: list[Item]) -> Item | None:
    try:
        return waiting.pop()
    except IndexError:
        return None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
