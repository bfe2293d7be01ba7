"""Making a mirror: capture evidence, build a site from it, and have that verified."""
