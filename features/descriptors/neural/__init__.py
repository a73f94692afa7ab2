"""Descriptors that run pretrained networks."""
