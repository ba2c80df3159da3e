"""The rApp's HTTP: its calls over A1, REST, the live page's routes and metrics."""
