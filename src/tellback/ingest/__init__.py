"""Follows sources, keeps copies of their logs, masks secrets, and works off the embedding backlog."""
