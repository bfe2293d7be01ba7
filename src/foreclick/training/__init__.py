"""Training: from a store to a folder that stands alone."""
