"""The paper's simulation study: compare methods where the truth is known."""

import streamlit as st

from pages.common import lab_views
from pages.common.choices import view

st.title("Simulation lab", anchor=False)
views = {
    "Compare methods": lab_views.run_slice,
    "Analyse one data set": lab_views.one_data_set,
    "Open a larger run": lab_views.open_results,
}
views[view("lab view", list(views))]()
