"""The team index: a copy of many machines' agents in PostgreSQL, which the agents' folders can rebuild."""
