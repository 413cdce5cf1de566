"""An MCP server for coding agents. It has no tool for anything that a person decides."""
