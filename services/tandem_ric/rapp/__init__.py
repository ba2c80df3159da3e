"""The non-RT rApp: it learns each cell's congestion signal, and serves the live page.

`service` wires three packages. `state` decides, and the others are adapters around it: `storage`
towards the SDL, and `api` towards the xApp and operators. `page` holds the browser's files. The
learners themselves are in `core.signals`, which the simulator shares.
"""
