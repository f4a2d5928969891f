"""How a message's text is stored: dialogue whole, and tool text beyond 2 KB compressed."""

import threading

import zstandard

from tellback.core.records import DIALOGUE_KINDS, Kind

PLAIN_CHARACTERS = 2048
_LARGEST_TEXT = 1 << 28

_local = threading.local()


def split_text(text: str, kind: Kind) -> tuple[str, bytes | None]:
    """Return the columns `content` and `rest`."""
    if len(text) <= PLAIN_CHARACTERS or kind in DIALOGUE_KINDS:
        return text, None
    if not hasattr(_local, "compressor"):
        _local.compressor = zstandard.ZstdCompressor(level=3)
    return text[:PLAIN_CHARACTERS], _local.compressor.compress(text[PLAIN_CHARACTERS:].encode())


def join_text(content: str, rest: bytes | None) -> str:
    if rest is None:
        return content
    try:
        if not 0 <= zstandard.frame_content_size(rest) <= _LARGEST_TEXT:
            return content
        return content + zstandard.decompress(rest).decode(errors="replace")
    except zstandard.ZstdError:
        return content + "\n[The rest is damaged; run `tellback index --rebuild`.]"
