"""Do the arms differ by more than a lottery would make them? Hansen and Bowers's omnibus test of balance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincc

from ice_core.base.arrays import group_means
from ice_core.data.study import Study
from ice_core.effects.estimates import CANNOT_JUDGE, FINE, LOOK_CLOSER, Finding

DOUBTFUL, REFUTED = 0.01, 0.001
MOST_ROWS = 200_000


@dataclass(frozen=True)
class Randomisation:
    finding: Finding
    p_value: float
    worst: str  # The covariate on which the arms differ most.

    @property
    def refuted(self) -> bool:
        return self.p_value < REFUTED


def check_randomisation(study: Study) -> Randomisation | None:
    """None unless the analyst says that it was randomised. Whole clusters count once, and strata are taken out."""
    if not study.roles.randomised:
        return None
    titles = np.array(study.encoder.titles(study.table), object)
    tested = [j for j, name in enumerate(study.encoder.sources) if name != study.roles.strata]
    study = study.take(np.arange(min(len(study), MOST_ROWS)))
    # An imputed value drew on the treatment.
    data = np.column_stack([study.w, np.where(study.blank, 0, study.x)[:, tested]])
    stratum, first = study.groups(study.roles.strata), np.unique(study.cluster, return_index=True)[1]
    if (study.w == study.w[first][study.cluster]).all():
        data, stratum = group_means(data, study.cluster), np.unique(stratum[first], return_inverse=True)[1]
    else:
        stratum = study.groups(study.roles.strata, study.roles.cluster)
    data = data - group_means(data, stratum)[stratum]
    w, x = data[:, 0], data[:, 1:]
    slopes, _, rank, _ = np.linalg.lstsq(x, w, rcond=1e-5)
    if rank == 0 or (freedom := len(w) - stratum.max() - 1 - rank) < 2:
        return Randomisation(CANNOT_JUDGE, np.nan, "")
    # Under a lottery, the share of the assignment that the covariates explain is very nearly beta-distributed.
    p_value = float(betaincc(rank / 2, freedom / 2, np.clip(w @ (x @ slopes) / (w @ w), 0, 1)))
    worst = titles[tested][np.argmax(np.abs(w @ x) / (np.linalg.norm(x, axis=0) + 1e-3))]
    return Randomisation(LOOK_CLOSER if p_value < DOUBTFUL else FINE, p_value, worst)
