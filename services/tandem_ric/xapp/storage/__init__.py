"""The xApp's traffic with the SDL: policies, models and the roster of replicas."""
