import numpy as np
import pytest
from clicking import Dashboard, designed, uploaded

from ice_core.simulation.village import village_study


@pytest.mark.parametrize("page", ["design", "effects", "subgroups", "checks", "sutva", "targeting", "share"])
def test_an_empty_page_says_what_to_do(page):
    assert "try an example" in Dashboard().go(page).text


def test_an_example_is_one_click_and_every_view_works():
    board = Dashboard().press("Do invitations fill meetings?").go("effects")
    assert "raised attendance" in board.text and "These data are simulated" in board.text
    for title in ("Unit by unit", "By covariate", "Arms and outcomes", "New units", "Distribution"):
        assert not board.view(title).app.error
    assert "do not have the same effect" in board.go("sutva").text
    assert "no sign" in board.set("Column that names", "handed_out_by").text
    for page in ("subgroups", "checks", "targeting", "share"):
        assert not board.go(page).app.error


def test_the_same_settings_never_refit(villages):
    board = designed(villages).press("Run").go("design")
    first = board.space.result.fit
    board.set("Seed", 3).press("Run").go("design").set("Seed", 0).set("Which is better?", "Higher").press("Run")
    assert board.space.result.fit is first
    assert "helped" in board.go("effects").text


def test_choices_survive_a_page_switch_and_other_settings_are_marked(villages):
    board = designed(villages).press("Run").go("design").set("Covariates", ["head_age"])
    assert "from other settings" in board.go("effects").text
    assert board.go("design").widget("Covariates").value == ["head_age"]


def test_rho_moves_the_shares_but_not_the_averages(villages):
    board = designed(villages).press("Run").go("effects")
    averages = [metric.value for metric in board.app.metric]
    assert "If rho is 0.9" in board.set("Assume how", True).set("Rho", 0.9).text
    assert [metric.value for metric in board.app.metric] == averages


def test_the_published_sampler_is_labelled_on_every_result_page(villages):
    board = designed(villages).set("Use the paper's sampler", True).press("Run")
    for page in ("effects", "subgroups", "checks", "sutva"):
        assert "As published" in board.go(page).text


def test_a_failed_upload_or_run_loses_nothing(villages):
    board = designed(villages.assign(copy=villages.invited)).press("Run").go("design")
    result = board.space.result
    assert "'copy' copies the treatment" in board.set("Covariates", ["copy"]).press("Run").go("design").text
    assert "study.csv is still loaded" in board.go("data").upload("broken.xlsx", b"not a workbook").text
    assert board.space.result is result
    assert board.go("design").widget("Treatment").value == "invited"


def test_an_id_is_not_offered_as_a_covariate(villages):
    assert "village" not in designed(villages).widget("Covariates").options


def test_an_ambiguous_file_asks_and_takes_the_answer():
    board = Dashboard().upload("dates.csv", b"when,y\n03/04/2020,1\n05/06/2020,2\n")
    assert "'when'" in board.text
    day_first = next(button for button in board.app.button if "day" in button.label.lower())
    day_first.click()
    assert board.settle().space.draft.table.when.dt.month.tolist() == [4, 6]


def test_a_missing_code_is_put_to_the_user_before_a_run(villages):
    villages.loc[:4, "head_age"] = -99
    board = designed(villages, covariates=["head_age"])
    assert board.widget("Run").disabled
    assert "imputed in 5 rows" in board.press("Yes, make it blank").press("Run").go("effects").text


def test_a_preparation_step_counts_the_rows_left(villages):
    board = uploaded(villages).set("Column", "mountainous").set("Values", ["yes"]).press("Add step")
    assert f"{(villages.mountainous == 'yes').sum()} of 240 rows left" in board.text
    assert len(board.press("Remove").space.draft.table) == 240


def test_several_arms_strata_and_weights_are_chosen_by_clicking(villages):
    board = designed(villages.assign(weight=1 + villages.share_poor), treatment="invitation")
    board.set("Which levels are treated?", ["with comment form"]).set("Which are the controls?", ["none"])
    board.set("Are there sampling weights?", "weight").set("Was it randomised within", "audit").press("Run")
    assert "2 of 2 comparisons" in board.go("effects").view("Arms and outcomes").text


def test_several_methods_and_a_unit_prior_reach_the_sampler(villages):
    board = designed(villages).set("Matching methods", ["mahalanobis", "subclassification"])
    board.set("Favour the methods", True).set("Unit's ID", "V007").set("Best guess", 40.0).set("Give or take", 0.1)
    fit = board.press("Add prior").press("Run").space.result.fit
    assert fit.units().effect[6] == pytest.approx(40, abs=0.5)
    assert "mahalanobis distance (" in board.go("effects").text


def test_new_units_get_expected_effects(villages):
    board = designed(villages).press("Run").go("effects").view("New units")
    new = villages.head(3).assign(distance_km=[2, 4, 900])
    assert "extrapolation: 1." in board.upload("new.csv", new.to_csv(index=False).encode()).text


def test_two_conditions_make_crossed_groups(villages):
    board = (
        designed(villages)
        .press("Run")
        .go("subgroups")
        .view("Your own groups")
        .set("Cut points", ["3", "6"])
        .set("And by", "mountainous")
    )
    assert len(board.app.dataframe[0].value) == 6
    assert "not understood" in board.set("Cut points", ["far"]).text


def test_poor_overlap_is_flagged_and_one_click_restricts(villages):
    far = villages.distance_km.where((villages.invited == 1) | (np.arange(240) % 2 == 0), villages.distance_km + 60)
    board = designed(villages.assign(distance_km=far)).press("Run").go("checks")
    assert "Look closer at overlap" in board.text
    board.app.session_state["check Overlap"] = True
    board.settle().app.session_state["check Overlap"] = True
    assert "no comparable units" in board.press("Restrict to units").go("effects").text


def test_a_covariate_that_restates_the_outcome_is_asked_about_before_the_run():
    table = village_study(subdistricts=40).eval("full = attendance > attendance.median()")
    board = designed(table, covariates=("distance_km", "full"))
    assert board.widget("Run").disabled
    board.press("Yes, leave it out").set("The treatment was assigned at random", True).press("Run")
    assert board.space.result.analysis.roles.covariates == ("distance_km",)
    assert "That makes this cause and effect" in board.go("effects").text
    assert "half with the highest expected effects" in board.go("subgroups").view("By expected effect").text
