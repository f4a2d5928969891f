"""Checks conversation tracking and the way to Graphiti, without a connection to anything."""

import os
from collections.abc import Iterator

from tellback.agents.registry import Registry
from tellback.core.errors import GraphUnavailable
from tellback.features.doctor.issues import Issue
from tellback.integrations.graphiti.extra import check_ready
from tellback.integrations.graphiti.status import graph_status


def check_tracking(registry: Registry) -> Iterator[Issue]:
    log = registry.home.settings().conversation_tracking.log_path()
    if log and not os.path.exists(log):
        yield Issue("warning", f"The log {log} does not exist.", "Check conversation_tracking.jsonl_path.")


def check_graphiti(registry: Registry) -> Iterator[Issue]:
    settings = registry.home.settings().graphiti
    if settings is None:
        return
    try:
        check_ready(settings)
    except GraphUnavailable as error:
        yield Issue("warning", str(error), "Until then, episodes wait in the outbox.")
        return
    status, advice = graph_status(registry), "Run `tellback graphiti send`."
    if status.last_error:
        yield Issue("warning", status.last_error, advice)
    if status.to_remove:
        yield Issue("warning", "The graph still holds something that was forgotten.", advice)
