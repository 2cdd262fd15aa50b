import sys

import pytest
from streamlit.runtime.pages_manager import PagesManager

from ice_core.simulation.village import village_study


@pytest.fixture(autouse=True)
def navigation_as_served(monkeypatch):
    """A served `st.App` never runs a file of pages/ on its own. AppTest would, and so skip what surrounds it."""
    monkeypatch.setattr(PagesManager, "is_pages_directory_enabled", False)
    # Streamlit leaves its script there, which a later test's worker processes would then run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture
def villages():
    return village_study(subdistricts=60)
