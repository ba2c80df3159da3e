"""The HTTP server and clients that all services share.

`server` runs a service's port, behind the checks of `access`, with errors from `problems` and
metrics in the format of `exposition`. `client` makes blocking calls, and `async_client` makes
asynchronous ones. A new route goes in its service's `api` package, and not here.
"""
