"""The tables and draws that leave the product. Unlike the brief, they hold a row for each individual."""

import io
from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ice_core.base.arrays import blocks
from ice_core.base.work import Work
from ice_core.decisions.targeting import Targeting
from ice_core.effects.averages import Averages
from ice_core.fit import Fit
from ice_core.report.text import sentences, tables, targeting_text
from ice_core.report.text.groups import GroupAverage
from ice_core.report.text.headline import first_sentence
from ice_core.report.text.voice import PUBLISHED, Voice

MOST_UNIT_DRAWS, LEAST_UNIT_DRAWS, DRAW_CELLS = 1000, 20, 20_000_000
CELLS_AT_ONCE = 4_000_000


def unit_ids(fit: Fit, id_column: Hashable | None) -> pd.Series:
    """For each row of `units()`: its ID, else its label where the index has labels of the user's own."""
    study = fit.study
    index, named = study.table.index, id_column is not None and id_column in study.table
    if named or (index.dtype.kind in "iu" and index.name is None) or fit.design.row_labels(study.roles):
        names = tables.unit_names(fit, id_column)
    else:
        names = pd.Series(index.map(lambda parts: ", ".join(map(str, parts))) if index.nlevels > 1 else index)
    return names.iloc[study.rows[study.table_order]].astype(str).reset_index(drop=True)


def _labelled(table: pd.DataFrame, fit: Fit) -> pd.DataFrame:
    """A file gets renamed and a sheet copied, so the label stands in every row."""
    return table.assign(Sampler="As published") if fit.method.as_published else table


def individual_effects(fit: Fit, voice: Voice, id_column: Hashable | None = None) -> pd.DataFrame:
    # By position, since a table's index may repeat a label.
    study = replace(fit.study, table=fit.study.table.reset_index(drop=True))
    placed = replace(fit, averages=Averages(replace(fit.posterior, study=study)))
    answers = placed.units().join(placed.verdicts().drop(columns="p_positive"))
    names = unit_ids(fit, id_column).set_axis(answers.index)
    return _labelled(tables.unit_table(placed, answers, names, voice).reset_index(drop=True), fit)


def ranked_list(fit: Fit, found: Targeting, voice: Voice, id_column: Hashable | None) -> pd.DataFrame:
    ranked, rows = found.ranked_rows()
    names = unit_ids(fit, id_column).set_axis(fit.study.rows[fit.study.table_order])
    return targeting_text.list_table(ranked, names.loc[rows], found, voice)


def average_effects(fit: Fit, groups: Mapping[str, GroupAverage], voice: Voice) -> pd.DataFrame:
    rows = [
        (name, group.size, *(voice.factor * value for value in (one.mean, one.low, one.high)), one.p_positive)
        for name, group in groups.items()
        for one in [group.estimate]
    ]
    return _labelled(pd.DataFrame(rows, columns=["Group", "Units", "Effect", "Low", "High", "P(effect > 0)"]), fit)


def about(fit: Fit, voice: Voice) -> pd.DataFrame:
    rho = "Own intervals hold for any rho from 0 to 1." if fit.rho is None else f"Rho is taken to be {fit.rho:g}."
    notes = [
        *([PUBLISHED] if fit.method.as_published else []),
        first_sentence(fit, voice),
        sentences.assumption(fit),
        sentences.who_was_analysed(fit),
        *filter(None, [sentences.notes(fit)]),
        f"{voice.axis}, of {voice.treatment}. Low and high are the ends of 95% intervals. {rho}",
        "Own effect: for that very unit. Expected effect: for units like it. Rank or target by the expected effect.",
    ]
    return pd.DataFrame({"About these tables": notes})


def sheets(
    fit: Fit, groups: Mapping[str, GroupAverage], voice: Voice, id_column: Hashable | None
) -> dict[str, pd.DataFrame]:
    return {
        "About": about(fit, voice),
        "Averages": average_effects(fit, groups, voice),
        "Individual effects": individual_effects(fit, voice, id_column),
    }


def average_draws(fit: Fit, groups: Mapping[str, GroupAverage]) -> bytes:
    """Parquet, one row a draw and one column a group, in the outcome's units. Columns may be subtracted."""
    draws = pd.DataFrame({name: group.estimate.draws for name, group in groups.items()})
    return _labelled(draws, fit).to_parquet(index=False)


def unit_draws(fit: Fit, id_column: Hashable | None = None, work: Work | None = None) -> bytes:
    """Parquet, one row a unit, with draws of its own effect. Units are drawn apart, so do not average over them."""
    order, names, rng = fit.study.table_order, unit_ids(fit, id_column), fit.posterior.work.rng("exported draws")
    count, parts = int(np.clip(DRAW_CELLS // len(order), LEAST_UNIT_DRAWS, MOST_UNIT_DRAWS)), []
    for units, _ in (work or Work()).split(list(blocks(len(order), CELLS_AT_ONCE // count))):
        missing = fit.posterior.missing.take(order[units])
        score = missing.score(fit.rho or 0.0)
        scores = rng.normal(rng.choice(score.location, count), score.spread)
        draws = pd.DataFrame(missing.effects(scores).T.astype(np.float32)).rename(columns=lambda k: f"draw_{k + 1}")
        part = pd.concat([names.iloc[units].reset_index(drop=True).rename("Unit"), draws], axis=1)
        parts.append(pa.Table.from_pandas(_labelled(part, fit), preserve_index=False))
    content = io.BytesIO()
    pq.write_table(pa.concat_tables(parts), content, use_dictionary=False)
    return content.getvalue()
