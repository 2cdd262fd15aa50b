"""Serving visitors: who gets in, whose work runs next, and what is kept in memory."""
