"""What an older masker let through is masked anew, at home and in the team index."""

import pytest
from support.keeping import all_bytes
from support.secrets import fill
from support.stored import contents, query

from tellback.ingest import batch, log_indexer
from tellback.integrations.team import outgoing
from tellback.privacy import scrub
from tellback.store import reading

pytestmark = pytest.mark.xdist_group("leaks")

SECRET = fill("{16}7")


@pytest.fixture
def let_through(library, log, logs, team):
    """A library and a team index, both filled by a masker that finds nothing."""
    log.prompt(f"the otters run mysql -u root -p{SECRET} shop")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(log_indexer, "mask_escaped", lambda text, **_: (text, 0))
        patch.setattr(scrub, "find_secrets", lambda text: [])
        patch.setattr(scrub, "mask", lambda text: (text, 0))
        patch.setattr(outgoing, "_MASKER", "masker 1")
        for module in (batch, reading):
            patch.setattr(module, "MASKER_VERSION", 1)
        library.index([logs], embed=False)
        with team.library("ann") as shared:
            shared.push(["shop"])
    assert SECRET in contents(library)[0]
    assert SECRET in team.text()


@pytest.mark.usefixtures("let_through")
def test_a_hit_is_masked_at_once_and_the_database_by_the_next_index(library):
    [hit] = library.search("otters", type="keyword")
    assert SECRET not in hit.content + hit.snippet
    library.index(embed=False)
    assert [query(library, "SELECT uid FROM messages")[0][0]] == [hit.id]
    for path in library.home.glob("agents/*/conversations/*"):
        path.unlink()  # the archive is exact
    assert SECRET.lower().encode() not in all_bytes(library.home)


@pytest.mark.usefixtures("let_through")
def test_the_next_push_replaces_what_the_team_has(team):
    with team.library("ann") as shared:
        shared.push()
    assert "otters" in team.text()
    assert SECRET.lower() not in team.text().lower()
