import pytest
from streamlit.runtime.pages_manager import PagesManager


@pytest.fixture(autouse=True)
def navigation_as_served(monkeypatch):
    """A served `st.App` never runs a file of pages/ on its own. AppTest would, and so skip what surrounds it."""
    monkeypatch.setattr(PagesManager, "is_pages_directory_enabled", False)
