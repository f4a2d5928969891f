"""What each agent holds."""

from tellback.agents.folder import AgentFolder
from tellback.agents.registry import Registry
from tellback.errors import AgentUnavailable
from tellback.models import Agent
from tellback.store import reading, responses


def describe_agent(registry: Registry, agent: AgentFolder) -> Agent:
    described = Agent(id=agent.id, path=str(agent.path), db_path=str(agent.database))
    try:
        with registry.read(agent) as database:
            summary = reading.summarise(database)
            described.total_tokens = responses.input_and_output(database)
    except AgentUnavailable as error:
        described.status, described.detail, described.portable = error.status, str(error), False
        return described
    described.sessions, described.total_conversations = summary.sessions, summary.messages
    described.first_conversation, described.last_conversation = summary.first, summary.last
    return described
