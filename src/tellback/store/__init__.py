"""agent.db: the only SQL for it. `docs/internals/format.md` describes the tables."""
