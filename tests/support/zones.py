import time
from contextlib import contextmanager

import pytest


@contextmanager
def time_zone(name):
    if not hasattr(time, "tzset"):
        pytest.skip("needs a time zone that can be set")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", name)
        time.tzset()
        yield
    time.tzset()
