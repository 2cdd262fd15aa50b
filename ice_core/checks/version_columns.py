"""Which columns could name versions of the treatment."""

from collections.abc import Hashable

import numpy as np

from ice_core.checks.versions import MOST_VERSIONS
from ice_core.data.study import Study

GLANCE = 5000


def version_columns(study: Study) -> tuple[list[Hashable], Hashable | None]:
    """Those with a few values among the treated, and the first that has just one, or none, among the controls."""
    roles, treated = study.roles, study.w > study.w.min()
    sides = [study.table.iloc[study.rows[np.flatnonzero(side)[:GLANCE]]] for side in (treated, ~treated)]
    taken = [roles.outcome, roles.instrument, roles.time, *roles.covariates]
    # Several levels of the treatment that count as treated are versions too, unlike doses or take-up.
    taken += [roles.treatment] if roles.dose or roles.instrument is not None else []
    offered = [name for name in study.table if name not in taken and 2 <= sides[0][name].nunique() <= MOST_VERSIONS]
    likely = sorted(
        (name for name in offered if sides[1][name].nunique() <= 1), key=lambda name: sides[0][name].dtype.kind in "iuf"
    )
    return offered, next(iter(likely), None)
