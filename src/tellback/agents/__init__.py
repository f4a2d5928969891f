"""Agent folders: finding them, making them, and deciding which one a project belongs to."""
