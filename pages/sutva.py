"""Whether the versions of a treatment have the same effect."""

import pandas as pd
import streamlit as st

from ice_core.checks.version_columns import version_columns
from ice_core.report import figures, sentences, tables
from ice_core.report.voice import number, percent
from pages.common import display
from pages.common.background import worked_out
from pages.common.choices import kept, labelled, one
from pages.common.results import current
from pages.common.unit_views import MOST_ROWS_SHOWN

result, voice = current("SUTVA: is it one treatment?")
fit, study, answer = result.fit, result.fit.study, st.container()
offered, likely = result.memo.get_or("version columns", lambda: version_columns(study))
if not offered:
    st.info(
        "No column names two or more versions of the treatment, so this cannot be checked. Add such a column to the data."
    )
    st.stop()

first, second, third = st.columns(3)
with first:
    name = one("Which column names the versions?", "versions", offered, likely, format_func=labelled(study.table))
if name is None:
    answer.info(
        "The analysis assumes that all treated units got the same thing. If it came in several forms, choose the column that names them."
    )
    st.stop()
if (versions := worked_out(result, ("versions", name), "Weighing the versions", lambda _: fit.versions(name))) is None:
    st.stop()
with answer:
    display.lead(sentences.versions_verdict(versions, voice))
with second:
    a = one("Version A", f"version a {name}", list(versions.counts), next(iter(versions.counts)))
with third:
    others = [version for version in versions.counts if version != a]
    b = one("Version B", f"version b {name}", others, others[0])
display.aside(sentences.versions_basis(versions))
if (
    pair := worked_out(
        result, ("pair", name, a, b), "Comparing the two versions", lambda work: versions.pair(a, b, work)
    )
) is None:
    st.stop()

display.say(
    f"On average, the effect of “{a}” less that of “{b}” is {voice.value(pair.average)}{voice.suffix} (95% interval {voice.interval(pair.average)})."
)
steps = [float(f"{voice.factor * study.y.std() * k / 10:.2g}") for k in range(31)]
epsilon = one(
    "Epsilon: the smallest gap that would matter for one unit",
    f"epsilon {study.roles.outcome}",
    list(dict.fromkeys(steps)),
    steps[5],
    st.select_slider,
    format_func=number,
)
each, criteria = pair.units(epsilon / voice.factor), pair.criteria(epsilon / voice.factor)
titles = {"p_greater": "P(effect of A > effect of B)", "p_beyond": f"P(the two differ by over {number(epsilon)})"}
for (column, title), cell in zip(titles.items(), st.columns(2), strict=True):
    with cell:
        display.chart(
            figures.unit_probabilities(
                each[column].to_numpy(), each[f"{column}_if_alike"].to_numpy(), f"{title}, unit by unit"
            )
        )

st.markdown("**The paper's two criteria**")
largest = {
    "Largest over all units of": list(titles.values()),
    "In these data": [percent(criteria.one_sided), percent(criteria.beyond_epsilon)],
    "If the versions were alike": [percent(criteria.one_sided_if_alike), percent(criteria.beyond_epsilon_if_alike)],
}
display.table(pd.DataFrame(largest))
display.aside(
    "The largest of many noisy probabilities is near 100% even when nothing differs, so the verdict above does not use these."
)


def readable(rows: pd.DataFrame) -> pd.DataFrame:
    names = tables.unit_names(fit, result.id_column).loc[rows.index]
    return pd.DataFrame(
        {
            "Unit": names,
            "Gap for units like it": voice.factor * rows.expected_gap,
            **{title: rows[column] for column, title in titles.items()},
        }
    )


display.table(readable(each.head(MOST_ROWS_SHOWN)), height=280)
display.download("Download all units (CSV)", "versions", lambda: readable(each))
