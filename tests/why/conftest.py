import pytest
from support.project import Project


@pytest.fixture
def project(tmp_path, logs):
    project = Project(tmp_path / "shop", logs)
    project.write("README.md", "A shop that sells seeds and garden tools.\n")
    project.commit("Start")
    return project


@pytest.fixture
def why(library, logs, project):
    def ask(target, cwd=project.folder):
        library.index(logs, embed=False)
        return library.why(target, cwd=cwd).commits

    return ask
