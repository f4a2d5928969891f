"""Records episodes as work happens in a repository: git operations, their context, and saved files."""
