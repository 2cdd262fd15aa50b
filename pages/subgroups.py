"""Average effects in groups that the user builds, and the gap between two of them."""

import streamlit as st

from ice_core.report import sentences
from ice_core.report.voice import percent
from pages.common import display
from pages.common.choices import labelled, one
from pages.common.group_views import group_effects, show_groups, split_form
from pages.common.results import current

result, voice = current("Subgroups")
study, answer = result.fit.study, st.container()
taken = (study.roles.outcome, study.roles.treatment, study.arms.column, result.id_column)
names = [name for name in dict.fromkeys([*study.roles.covariates, *study.table]) if name not in taken]
if not names:
    st.info("The table has no other column to build groups from.")
    st.stop()

splits = []
for place, label, cell in zip(("first", "second"), ("Split by", "And by"), st.columns(2), strict=True):
    with cell:
        offered = [name for name in names if name not in [split.column for split in splits]]
        name = one(
            label,
            f"{place} split",
            offered,
            None if splits else names[0],
            format_func=labelled(study.table),
            placeholder="Nothing else",
        )
        if name is not None:
            splits.append(split_form(result, name, place))

groups = group_effects(result, tuple(splits), compliers=result.fit.uptake is not None)
if groups is None:
    st.stop()
show_groups(groups, voice)

estimates = groups[0]
if len(estimates) > 1:
    left, right = st.columns(2)
    with left:
        a = one("Compare group A", "group a", list(estimates), list(estimates)[-1])
    with right:
        others = [name for name in estimates if name != a]
        b = one("With group B", "group b", others, others[0])
    gap = estimates[a].less(estimates[b])
    with answer:
        display.lead(sentences.group_gap(a, b, gap, voice))
    display.say(
        f"A less B: {voice.value(gap)}{voice.suffix} ({voice.interval(gap)}). The probability that A's effect is the higher is {percent(gap.p_positive)}."
    )
if result.fit.uptake is not None:
    display.aside("These are effects among each group's compliers.")
display.aside(
    "Split only by what was known before treatment. Each interval is for one comparison: try twenty, and about one will show a gap by chance."
)
