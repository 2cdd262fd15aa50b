"""Short lessons on simulated data. The address holds the lesson and its settings, so a link shares them."""

import streamlit as st

from ice_core.teaching import shared_donors
from ice_core.teaching.two_worlds import WORLD
from pages.views import learn
from pages.widgets import display

lesson, settings = learn.read()
learn.heading(lesson)
display.text(lesson.story)
learn.controls(lesson, settings)
revealed = learn.is_revealed(lesson)
with st.container():  # One place in Streamlit's tree, so that the question stays put while work is under way.
    scene = learn.scene_of(lesson, settings)
    if scene is not None:
        table = (lambda: learn.outcome_table(settings[WORLD.key])) if WORLD in lesson.controls else None
        learn.pictures(scene.revealed if revealed else scene.pictures, table)
        display.text(scene.caption)
learn.question(lesson, scene)
display.aside(lesson.source)
learn.prepare(shared_donors.LESSON)  # Its 200 fits take some seconds.
