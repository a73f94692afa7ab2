"""Finding originals among many images, beside perceptual hashes."""
