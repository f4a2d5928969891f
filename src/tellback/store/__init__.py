"""agent.db: the only SQL for it. `docs/format.md` describes the tables."""
