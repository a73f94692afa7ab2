"""Tells whether pictures are copies or edits of each other."""
