"""Antigravity's tool calls and their results, in the terms that other tools use."""

import json
import re
from contextlib import suppress

from tellback.readers.decoding import Object, as_objects, text_at

_TRUNCATED = re.compile(r"\\?\n<truncated \d+ bytes>")
_TIMES = re.compile(r"(?:(?:Created|Completed) At: [^\n]*(?:\n|\Z))*")
_EXIT_CODE = re.compile(r"\s*(?:The c|C)ommand (?:failed with exit code:|exited with code) (-?\d+)")
# The status line and the headings of a command's output.
_FRAME = re.compile(
    r"\A\s*(?:The c|C)ommand (?:completed successfully|exited with code 0)\.\s*"
    r"|^\t*(?:Output|Stdout|Stderr|Command output):(?:\n\t*|\Z)",
    re.MULTILINE,
)


def decoded_arguments(arguments: Object) -> Object:
    """Return plain arguments. The full transcript has them so; the short one has each as a string of JSON."""
    decoded = {}
    for name, value in arguments.items():
        with suppress(ValueError, RecursionError):
            if isinstance(value, str):
                decoded[name] = _decoded(value)
    # A plain argument can be valid JSON by chance, as a file's content may, but most of a call's are not.
    return arguments | decoded if 2 * len(decoded) > len(arguments) else arguments


def _decoded(value: str) -> object:
    start, *rest = _TRUNCATED.split(value, maxsplit=1)
    return json.loads(start + '"' if rest else value, strict=False)


def in_common_terms(name: str, arguments: Object) -> tuple[str, Object]:
    """Return the name and arguments by which `describe_call` knows a command or an edit."""
    path = text_at(arguments, "TargetFile")
    if name == "run_command" and "CommandLine" in arguments:
        return "shell", {"command": arguments["CommandLine"], "cwd": arguments.get("Cwd")}
    if name == "write_to_file" and path:
        return "write", {"path": path, "content": text_at(arguments, "CodeContent")}
    if name in ("replace_file_content", "multi_replace_file_content") and path:
        chunks = as_objects(arguments.get("ReplacementChunks")) or [arguments]
        edits = [
            {
                "old_string": text_at(chunk, "TargetContent"),
                "new_string": text_at(chunk, "ReplacementContent"),
            }
            for chunk in chunks
        ]
        return "edit", {"path": path, "edits": edits}
    return name, arguments


def read_output(content: str, *, is_command: bool) -> tuple[str, bool]:
    """Return a result without its times and headings, and whether it tells of a command that failed."""
    text = _TIMES.sub("", content, count=1)
    code = _EXIT_CODE.match(text)
    return (_FRAME.sub("", text) if is_command else text).strip(), bool(code and code[1] != "0")
