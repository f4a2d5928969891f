"""One module a log format: bytes in, records out. These names are what a plug-in reader uses."""

from tellback.core.records import Message, ParseWarning, Session, Title, Unknown, Usage
from tellback.core.times import parse_timestamp
from tellback.readers.base import BadRecord, Log, Part, Reader, Sample

Doubt = ParseWarning  # its name in the first release

__all__ = [
    "BadRecord",
    "Doubt",
    "Log",
    "Message",
    "ParseWarning",
    "Part",
    "Reader",
    "Sample",
    "Session",
    "Title",
    "Unknown",
    "Usage",
    "parse_timestamp",
]
