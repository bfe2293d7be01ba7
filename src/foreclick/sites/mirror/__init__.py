"""Serving a mirror's folder. A mirror is data, and nothing here can reach its source."""
