"""Gathering evidence from a source."""
