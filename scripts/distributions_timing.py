"""Time SciPy in nanoseconds a value, as `cargo xtask bench distributions` times flujo."""

import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats

DENSITIES, TAILS, QUANTILES = 1_000_000, 50_000, 20_000

FAMILIES = {
    "Normal(1.0, 2.0)": stats.norm(1.0, 2.0),
    "Gamma(3.5, 2.0)": stats.gamma(3.5, scale=0.5),
    "StudentT(4.5, 1.0, 2.0)": stats.t(4.5, 1.0, 2.0),
    "Poisson(14.5)": stats.poisson(14.5),
    "NegativeBinomial(7.5, 2.5)": stats.nbinom(2.5, 0.25),
    "Binomial(60.0, 0.3)": stats.binom(60, 0.3),
    "Beta(2.5, 6.0)": stats.beta(2.5, 6.0),
    "LogNormal(0.5, 0.8)": stats.lognorm(0.8, scale=np.exp(0.5)),
    "Weibull(1.7, 2.0)": stats.weibull_min(1.7, scale=2.0),
    "Exponential(2.0)": stats.expon(scale=0.5),
    "Cauchy(1.0, 2.0)": stats.cauchy(1.0, 2.0),
}


def time(count: int, run: Callable[[], object]) -> float:
    """The best of five runs, for each of `count` values."""
    return min(timeit.repeat(run, number=1, repeat=5)) * 1e9 / count


def main() -> None:
    """Print the table."""
    rng = np.random.default_rng(1)
    print(f"{'':32}{'log_density':>12}{'cdf':>12}{'quantile':>12}{'draw':>12}")
    for name, family in FAMILIES.items():
        values = family.rvs(DENSITIES, random_state=rng)
        is_discrete = isinstance(family.dist, stats.rv_discrete)
        log_density = family.logpmf if is_discrete else family.logpdf
        times = [
            time(DENSITIES, partial(log_density, values)),
            time(TAILS, partial(family.cdf, values[:TAILS])),
            time(QUANTILES, partial(family.ppf, rng.random(QUANTILES))),
            time(TAILS, partial(family.rvs, TAILS, random_state=rng)),
        ]
        print(f"{name:32}" + "".join(f"{each:12.1f}" for each in times))


if __name__ == "__main__":
    main()
