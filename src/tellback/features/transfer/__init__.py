"""Moves history out of and into the library, and removes it: export, import, restore, forget."""
