"""Making new tasks: propose one, solve it, and keep it if doing nothing fails."""
