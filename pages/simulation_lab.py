"""The paper's simulation study: compare methods where the truth is known."""

import streamlit as st

from pages.views import simulation_lab
from pages.widgets.controls import view

st.title("Simulation lab", anchor=False)
views = {
    "Compare methods": simulation_lab.run_slice,
    "Analyse one data set": simulation_lab.one_data_set,
    "Open a larger run": simulation_lab.open_results,
}
views[view("lab view", list(views))]()
