"""What Gemini CLI puts around a prompt or a tool's output, in its logs and its hooks' events alike."""

import re

SHELL = "run_shell_command"

_UNTRUSTED = re.compile(r"\A<untrusted_context>\n(.*)\n</untrusted_context>\Z", re.DOTALL)
_FAILED_COMMAND = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_OPENING, _CLOSING = "<hook_context>", "</hook_context>"


def split_hook_context(text: str) -> tuple[str, str]:
    """Return a text without what hooks added at its start or its end, and that."""
    added = []
    if text.startswith(_OPENING) and _CLOSING in text:
        context, _, text = text.partition(_CLOSING)
        added.append(context + _CLOSING)
    if text.endswith(_CLOSING) and _OPENING in text:
        text, _, context = text.rpartition(_OPENING)
        added.append(_OPENING + context)
    return text.strip() if added else text, "\n".join(added)


def unwrapped(output: str) -> str:
    return _UNTRUSTED.sub(r"\1", output)


def has_failed(output: str) -> bool:
    """Tell whether a command's output ends with an exit code other than 0."""
    return _FAILED_COMMAND.search(output[-500:]) is not None
