"""The media gateway: an HTTP proxy that carries signals to video players, and their scores back.

`state` holds the decisions. `proxy` relays requests, within the limits of `connections` and by the
rules of `messages`. `exchange` calls the xApp, `address_table` reads the operator's file, `api` has
the metrics, and `service` starts them. CMCD, CMSD and manifests are decoded in `interfaces`.
"""
