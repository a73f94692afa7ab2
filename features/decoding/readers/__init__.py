"""The readers of the formats that need more than a plugin of Pillow."""
