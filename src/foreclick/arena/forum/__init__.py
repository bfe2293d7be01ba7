"""The customers' community, on Spirit."""
