"""Simulation and training: the loop without sockets.

`simulation` is the one in-process loop. A new experiment gives `experiment.Experiment` a candidate
and its own observers. It goes in a package here if a command reaches it, and else in benchmarks/.
"""
