"""Whether the treatment is one thing, and stays with those who got it."""

import streamlit as st

from pages.common.choices import view
from pages.common.display import lead
from pages.common.results import current
from pages.common.spillover_view import spillovers
from pages.common.versions_view import versions

result, voice = current("SUTVA: one treatment, kept to those who got it?")
answer, views = st.container(), {"Versions of the treatment": versions, "Spillovers": spillovers}
sentence = views[view("sutva view", list(views))](result, voice)
if sentence:
    with answer:
        lead(sentence)
