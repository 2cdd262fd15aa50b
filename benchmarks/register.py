"""A simulated client register as an office might keep it: IDs, text, a date, blanks, skew and three arms."""

import numpy as np
import pandas as pd

COVARIATES = ["age", "income", "visits", "score", "region", "schooling", "joined", "rural"]
KEYWORDS = {
    "treatment": "letter",
    "outcome": "spend",
    "covariates": COVARIATES,
    "treated": ["short", "long"],
    "control": ["no letter"],
}


def register(rows: int, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng([seed, rows])
    age, income, score = rng.integers(18, 90, rows), rng.lognormal(10, 0.7, rows).round(), rng.beta(2, 5, rows)
    region, rural, visits = rng.integers(12, size=rows), rng.random(rows) < 0.3, rng.negative_binomial(2, 0.4, rows)
    sent = rng.random(rows) < 0.25 + 0.2 * rural + 0.3 * score
    usual = 8 * np.log(income) + 3 * np.sqrt(visits) + region % 4 + np.cos(age / 9)
    gain = 1 + 3 * rural * (age < 50) + 4 * score
    table = {
        "client": np.char.add("C", np.arange(rows).astype(str)),
        "letter": np.where(sent, rng.choice(["short", "long"], rows), "no letter"),
        "spend": (usual + sent * gain + 4 * rng.standard_t(6, rows)).round(2),
        "spend_before": (usual + rng.normal(0, 5, rows)).round(2),
        "age": age,
        "income": np.where(rng.random(rows) < 0.04, np.nan, income),
        "visits": visits,
        "score": score.round(4),
        "region": np.char.add("Region ", region.astype(str)),
        "schooling": rng.choice(["primary", "secondary", "degree"], rows, p=[0.2, 0.5, 0.3]),
        "joined": np.datetime64("2015-01-01") + rng.integers(3000, size=rows),
        "rural": np.where(rural, "yes", "no"),
        "street": rng.integers(rows // 8, size=rows),
        "east": (rng.random(rows) * np.sqrt(rows)).round(2),
        "north": (rng.random(rows) * np.sqrt(rows)).round(2),
        "postage": rng.choice([0.8, 1.1, 1.9], rows),
    }
    return pd.DataFrame(table)
