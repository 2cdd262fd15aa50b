"""A simulated village-monitoring study, shaped like the application in Lam (2013). No village in it is real."""

import numpy as np
import pandas as pd

COVARIATES = ("distance_km", "head_education", "head_age", "share_poor", "population", "mountainous", "budget")


def village_study(seed: int = 0, subdistricts: int = 150, size: int = 4) -> pd.DataFrame:
    """Audits go to whole subdistricts and invitations to single villages, both at random.

    An audit cuts missing funds by 8 points, and by more in poor villages. Invitations raise attendance by 8 people,
    and by 14 with comment forms; how they are handed out makes no difference. Each attender cuts 0.25 points.
    """
    rng, n = np.random.default_rng(seed), subdistricts * size
    subdistrict = np.repeat(np.arange(subdistricts), size)
    table = pd.DataFrame(
        {
            "village": [f"V{number:03d}" for number in range(1, n + 1)],
            "subdistrict": [f"S{number + 1:03d}" for number in subdistrict],
            "distance_km": rng.gamma(2.5, 2, n).round(1),
            "head_education": rng.integers(6, 18, n),
            "head_age": rng.normal(44, 8, n).round().astype(int),
            "share_poor": rng.beta(3, 4.5, n).round(2),
            "population": rng.lognormal(8.2, 0.45, n).round().astype(int),
            "mountainous": rng.choice(["no", "yes"], subdistricts, p=[0.65, 0.35])[subdistrict],
            "budget": rng.lognormal(4.3, 0.35, n).round(1),
        }
    )
    audit = (rng.permutation(subdistricts) < subdistricts // 2)[subdistrict]
    version = rng.permutation(n) % 3
    attendance = 30 + 8 * np.log(table.population / 3600) - 0.6 * table.distance_km + rng.normal(0, 7, n)
    attendance = np.maximum(attendance + np.array([0, 8, 14])[version], 0).round()
    missing = 30 + 0.8 * table.distance_km - 0.7 * (table.head_education - 12) + 4 * (table.mountainous == "yes")
    missing += rng.normal(0, 3, subdistricts)[subdistrict] + rng.normal(0, 8, n) - 0.25 * (attendance - 35)
    return table.assign(
        audit=audit.astype(int),
        invited=(version > 0).astype(int),
        invitation=np.array(["none", "invitation only", "with comment form"])[version],
        handed_out_by=np.where(version > 0, rng.choice(["schools", "neighbourhood heads"], n), "nobody"),
        attendance=attendance.astype(int),
        missing_funds=(missing - audit * (8 + 30 * (table.share_poor - 0.4))).round(1),
    )
