"""Takes what Tellback's hooks handed to an agent out of a log's text, so that it is not remembered twice."""

import re

TAG = "tellback-recall"

# Gemini CLI escapes the brackets. A block without an end was cut short, and takes the rest.
_BLOCK = re.compile(rf"(?:<|&lt;){TAG}(?:>|&gt;).*?(?:(?:<|&lt;)/{TAG}(?:>|&gt;)|\Z)", re.DOTALL)
_EMPTY_WRAPPER = re.compile(r"<(hook_context|session-start-hook|user-prompt-submit-hook)>\s*</\1>")


def without_recalled(text: str) -> str:
    """Return text that a tool injected, less Tellback's part of it."""
    return _EMPTY_WRAPPER.sub("", _BLOCK.sub("", text)).strip() if TAG in text else text
