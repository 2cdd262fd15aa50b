"""Short lessons on simulated data. The address holds the lesson and its settings, so a link shares them."""

import streamlit as st

from ice_core.teaching import shared_donors
from ice_core.teaching.two_worlds import WORLD
from pages.common import display, lesson_address, lesson_views

lesson, settings = lesson_address.read()
lesson_views.heading(lesson)
display.say(lesson.story)
lesson_views.controls(lesson, settings)
revealed = lesson_views.is_revealed(lesson)
with st.container():  # One place in Streamlit's tree, so that the question stays put while work is under way.
    scene = lesson_views.scene_of(lesson, settings)
    if scene is not None:
        table = (lambda: lesson_views.outcome_table(settings[WORLD.key])) if WORLD in lesson.controls else None
        lesson_views.pictures(scene.revealed if revealed else scene.pictures, table)
        display.say(scene.caption)
lesson_views.question(lesson, scene)
display.aside(lesson.source)
lesson_views.prepare(shared_donors.LESSON)  # Its 200 fits take some seconds.
