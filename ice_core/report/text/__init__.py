"""Sentences and tables, as plain text for the caller to escape."""
