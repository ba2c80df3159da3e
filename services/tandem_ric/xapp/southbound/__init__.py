"""Connections to E2 nodes: the driver interface, and one module or package for each protocol.

A new driver goes beside `grpc_e2`. It implements `driver.SouthboundDriver`, and for each connection
a `driver.NodeLink` with the node's `NodeInfo` and `Capabilities`. `xapp.service` starts it, from
flags in `cli.services` and `cli.up`. A program that can speak Tandem's own gRPC needs no driver,
and uses `interfaces.e2.node.E2Node`.
"""
