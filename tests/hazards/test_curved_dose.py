"""A dose whose effect depends on how much was given."""

import numpy as np
import pytest
from made_up import covariates, covers, default, dosed, encouraged, quick, simulate

import ice_core as ice
from ice_core.report.text.headline import first_sentence
from ice_core.report.text.voice import Voice


def curved(seed, shape, step=1, n=800, none=0.0):
    rng = np.random.default_rng(seed)
    table = covariates(n, rng)
    w = 3 * np.exp(0.3 * table.a + 0.5 * rng.normal(size=n)) * (rng.random(n) >= none)
    lower = np.maximum(w - step, 0)
    width = np.where(w == 0, max(step, np.median(w[w > 0])), step)
    return table.assign(
        w=w, y=table.a + shape(w) + rng.normal(size=n), tau=(shape(lower + width) - shape(lower)) * step / width
    )


SHAPES = {
    "diminishing": {"shape": lambda w: 4 * np.sqrt(w + 1)},
    "a peak": {"shape": lambda w: 3 * w * np.exp(-w / 4)},
    "a jump at none": {"shape": lambda w: 1.5 * (w > 0) + w / 10, "none": 0.3},
}


@pytest.mark.parametrize("name", SHAPES)
def test_averages_and_units_follow_the_curve(name):
    def run(seed):
        table = curved(seed, **SHAPES[name])
        fit = default(table, dose=True, seed=seed)
        units, z = fit.units(), (fit.average().mean - table.tau.mean()) / fit.average().sd
        inside = table.tau.between(units.expected_low, units.expected_high).mean()
        return {"z": z, "inside": inside, "error": (units.expected - table.tau).std() / table.tau.std()}

    found = simulate(run, 6)
    assert abs(found.z) < 1.4
    assert found.inside > 0.85
    assert found.error < 0.7  # A straight line has 1.


def test_the_step_sets_what_an_effect_is_of(tmp_path):
    table = curved(0, **SHAPES["diminishing"], step=2.5, n=3000)
    fit = quick(table, dose=True, step=2.5)
    assert fit.average().mean == pytest.approx(table.tau.mean(), abs=3 * fit.average().sd)
    assert "each further 2.5 of “w”" in first_sentence(fit, Voice.of(fit))
    assert "for the step from" in first_sentence(fit, Voice.of(fit))
    assert fit.predict(table).expected.to_numpy() == pytest.approx(fit.units().expected.to_numpy(), abs=0.02)
    high = table.w > 5
    assert covers(fit.average(high), table.tau[high].mean())
    fit.save(tmp_path / "study.ice")
    assert ice.load(tmp_path / "study.ice").dose_response().effects.equals(fit.dose_response().effects)


def test_the_curve_shown_is_the_true_one():
    shape = SHAPES["diminishing"]["shape"]
    table = curved(1, shape, n=4000)
    found = default(table, dose=True).dose_response()
    assert not found.line_fits
    assert found.curve_fits
    assert np.abs(found.curve["mean"] - table.a.mean() - shape(found.curve.dose)).mean() < 0.06


def test_slopes_that_differ_between_units_are_no_curve():
    table = dosed(n=2000).eval("y = y + 0.5 * a * w")
    assert default(table, dose=True).dose_response().line_fits


def test_a_step_scales_the_complier_effect():
    table = encouraged(amount=True)
    one, ten = (quick(table, instrument="z", step=step).compliers().mean for step in (1, 10))
    assert ten == pytest.approx(10 * one, rel=0.01)


def test_a_step_wider_than_the_doses_is_named():
    assert "wider than the doses" in quick(dosed().eval("w = w / 100"), dose=True).notes[0]


@pytest.mark.parametrize("options", [{"step": 2}, {"step": 0, "dose": True}])
def test_a_step_needs_a_dose_and_a_size(options):
    with pytest.raises(ice.InputError, match="step"):
        quick(dosed().eval("w = w > 5"), **options)


def test_many_at_no_dose_do_not_swamp_a_small_step():
    def run(seed):
        table = curved(seed, lambda w: w, none=0.45).eval("w = 1000 * w")
        average = quick(table, dose=True).average()
        return {"covered": covers(average, 0.001), "sd": average.sd}

    found = simulate(run, 10)
    assert found.covered >= 0.8
    assert found.sd < 1e-4
    assert "had no last step" in quick(curved(0, np.sqrt, none=0.45), dose=True).notes[0]


def test_the_curves_end_does_not_decide_an_average_where_most_steps_would_pass_it():
    def run(seed):
        table = curved(seed, lambda w: 0 * w).eval("w = w / 5").query("w > 0.3").eval("y = y + w")
        fit = quick(table, dose=True)
        assert "below any dose seen" in fit.notes[0]
        return {
            "covered": covers(fit.average(), 1),
            "sd": fit.average().sd,
            "shift": fit.checks.donor_reuse.shift_in_sds,
        }

    found = simulate(run, 10)
    assert found.covered >= 0.8
    assert found.sd < 0.35
    assert found["shift"] < 1.5


def test_a_dose_that_the_covariates_fix_gives_no_finding():
    fit = quick(dosed().eval("w = a + b"), dose=True)
    assert "the covariates all but fix the dose" in first_sentence(fit, Voice.of(fit))
