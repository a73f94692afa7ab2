"""Uses a metric: refinement, words, suggestions and maps."""
