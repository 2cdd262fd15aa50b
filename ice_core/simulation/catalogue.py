"""Every simulated study, by name."""

import zlib

import numpy as np

from ice_core.base.errors import InputError
from ice_core.simulation.designs import DESIGNS, NULLS
from ice_core.simulation.shapes import SHAPES
from ice_core.simulation.slides import SLIDES
from ice_core.simulation.truth import Generators, Simulated

GENERATORS: Generators = {**SLIDES, **SHAPES, **DESIGNS, **NULLS}


def simulate(name: str, seed: int = 0, rows: int | None = None) -> Simulated:
    """The named study, at its usual size unless `rows` is given."""
    if name not in GENERATORS:
        raise InputError(f"No simulated study is called {name!r}. Choose one of: {'; '.join(GENERATORS)}.")
    # Without the name in the seed, all studies would share their noise, and their luck.
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    return GENERATORS[name](rng) if rows is None else GENERATORS[name](rng, rows)
