"""What the public key may do."""
