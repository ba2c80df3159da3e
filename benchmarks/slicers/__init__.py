"""Benchmarks of slicers: DUAC against tuned rules, other learners and an upper bound."""
