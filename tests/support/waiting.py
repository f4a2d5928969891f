import time


def wait_until(condition, what="it to happen", seconds=60):
    """The first true value of `condition`. The time is only there to end a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value
