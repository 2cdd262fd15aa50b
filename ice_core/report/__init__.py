"""Figures and sentences, shared by everything that shows a result."""
