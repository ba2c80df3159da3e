"""What an rApp replica knows and decides, with no I/O and no clock of its own."""
