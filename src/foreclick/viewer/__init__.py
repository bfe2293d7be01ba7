"""The viewer: a store as web pages, served live or written to a folder."""
