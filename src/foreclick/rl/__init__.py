"""What the environments for TRL and OpenEnv share. It imports neither library."""
