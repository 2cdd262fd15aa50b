"""The parts of the Subgroups page."""
