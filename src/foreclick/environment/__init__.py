"""Driving the browser and recording what happens."""
