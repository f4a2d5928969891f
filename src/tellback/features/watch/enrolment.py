"""Which repositories are watched. The list is a setting, so that any process's worker acts on it."""

from collections.abc import Sequence
from pathlib import Path

from tellback.agents.projects import project_of, repository_root
from tellback.agents.registry import Registry
from tellback.core.errors import InvalidInput, NotFound
from tellback.core.git import Repository
from tellback.core.results import Watched
from tellback.features.watch.checkouts import checkouts_of
from tellback.features.watch.operations import Position, position_file, read_news, save_position


def enrol(registry: Registry, folders: Sequence[Path] | None, files: bool | None) -> Watched:
    """Nothing is enrolled unless all can be."""
    notices = []
    projects = {}
    for folder in _current() if folders is None else folders:
        if not folder.is_dir():
            raise NotFound(f"There is no folder {folder}; give the path of a git repository.")
        repository = Repository(folder)
        project = project_of(str(repository.root))
        projects[project] = checkouts_of(Path(project))
        if repository.attempt("config", "--type=bool", "core.logAllRefUpdates") == "false\n":
            notices.append(
                f"{project} has reflogs switched off, so git operations may go unseen;"
                " `git config core.logAllRefUpdates true` there switches them on."
            )
        elif repository.attempt("rev-parse", "--verify", "-q", "HEAD") is None:
            notices.append(f"{project} has no commits yet; its first one will be recorded.")
    with registry.home.changing_settings() as settings:
        watch = settings.watch
        for project, checkouts in projects.items():
            if project not in watch.repositories:
                now = read_news(checkouts, Position()).position
                save_position(position_file(registry.home.path, project), now)
                watch.repositories.append(project)
        if files is not None:
            watch.files = files
    return Watched(repositories=watch.repositories, files=watch.files, notices=notices)


def withdraw(registry: Registry, folders: Sequence[Path] | None) -> Watched:
    """The episodes stay."""
    with registry.home.changing_settings() as settings:
        watch = settings.watch
        for folder in [Path.cwd()] if folders is None else folders:
            names = (str(folder.resolve()), project_of(str(folder)))
            project = next((name for name in names if name in watch.repositories), None)
            if project is None:
                watched = ", ".join(watch.repositories) or "none"
                raise InvalidInput(f"{folder} is not watched; those that are: {watched}.")
            watch.repositories.remove(project)
    return Watched(repositories=watch.repositories, files=watch.files)


def _current() -> list[Path]:
    """A service starts in the home folder, which may be kept in git without being a project."""
    root = repository_root(Path.cwd())
    return [] if root in (None, Path.home().resolve()) else [Path.cwd()]
