import streamlit as st

st.title("Simulation lab", anchor=False)
