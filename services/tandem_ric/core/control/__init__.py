"""One node's logic, with no I/O: what the xApp and the simulator both drive."""
