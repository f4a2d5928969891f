"""The search form: its fields, which are the parameters of its address, and what they ask the library."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self, cast

from starlette.datastructures import QueryParams

from tellback.core.errors import InvalidInput
from tellback.core.results import SearchResults, SearchType
from tellback.search.patterns import Pattern
from tellback.search.query import parse_query
from tellback.search.snippets import Highlighter, Marker
from tellback.team_library import AnyLibrary

_PATTERN_TYPES = ("exact", "regex")


@dataclass
class SearchForm:
    q: str = ""
    type: str = ""
    """A `SearchType`, `exact` or `regex`. One menu offers them all, as they exclude each other."""
    agent: str = ""
    tool: str = ""
    since: str = ""
    until: str = ""
    branch: str = ""
    file: str = ""
    session: str = ""
    kind: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, parameters: QueryParams) -> Self:
        texts = {each.name: parameters.get(each.name, "").strip() for each in fields(cls) if each.type is str}
        form = cls(**texts, kind=[kind for kind in parameters.getlist("kind") if kind])
        if form.q and form.type in _PATTERN_TYPES:
            form.q = parameters["q"]  # its spaces count
        return form

    @property
    def parameters(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def session_filters(self) -> dict[str, Any]:
        """Those that are set, of the filters that choose whole sessions."""
        names = ("agent", "tool", "since", "until", "branch", "file")
        return {name: value for name in names if (value := getattr(self, name))}

    @property
    def is_filtered(self) -> bool:
        return bool(self.session_filters or self.session or self.kind)

    def search(self, library: AnyLibrary, limit: int) -> SearchResults:
        return library.search(
            self.q,
            type=cast(SearchType, "keyword" if self.type in _PATTERN_TYPES else self.type or "hybrid"),
            exact=self.type == "exact",
            regex=self.type == "regex",
            limit=limit,
            kind=self.kind,
            session=self.session or None,
            **self.session_filters,
        )

    def marker(self) -> Marker | None:
        """Return what finds the query in a text, unless it is no query."""
        with suppress(InvalidInput):
            if self.type in _PATTERN_TYPES:
                return Pattern(self.q, is_literal=self.type == "exact")
            return Highlighter(parse_query(self.q)) if self.q else None
        return None
