"""Other systems that Tellback talks to: a team's PostgreSQL, Graphiti, and coding agents' settings."""
