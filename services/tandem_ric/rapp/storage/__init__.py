"""The rApp's traffic with the SDL: leases, learner state, overrides and nodes' reports."""
