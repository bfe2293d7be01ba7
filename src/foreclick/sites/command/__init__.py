"""Your own app as a `Site`: a `site.toml` says how it starts, and each fork gets its own state and server."""
