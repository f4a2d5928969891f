"""Edits a library's config.json as a user does."""

from tellback.core.files import make_private_folder, read_json_object, write_json


def configure(library, **values):
    make_private_folder(library.home)
    path = library.home / "config.json"
    write_json(path, read_json_object(path) | values)
