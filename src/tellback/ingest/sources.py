"""Adds to the sources that the library follows."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tellback.agents.agent import clean_id
from tellback.agents.registry import Registry
from tellback.core.errors import AgentUnavailable, InvalidInput, NotFound, TellbackError
from tellback.core.run import Run
from tellback.core.settings import Settings, Source
from tellback.ingest.plan import scan
from tellback.readers.base import BadRecord
from tellback.readers.registry import plug_ins, reader_for, standard_folders

HOW_TO_FOLLOW = "`tellback index`, with no path, adds them."
IF_GONE = "What was read from it is kept. If it is gone for good, take it out of `sources` in config.json."
_GONE = "gone_sources"
_NO_PLUG_INS = "no_plug_ins"


def remember_sources(
    registry: Registry, paths: Sequence[str | os.PathLike[str]], agent: str | None, in_place: bool, run: Run
) -> list[Source]:
    """Save sources and return those to index now: the named, or else all known and the tools' own."""
    if agent is not None and not (agent.strip() and paths):
        raise InvalidInput("A project's name needs a path too, as in `tellback index PATH --project NAME`.")
    existing = [_existing(path) for path in paths]
    named = [path for path in existing if _may_hold_logs(path, run)]
    if existing and not named:
        problem = run.report.problems[0]
        is_archive = problem.file.endswith((".tar.gz", ".tgz"))
        advice = (
            "`tellback import` takes an exported project"
            if is_archive
            else "docs/reference/readers.md lists the formats"
        )
        raise TellbackError(f"{problem.file} is {problem.reason}; {advice}.")
    new = named or [os.path.realpath(folder) for folder in _standard_folders(registry) if _has_files(folder)]
    if not named:
        _tell_of_gone(registry, run)
    # The usual run adds nothing, and then takes no lock.
    if not named and {source.path for source in registry.home.settings().sources}.issuperset(new):
        return registry.home.settings().followed()
    if agent and (merged := registry.find(registry.agents(), clean_id(agent))):
        agent = merged.id
    with registry.home.changing_settings() as settings:
        by_path = {source.path: source for source in settings.sources}
        for path in new:
            before = by_path.get(path)
            kept = before or Source(path)
            by_path[path] = Source(path, clean_id(agent) if agent else kept.agent, in_place or kept.in_place)
            if before and by_path[path] != before:
                _tell_of_change(before, by_path[path], run)
        settings.sources = list(by_path.values())
    return [by_path[path] for path in named] or settings.followed()


def unfollowed_logs(settings: Settings) -> str | None:
    """Name the tools' own logs that no source covers, as after an import or `index PATH` alone."""
    paths = [Path(source.path) for source in settings.sources]
    left = [
        str(folder)
        for folder in standard_folders()
        if not any(folder.resolve().is_relative_to(path) for path in paths) and _has_files(folder)
    ]
    return f"The logs in {', '.join(left)} are not followed, so they are not kept." if left else None


def _standard_folders(registry: Registry) -> list[Path]:
    """Return the tools' own folders. Looking for plug-ins is slow, so it waits for a package to change."""
    state = registry.home.state
    stamp = [os.stat(path).st_mtime_ns for path in sys.path if os.path.exists(path)]
    with suppress(AgentUnavailable, OSError):
        if state.load(_NO_PLUG_INS, list[int]) == stamp:
            return standard_folders(with_plug_ins=False)
        if state.path.exists() and not plug_ins():
            state.save(_NO_PLUG_INS, stamp)
    return standard_folders()


def _tell_of_gone(registry: Registry, run: Run) -> None:
    """Name each source that has gone since the last run. `doctor` names them all."""
    state = registry.home.state
    gone = [source.path for source in registry.home.settings().sources if not os.path.lexists(source.path)]
    with suppress(AgentUnavailable, OSError):
        if gone != (told := state.load(_GONE, list[str]) or []):
            for path in (path for path in gone if path not in told):
                run.notice(f"The source {path} is gone. {IF_GONE}")
            state.save(_GONE, gone)


def _tell_of_change(before: Source, after: Source, run: Run) -> None:
    if after.agent != before.agent:
        run.notice(
            f"{after.path} now goes into {after.agent}. The projects that it went into before keep what they "
            "have; searches and totals count it once."
        )
    if after.in_place != before.in_place:
        run.notice("Only new projects are made in place. To move one, move its folder there.")


def _existing(path: str | os.PathLike[str]) -> str:
    expanded = os.path.expanduser(path)
    if not os.path.exists(expanded):
        raise NotFound(f"There is no file or folder {os.fspath(path)!r}; check the path.")
    return os.path.realpath(expanded)


def _may_hold_logs(path: str, run: Run) -> bool:
    """Tell whether a path is worth following, which a file of no known format is not."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return True
    from tellback.readers.streams import is_just_begun, take_sample  # most runs name no file

    try:
        sample = take_sample(Path(path))
    except (OSError, BadRecord):
        return True  # indexing says what is wrong with it
    if reader_for(sample) or is_just_begun(sample):
        return True
    run.problem(path, None, "not a log in any known format")
    return False


def _has_files(folder: Path) -> bool:
    return next(scan(str(folder), Run()), None) is not None
