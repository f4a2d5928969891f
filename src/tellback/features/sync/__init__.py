"""Exchanges history with the user's other machines through a folder that all can reach.

Each machine keeps masked copies of its own logs, and its tombstones, in a part of the folder that no other
writes to. It mirrors the parts of the others into its own archives. Tombstones are taken in first, so
that nothing forgotten is read or written again.
"""

from pathlib import Path

from tellback.agents.registry import Registry
from tellback.core.results import Progress, SyncReport
from tellback.core.run import Run
from tellback.features.forget import finish_forgetting, purge_before_reading
from tellback.features.sync.folder import SyncFolder
from tellback.features.sync.forgetting import remove_forgotten_agents, take_tombstones
from tellback.features.sync.matching import match_agents
from tellback.features.sync.receiving import receive_logs
from tellback.features.sync.sending import send_logs
from tellback.ingest.indexer import index_sources

_FIRST_RUN = (
    "What is written to {} has its secrets masked, as far as patterns find them. It is not encrypted, and "
    "the conversations and their paths can be read, so keep the folder to yourself."
)


def sync_folder(registry: Registry, path: Path, run: Run) -> SyncReport:
    with registry.home.lock("sync"):
        folder = SyncFolder(registry.home, path)
        report = SyncReport(folder=str(path), machine=folder.machine, machines=list(folder.others))
        if folder.own is None:
            run.tell(Progress("notice", text=_FIRST_RUN.format(path)))
            report.notices.append(_FIRST_RUN.format(path))
        purge_before_reading(registry.home, registry.agents())
        index_sources(registry, registry.home.settings().followed(), run)
        report.notices += folder.notices
        manifests = list(folder.others.values())
        wanted = match_agents(registry, manifests, report)
        take_tombstones(registry, manifests, report)
        faults = finish_forgetting(registry)
        report.notices += (f"Forgetting is not finished in {each.id}: {why}" for each, why in faults.items())
        receive_logs(registry, folder, [offer for offer in wanted if offer.agent not in faults], report)
        remove_forgotten_agents(registry, report)
        sent = send_logs(registry, folder, report)
    if behind := [name for name, theirs in folder.others.items() if theirs.lacks_tombstones_of(sent)]:
        report.notices.append(
            f"What was forgotten stays in the files of {', '.join(behind)} until `tellback sync` runs there. "
            "If such a machine is gone, delete its folder."
        )
    return report
