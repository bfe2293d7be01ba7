"""Servers for other programs: an HTTP API for previews, and a browser over MCP."""
