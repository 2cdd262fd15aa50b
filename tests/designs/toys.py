"""A toy design and a toy matching procedure, each listed with one line. Run as a script, it opens every page."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ice_core.data.roles import Role
from ice_core.designs import DESIGNS
from ice_core.designs.design import ATE, Design, Wording
from ice_core.matching.matcher import PROCEDURES
from ice_core.matching.on_score import OnScore
from ice_core.matching.pools import draw_sizes
from ice_core.sampler.nuisances import FittedModels, Nuisances, Predictions, target_weights
from ice_core.sampler.residual_noise import Side, residual_noise


class FirstCovariate(OnScore):
    title = "The first covariate"
    options = ("pool",)

    def prepare(self, rng):
        self.sizes = draw_sizes(self.space, self.matching, len(self.rounds), rng)

    def scores(self, arm, which):
        return np.tile(self.space.x[:, 0], (len(self.rounds[which]), 1))


@dataclass(frozen=True)
class DifferenceInMeans(Nuisances):
    rule: ClassVar[str] = "difference in means"

    def sides(self, study, group):
        return [Side((2 * arm - 1) * target_weights(study, group & (study.w == arm)), study.w == arm) for arm in (0, 1)]

    def average(self, study, bootstrap, group, rng):
        sides = self.sides(study, group if np.ptp(study.w[group]) else study.estimated)
        return sum(side.weights @ study.y for side in sides), residual_noise(self.residual, sides, bootstrap, None, rng)

    def residual_weights(self, study, bootstrap, group):
        return sum(side.weights for side in self.sides(study, group if np.ptp(study.w[group]) else study.estimated))


class Lottery(Design):
    wording = Wording("a lottery", noun="entrant")
    nuisances = DifferenceInMeans
    roles = (Role("time", "Was there a lottery?", "The column that names its round."),)
    estimands = (ATE,)

    def applies(self, roles):
        return roles.time is not None and roles.unit is None

    def assumption(self, roles):
        return "the lottery was fair"

    def fit(self, study, method, imputations, bootstrap, work):
        ones, arms = np.ones(len(study)), [study.y[donors] for donors in study.donors]
        mean, variance = np.outer([y.mean() for y in arms], ones), np.outer([y.var() / len(y) for y in arms], ones)
        nuisances = DifferenceInMeans(study.x, study.y - np.where(study.w, mean[1], mean[0]), np.stack([ones, ones]))
        return FittedModels([nuisances], Predictions(mean, variance, variance.sum(0), 0 * ones), {"Arm means": 1.0})


def every_view(board, page):
    switch = board.go(page).app.get("button_group")
    for title in [option for one in switch[:1] for option in one.options] or [None]:
        yield board if title is None else board.view(title)


def open_every_page():
    import clicking
    from streamlit.runtime.pages_manager import PagesManager

    from ice_core.result import open_study
    from ice_core.simulation.village import village_study

    PagesManager.is_pages_directory_enabled = False
    table = village_study(subdistricts=60).assign(round=1)
    board = clicking.designed(table).set("Matching methods", ["first"]).set("Was there a lottery?", "round")
    fit = board.set("Which is better?", "Higher").press("Run").space.result.fit
    assert np.isclose(fit.headline().mean, table.groupby("invited").attendance.mean().diff().iloc[1])
    assert all(
        words in board.go("effects").text for words in ("the lottery was fair", "the first covariate", "entrant")
    )
    assert "Over time" not in board.app.get("button_group")[0].options
    for page in ("data", "design", "effects", "subgroups", "checks", "sutva", "targeting", "share", "simulation_lab"):
        for shown in every_view(board, page):
            assert not shown.app.error, (page, shown.text)
    assert not board.go("learn").app.error
    assert "not offered for a lottery" in board.go("targeting").text
    assert "panel" not in board.go("checks").text
    board.view("Shuffled treatment").press("Shuffle").view("Other methods").press("Try the other")
    assert "methods give averages" in board.text
    assert b"the lottery was fair" in board.go("share").download("Download the brief")
    assert open_study(board.download("Study file")).fit.average(table.audit == 1) == fit.average(table.audit == 1)
    board.go("simulation_lab").view("Compare methods").set("Replications", 1).set("Draws", 200).press("Run")
    assert "The first covariate" in board.app.dataframe[0].value.to_csv()


if __name__ == "__main__":
    PROCEDURES["first"] = FirstCovariate
    DESIGNS.insert(0, Lottery())
    open_every_page()
