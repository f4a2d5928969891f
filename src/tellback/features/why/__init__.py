"""Ties commits, lines and deletions to the conversations that caused them."""
