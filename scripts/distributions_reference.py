"""Write the table of log-densities, log-CDFs and log-survivals that the families are tested on.

Every value is right to 50 digits before it is rounded to a float: the formulas are the textbook
ones, and 130 working digits absorb their cancellation. Run it from anywhere; it takes a minute.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import distributions_formulas as exact
import mpmath as mp

mp.mp.dps = 130
OUTPUT = Path(__file__).parent.parent / "crates/distributions/tests/suite/table.csv"

type Points = Callable[..., Sequence[float]]

SCORES = [1e-9, 3e-5, 0.3, 1.7, 6.0, 30.0, 45.0, 1e3, 1e8]
FACTORS = [1e-250, 1e-30, 1e-6, 0.02, 0.5, 1.3, 4.0, 35.0, 1e3, 1e9, 1e40]
SHARES = [
    1e-300,
    1e-40,
    1e-9,
    0.003,
    0.2,
    0.5 + 1e-9,
    0.77,
    0.999,
    1 - 1e-9,
    1 - 2**-52,
]


def around(centre: float, scale: float, *farther: float) -> list[float]:
    """Points on both sides of a centre."""
    return [centre + sign * scale * z for z in [*SCORES, *farther] for sign in (-1, 1)]


def bulk(mean: float, sd: float) -> list[float]:
    """Points in the bulk and the near tails, however narrow the distribution is."""
    return [mean + z * sd for z in (-40, -7, -2.5, -0.8, 1.1, 3.3, 9, 60)]


def positive(scale: float, spread: float = 0.0) -> list[float]:
    """Multiples of a scale, and the bulk if it has this relative spread."""
    near = bulk(scale, scale * spread) if 0 < spread < 0.2 else []
    return [x for x in [scale * factor for factor in FACTORS] + near if 0 < x < math.inf]


def shares(mean: float, sd: float) -> list[float]:
    """Points between 0 and 1."""
    return SHARES + [x for x in bulk(mean, sd) if 0 < x < 1]


def counts(mean: float, variance: float, lower: float, upper: float) -> list[float]:
    """Whole numbers at the ends, in the bulk and on both sides of a change of method."""
    points = [lower, lower + 1, lower + 17, 1999, 2001, 1e6, 1e15, upper - 1, upper]
    points += [round(x) for x in bulk(mean, math.sqrt(variance))]
    return sorted({float(x) for x in points if lower <= x <= upper and x < math.inf})


def between(lower: float, upper: float, *_: float) -> list[float]:
    """Points between two bounds."""
    return [x for share in SHARES if lower < (x := lower + share * (upper - lower)) < upper]


def beta_binomial_points(a: float, b: float, n: float) -> list[float]:
    p = a / (a + b)
    points = counts(n * p, n * p * (1 - p) * (a + b + n) / (a + b + 1), 0, n)
    return points if n < 1e5 else points[1::4]


def hypergeometric_points(total: float, marked: float, n: float) -> list[float]:
    p = marked / total
    variance = n * p * (1 - p) * (total - n) / total
    return counts(n * p, variance, max(0, n + marked - total), min(n, marked))


PLACES = [(0, 1), (-3e4, 2e-3), (1e-90, 7e-100)]
SHAPES = [
    (1e-8, 1),
    (0.03, 1e-70),
    (0.5, 3),
    (1, 1),
    (45, 2),
    (1999, 1e9),
    (2001, 0.3),
    (1e9, 7),
]
DEGREES = [1e-3, 0.7, 1, 4, 150, 1e7, 1e18]
PAIRS = [
    (1e-7, 1e-4),
    (0.002, 0.006),
    (0.5, 0.5),
    (2, 30),
    (1, 1e12),
    (1900, 1e9),
    (3e7, 0.2),
]
ORDINALS = [
    (0, -1, 2),
    (-60, -1, 2),
    (900, -1, 0, 2),
    (0.3, 1, 1 + 1e-9),
    (38, 0, 1e-6, 1e-3, 50),
]

FAMILIES: list[tuple[str, exact.Formula, Sequence[Sequence[float]], Points]] = [
    ("Normal", exact.normal, PLACES, lambda m, s: around(m, s, 1e100)),
    (
        "HalfNormal",
        exact.half_normal,
        [(1,), (3e80,)],
        lambda s: [*positive(s), 0.099 * s, 1e-300],
    ),
    (
        "LogNormal",
        exact.log_normal,
        [(0, 1), (-200, 40), (3, 1e-3)],
        lambda m, s: positive(math.exp(m), s),
    ),
    (
        "LogitNormal",
        exact.logit_normal,
        [(0, 1), (-30, 0.1), (0, 1e-8), (5, 200)],
        lambda m, s: shares(1 / (1 + math.exp(-m)), s / (2 + 2 * math.cosh(m))),
    ),
    (
        "SkewNormal",
        exact.skew_normal,
        [
            (0, 1, 0),
            (1, 2, 1e-4),
            (0, 1, -0.9),
            (0, 1, 1.2),
            (-5, 0.1, 6),
            (0, 1, -1e5),
        ],
        lambda m, s, _: around(m, s),
    ),
    (
        "StudentT",
        exact.student_t,
        [(nu, 1, 3) for nu in DEGREES],
        lambda _, m, s: around(m, s, 1e200),
    ),
    (
        "HalfStudentT",
        exact.half_student_t,
        [(nu, 0.2) for nu in DEGREES],
        lambda _, s: [*positive(s), 1e250],
    ),
    ("Cauchy", exact.cauchy, PLACES, lambda m, s: [*around(m, s, 1e200), -1e300]),
    (
        "HalfCauchy",
        exact.half_cauchy,
        [(1,), (1e-80,), (1e80,)],
        lambda s: [*positive(s), 1e-300, 1e300],
    ),
    ("Laplace", exact.laplace, PLACES, around),
    (
        "AsymmetricLaplace",
        exact.asymmetric_laplace,
        [(0.5, 1, 2), (1e-7, 0, 1), (3e6, -2, 1e-3)],
        lambda _, m, b: around(m, 1 / b),
    ),
    ("Logistic", exact.logistic, PLACES, around),
    (
        "Gumbel",
        exact.gumbel,
        PLACES,
        lambda m, s: [x for x in around(m, s, 600) if x > m - 700 * s],
    ),
    (
        "ExGaussian",
        exact.ex_gaussian,
        [
            (0, 1, 1),
            (2, 0.5, 1e-9),
            (0, 1, 0.02),
            (0, 1, 900),
            (0, 1, 1100),
            (-1, 1e-3, 1e7),
        ],
        lambda m, s, nu: [*around(m, s), m + nu / 2, m + 50 * nu],
    ),
    (
        "Exponential",
        exact.exponential,
        [(1,), (1e-90,), (1e90,)],
        lambda r: [*positive(1 / r), 1e-300],
    ),
    (
        "Gamma",
        exact.gamma,
        SHAPES,
        lambda a, r: [*positive(max(a, 1) / r, a**-0.5), 1e-300],
    ),
    (
        "InverseGamma",
        exact.inverse_gamma,
        SHAPES,
        lambda a, s: [*positive(s / max(a, 1), a**-0.5), 1e300],
    ),
    (
        "ChiSquared",
        exact.chi_squared,
        [(0.01,), (3,), (1e6,)],
        lambda nu: positive(nu, (2 / nu) ** 0.5),
    ),
    (
        "Weibull",
        exact.weibull,
        [(1e-3, 1), (0.5, 1e-40), (1, 2), (90, 1e30), (1200, 0.25), (1e7, 3e5)],
        lambda k, s: [x for x in positive(s, 1 / k) if k * math.log(x / s) < 700],
    ),
    (
        "Wald",
        exact.wald,
        [(1, 1), (3, 1e-9), (1e-5, 0.02), (2, 1e9), (1e12, 1)],
        lambda m, lam: [x for x in positive(m, (m / lam) ** 0.5) if x > 1e-40 * m],
    ),
    (
        "Pareto",
        exact.pareto,
        [(1e-6, 1), (1.5, 3e-200), (1e9, 7)],
        lambda _, m: [m * (1 + factor) for factor in [1e-15, 1e-10, *FACTORS[2:]]] + [1e300],
    ),
    (
        "GeneralizedPareto",
        exact.generalized_pareto,
        [(0, 2, xi) for xi in (-3, -1, -0.25, -1e-7, 0, 1e-12, 1e-4, 0.4, 50)],
        lambda _, s, xi: [
            x
            for x in [*positive(s), 1e308, -0.9999 * s / xi if xi < 0 else s]
            if xi * x > -s and (xi > 0 or x < 1e308)
        ],
    ),
    (
        "Beta",
        exact.beta,
        [*PAIRS, (2001, 2500), (4e9, 1e9)],
        lambda a, b: shares(a / (a + b), (a * b / (a + b + 1)) ** 0.5 / (a + b)),
    ),
    ("Kumaraswamy", exact.kumaraswamy, PAIRS, lambda *_: SHARES),
    ("Uniform", exact.uniform, [(0, 1), (-1e9, 1e-3), (5, 5.00001)], between),
    (
        "Triangular",
        exact.triangular,
        [(0, 1, 0.3), (0, 2, 0), (-1, 0, 0), (0, 1, 1e-12)],
        between,
    ),
    (
        "VonMises",
        exact.von_mises,
        [(0, 0), (1, 1e-6), (-2, 2), (3, 19), (9, 60), (0, 5000), (0.5, 1e9)],
        lambda m, k: (
            between(-math.pi, math.pi) + [x for x in bulk(m, (k + 1) ** -0.5) if abs(x) < 3]
        ),
    ),
    ("Bernoulli", exact.bernoulli, [(1e-300,), (0.3,), (1 - 1e-15,)], lambda _: [0, 1]),
    (
        "Binomial",
        exact.binomial,
        [
            (7, 0.4),
            (40, 1e-295),
            (300, 1 - 1e-12),
            (5000, 0.5),
            (1e9, 0.3),
            (1e15, 1e-13),
        ],
        lambda n, p: counts(n * p, n * p * (1 - p), 0, n),
    ),
    (
        "BetaBinomial",
        exact.beta_binomial,
        [
            *[(a, b, 30) for a, b in [*PAIRS, (1e15, 3e15)]],
            *[(3, 5, 1999), (1e-3, 2, 6000), (4e4, 1e4, 6000), (1e13, 1e14, 2500)],
            *[(0.4, 0.1, 2e5), (700, 2100, 2e5)],
        ],
        beta_binomial_points,
    ),
    (
        "Poisson",
        exact.poisson,
        [(1e-300,), (1e-8,), (3.5,), (2000,), (1e6,), (1e9,)],
        lambda m: counts(m, m, 0, math.inf),
    ),
    (
        "NegativeBinomial",
        exact.negative_binomial,
        [
            *[(6.5, alpha) for alpha in (1e-9, 0.3, 4, 1e6, 1e12, 1e18)],
            *[(1e-30, 2), (2000, 1e18), (1e9, 0.5), (1e9, 1e5), (3e7, 1e15)],
        ],
        lambda m, a: counts(m, m + m * m / a, 0, math.inf),
    ),
    (
        "Geometric",
        exact.geometric,
        [(1e-100,), (1e-7,), (0.3,), (1 - 1e-13,)],
        lambda p: counts(1 / p, (1 - p) / p / p, 1, math.inf),
    ),
    (
        "Hypergeometric",
        exact.hypergeometric,
        [
            (52, 13, 5),
            (100, 90, 80),
            (2e4, 9e3, 6e3),
            (1e12, 3e11, 3000),
            (1e15, 40, 1e9),
        ],
        hypergeometric_points,
    ),
    (
        "DiscreteUniform",
        exact.discrete_uniform,
        [(1, 6), (-1e15, 2e15)],
        lambda lower, upper: counts((lower + upper) / 2, 1, lower, upper),
    ),
    (
        "Categorical",
        exact.categorical,
        [(0, 1, -1), (-900, 0, -40, -2000), (1e6, 1e6 + 1)],
        lambda *logits: range(len(logits)),
    ),
    (
        "OrderedLogistic",
        exact.ordered(lambda z: 1 / (1 + mp.exp(-z))),
        ORDINALS,
        lambda *p: range(len(p)),
    ),
    ("OrderedProbit", exact.ordered(exact.phi), ORDINALS, lambda *p: range(len(p))),
]


def rows() -> Iterator[str]:
    """The lines of the table."""
    yield "family,parameters,x,log_density,log_cdf,log_sf"
    for name, formula, settings, points in FAMILIES:
        for setting in settings:
            parameters = " ".join(repr(float(value)) for value in setting)
            for x in sorted(set(map(float, points(*setting)))):
                density, lower, upper = formula(*map(mp.mpf, setting), mp.mpf(x))
                if lower < upper:
                    logs = mp.log(density), mp.log(lower), mp.log1p(-lower)
                else:
                    logs = mp.log(density), mp.log1p(-upper), mp.log(upper)
                yield ",".join([name, parameters, repr(x), *(repr(float(log)) for log in logs)])


if __name__ == "__main__":
    OUTPUT.write_text("\n".join(rows()) + "\n")
