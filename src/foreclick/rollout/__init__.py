"""Running a policy on many tasks: a `RunSpec` says how, and a `Runner` plays each episode."""
