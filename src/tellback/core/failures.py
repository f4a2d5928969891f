"""Tells a command's failure from its output, and gives an error the same signature wherever it recurs."""

import re

from tellback.core.text import COLOUR

# Output that is piped on hides its exit code, so these lines show a failure by themselves.
_ERROR_LINE = re.compile(
    r"^[^\w\n]{0,8}(?:"
    r"[\w.]*(?:Error|Exception)(?: \[\w+\])?: |(?:error|fatal|panic|Error|ERROR)(?:\[\w+\]| TS\d+)?: "
    r"|--- FAIL: |FAILED \S|npm (?:ERR!|error) "
    r"|\S+:\d+(?::\d+)?:? (?:- )?(?:fatal )?error\b|\S+\(\d+,\d+\): error |\S+\.go:\d+:\d+: "
    r"|\S+: (?:line \d+: )?(?:\S+: )?(?:command not found|Permission denied)"
    r").*",
    re.MULTILINE,
)
# Every line that `_ERROR_LINE` matches has one of these.
_ERROR_WORDS = ("rror", "ERR", "Exception", "fatal", "panic", "FAIL", ".go:", "not found", "denied")
_TROUBLE = re.compile(
    r"^.*\b(?:error|fail(?:ed|ure|s)?|fatal|cannot|can't|could not|unable|denied|refused|not found|no such"
    r"|undefined|unknown|invalid|missing|rejected|timed out)\b.*",
    re.MULTILINE | re.IGNORECASE,
)
# The tool or the person stopped the call, or the line only passes on another command's failure.
_NO_CAUSE = re.compile(
    r"tool_use_error|The user doesn't want|Request interrupted|[Pp]ermission (?:to use|for this)"
    r"|[Ee]xit(?:ed with)? (?:code|status)|Sibling tool call|^Hook |\(pass\)|\b\d+ (?:fail|error)"
)
# A name such as @scope/package is no path.
_VARYING = re.compile(r"(?<!\S)(?!\W?@)\S*[/\\]\S*|\b[\w.-]+\.\w{1,4}(?=[:(]\d)|\b[0-9a-f-]{7,}\b|\d+")
_SHELL_TOOL = re.compile("bash|shell|exec|terminal|cmd|run_command", re.IGNORECASE)
_LOOKED_AT = 3000
_LONGEST_LINE = 300
_FEWEST_WORDS = 3


def is_shell(tool_name: str | None) -> bool:
    return bool(_SHELL_TOOL.search(tool_name or ""))


def error_line(output: str, *, has_failed: bool) -> str | None:
    """Return the line of a command's output that names its error, or None if it shows none."""
    if len(output) > 2 * _LOOKED_AT:
        output = output[:_LOOKED_AT] + "\n" + output[-_LOOKED_AT:].partition("\n")[2]
    if "\x1b" in output:
        output = COLOUR.sub("", output)
    # Most output has no error, and looking for plain words is far quicker than trying each line.
    if not has_failed and not any(map(output.__contains__, _ERROR_WORDS)):
        return None
    for pattern in (_ERROR_LINE, _TROUBLE)[: 1 + has_failed]:
        for match in pattern.finditer(output):
            line = match[0].strip()[:_LONGEST_LINE]
            if not _NO_CAUSE.search(line) and len(signature(line).split()) >= _FEWEST_WORDS:
                return line
    return None


def signature(line: str) -> str:
    """Return an error's words, without its paths, numbers and ids."""
    return " ".join(re.findall(r"\w+", _VARYING.sub(" ", line).lower()))
