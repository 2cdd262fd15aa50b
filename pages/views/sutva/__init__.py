"""The parts of the SUTVA page."""
