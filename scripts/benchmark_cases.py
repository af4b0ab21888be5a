"""Simulate other data for the thirteen benchmark models, as one JSON file each.

Sizes differ from the standard cases, no input repeats, groups are unequal and columns are
correlated, so that a gain which depends on those cases shows up as a loss here.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Case = dict[str, Any]
Array = NDArray[np.float64]
JITTER = 1e-6


def draw_process(rng: Generator, covariance: Array) -> Array:
    factor = np.linalg.cholesky(covariance + JITTER * np.eye(len(covariance)))
    return np.asarray(factor @ rng.normal(size=len(covariance)))


def smooth_curve(rng: Generator, x: Array, length_scale: float) -> Array:
    return draw_process(rng, np.exp(-0.5 * (np.subtract.outer(x, x) / length_scale) ** 2))


def coin_flips(rng: Generator, logit: Array) -> NDArray[np.int64]:
    return np.asarray(rng.binomial(1, 1 / (1 + np.exp(-logit))))


def schools(rng: Generator) -> Case:
    se = rng.uniform(4, 20, 21)
    return {"y": rng.normal(rng.normal(3, 5, 21), se), "se": se, "mu_sd": 5.0, "tau_scale": 5.0}


def trend(rng: Generator) -> Case:
    x = rng.uniform(-20, 90, 170)
    priors = {"alpha_mean": 9.0, "alpha_sd": 100.0, "beta_sd": 0.05, "sigma_sd": 5.0}
    return {"x": x, "y": rng.normal(8 + 0.03 * x, 0.8)} | priors


def heavy_tails(rng: Generator) -> Case:
    priors = {"mu_sd": 10.0, "sigma_sd": 10.0, "nu_shape": 2.0, "nu_rate": 0.1}
    return {"y": -3 + 0.7 * rng.standard_t(6, 530)} | priors


def counties(rng: Generator) -> Case:
    count = 120
    sizes = 1 + np.floor(rng.lognormal(2.6, 1.1, count)).astype(int)
    county = rng.permutation(np.repeat(np.arange(count), sizes))
    x = rng.normal(0.5, 1, len(county))
    a, b = rng.normal(1.2, 0.5, count), rng.normal(-0.4, 0.2, count)
    data = {"county": county + 1, "x": x, "y": rng.normal(a[county] + b[county] * x, 0.7)}
    return data | {"n_counties": count, "mu_sd": 10.0, "sigma_sd": 1.0}


def correlated_logistic(rng: Generator) -> Case:
    rows, columns = 4300, 17
    lags = np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
    x = rng.normal(size=(rows, columns)) @ np.linalg.cholesky(0.8**lags).T + 0.3
    y = coin_flips(rng, 0.4 + x @ rng.normal(0, 0.4, columns))
    return {"k": columns, "x": x, "y": y, "alpha_sd": 2.5, "beta_sd": 1.0}


def volatility(rng: Generator) -> Case:
    variance, y = 0.25, []
    for _ in range(450):
        y.append(rng.normal(1.0, np.sqrt(variance)))
        variance = 0.2 + 0.3 * (y[-1] - 1.0) ** 2 + 0.5 * variance
    return {"y": y, "first_sd": 0.5}


def noisy_curve(rng: Generator) -> Case:
    x = rng.uniform(0, 9, 37)
    y = rng.normal(smooth_curve(rng, x, 1.2), 0.2)
    return {"x": x, "y": y, "ell_rate": 0.5, "sigma_sd": 25.0, "jitter": JITTER}


def classes(rng: Generator, rows: int, span: float) -> Case:
    x = rng.uniform(0, span, rows)
    y = coin_flips(rng, 2 * np.sin(6 * x / span))
    return {"x": x, "y": y, "jitter": JITTER, "ell_shape": 4.5, "ell_scale": span}


def counts(rng: Generator) -> Case:
    x = np.sort(rng.uniform(1900, 2000, 38))
    y = rng.poisson(np.exp(1.3 + 0.7 * smooth_curve(rng, x, 25.0)))
    return {"x": x, "y": y, "jitter": JITTER, "ell_shape": 4.6, "ell_scale": 110.0}


def islands(rng: Generator) -> Case:
    sites = rng.uniform(0, 5, (16, 2))
    distance = np.linalg.norm(sites[:, None] - sites, axis=-1)
    x = rng.uniform(6, 12, 16)
    y = rng.poisson(np.exp(1 + 0.25 * x + draw_process(rng, 0.2 * np.exp(-distance / 2))))
    priors = {"eta_rate": 2.0, "alpha_sd": 5.0, "beta_sd": 1.0, "ell_shape": 4.2, "ell_scale": 7.2}
    return {"distance": distance, "x": x, "y": y, "jitter": JITTER, "target_accept": 0.9} | priors


def overdispersed_counts(rng: Generator) -> Case:
    x = rng.uniform(0, 24, 610)
    mean = np.exp(2.5 + np.sin(x / 3) + 0.4 * np.cos(x / 1.7))
    y = rng.negative_binomial(3, 3 / (3 + mean))
    priors = {"alpha_sd": 1.0, "ell_shape": 5.0, "ell_scale": 25.0}
    return {"x": x, "y": y, "m": 14, "c": 1.5} | priors


def surface(rng: Generator) -> Case:
    x = rng.uniform(0, 10, (190, 2))
    r = np.sqrt(5) * np.linalg.norm((x[:, None] - x) / [2.5, 1.2], axis=-1)
    y = rng.normal(draw_process(rng, (1 + r + r**2 / 3) * np.exp(-r)), 0.2)
    priors = {"ell_shape": 4.0, "ell_scale": 8.0, "eta_sd": 2.0, "sigma_sd": 1.0}
    return {"k": 2, "x": x, "y": y, "jitter": JITTER} | priors


def simulate(rng: Generator) -> dict[str, Case]:
    return {
        "eight_schools": schools(rng),
        "kilpisjarvi": trend(rng),
        "student_t": heavy_tails(rng),
        "radon": counties(rng),
        "logistic": correlated_logistic(rng),
        "garch": volatility(rng),
        "gp_regression": noisy_curve(rng),
        "gp_iris": classes(rng, 70, 3.0) | {"target_accept": 0.85},
        "gp_flu": classes(rng, 45, 80.0),
        "gp_coal": counts(rng),
        "gp_islands": islands(rng),
        "hsgp_bikes": overdispersed_counts(rng),
        "gp_marginal_300": surface(rng),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write MODEL.json")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, case in simulate(np.random.default_rng(arguments.seed)).items():
        fields = {"n": len(case["y"]), "target_accept": 0.8} | case
        text = json.dumps({key: np.asarray(value).tolist() for key, value in fields.items()})
        (arguments.folder / f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
