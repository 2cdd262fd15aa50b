"""The parts of each page, under its name."""
