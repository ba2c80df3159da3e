"""Benchmarks of signal learners: OLAS against fixed signals, MABWiser and Vowpal Wabbit."""
