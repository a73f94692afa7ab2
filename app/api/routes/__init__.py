"""Routes: each parses a request, calls the library and presents the result."""
