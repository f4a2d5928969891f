"""The readers that other packages add."""

import warnings
from collections.abc import Collection, Iterator
from importlib.metadata import entry_points

import msgspec

from tellback.core.records import Message, Record, Usage
from tellback.core.times import parse_timestamp
from tellback.readers.base import BadRecord, Reader

ENTRY_POINT_GROUP = "tellback.readers"


def load_plug_ins(taken: Collection[str]) -> list[type[Reader]]:
    readers = []
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            reader = entry.load()
            if not issubclass(reader, Reader) or reader.tool in taken:
                raise TypeError("it is not a Reader with a `tool` name of its own")
            readers.append(_with_checks(reader))
        except Exception as error:  # one broken package must not stop all indexing
            warnings.warn(f"The log reader {entry.value} was left out: {error}", stacklevel=1)
    return readers


def _with_checks(reader: type[Reader]) -> type[Reader]:
    """A value of the wrong type then costs its own line. Further on, it would stop the whole run."""

    def read(self: Reader, line: bytes) -> Iterator[Record]:
        return map(_checked, reader.read(self, line))

    return type(reader.__name__, (reader,), {"read": read})


def _checked(record: object) -> Record:
    if not isinstance(record, Record):
        raise BadRecord(f"its reader gave a {type(record).__name__}, which is no record")
    try:
        checked: Record = msgspec.json.decode(msgspec.json.encode(record), type=type(record))
    except (msgspec.ValidationError, TypeError, UnicodeError) as error:
        raise BadRecord(f"its reader gave a wrong {type(record).__name__}: {error}") from None
    if isinstance(checked, Message | Usage):
        checked.timestamp = parse_timestamp(checked.timestamp)
    return checked
