"""Making new tasks: draft one, solve it by a script, and keep it if doing nothing fails."""
