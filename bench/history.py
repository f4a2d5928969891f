"""How long a 30,000-token history takes to load from a million messages: `python -m bench.history`.

The rows are put in by SQL, without the search indexes, which loading a history never reads.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import apsw

from tellback import LocalConversationStore
from tellback.core.text import estimate_tokens

TARGET_MS = 20
TEXT = "Please route the second microphone to the monitor mix, and tell me what the level was yesterday."
_MESSAGES = """
WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < :count)
INSERT INTO messages (uid, session_id, role, kind, created_at, tokens, is_error, searchable, content)
SELECT printf('%016x', n), iif(n >= :count - :length, :active, printf('%036d', n / :length)),
       iif(n % 2, 'assistant', 'user'), iif(n % 2, 'reply', 'prompt'), '2026-01-01T00:00:00.000Z',
       :tokens, 0, 1, :text
FROM numbers;
INSERT OR IGNORE INTO conversation_sessions (session_id, hostname, tool)
SELECT DISTINCT session_id, 'bench', 'tellback' FROM messages
"""


def measure(count: int, session_length: int) -> tuple[int, float, float]:
    """The messages loaded, and the median milliseconds on a newly opened store and on one in use."""
    with tempfile.TemporaryDirectory() as folder:

        def open_store() -> LocalConversationStore:
            return LocalConversationStore(hostname="bench", home=Path(folder))

        with open_store() as store, closing(apsw.Connection(str(store.path))) as connection:
            values = {"count": count, "length": session_length, "active": store.active_session()}
            connection.execute(_MESSAGES, values | {"tokens": estimate_tokens(TEXT), "text": TEXT})
        first, again = [], []
        for _ in range(15):
            with open_store() as store:
                for times in (first, again):
                    start = time.perf_counter()
                    loaded = len(store.history())
                    times.append((time.perf_counter() - start) * 1000)
        return loaded, statistics.median(first), statistics.median(again)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    count = parser.parse_args().messages
    slowest = 0.0
    for length in (count, 2000, 20):
        loaded, first, again = measure(count, length)
        slowest = max(slowest, first, again)
        print(f"{count:,} messages, {length:,} a session: {loaded:,} in {first:.1f} ms, then {again:.1f} ms")
    return int(slowest >= TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
