"""Every chart of a result."""
