import pytest

from scripts import public_surface


@pytest.fixture(scope="module")
def surface():
    return public_surface.surface()


def test_nothing_public_was_removed_or_renamed(surface):
    gone = sorted(public_surface.recorded() - surface)
    assert not gone, "Users' programs rely on these; bring them back:\n" + "\n".join(gone)


def test_everything_public_is_recorded(surface):
    new = sorted(surface - public_surface.recorded())
    assert not new, "If these are to stay public for good, run `make surface`:\n" + "\n".join(new)
