"""What `tellback serve` serves: the HTTP API, the dashboard and MCP."""
