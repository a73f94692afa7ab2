"""The stages and distances that a metric is made of."""
