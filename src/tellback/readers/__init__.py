"""One module a log format: bytes in, records out. These names are what a plug-in reader uses."""

from tellback.readers.base import BadRecord, Log, Part, Reader, Sample
from tellback.records import Doubt, Message, Session, Title, Unknown, Usage
from tellback.times import parse_timestamp

__all__ = [
    "BadRecord",
    "Doubt",
    "Log",
    "Message",
    "Part",
    "Reader",
    "Sample",
    "Session",
    "Title",
    "Unknown",
    "Usage",
    "parse_timestamp",
]
