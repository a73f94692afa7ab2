"""Finds a thing inside pictures, by the network's tokens of their parts."""
