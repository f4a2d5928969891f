"""Connects Tellback to other programs: registers the MCP server, and installs user services.

Planning changes nothing. It gives a list of changes, each of which can be shown and then applied.
"""
