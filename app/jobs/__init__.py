"""Background work: the queue, its leases and its progress."""
