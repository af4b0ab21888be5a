"""Writes crates/formula/tests/formulas/reference.json, on simulated data.

It holds design matrices from formulae, which is Bambi's formula library, and each family's log
likelihood and mean from SciPy, at the parameters in POINT.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from formulae import design_matrices
from numpy.typing import NDArray
from scipy import special, stats

OUT = Path(__file__).parent.parent / "crates/formula/tests/formulas/reference.json"
Vector = NDArray[np.float64]

DESIGNS = [
    "x + z",
    "x * z",
    "0 + x + a",
    "a + b - 1",
    "a * b",
    "a:b",
    "0 + a:b",
    "a + a:b",
    "b + a:b",
    "a / b",
    "a / x",
    "x + x:a",
    "x:a",
    "0 + a:x + a",
    "x:a:b",
    "a * b * c",
    "a:b + a:c",
    "a + b + a:b:c",
    "(a + b + x) ** 2",
    "(x + z):a",
    "a * b - a:b",
    "C(k)",
    "C(k) * x",
    "C(a, Sum)",
    "C(a, Treatment('mid'))",
    "T(a, 'top') * b",
    "S(a) * S(b)",
    "S(a, 'low') * x",
    "0 + S(a)",
    "0 + S(a):S(b)",
    "b + b:S(a)",
    "scale(x) + center(z)",
    "scale(np.log(z)):b",
    "np.log(z) + np.sqrt(z) + np.exp(x)",
    "I(x ** 2) + I(x / z - 1) + {x * z}",
    "poly(x, 3)",
    "poly(x, 2, raw=True)",
    "poly(x, 2):poly(z, 2)",
    "b * poly(x, 2)",
    "poly(x, 2) * S(a)",
    "bs(x, df=5)",
    "0 + bs(x, df=6, degree=2, intercept=True)",
    "bs(z, df=4, degree=1, lower_bound=0, upper_bound=4)",
    "b * bs(x, df=4)",
    "`año nuevo` + x:`año nuevo`",
]

POINT = {"Intercept": 0.4, "x": 0.1, "sigma": 0.7, "nu": 5, "alpha": 1.8, "kappa": 6, "psi": 0.7}
THRESHOLDS = [-0.3, 0.9]

INVERSES: dict[str, Callable[[Vector], Vector]] = {
    "identity": lambda eta: eta,
    "log": np.exp,
    "inverse": np.reciprocal,
    "sqrt": np.square,
    "logit": special.expit,
    "probit": stats.norm.cdf,
    "cloglog": lambda eta: 1 - np.exp(-np.exp(eta)),
}
REAL = ["identity", "log", "inverse"]
POSITIVE = [*REAL, "sqrt"]
SHARE = ["logit", "probit", "cloglog", "log", "identity"]


def simulate(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    row = np.arange(rows)
    positive, share = rng.gamma(2, 1, rows).round(3), rng.uniform(0.02, 0.98, rows).round(3)
    return pd.DataFrame(
        {
            "x": rng.uniform(-2, 2, rows).round(2),
            "z": rng.uniform(0.5, 3, rows).round(2),
            "año nuevo": rng.normal(size=rows).round(2),
            "a": np.array(["mid", "low", "top"])[row % 3],
            "b": np.array(["no", "yes"])[row // 3 % 2],
            "c": np.array(["u", "v"])[row // 6 % 2],
            "k": np.array([10, 2, 1, 2])[row % 4],
            "real": rng.normal(1, 1, rows).round(3),
            "positive": positive,
            "positive0": positive * (row % 4 > 0),
            "share": share,
            "share0": share * (row % 4 > 0),
            "binary": rng.integers(0, 2, rows),
            "count": rng.integers(0, 5, rows),
            "n": rng.integers(4, 9, rows),
            "status": np.array(["none", "right", "left"])[rng.integers(0, 3, rows)],
        }
    )


def bases(mu: Vector, n: Vector) -> dict[str, tuple[str, list[str], Any]]:
    """Each family's outcome, its links and its distribution."""
    sigma, alpha, kappa = POINT["sigma"], POINT["alpha"], POINT["kappa"]
    weibull = stats.weibull_min(alpha, scale=mu / special.gamma(1 + 1 / alpha))
    return {
        "gaussian": ("real", REAL, stats.norm(mu, sigma)),
        "student-t": ("real", REAL, stats.t(POINT["nu"], mu, sigma)),
        "lognormal": ("positive", ["identity"], stats.lognorm(sigma, scale=np.exp(mu))),
        "gamma": ("positive", POSITIVE, stats.gamma(alpha, scale=mu / alpha)),
        "weibull": ("positive", POSITIVE, weibull),
        "beta": ("share", SHARE, stats.beta(mu * kappa, (1 - mu) * kappa)),
        "bernoulli": ("binary", SHARE, stats.bernoulli(mu)),
        "binomial": ("count", SHARE, stats.binom(n, mu)),
        "poisson": ("count", POSITIVE, stats.poisson(mu)),
        "negative-binomial": ("count", POSITIVE, stats.nbinom(alpha, alpha / (alpha + mu))),
    }


def likelihoods(table: pd.DataFrame) -> list[dict[str, Any]]:
    cases: list[dict[str, Any]] = []
    x, n, psi = table["x"].to_numpy(), table["n"].to_numpy(), POINT["psi"]
    eta = POINT["Intercept"] + POINT["x"] * x

    def add(
        left: str, family: str, link: str, terms: Vector, means: Vector, rest: str = ""
    ) -> None:
        formula = f"{left} ~ x{rest}"
        numbers = {"terms": short(terms), "means": short(means)}
        cases.append({"formula": formula, "family": family, "link": link} | numbers)

    for family, (column, links, _) in bases(eta, n).items():
        for link in links:
            # A probability's logarithm must be negative.
            shift = -1 if links is SHARE and link == "log" else 0
            rest = " + offset(-1)" if shift else ""
            law = bases(INVERSES[link](eta + shift), n)[family][2]
            is_count = hasattr(law, "logpmf")
            density = law.logpmf if is_count else law.logpdf
            left = "p(count, n)" if family == "binomial" else column
            y = table[column].to_numpy()
            add(left, family, link, density(y), law.mean(), rest)
            if link != links[0] and link != "log" or shift:
                continue
            if links is not SHARE:
                sides = [table["status"] == "right", table["status"] == "left"]
                terms = np.select(sides, [law.logsf(y - is_count), law.logcdf(y)], density(y))
                add(f"censored({left}, status)", family, link, terms, law.mean())
            if column in ["real", "binary"]:
                continue
            if is_count:
                zero = law.pmf(0)
                terms = np.log((1 - psi) * (y == 0) + psi * law.pmf(y))
                add(left, f"zero-inflated-{family}", link, terms, psi * law.mean())
            else:
                zero, left = 0, f"{column}0"
            is_zero = table[column if is_count else left] == 0
            terms = np.where(is_zero, np.log(1 - psi), np.log(psi / (1 - zero)) + density(y))
            add(left, f"hurdle-{family}", link, terms, psi * law.mean() / (1 - zero))

    rows = np.arange(len(table))
    codes = table["a"].map({"low": 0, "mid": 1, "top": 2}).to_numpy()
    shares = special.softmax(np.column_stack([0 * eta, eta, eta + 1 + x]), axis=1)
    add("a", "categorical", "logit", np.log(shares[rows, codes]), shares)
    for link in ["logit", "probit"]:
        below = INVERSES[link](np.array([-np.inf, *THRESHOLDS, np.inf]) - POINT["x"] * x[:, None])
        shares = np.diff(below, axis=1)
        left = "ordered(a, levels=['top', 'mid', 'low'])"
        add(left, "ordinal", link, np.log(shares[rows, 2 - codes]), shares)
    return cases


def short(values: Any) -> list[float]:
    return [float(f"{value:.13g}") for value in np.ravel(values)]


def main() -> None:
    table = simulate(24, np.random.default_rng(1))
    new = table.iloc[[4, 11, 0]].assign(x=[0.1, -1.3, 1.2], z=[1.0, 2.2, 1.7])
    designs = []
    for right in DESIGNS:
        common = design_matrices(f"real ~ {right}", table).common
        training, fresh = common.design_matrix, common.evaluate_new_data(new).design_matrix
        if fresh.shape[1] != training.shape[1]:
            # formulae codes new rows of a nested term wrongly, so take rows where it is right.
            both = design_matrices(f"real ~ {right}", pd.concat([table, new])).common
            fresh = both.design_matrix[len(table) :]
            print(f"{right}: new rows coded with the training rows")
        designs.append(
            {
                "formula": f"real ~ {right}",
                "training": short(training),
                "new": short(fresh),
            }
        )
    content = {
        "data": table.to_dict("list"),
        "new": new.to_dict("list"),
        "point": POINT
        | {f"threshold[{at}]": value for at, value in enumerate(THRESHOLDS)}
        | {"Intercept[top]": POINT["Intercept"] + 1, "x[top]": POINT["x"] + 1},
        "designs": designs,
        "likelihoods": likelihoods(table),
    }
    OUT.write_text(json.dumps(content, separators=(",", ":"), ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
