"""What each agent holds."""

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable
from tellback.core.results import Agent, Usage
from tellback.store import reading, responses
from tellback.usage.prices import PriceTable
from tellback.usage.stats import add_sum


def describe_agent(registry: Registry, agent: LocalAgent, prices: PriceTable) -> Agent:
    described = Agent(id=agent.id, path=str(agent.path), db_path=str(agent.database))
    projects = registry.home.settings().projects
    described.project = next((project for project, uuid in projects.items() if uuid == agent.uuid), None)
    if repository := registry.repository_of(agent):
        described.repository = str(repository)
    try:
        with agent.read() as database:
            summary = reading.summarise(database)
            parts = responses.sums(database, "none", prices.thresholds_of)
    except AgentUnavailable as error:
        described.status, described.detail, described.portable = error.status, str(error), False
        return described
    usage = Usage()
    for part in parts:
        add_sum(prices, part, usage)
    described.total_tokens = usage.tokens_input + usage.tokens_output
    described.total_cost = usage.cost and round(usage.cost, 6)
    described.unpriced_responses = usage.unpriced_responses
    described.sessions, described.total_conversations = summary.sessions, summary.messages
    described.first_conversation, described.last_conversation = summary.first, summary.last
    return described
