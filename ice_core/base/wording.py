"""Bits of English that messages at every stage need."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(parts: Sequence[str], most: int = 12) -> str:
    """As in "a, b and c", or "a, b and 5 more"."""
    shown = parts if len(parts) <= most + 1 else [*parts[:most], f"{len(parts) - most:,} more"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))
