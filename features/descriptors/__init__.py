"""From pixels to raw vectors."""
