"""Whether the assumptions behind a result hold."""
