"""From vectors and feedback to a metric."""
