import json
from pathlib import Path

import pytest

from tellback.readers.base import BadRecord, Log, Sample


@pytest.fixture
def read_log():
    """Reads a log whole, and checks that a new reader for each line gives the same records."""

    def read(reader_class, path, *, skip_bad=False):
        folder = reader_class.side_folder(path)

        def side_file(name):
            return (folder / name).read_bytes() if folder and (folder / name).is_file() else None

        whole, stepped, state = [], [], {}
        reader = reader_class(Log(path, side_file=side_file))
        for line in filter(bytes.strip, path.read_bytes().split(b"\n")):
            try:
                whole += reader.read(line)
            except BadRecord:
                if skip_bad:
                    continue
                raise
            log = Log(path, state, side_file)
            stepped += reader_class(log).read(line)
            state = json.loads(json.dumps(log.state))
        assert stepped == whole
        return whole

    return read


@pytest.fixture
def sample_of():
    def sample(data, name="log.jsonl"):
        head, records = data[:65536], []
        for line in head.split(b"\n")[:20]:
            try:
                records.append(json.loads(line))
            except ValueError:
                continue
        return Sample(Path(name), head, [record for record in records if isinstance(record, dict)])

    return sample
