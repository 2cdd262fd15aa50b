import pytest
from sharing_studies import LINEAR, estimate, people
from streamlit.runtime.pages_manager import PagesManager
from streamlit.testing.v1 import AppTest

import ice_core as ice
from ice_core.cli.serve import app_path
from ice_core.effects.splits import Split
from ice_core.report import saving
from ice_core.report.context import Context
from ice_core.server.hosting import HOSTING

SETTINGS = {
    "arms": {"treatment": "kind", "treated": ["farm"], "control": ["shop"], "covariates": ["a"], "exact": ["year"]},
    "pools": {
        "matching": [
            ice.Matching("propensity", (5, 9), caliper=2.0, prior=3.0),
            ice.Matching("subclassification", subclasses=4),
        ],
        "priors": [ice.UnitPrior("p007", 2, 0.5)],
        "seed": 5,
    },
}


@pytest.fixture
def opened(tmp_path, monkeypatch):
    def start(fit, context=None):
        saving.save(fit, tmp_path / "study.ice", context)
        monkeypatch.setattr(HOSTING, "study", tmp_path / "study.ice")
        monkeypatch.setattr("pages.widgets.waiting.PATIENCE", 60)
        monkeypatch.setattr(PagesManager, "is_pages_directory_enabled", False)  # As when it is served.
        (tmp_path / "pages").symlink_to(app_path().with_name("pages"))
        (tmp_path / "start.py").write_text("import app\napp.main()\n")
        return AppTest.from_file(tmp_path / "start.py", default_timeout=120).run()

    return start


def test_a_read_only_study_shows_its_result_and_offers_no_run(opened):
    fit = estimate(people(), rho=0.3, **LINEAR)
    app = opened(fit, Context(title="Kept", subgroups=((Split("a", cuts=(0.0,)),),)))
    assert "If rho is 0\\.3" in app.subheader[0].value
    app.switch_page("pages/share.py").run()
    assert (app.text_input[0].value, app.multiselect[0].value) == ("Kept", ["a cut at 0"])
    assert (len(app.get("download_button")), len(app.error), len(app.warning)) == (8, 0, 0)
    app.switch_page("pages/design.py").run()
    assert (len(app.button), "read-only" in app.info[0].value) == (0, True)


@pytest.mark.parametrize("settings", SETTINGS)
def test_the_design_page_shows_the_settings_that_were_saved(opened, monkeypatch, settings):
    fit = estimate(people(), **SETTINGS[settings], **LINEAR)
    app = opened(fit)
    monkeypatch.setattr(HOSTING, "study", None)
    app.switch_page("pages/design.py").run()
    request = app.session_state["workspace"].request
    assert (len(app.error), len(app.multiselect) > 0) == (0, True)
    assert (request.roles, request.method) == (fit.study.roles, fit.method)
