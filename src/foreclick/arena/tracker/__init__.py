"""Trac, with the tickets, source and staff wiki of the app Trailhead."""
