"""Individual causal effects by matching and Bayesian imputation. docs/api.md is the reference."""

from ice_core.base.errors import Cancelled, InputError, Question, StudyWarning
from ice_core.comparison import compare
from ice_core.data.reading import read_table
from ice_core.effects.estimates import Estimate, Range
from ice_core.estimation import estimate
from ice_core.fit import Fit, load
from ice_core.report.documents.brief import brief
from ice_core.settings import Matching, UnitPrior

__all__ = [
    "Cancelled",
    "Estimate",
    "Fit",
    "InputError",
    "Matching",
    "Question",
    "Range",
    "StudyWarning",
    "UnitPrior",
    "brief",
    "compare",
    "estimate",
    "load",
    "read_table",
]
