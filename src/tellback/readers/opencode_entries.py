"""OpenCode 2 stores a session as typed entries. This puts an entry into the terms of version 1."""

from tellback.readers.loose_json import Object, as_id, as_object, as_objects, as_text, joined_text

_BOOKKEEPING = ("idle", "agent-switched", "model-switched", "location-switched")


def context_of(entry: Object) -> Object:
    kind = entry.get("type")
    return {
        "role": "assistant" if kind in ("assistant", "compaction") else "user",
        "created": as_object(entry.get("time")).get("created") or entry.get("time_created"),
        "position": as_id(entry.get("seq")),  # a fork keeps it
        "model": as_object(entry.get("model")).get("id"),
        "is_summary": kind == "compaction",
    }


def parts_of(entry: Object) -> list[Object]:
    name = as_id(entry.get("id"))
    return [part | {"id": f"{name}.{index}", "message_id": name} for index, part in enumerate(_parts(entry))]


def _parts(entry: Object) -> list[Object]:
    match kind := entry.get("type"):
        case "assistant":
            return [_content(item) for item in as_objects(entry.get("content"))]
        case "user" | "synthetic" | "system" | "skill":
            return [{"type": "text", "text": entry.get("text"), "synthetic": kind != "user"}]
        case "compaction":
            return [{"type": "text", "text": entry.get("summary")}]
        case "shell":
            return [_command(entry)]
        case _:
            return [] if kind in _BOOKKEEPING else [{"type": kind}]


def _content(item: Object) -> Object:
    time = _times(item)
    if item.get("type") != "tool":
        return item | {"time": time}
    state = as_object(item.get("state"))
    outcome = {
        "status": "pending" if state.get("status") == "streaming" else state.get("status"),
        "output": joined_text(state.get("content")),
        "error": as_object(state.get("error")).get("message"),
        "time": time,
    }
    return {"type": "tool", "tool": item.get("name"), "callID": item.get("id"), "state": state | outcome}


def _command(entry: Object) -> Object:
    """One that the person ran."""
    state = {
        "status": "running" if entry.get("status") == "running" else "completed",
        "input": {"command": entry.get("command")},
        "output": as_text(as_object(entry.get("output")).get("output")),
        "metadata": {"exit": entry.get("exit")},
        "time": _times(entry),
    }
    return {"type": "tool", "tool": "shell", "state": state}


def _times(holder: Object) -> Object:
    time = as_object(holder.get("time"))
    return {"start": time.get("created"), "end": time.get("completed")}
