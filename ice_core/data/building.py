"""From a table and its roles to a study, with every row that is left out counted."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.errors import InputError
from ice_core.data.arms import Arms, Treatment
from ice_core.data.codes import answers, non_answers, plain_yes
from ice_core.data.columns import categories, column, is_number, level_name, numbers
from ice_core.data.encoding import blank, fit_encoder
from ice_core.data.giveaways import refuse_giveaway
from ice_core.data.reading import MAX_ROWS
from ice_core.data.study import Study, require_variation
from ice_core.settings import Method, Roles

LEAST_CLUSTERS = 4


def build_study(
    table: pd.DataFrame, roles: Roles, method: Method, treatment: Treatment, rng: np.random.Generator
) -> Study:
    table = table.copy(deep=False)  # Copy on write: the caller's later edits cannot reach the study.
    y, w, arms = read_outcome(table, roles.outcome), treatment.w, treatment.arms
    rows, left_out = _usable_rows(treatment.gaps | _other_gaps(table, roles, method, arms, w, y))
    w, y = w[rows], y[rows]
    require_variation(arms, roles, w, y, left_out)
    cluster = rows if roles.clustered_by is None else categories(column(table, roles.clustered_by))[0][rows]
    for name in (*roles.covariates, *roles.exact):
        refuse_giveaway(answers(table, name).iloc[rows], arms, roles, w, y, cluster)
    encoder = fit_encoder(table, roles, rows, w)
    x = encoder.encode(table, rows)
    study = Study(table, roles, arms, encoder, rows, np.nan_to_num(x), np.isnan(x), w, y, left_out)
    return study.take(_sorted(study)[rng.permutation(len(rows))])


def require_table(table: pd.DataFrame) -> None:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"The table must be a pandas DataFrame, not {type(table).__name__}. See read_table().")
    if not 0 < len(table) <= MAX_ROWS:
        raise InputError(f"The table has {len(table):,} rows. It may have from 1 to {MAX_ROWS:,}.")


def read_outcome(table: pd.DataFrame, name: Hashable) -> Floats:
    values = answers(table, name)
    if is_number(values) and name not in table.attrs.get("value_labels", {}):
        return numbers(values)
    codes, levels = categories(values)
    if (yes := plain_yes(table, name, levels)) is not None:
        return np.where(codes < 0, np.nan, codes == levels.index(yes))
    if is_number(values):
        return numbers(values)
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered and not is_number(values.cat.categories):
        return np.where(codes < 0, np.nan, values.cat.codes + 1.0)
    parsed = pd.to_numeric(values.astype(object), errors="coerce")
    if (words := parsed.isna().to_numpy() & (codes >= 0)).any():
        raise InputError(
            f"The outcome '{name}' must be a number, or yes and no, but row {words.argmax() + 1} holds "
            f"{values.iloc[words.argmax()]!r}. Correct it, or choose another column."
        )
    return numbers(parsed)


def _other_gaps(
    table: pd.DataFrame, roles: Roles, method: Method, arms: Arms, w: Floats, y: Floats
) -> dict[str, Bools]:
    missing = f"'{roles.outcome}' is blank"
    gaps = {
        f"'{roles.outcome}' is “{level_name(table, roles.outcome, code)}”": column(table, roles.outcome)
        .isin([code])
        .to_numpy()
        for code in non_answers(table, roles.outcome)
    }
    # Who is lost from which arm is the first sign of bias.
    gaps |= {f"{missing}, {name} arm": np.isnan(y) & arm for name, arm in arms.members(w).items()}
    gaps[missing] = np.isnan(y)
    needed = [*roles.exact, roles.cluster, roles.strata, roles.weights, roles.unit, roles.time]
    if method.adjustment == "none":  # Imputing covariates takes the models.
        needed += roles.covariates
    gaps |= {f"'{name}' is blank": blank(answers(table, name)) for name in needed if name is not None}
    if roles.weights is not None:
        weights = column(table, roles.weights)
        if not is_number(weights) or (numbers(weights) < 0).any():
            raise InputError(f"The weights '{roles.weights}' must be numbers from 0 up. Choose another column.")
        gaps[f"'{roles.weights}' is 0"] = numbers(weights) == 0
    return gaps


def _usable_rows(reasons: dict[str, Bools]) -> tuple[Ints, dict[str, int]]:
    """Each row that is left out counts once, under the first reason that applies."""
    usable, left_out = np.ones_like(next(iter(reasons.values()))), {}
    for reason, applies in reasons.items():
        if count := int((applies & usable).sum()):
            left_out[reason] = count
        usable &= ~applies
    return np.flatnonzero(usable), left_out


def _sorted(study: Study) -> Ints:
    """An order that depends on what the rows hold, not on where they stand in the table."""
    roles = study.roles
    signature = study.x @ np.sqrt(np.arange(2, 2 + study.x.shape[1], dtype=np.float32))
    design = (roles.cluster, roles.strata, roles.weights, roles.unit, roles.time, *roles.exact)
    levels = [categories(study.values(name))[0] for name in design if name is not None]
    return np.lexsort((*levels, signature, study.w, study.y))


def with_usable_groups(study: Study) -> Study:
    """Without strata that hold one arm only. Too few clusters are refused."""
    if study.stratum is not None:
        study = study.keep_mixed(study.stratum, f"its stratum of '{study.roles.strata}' has one arm only")
    if (name := study.roles.clustered_by) is not None:
        counts = [len(np.unique(study.cluster[donors])) for donors in study.donors]
        if study.cluster.max() + 1 < LEAST_CLUSTERS or min(counts) < 2:
            raise InputError(
                f"'{name}' has too few groups to tell an effect from chance differences between them: "
                f"{LEAST_CLUSTERS} are needed, with 2 in each arm. Choose a finer grouping, if the design allows."
            )
    return study
