"""Sends episodes to a Graphiti knowledge graph, and searches it.

graphiti-core is optional, slow to import, and acts as it is imported, so only `open_graph` loads it.
"""

import logging
import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from tellback.core.errors import GraphUnavailable, how_to_add
from tellback.core.settings import GraphitiSettings

if TYPE_CHECKING:
    from tellback.integrations.graphiti.client import Graph


def check_installed() -> None:
    if not all(map(find_spec, ("graphiti_core", "falkordb"))):
        raise GraphUnavailable(f"Graphiti is not installed; {how_to_add('graphiti')}.")


def check_ready(settings: GraphitiSettings) -> None:
    """Check all that can be checked without a connection."""
    check_installed()
    for name in (settings.password_env, settings.llm.api_key_env, settings.embedder.api_key_env):
        if name and not os.environ.get(name):
            raise GraphUnavailable(f"The graphiti settings name the variable {name}; set it.")


def open_graph(settings: GraphitiSettings, group: str) -> "Graph":
    check_ready(settings)
    os.environ["GRAPHITI_TELEMETRY_ENABLED"] = "false"
    # Its import would load the nearest .env, which may be a project's, with its keys and proxies.
    os.environ["PYTHON_DOTENV_DISABLED"] = "1"
    for name in ("graphiti_core", "neo4j"):
        # They log failed queries with the whole episode. The error itself is reported.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    from tellback.integrations.graphiti.client import Graph

    return Graph(settings, group)
