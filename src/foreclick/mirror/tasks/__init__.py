"""Tasks for a mirror. One is kept only if a run passes it, and doing nothing does not."""
