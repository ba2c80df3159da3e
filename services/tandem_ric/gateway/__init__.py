"""The media gateway: an HTTP proxy that carries signals to video players, and their scores back.

    player ── media_port ── downstream ── proxy ── upstream ── origin

`state` holds the decisions, and `messages` what the proxy changes in HTTP. `exchange` calls the
xApp, `address_table` reads the operator's file, `api` is the operator's port, and `service` starts
them. CMCD, CMSD and manifests are decoded in `interfaces`.
"""
