"""Takes what Tellback's hooks handed to an agent out of a log's text, so that it is not remembered twice."""

import re

from tellback.core.text import RECALL_TAG

# Gemini CLI escapes the brackets. A block without an end was cut short, and takes the rest.
_BLOCK = re.compile(
    rf"(?:<|&lt;){RECALL_TAG}(?:>|&gt;).*?(?:(?:<|&lt;)/{RECALL_TAG}(?:>|&gt;)|\Z)", re.DOTALL
)
_EMPTY_WRAPPER = re.compile(r"<(hook_context|session-start-hook|user-prompt-submit-hook)>\s*</\1>")


def without_recalled(text: str) -> str:
    """Return text that a tool injected, less Tellback's part of it."""
    return _EMPTY_WRAPPER.sub("", _BLOCK.sub("", text)).strip() if RECALL_TAG in text else text
