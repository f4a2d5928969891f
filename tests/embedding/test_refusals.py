"""An endpoint that refuses one passage, and one that refuses all."""

import pytest
from support.configuring import configure
from support.embedding_endpoint import running_endpoint
from support.stored import query
from support.waiting import wait_until


@pytest.fixture
def endpoint(library, logs, log, monkeypatch):
    monkeypatch.setattr("tellback.embedding.endpoint._FIRST_WAIT", 0)
    with running_endpoint() as server:
        log.prompt("apples ripen late")
        log.reply("nightshade " * 50 + "\n\n" + "herons wade slowly " * 30)
        log.prompt("nightshade berries")
        library.index(logs, embed=False)
        configure(library, embedding={"url": server.url, "model": "counting"})
        yield server


def waiting(library):
    return query(library, "SELECT count(*) FROM backlog")[0][0]


@pytest.mark.parametrize("status", [400, 403, 413, 422, 500])
def test_a_refused_passage_holds_up_no_other(library, endpoint, status):
    endpoint.refusal = lambda text: status if "nightshade" in text else None
    report = library.index()
    assert (report.passages_embedded, waiting(library)) == (2, 0)
    (notice,) = report.notices
    assert "2 passages" in notice
    assert f"HTTP {status}" in notice
    assert "herons" in library.search("herons", type="semantic")[0].content
    assert library.search("berries", type="keyword").count == 1
    assert "vectors" not in [finding.check for finding in library.doctor().findings]
    endpoint.texts.clear()
    assert library.index().notices == endpoint.texts == []


def test_the_background_worker_gets_past_it_too(library, endpoint):
    endpoint.refusal = lambda text: 400 if "nightshade" in text else None
    news = []
    with library.follow(news.append):
        wait_until(lambda: "2 passages" in str(news), "the refusal to be reported")
    assert library.search("apples", type="semantic")[0].content == "apples ripen late"


@pytest.mark.parametrize("status", [400, 401, 403, 404, 429, 500])
@pytest.mark.parametrize("answered", [0, 1, 6], ids=["at once", "after the first", "among single passages"])
def test_an_endpoint_that_refuses_everything_is_reported_and_nothing_is_done(
    library, endpoint, status, answered
):
    """It turns to refusing everything once it has been sent more than `answered` texts."""

    def refusal(text):
        return status if len(endpoint.texts) > answered else None

    endpoint.refusal = refusal
    if answered > 1:
        endpoint.refusal = lambda text: refusal(text) or (400 if "nightshade" in text else None)
    (notice,) = library.index().notices
    assert "by keyword" in notice
    assert f"HTTP {status}" in notice
    assert waiting(library) == 3
    endpoint.refusal = lambda text: None
    assert library.index().passages_embedded == 4
