"""The queries of each kind of record."""
