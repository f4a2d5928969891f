from team.conftest import new_team, postgres, team  # noqa: F401
