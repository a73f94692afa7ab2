"""Routes, commands, and the use cases that join features, learning and storage."""
