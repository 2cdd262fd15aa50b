"""The Effects page's view of simulated data, whose truth is known."""

import pandas as pd

from ice_core.report.text.voice import number
from ice_core.simulation.lab import figures, words
from ice_core.simulation.lab.known_truth import true_effects
from ice_core.simulation.lab.scoring import score
from pages.state.values import KeptResult
from pages.widgets import display
from pages.widgets.units import Units
from pages.widgets.waiting import worked_out


def truth_of(result: KeptResult) -> pd.Series | None:
    return result.memo.get_or("truth", lambda: true_effects(result.fit))


def against_truth(units: Units) -> None:
    result, study, truth = units.result, units.fit.study, truth_of(units.result)
    assert truth is not None
    if (scores := worked_out(result, "scores", "Scoring", lambda _: score(result.fit_for_any_rho, truth))) is None:
        return
    display.text(words.against_truth(result.fit, units.voice, truth, scores))
    display.chart(figures.against_truth(units.answers.effect, truth, study.arm[study.table_order], units.voice))

    def shown(target: str, metric: str) -> str:
        value = scores[f"{target}_{metric}"]
        return f"{value:.0%}" if metric in words.SHARES else number(units.voice.factor * value)

    columns = {title: [shown(target, metric) for target in words.TARGETS] for metric, title in words.METRICS.items()}
    display.table(pd.DataFrame({"Scored": list(words.TARGETS.values())} | columns))
    display.aside(f"{words.MEANINGS} These scores make no assumption about rho.")
