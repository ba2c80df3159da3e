"""Wire models, codecs and clients that the services and the commands share.

- `a1`: A1 policy types, and a client. A new policy type goes here.
- `e2`: E2 messages over gRPC, and the node's side of the connection.
- `sdl`: the shared data layer, a key-value store on Redis or SQLite.
- `http`: the server and clients under every HTTP API.
- `applications`: the REST API by which applications read signals and send demand and scores.
- `cmcd`, `cmsd`, `manifests`: what video players say, what they are told, and their ladders.
- `csv_table`: the reader of operators' tables.
- `recording`, `logs`, `security`: trajectory files, logging, and tokens and TLS.

The xApp and the rApp keep their routes in their own `api` packages.
"""
