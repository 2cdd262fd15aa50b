"""What every layer uses, and none of it statistics."""
