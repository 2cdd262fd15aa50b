"""`python -m ice_core.cli`."""

from ice_core.cli import main

if __name__ == "__main__":
    main()
