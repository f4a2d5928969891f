"""Claude Code's events."""

import os
from pathlib import PurePath

from tellback.features.recall.hooks import Moment
from tellback.ui.hooks.event import Event

_SHELLS = ("Bash", "PowerShell")


def moment_of(event: Event) -> Moment | None:
    # `cwd` follows the agent's `cd`, which can lead into another project.
    project = os.environ.get("CLAUDE_PROJECT_DIR")
    if project and not PurePath(event.folder).is_relative_to(project):
        event.folder = project
    match event.name:
        case "SessionStart":
            return event.start()
        case "UserPromptSubmit":
            return event.prompt(_typed(event.text("prompt").strip()))
        case "PreToolUse":
            return event.edit(event.fields.get("tool_input"))
        case "PostToolUse" if event.tool in _SHELLS:
            streams = (event.text("tool_response", name) for name in ("stdout", "stderr"))
            return event.result("\n".join(streams).strip(), has_failed=False)
        case "PostToolUseFailure" if event.tool in _SHELLS and not event.fields.get("is_interrupt"):
            return event.result(event.text("error"), has_failed=True)
    return None


def _typed(prompt: str) -> str:
    """Return the person's own words. The program submits prompts too, as when a background task ends."""
    if "<" not in prompt:
        return prompt
    from tellback.readers.claude_code_messages import classify, split_asides

    kind, text = classify(split_asides(prompt)[0])
    return text if kind in ("prompt", "plan") else ""
