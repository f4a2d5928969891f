"""Moves history out of and into the library: export, import and restore."""
