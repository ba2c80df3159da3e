"""What the gateway knows of clients and their players. It does no I/O, and time is an argument."""
