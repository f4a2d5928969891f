import threading
import time

import pytest

from tellback.core import machine
from tellback.core.machine import map_in_threads


@pytest.fixture(autouse=True)
def _one_spare_core(monkeypatch):
    monkeypatch.setattr(machine, "_spare_cores", threading.Semaphore(1))


def slowly(number):
    time.sleep(0.005)
    return number, threading.get_ident()


def test_slow_work_is_shared_and_keeps_its_order():
    numbers, workers = zip(*map_in_threads(slowly, range(30)), strict=True)
    assert numbers == tuple(range(30))
    assert len(set(workers)) == 2


def test_a_failure_reaches_the_caller_and_frees_the_core():
    def failing(number):
        if slowly(number)[0] == 10:
            raise LookupError(number)

    with pytest.raises(LookupError):
        map_in_threads(failing, range(30))
    assert len({worker for _, worker in map_in_threads(slowly, range(30))}) == 2


def test_the_caller_works_alone_where_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert map_in_threads(slowly, range(6)) == [(number, threading.get_ident()) for number in range(6)]
    assert machine._spare_cores.acquire(blocking=False)


def test_helpers_that_finish_at_once_do_no_harm(monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", threading.Thread.run)
    monkeypatch.setattr(threading.Thread, "join", lambda thread: None)
    assert [number for number, _ in map_in_threads(slowly, range(30))] == list(range(30))
