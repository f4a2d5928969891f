"""Codex's events. Its `PostCompact` takes no context, but a `SessionStart` follows it."""

from tellback.features.recall.hooks import Moment
from tellback.ui.hooks.event import Event


def moment_of(event: Event) -> Moment | None:
    match event.name:
        case "SessionStart":
            return event.start()
        case "UserPromptSubmit":
            return event.prompt(_typed(event.text("prompt")))
        case "PreToolUse":
            return event.edit(event.text("tool_input", "command"))
        case "PostToolUse" if event.tool == "Bash":
            # The event has no exit code, so only the output can show a failure.
            return event.result(event.text("tool_response"), has_failed=False)
    return None


def _typed(prompt: str) -> str:
    """Return the person's own words, without what an editor put before them."""
    if not prompt.lstrip().startswith(("#", "<")):
        return prompt
    from tellback.readers.codex_items import user_parts

    return dict(user_parts([{"text": prompt}], None))["prompt"]
