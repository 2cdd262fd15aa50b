"""Which release this is. Study files record it, so that a later one can say what it works out again."""

__version__ = "0.2.0"


def release() -> str:
    return f"ICE Explorer {__version__}"
