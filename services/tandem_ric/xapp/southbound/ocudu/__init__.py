"""The drivers for an OCUDU gNB.

connection  what a protocol must provide: reports in, and ratio commands out
websocket   that over the remote-control WebSocket, which Tandem dials
e2          that over E2AP on SCTP, for which Tandem listens
link        a connection as a `NodeLink`: ticks, commands, and restoring the configured ratios
driver      the `SouthboundDriver` for either protocol
"""
