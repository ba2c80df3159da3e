"""The near-RT xApp: it takes policies over A1, and controls E2 nodes in every tick.

`service` wires four packages. `state` decides, and the others are adapters around it: `southbound`
towards nodes, `storage` towards the SDL, and `api` towards the rApp and operators. One node's own
logic is `core.control`, which the simulator shares.
"""
