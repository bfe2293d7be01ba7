"""Checks a frozen mirror against its contract, in a process of its own. It imports no builder."""
