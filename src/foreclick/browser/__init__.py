"""Chromium as an environment: observe, step and fork."""
