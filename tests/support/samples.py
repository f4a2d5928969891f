"""Loads a reader's sample and writes it as its tool would. `readers/fixtures/README.md` has the notation."""

import json
import re
import zipfile
from contextlib import closing
from pathlib import Path

import apsw

FIXTURES = Path(__file__).parents[1] / "readers" / "fixtures"
SLOT = re.compile(r"<<(\+?)(js)?>>")
ESCAPE = "\ue000"
"""The character after this one is escaped by the innermost JSON or script that holds it."""
ESCAPED = re.compile(f"{ESCAPE}(.)")


def load(tool):
    """Return the sample's files by name: a list of records, a JSON document or a text."""
    folder = FIXTURES / tool
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): _parsed(path) for path in paths}


def _parsed(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in text.splitlines()]
    return json.loads(text) if path.suffix == ".json" else text


def is_later(value):
    return isinstance(value, dict) and "$later" in value


def version(value, later):
    """Return the first or the later version, with the notation resolved."""
    if isinstance(value, list):
        return [version(item, later) for item in value if later or not is_later(item)]
    if not isinstance(value, dict):
        return SLOT.sub("", value) if isinstance(value, str) else value
    if "$json" in value:
        return _json(version(value["$json"], later))
    if "$format" in value:
        return value["$format"].format_map(value)
    fields = value | (value.get("$then", {}) if later else {})
    return {
        key: version(item, later)
        for key, item in fields.items()
        if key not in ("$later", "$then") and (later or not is_later(item))
    }


def _json(value):
    return ESCAPED.sub(
        lambda match: f"\\u{ord(match[1]):04x}", json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    )


def write(files, folder, *, later=False):
    """Write the files. Those that exist are overwritten in place, so that a log seems to have grown."""
    packed = {}
    for name, content in version(files, later).items():
        if inside := re.fullmatch(r"(.+\.(?:zip|db))/(.+)", name):
            packed.setdefault(folder / inside[1], {})[inside[2]] = content
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(_encoded(name, content))
    for path, members in packed.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        (_write_zip if path.suffix == ".zip" else _write_database)(path, members)


def _encoded(name, content):
    if name.endswith(".jsonl"):
        return "".join(_json(record) + "\n" for record in content).encode()
    return (_json(content) if name.endswith(".json") else content.replace(ESCAPE, "")).encode()


def _write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, _encoded(name, content))


def _write_database(path, tables):
    with closing(apsw.Connection(str(path))) as connection, connection:
        for name, rows in tables.items():
            table, columns = name.removesuffix(".jsonl"), list({key: None for row in rows for key in row})
            connection.execute(f"CREATE TABLE {table} ({', '.join(map(json.dumps, columns))})")
            for row in rows:
                values = [v.replace(ESCAPE, "") if isinstance(v, str) else v for v in map(row.get, columns)]
                connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", values)
