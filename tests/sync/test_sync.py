"""Exchanging history through a shared folder."""

import json
import shutil

import pytest
from support.claude_logs import ClaudeLog
from support.cli import ask, run
from support.codex_logs import CodexLog
from support.keeping import all_bytes, identities, long_output, record_chat
from support.laptops import Laptop
from support.secrets import fake_key
from support.stored import contents, found

from tellback.core.errors import InvalidInput, NotFound


@pytest.fixture
def laptops(tmp_path):
    made = [Laptop(tmp_path, name) for name in ("desk", "road", "attic")]
    yield made
    for laptop in made:
        laptop.library.close()


@pytest.fixture
def desk(laptops):
    return laptops[0]


@pytest.fixture
def road(laptops):
    return laptops[1]


def in_turn(*laptops):
    for laptop in laptops:
        laptop.sync()


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()
    }


def test_history_goes_both_ways_into_one_agent(desk, road):
    long_output(desk.session("Plant the quince."), "a long report on marmalade")
    road.session("Pick the lemons.")
    CodexLog(road.logs / "rollout-1.jsonl", cwd="/road/shop").prompt("Dry the figs.")
    desk.index()
    record_chat(desk.library, "Pears ripen late.")
    in_turn(desk, road, desk)

    assert identities(desk.library) == identities(road.library)
    assert desk.library.stats().totals == road.library.stats().totals
    for laptop in (desk, road):
        assert [(agent.id, agent.sessions) for agent in laptop.library.agents()] == [("shop", 4)]
        assert all(found(laptop.library, word) for word in ("quince", "lemons", "figs", "marmalade", "pears"))
        assert laptop.library.doctor().ok


def test_a_machine_writes_only_its_own_files_and_only_when_they_change(desk, road):
    desk.session("Plant the quince.")
    own = desk.folder / desk.sync().machine
    before = snapshot(own)
    road.session("Pick the lemons.")
    road.sync()
    assert snapshot(own) == before
    in_turn(desk, road)
    settled = snapshot(desk.folder)
    reports = [desk.sync(), road.sync()]
    assert snapshot(desk.folder) == settled
    assert not any(each.sent or each.received or each.notices for each in reports)
    assert not any(data.startswith(b"SQLite") for _, data in settled.values())


def test_a_log_that_grew_replaces_its_earlier_version(desk, road):
    log = desk.session("Plant the quince.")
    in_turn(desk, road)
    log.reply("It is planted.")
    desk.sync()
    assert road.sync().messages == 1
    for folder in (road.home, desk.folder):
        assert len(list(folder.rglob("*.jsonl.zst"))) == 1
    road.library.index(rebuild=True, embed=False)
    assert identities(road.library) == identities(desk.library)


def test_secrets_are_masked_and_the_first_run_says_so(desk, road):
    desk.session(f"Use {fake_key()} for the quince.")
    assert "secrets masked" in desk.sync().notices[0]
    road.sync()
    assert found(road.library, "quince")
    assert fake_key().lower().encode() not in all_bytes(desk.folder) + all_bytes(road.home)


@pytest.mark.parametrize("name", ["*.zst", "*.json"])
def test_a_half_copied_file_waits(desk, road, name):
    desk.session("Plant the quince.")
    desk.sync()
    [path] = desk.folder.rglob(name)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    report = road.sync()
    assert report.waiting or "not arrived whole" in report.notices[-1]
    assert not contents(road.library)
    path.write_bytes(whole)
    assert road.sync().messages == 3


def test_a_manifest_cannot_name_a_file_outside_its_folder(desk, road):
    desk.session("Plant the quince.")
    desk.sync()
    [path] = desk.folder.rglob("*.json")
    path.write_text(path.read_text().replace('"files":{"', '"files":{"../'))
    assert not road.sync().received


def test_a_newer_format_is_left_alone(desk, road):
    desk.session("Plant the quince.")
    desk.sync()
    [path] = desk.folder.rglob("*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    assert "upgrade this one" in road.sync().notices[-1]


def test_projects_that_share_only_a_name_stay_apart(desk, road):
    for laptop in (desk, road):
        ClaudeLog(laptop.logs / "a.jsonl", cwd=f"/{laptop.name}/app").prompt(f"Hello from {laptop.name}.")
    in_turn(desk, road)
    assert [agent.sessions for agent in road.library.agents()] == [1, 1]


def test_an_excluded_project_stays_at_home(desk, road):
    desk.session("Plant the quince.", "client")
    desk.index()
    with desk.library._registry.home.changing_settings() as settings:
        settings.exclude = ["/desk/client"]
    in_turn(desk, road)
    assert b"quince" not in all_bytes(desk.folder)
    assert desk.sync().excluded == ["client"]


@pytest.mark.parametrize("by", ["project", "log"])
def test_an_excluded_log_stays_at_home_whichever_agent_has_it(desk, by):
    desk.session("Pick the lemons.")
    log = ClaudeLog(desk.logs / "private" / "a.jsonl", cwd="/desk/client")
    log.prompt("Plant the quince.")
    shutil.copy(log.path, log.path.with_name("again.jsonl"))
    desk.library.index(desk.logs, agent="all", embed=False)
    desk.sync()
    with desk.library._registry.home.changing_settings() as settings:
        settings.exclude = [log.cwd if by == "project" else str(log.path.parent)]
    assert desk.sync().excluded == ["all"]
    assert b"quince" not in all_bytes(desk.folder)
    assert b"lemons" in all_bytes(desk.folder)


def test_a_session_that_both_have_stays_in_its_agent(desk, road):
    log = desk.session("Plant the quince.")
    shutil.copy(log.path, road.logs)
    road.library.index(road.logs, agent="mine", embed=False)
    log.reply("It is planted.")
    in_turn(desk, road, desk, road)
    assert [len(laptop.library.agents()) for laptop in (desk, road)] == [1, 1]
    assert identities(desk.library) == identities(road.library)


def test_a_secret_in_a_folders_name_is_masked(desk, road):
    key = fake_key()
    ClaudeLog(desk.logs / "a.jsonl", cwd=f"/desk/{key}").prompt("Plant the quince.")
    in_turn(desk, road, desk)
    assert key[20:40].lower().encode() not in all_bytes(desk.folder)
    assert [agent.sessions for agent in desk.library.agents()] == [1]


@pytest.mark.parametrize("name", ["*.zst", "*.json"])
def test_a_file_that_was_cut_short_is_written_again(desk, road, name):
    desk.session("Plant the quince.")
    desk.sync()
    [path] = desk.folder.rglob(name)
    path.write_bytes(path.read_bytes()[:20])
    assert not any("waits" in notice for notice in desk.sync().notices)
    assert road.sync().messages == 3


def test_a_stray_copy_of_a_machines_files_is_named(desk):
    desk.session("Plant the quince.")
    own = desk.folder / desk.sync().machine
    stray = shutil.copytree(own, desk.folder / f"{own.name} (conflicted copy)")
    [notice] = desk.sync().notices
    assert str(stray) in notice


def test_a_copied_library_does_not_write_over_its_original(desk, road):
    desk.session("Plant the quince.")
    desk.sync()
    desk.restart()
    road.library.close()
    shutil.rmtree(road.home)
    shutil.copytree(desk.home, road.home)
    road.restart()
    desk.session("Pick the lemons.")
    first = desk.sync()
    road.session("Dry the figs.")
    road.index()
    assert road.sync().machine != first.machine
    desk.sync()
    assert identities(desk.library) == identities(road.library)
    assert found(desk.library, "figs")


def test_a_third_machine_passes_history_on(laptops, tmp_path):
    desk, road, attic = laptops
    (stick := tmp_path / "stick").mkdir()
    log = desk.session("Plant the quince.")
    for text in ("", "It is planted."):
        log.reply(text)
        in_turn(desk, road)
        road.sync(stick)
        attic.sync(stick)
        assert identities(attic.library) == identities(desk.library)


@pytest.mark.parametrize("where", [0, 1], ids=["at home", "elsewhere"])
@pytest.mark.parametrize("what", ["text", "session", "agent"])
def test_forgetting_travels(laptops, desk, road, what, where):
    log = desk.session(f"Plant the quince with {fake_key()} today.")
    long_output(log, "a long report on the quince")
    desk.session("Pick the lemons.", "farm")
    in_turn(desk, road)
    laptops[where].library.forget(
        **{what: {"text": "quince", "session": log.session_id, "agent": "shop"}[what]}
    )
    assert "until `tellback sync` runs there" in laptops[where].sync().notices[-1]
    assert "forgotten on another machine" in laptops[1 - where].sync().notices[0]
    in_turn(desk, road, desk)

    assert b"quince" not in all_bytes(desk.folder) + all_bytes(desk.home) + all_bytes(road.home)
    assert sorted(contents(desk.library)) == sorted(contents(road.library))
    for laptop in (desk, road):
        assert found(laptop.library, "lemons")
        assert bool(found(laptop.library, "plant today")) == (what == "text")
        assert what != "agent" or [agent.id for agent in laptop.library.agents()] == ["farm"]


def test_two_cuts_in_one_message_both_hold(desk, road):
    desk.session("Plant the quince beside the medlar.").reply("Both are planted.")
    in_turn(desk, road)
    desk.library.forget(text="quince")
    road.library.forget(text="medlar")
    in_turn(desk, road, desk)
    kept = all_bytes(desk.folder) + all_bytes(desk.home) + all_bytes(road.home)
    assert b"quince" not in kept
    assert b"medlar" not in kept
    assert found(desk.library, "both") == found(road.library, "both") == ["Both are planted."]


def test_a_merge_travels(desk, road):
    desk.session("Plant the quince.")
    desk.session("Pick the lemons.", "farm")
    in_turn(desk, road, desk)
    road.library.merge("farm", "shop")
    in_turn(road, desk)
    assert [(agent.id, agent.sessions) for agent in desk.library.agents()] == [("shop", 2)]


def test_the_largest_piece_names_a_split_project(desk, road):
    desk.session("Plant the quince.", "amman")
    for text in ("Pick the lemons.", "Dry the figs."):
        desk.session(text)
    desk.index()
    with desk.library._registry.home.changing_settings() as settings:
        settings.repositories["forge.example/acme/shop"] += settings.repositories.pop(
            "forge.example/acme/amman"
        )
    in_turn(desk, road, desk)
    for laptop in (desk, road):
        assert [(agent.id, agent.sessions) for agent in laptop.library.agents()] == [("shop", 3)]


def test_wrong_folders_are_refused(desk, tmp_path):
    with pytest.raises(NotFound, match="plug in"):
        desk.sync(tmp_path / "stick")
    for folder in (desk.home, desk.logs, desk.folder / desk.sync().machine):
        with pytest.raises(InvalidInput):
            desk.sync(folder)


def test_the_command(desk):
    desk.session("Plant the quince.")
    desk.sync()
    first = run("sync", desk.folder, "--no-embed")
    assert "3 new messages" in first.stdout
    assert first.stderr.count("secrets masked") == 1
    assert ask("sync", desk.folder, "--no-embed")["received"] == 0


def test_forget_says_that_the_folder_needs_a_sync(desk):
    desk.session("Plant the quince.")
    desk.sync()
    run("sync", desk.folder, "--no-embed")
    assert f"tellback sync {desk.folder}" in run("forget", "--text", "quince", "--yes").stdout
