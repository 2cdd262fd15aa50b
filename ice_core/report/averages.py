"""The few averages that open a result."""

from dataclasses import replace

import numpy as np

from ice_core.effects.estimates import Estimate
from ice_core.fit import Fit
from ice_core.report.voice import Voice


def main_averages(fit: Fit, voice: Voice) -> list[tuple[str, str, str]]:
    """Each as its title, value and interval."""
    study = fit.study

    def row(title: str, estimate: Estimate, spoken: Voice = voice) -> tuple[str, str, str]:
        return title, spoken.value(estimate) + (spoken.suffix and " points"), spoken.interval(estimate)

    if fit.uptake is not None:
        binary = fit.two_stage().binary
        uptake = replace(voice, factor=100 if binary else 1, suffix=" points" if binary else "")
        return [
            row("Average effect among compliers", fit.compliers()),
            row("Instrument's effect on the treatment", Estimate.of(*fit.uptake.draws(study.estimated), 0.95), uptake),
            row("Instrument's effect on the outcome", fit.average()),
        ]
    if study.arms.amount or study.roles.is_panel:
        return [
            row(
                "Average effect of one unit more" if study.arms.amount else "Average effect on the treated (ATT)",
                fit.average(),
            )
        ]
    treated = np.zeros(len(study.table), bool)
    treated[study.rows[study.w == 1]] = True
    return [
        row("Average over all units (ATE)", fit.average()),
        row("Average over the treated (ATT)", fit.average(treated)),
        row("Average over the controls (ATC)", fit.average(~treated)),
    ]
