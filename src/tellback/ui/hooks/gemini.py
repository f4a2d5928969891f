"""Gemini CLI's events. It passes on no context before a tool runs, and none after compaction."""

from tellback.features.recall.hooks import Moment
from tellback.readers.gemini_text import SHELL, has_failed, split_hook_context, unwrapped
from tellback.ui.hooks.event import Event


def moment_of(event: Event) -> Moment | None:
    match event.name:
        case "SessionStart":
            return event.start()
        case "BeforeAgent":
            # Without a terminal, the brief comes back as the start of the prompt.
            return event.prompt(split_hook_context(event.text("prompt"))[0])
        case "AfterTool" if event.tool == SHELL:
            output = unwrapped(event.text("tool_response", "llmContent"))
            return event.result(output.removeprefix("Output: "), has_failed(output) or _has_error(event))
        case "AfterTool" if not _has_error(event):
            return event.edit(event.fields.get("tool_input"))
    return None


def _has_error(event: Event) -> bool:
    return bool(event.text("tool_response", "error", "message"))
