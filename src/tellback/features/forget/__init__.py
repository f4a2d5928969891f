"""Removes a session, an agent or a text from every byte kept."""
