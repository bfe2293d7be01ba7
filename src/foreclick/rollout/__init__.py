"""Benchmarks: every figure stands beside its controls, with an interval."""
