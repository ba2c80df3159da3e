"""The parts of benchmarks/cell_model.py."""
