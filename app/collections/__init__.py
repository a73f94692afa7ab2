"""Named sets of images that the user teaches by marks, and that new images join by themselves."""
