"""What a photo says of itself: in its file, in its sidecars and in its name."""
