"""A shop's public searches, the clicks on them, and what those say of a lens."""
