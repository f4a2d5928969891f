"""The MCP server: the library's answers as tools for an agent, over stdio or HTTP."""
