"""Which agent a project is tied to, as the library's settings record it."""

from collections import defaultdict
from collections.abc import Iterable

from tellback.agents.identity import Project, are_different, connected
from tellback.agents.projects import (
    folder_key,
    holds_many_projects,
    holds_worktrees,
    is_no_project,
    is_same_user,
    project_name,
    without_worktree,
)
from tellback.core.settings import Settings


class Bindings:
    """Reads and changes `projects` and `repositories` in the settings. Agents go by their UUIDs here."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def agents_for(self, project: Project, own_folder: str | None = None) -> list[str]:
        """Return the agents that hold a project's history, best evidence first.

        `own_folder` outranks the repository, so that a folder's new sessions stay with its old ones.
        """
        folders = [*filter(None, [own_folder]), *project.folders]
        is_own = own_folder is not None and not holds_worktrees(own_folder)
        first = self._of_folders(folders[:1], project) if is_own else []
        by_folder = self._of_folders(folders, project)
        names = [*project.repositories]
        names += [
            name
            for uuid in self._of_folders((each for each in folders if not holds_many_projects(each)), project)
            for name in self.repositories_of(uuid)
        ]
        by_repository = [uuid for name in names for uuid in self._settings.repositories.get(name, ())]
        return list(dict.fromkeys([*first, *by_repository, *by_folder])) or self._of_same_name(project)

    def bind(self, uuid: str, project: Project, *, takes_over: bool = False) -> None:
        """Tie a project to an agent. Earlier ties come first, unless it `takes_over`."""
        settings = self._settings
        for folder in project.folders:
            spellings = [each for each in settings.projects if _key(each) == folder_key(folder)]
            if takes_over or not spellings:
                settings.projects |= dict.fromkeys([*spellings, folder], uuid)
        # A folder that is used for another repository now must not draw that one's clones to this agent.
        if takes_over or not are_different(self.repositories_of(uuid), project.repositories):
            for name in project.repositories:
                others = settings.repositories.get(name, [])
                settings.repositories[name] = list(dict.fromkeys([uuid] * takes_over + others + [uuid]))

    def move(self, old: str | None, new: str | None) -> None:
        """Give all that is tied to one agent to another, or to none."""

        def moved(ties: dict[str, str]) -> dict[str, str]:
            return {key: uuid for key, was in ties.items() if (uuid := new if was == old else was)}

        settings = self._settings
        settings.projects, settings.aliases = moved(settings.projects), moved(settings.aliases)
        settings.repositories = {
            name: uuids
            for name, were in settings.repositories.items()
            if (uuids := list(dict.fromkeys(moved(dict(zip(were, were, strict=True))).values())))
        }

    def agents_in(self, folder: str) -> list[str]:
        """Return the agents that a folder is tied to, under any of its spellings."""
        key = folder_key(folder)
        return [uuid for bound, uuid in self._settings.projects.items() if _key(bound) == key]

    def folders_of(self, uuid: str | None) -> list[str]:
        return [folder for folder, holder in self._settings.projects.items() if holder == uuid]

    def repositories_of(self, uuid: str | None) -> list[str]:
        return [name for name, holders in self._settings.repositories.items() if uuid in holders]

    def split_projects(self) -> list[list[str]]:
        """Return each group of agents that are one project."""
        labels: defaultdict[str, list[str]] = defaultdict(list)
        for name, holders in self._settings.repositories.items():
            for uuid in holders:
                labels[uuid].append(name)
        for folder, uuid in self._settings.projects.items():
            plain = without_worktree(folder)
            labels[uuid] += [] if holds_many_projects(plain) and labels[uuid] else [folder_key(plain)]
        for alias, uuid in self._settings.aliases.items():  # both are agents if a merge was cut short
            for each in (alias, uuid):
                labels[each].append(uuid)
        return [group for group in connected(labels) if len(group) > 1]

    def _of_folders(self, folders: Iterable[str], project: Project) -> list[str]:
        return [
            uuid
            for folder in folders
            for uuid in self.agents_in(folder)
            if not (holds_many_projects(folder) and self._is_another(uuid, project))
        ]

    def _of_same_name(self, project: Project) -> list[str]:
        """Match a tool's worktrees with their checkout, which they are named after, if there is but one."""
        folder = project.folders[0]
        name, has_checkout = project_name(folder).casefold(), not all(map(holds_worktrees, project.folders))
        found = {
            uuid
            for bound, uuid in self._settings.projects.items()
            if project_name(_key(bound)).casefold() == name
            and is_same_user(bound, folder)
            and not (is_no_project(bound) or is_no_project(folder) or self._is_another(uuid, project))
            and not (has_checkout and not all(holds_worktrees(_key(each)) for each in self.folders_of(uuid)))
        }
        return list(found) if len(found) == 1 else []

    def _is_another(self, uuid: str, project: Project) -> bool:
        return are_different(self.repositories_of(uuid), project.repositories)


def _key(bound: str) -> str:
    """Return a bound folder's key. An earlier release bound some worktrees one by one."""
    return folder_key(without_worktree(bound))
