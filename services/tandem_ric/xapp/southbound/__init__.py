"""Connections to E2 nodes: the driver interface, and one module or package for each protocol."""
