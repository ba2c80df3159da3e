"""SLAs: what is asked of slices, whether it can be promised, and how far it is attained."""
