"""Whether the treatment is one thing, and stays with those who got it."""

import streamlit as st

from pages.views.sutva.spillover_view import spillovers
from pages.views.sutva.versions_view import versions
from pages.widgets.controls import view
from pages.widgets.display import lead
from pages.widgets.results import current

result, voice = current("SUTVA: one treatment, kept to those who got it?")
answer, views = st.container(), {"Versions of the treatment": versions, "Spillovers": spillovers}
sentence = views[view("sutva view", list(views))](result, voice)
if sentence:
    with answer:
        lead(sentence)
