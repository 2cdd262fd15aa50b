"""What a visitor has loaded, chosen and run."""
