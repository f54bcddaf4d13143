"""Language model answers that say how far to trust them."""
