"""One agent's part of the graph, through graphiti-core. Open it with `extra.open_graph`."""

import asyncio
import json
import os
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import openai
from falkordb.asyncio import FalkorDB
from graphiti_core import Graphiti
from graphiti_core.cross_encoder.openai_reranker_client import OpenAIRerankerClient
from graphiti_core.driver.driver import GraphDriver
from graphiti_core.driver.falkordb_driver import FalkorDriver
from graphiti_core.driver.neo4j_driver import Neo4jDriver
from graphiti_core.edges import EntityEdge
from graphiti_core.embedder.openai import OpenAIEmbedder, OpenAIEmbedderConfig
from graphiti_core.llm_client.config import LLMConfig
from graphiti_core.llm_client.errors import RateLimitError
from graphiti_core.llm_client.openai_generic_client import OpenAIGenericClient
from graphiti_core.nodes import EpisodeType, EpisodicNode
from graphiti_core.search.search_config_recipes import NODE_HYBRID_SEARCH_RRF

from tellback.core.errors import GraphUnavailable
from tellback.core.machine import is_loopback
from tellback.core.settings import GraphitiSettings, GraphModel
from tellback.core.times import now, parse_timestamp
from tellback.integrations.graphiti.status import MOST_CHARACTERS_SENT
from tellback.privacy.masking import mask
from tellback.store.episodes import Parcel

T = TypeVar("T")

_OPENAI_HOST = "api.openai.com"
_QUICK_SECONDS = 15.0
_EXTRACTION_SECONDS = 900.0
# Graphiti cuts each vector to this length, and by default to 1,024.
_LONGEST_VECTOR = 16_384


class _Model(OpenAIGenericClient):
    """Counts the requests that may have cost tokens."""

    billable = 0

    async def generate_response(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        self.billable += 1
        try:
            return await super().generate_response(*arguments, **options)
        except (openai.APIConnectionError, openai.APIStatusError, RateLimitError) as error:
            self.billable -= not isinstance(error, openai.APITimeoutError)
            raise

    async def _generate_response(
        self, messages: Any, response_model: Any = None, max_tokens: Any = None, *rest: Any, **options: Any
    ) -> dict[str, Any]:
        if self.client.base_url.host == _OPENAI_HOST:
            max_tokens = openai.omit  # OpenAI's reasoning models refuse a request that has it
        return await super()._generate_response(messages, response_model, max_tokens, *rest, **options)


class Graph:
    def __init__(self, settings: GraphitiSettings, group: str) -> None:
        self._settings, self._group = settings, group
        self._runner = asyncio.Runner()
        self._is_prepared = False
        with self._explained():
            driver = _driver(settings, group)
        self._endpoints = chat, embeddings = _endpoint(settings.llm), _endpoint(settings.embedder)
        config = LLMConfig(model=settings.llm.model, small_model=settings.llm.model)
        embedding = OpenAIEmbedderConfig(
            embedding_model=settings.embedder.model, embedding_dim=_LONGEST_VECTOR
        )
        self._model = _Model(config, client=chat)
        # Any of the three that is left out would be OpenAI's own service.
        self._graphiti = Graphiti(
            graph_driver=driver,
            llm_client=self._model,
            embedder=OpenAIEmbedder(embedding, client=embeddings),
            cross_encoder=OpenAIRerankerClient(config, client=chat),
        )

    def __enter__(self) -> Self:
        try:
            # Neo4j's driver would retry a query for half a minute on a server that is down.
            if isinstance(driver := self._graphiti.driver, Neo4jDriver):
                self._run(driver.client.verify_connectivity())
        except GraphUnavailable:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        for part in (self._graphiti.driver, *self._endpoints):
            with suppress(GraphUnavailable):
                self._run(part.close())
        self._runner.close()

    @property
    def billable_requests(self) -> int:
        return self._model.billable

    def store(self, uid: str, parcel: Parcel) -> None:
        """Put an episode in the graph, which then holds it exactly once."""
        self._run(self._store(uid, parcel), _EXTRACTION_SECONDS)

    def remove(self, uid: str) -> None:
        self._run(self._remove(uid), _EXTRACTION_SECONDS)

    def clear(self) -> None:
        self._run(self._query("MATCH (n {group_id: $group}) DETACH DELETE n"), _EXTRACTION_SECONDS)

    def search(self, query: str, limit: int) -> list[tuple[str, str]]:
        """Return the names and summaries of entities, best first."""
        config = NODE_HYBRID_SEARCH_RRF.model_copy(update={"limit": limit})
        found = self._run(self._graphiti.search_(query, config, group_ids=[self._group]))
        return [(node.name, node.summary) for node in found.nodes]

    async def _store(self, uid: str, parcel: Parcel) -> None:
        if not self._is_prepared:
            await self._graphiti.build_indices_and_constraints()
            self._is_prepared = True
        details = parcel.details
        body = parcel.content.removeprefix(f"{details.name}\n")[:MOST_CHARACTERS_SENT]
        for episode in await self._episodes(uid):
            if episode.content == body and await self._is_whole(episode):
                return
        await self._remove(uid)
        await self._graphiti.add_episode(
            name=details.name,
            episode_body=body,
            source=_episode_type(details.source, body),
            # Graphiti's `uuid` must name an episode that exists, so the id goes here.
            source_description=" ".join(filter(None, (details.source, details.group_id, _mark(uid)))),
            reference_time=datetime.fromisoformat(parse_timestamp(parcel.timestamp) or now()),
            group_id=self._group,
            # By default ten earlier episodes go into each prompt, and cost more than this one.
            previous_episode_uuids=[],
        )

    async def _is_whole(self, episode: EpisodicNode) -> bool:
        """FalkorDB is written without a transaction: the episode first, and its facts last."""
        facts = await EntityEdge.get_by_uuids(self._graphiti.driver, episode.entity_edges)
        return bool(facts) and {fact.uuid for fact in facts} == set(episode.entity_edges)

    async def _remove(self, uid: str) -> None:
        for episode in await self._episodes(uid):
            # Graphiti writes these anew from the other episodes, but keeps the old ones if its model fails.
            blank = "MATCH (:Episodic {uuid: $uuid})-[:MENTIONS]->(n:Entity) SET n.summary = ''"
            await self._query(blank, uuid=episode.uuid)
            await self._graphiti.remove_episode(episode.uuid)

    async def _episodes(self, uid: str) -> list[EpisodicNode]:
        find = """MATCH (e:Episodic {group_id: $group}) WHERE e.source_description ENDS WITH $mark
        RETURN e.uuid AS id"""
        found = await self._query(find, mark=_mark(uid))
        return [await EpisodicNode.get_by_uuid(self._graphiti.driver, record["id"]) for record in found]

    async def _query(self, cypher: str, **values: str) -> Any:
        records, _, _ = await self._graphiti.driver.execute_query(cypher, group=self._group, **values)
        return records

    def _run(self, work: Coroutine[Any, Any, T], seconds: float = _QUICK_SECONDS) -> T:
        with self._explained():
            return self._runner.run(asyncio.wait_for(work, seconds))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn any failure of the databases or the model into an error that quotes no episode."""
        try:
            yield
        except openai.APIError as error:
            what = getattr(error, "status_code", None) or "no answer"
            address = mask(str(error.request.url))[0]
            raise GraphUnavailable(f"Graphiti's model at {address} failed ({what}); check it.") from error
        except RateLimitError as error:  # what Graphiti makes of its model's 429
            address = mask(self._settings.llm.url)[0]
            raise GraphUnavailable(
                f"Graphiti's model at {address} failed (429); check the account's rate limit and credit."
            ) from error
        except Exception as error:
            raise GraphUnavailable(
                f"Graphiti failed ({type(error).__name__}); check the database at {self._settings.url}, "
                f"and that {self._settings.llm.model} can answer in JSON."
            ) from error


def _mark(uid: str) -> str:
    return f"(tellback {uid})"


def _episode_type(source: str, body: str) -> EpisodeType:
    """Return one of Graphiti's three types. Other sources are text, and are named in the description."""
    if source == "json":
        with suppress(ValueError, RecursionError):
            json.loads(body)
            return EpisodeType.json
    return EpisodeType.message if source == "message" else EpisodeType.text


def _driver(settings: GraphitiSettings, group: str) -> GraphDriver:
    password = os.environ[settings.password_env] if settings.password_env else None
    url = urlsplit(settings.url)
    if not url.scheme.startswith("falkor"):
        return Neo4jDriver(settings.url, settings.user or "neo4j", password, settings.database or "neo4j")
    server = FalkorDB(
        host=url.hostname,
        port=url.port or 6379,
        username=settings.user,
        password=password,
        ssl=url.scheme == "falkors",
        socket_connect_timeout=5,
        socket_timeout=_QUICK_SECONDS,
    )
    return FalkorDriver(falkor_db=server, database=group)


def _endpoint(model: GraphModel) -> openai.AsyncOpenAI:
    # With no key at all, the client would send OPENAI_API_KEY to whatever the address is.
    key = os.environ[model.api_key_env] if model.api_key_env else "none"
    # Text meant for this machine must not leave it through a proxy.
    http = openai.DefaultAsyncHttpxClient(trust_env=not is_loopback(urlsplit(model.url).hostname or ""))
    return openai.AsyncOpenAI(base_url=model.url, api_key=key, max_retries=0, http_client=http)
