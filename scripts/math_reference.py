"""Write crates/math/tests/suite/reference.txt: each primitive and its derivatives, by mpmath.

A line holds a function's name, its arguments, its value, and its derivative in each argument.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path

import mpmath as mp

type Formula = Callable[..., mp.mpf]
type Point = Sequence[float]
OUTPUT = Path(__file__).parent.parent / "crates/math/tests/suite/reference.txt"
SHAPES = [
    1e-20,
    1e-10,
    0.003,
    0.5,
    0.999,
    1,
    2,
    7.3,
    45,
    999,
    1001,
    3e4,
    1e8,
    1e15,
    1e22,
]


def ln_ncdf(x: mp.mpf) -> mp.mpf:
    """The log CDF of the standard normal distribution."""
    if x < -1e6:
        series = 1 - x**-2 + 3 * x**-4 - 15 * x**-6
        return -x * x / 2 + mp.log(series / (-x * mp.sqrt(2 * mp.pi)))
    return mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x))


def fraction(numerator: Callable[[int], mp.mpf], denominator: Callable[[int], mp.mpf]) -> mp.mpf:
    """1 / (b0 + a1 / (b1 + ...)), by Lentz's method."""
    value = upper = denominator(0)
    lower = mp.mpf(0)
    for n in range(1, 100_000):
        a, b = numerator(n), denominator(n)
        upper, lower = b + a / upper, 1 / (b + a * lower)
        value *= upper * lower
        if abs(upper * lower - 1) < mp.eps * 1e10:
            return 1 / value
    raise ArithmeticError("the fraction does not converge")


def ln_left_of(ln_density: Formula, x: mp.mpf, sd: mp.mpf) -> mp.mpf:
    """The log of the integral of a nearly normal density up to a point near its middle."""
    nodes = [-18, -12, -8, -4, 0]
    area, _ = mp.quad(
        lambda z: mp.exp(ln_density(x + sd * z)),
        nodes,
        method="gauss-legendre",
        maxdegree=4,
        error=True,
    )
    return mp.log(area * sd)


def ln_gamma_tails(x: mp.mpf, a: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
    """ln P and ln Q."""
    ln_gamma = mp.loggamma(a)
    leading = a * mp.log(x) - x - ln_gamma
    if a > 1e5 and abs(x - a) < 4 * mp.sqrt(a):
        lower = ln_left_of(lambda t: (a - 1) * mp.log(t) - t - ln_gamma, x, mp.sqrt(a))
    elif a > 1e5 and x < a:
        rest = fraction(lambda n: -(a + n // 2) * x if n % 2 else n // 2 * x, lambda n: a + n)
        lower = leading + mp.log(rest)
    elif x < a + 30:
        lower = leading + mp.log(mp.hyp1f1(1, a + 1, x, maxterms=10**6) / a)
    else:
        upper = leading + mp.log(fraction(lambda n: n * (a - n), lambda n: x + 2 * n + 1 - a))
        return mp.log1p(-mp.exp(upper)), upper
    return lower, mp.log1p(-mp.exp(lower))


def ln_beta(a: mp.mpf, b: mp.mpf) -> mp.mpf:
    """ln B(a, b)."""
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


def ln_beta_lower(x: mp.mpf, y: mp.mpf, a: mp.mpf, b: mp.mpf) -> mp.mpf:
    """ln I_x(a, b), where the smaller of x and y is exact."""
    x, y = (x, 1 - x) if x <= y else (1 - y, y)
    constant, n = ln_beta(a, b), a + b
    sd = mp.sqrt(a * b / n**3)
    if min(a, b) > 1e5 and abs(x - a / n) < 4 * sd:
        return ln_left_of(lambda t: (a - 1) * mp.log(t) + (b - 1) * mp.log1p(-t) - constant, x, sd)

    def near(x: mp.mpf, y: mp.mpf, a: mp.mpf, b: mp.mpf) -> mp.mpf:
        def numerator(k: int) -> mp.mpf:
            m = k // 2
            return (-(a + m) * (n + m) if k % 2 else m * (b - m)) * x / ((a + k - 1) * (a + k))

        rest = fraction(numerator, lambda _: mp.mpf(1))
        return a * mp.log(x) + b * mp.log(y) - constant + mp.log(rest / a)

    return near(x, y, a, b) if x < (a + 1) / (n + 2) else mp.log1p(-mp.exp(near(y, x, b, a)))


def ln_urn_series(m: mp.mpf, a: mp.mpf, c: mp.mpf, b: mp.mpf) -> mp.mpf:
    """The log of the terminating series 3F2(-m, a, 1; c, 1 - m - b; 1), for whole m and c."""
    length, start = int(mp.nint(m)), mp.nint(c)
    terms = [mp.mpf(1)]
    for j in range(length):
        left = length - j
        terms.append(terms[-1] * left * (a + j) / (start + j) / (b + left - 1))
    return mp.log(mp.fsum(terms))


def gamma_points() -> Iterator[Point]:
    """Each shape with points in both tails, in the middle, and where the method changes."""
    for a in [*SHAPES, 0.201, 4.4, 75, 299]:
        scores = (-8, -3.01, -2.99, -0.4, 0, 1.5, 2.99, 3.01, 30)
        central = [a + z * math.sqrt(a) for z in scores]
        central += [a + math.sqrt(a) + 0.99, a + math.sqrt(a) + 1.01]
        others = [
            1e-300,
            1e-9,
            0.3 * a,
            0.6 * a,
            a + 0.99,
            a + 1.01,
            1.7 * a + 3,
            500,
            1e200,
        ]
        yield from ((x, a) for x in sorted({*central, *others}) if x > 0)


def beta_points() -> Iterator[Point]:
    """The same for pairs of shapes."""
    shapes = [1e-10, 0.02, 0.201, 0.5, 1, 3, 30.5, 299, 990, 1100, 1e7, 1e15]
    for a, b in product(shapes, repeat=2):
        n = a + b
        sd = math.sqrt(a * b / (n + 1)) / n
        pairs = {(a / n + z * sd, b / n - z * sd) for z in (-6, -2.9, 0.2, 3.1)}
        pairs |= {((a + 1) * f / (n + 2), (b + 1 + (1 - f) * (a + 1)) / (n + 2)) for f in (0.98,)}
        pairs |= {(1e-200, 1), (0.3, 0.7), (1, 1e-30)}
        for x, y in sorted(pairs):
            if min(x, y) > 0:
                yield (x, 1 - x, a, b) if x <= y else (1 - y, y, a, b)


def ratio_points() -> Iterator[Point]:
    """Small, whole, huge and negative steps from each shape."""
    for a in [1e-300, *SHAPES, 1e200]:
        for k in (
            -0.999 * a,
            -0.3 * a,
            1e-12,
            1e-6,
            0.01,
            0.02,
            0.5,
            4,
            130,
            1e9,
            1e40,
        ):
            yield a, k


def singles(*groups: Sequence[float]) -> list[Point]:
    """Points of one argument."""
    return [(x,) for group in groups for x in group]


def cases() -> Iterator[tuple[str, Formula, Sequence[Point]]]:
    """Each function with its definition and its points."""
    spread = [
        1e-300,
        1e-20,
        1e-8,
        1e-3,
        *(round(0.02 * 1.31**i, 4) for i in range(32)),
        700,
    ]
    negated, huge = [-x for x in spread], [1e4, 1e8, 1e15, 1e40, 1e300]
    signed, positive = (
        singles(spread, negated),
        singles(spread, huge, [1, 2, 4, 0.9999, 2.0001]),
    )
    above_minus_one = singles(spread, huge, [x for x in negated if x > -1], [-1 + 1e-12])
    normal = singles(spread[1:-1], negated[1:], [0, 37, -39.9, -40.1, -1e5, -1e19, -1e21, -1e150])
    yield "Exp", mp.exp, [*signed, (709.7,), (-708.2,)]
    yield "ExpM1", mp.expm1, [*signed, (709.7,), (-708.2,)]
    yield "Ln", mp.log, positive
    yield "Ln1p", mp.log1p, above_minus_one
    yield "Ln1pMinus", lambda x: mp.log1p(x) - x, above_minus_one
    yield (
        "Pow",
        mp.power,
        list(product([1e-9, 0.3, 0.9999, 1.41, 7, 1e9], [-30, -1.5, 1e-5, 2, 14])),
    )
    turns = singles([k * math.pi / 2 for k in (1, 2, 3, 29, 58, 204551)], [9.9e5, 1e6, 1e22])
    yield "Sin", mp.sin, signed + turns
    yield "Cos", mp.cos, signed + turns
    yield "Atan", mp.atan, signed
    yield "Tanh", mp.tanh, signed
    yield "Sigmoid", lambda x: 1 / (1 + mp.exp(-x)), signed
    yield "Softplus", lambda x: mp.log1p(mp.exp(x)), signed
    yield "Ln1mExp", lambda x: mp.log(-mp.expm1(x)), singles(negated)
    pairs = list(product([-1e4, -40, -3, 0, 2.5, 700], repeat=2))
    yield "LnAddExp", lambda x, y: max(x, y) + mp.log1p(mp.exp(-abs(x - y))), pairs
    yield "LnGamma", mp.loggamma, positive
    yield "Digamma", mp.digamma, positive
    yield (
        "StirlingRemainder",
        lambda x: mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2,
        positive,
    )
    yield (
        "LnGammaRatio",
        lambda a, k: mp.loggamma(a + k) - mp.loggamma(a) - k * mp.log(a),
        list(ratio_points()),
    )
    yield (
        "LnBeta",
        ln_beta,
        [(a, b) for a, b in product([*SHAPES, 1e300], repeat=2) if a <= b],
    )
    yield "NormalCdf", mp.ncdf, [(x,) for (x,) in signed if abs(x) < 30]
    yield "LnNormalCdf", ln_ncdf, normal
    yield "LnNormalCdfScaled", lambda x: ln_ncdf(x) + x * x / 2, normal
    bessel = singles(spread, huge[:-1], [19.99, 20, -3, -50])
    yield "LnBesselI0Scaled", lambda x: mp.log(mp.besseli(0, x)) - x, bessel
    yield "LnGammaLower", lambda x, a: ln_gamma_tails(x, a)[0], list(gamma_points())
    yield "LnGammaUpper", lambda x, a: ln_gamma_tails(x, a)[1], list(gamma_points())
    yield "LnBetaLower", ln_beta_lower, list(beta_points())
    shapes = [1e-6, 3.5, 1e9]
    urns: list[Point] = list(product([1, 60], shapes, [1, 20], shapes))
    yield (
        "LnUrnSeries",
        ln_urn_series,
        [*urns, (30, -40, 7, -900), (900, -1e3, 1, -2e3)],
    )


def line(name: str, formula: Formula, point: Point) -> str:
    """One line of the table, with enough digits for everything that cancels."""
    magnitude = max(abs(math.log10(abs(x))) if x else 0 for x in point)
    is_incomplete = name.endswith(("Lower", "Upper"))
    mp.mp.dps = int(80 + magnitude) if is_incomplete else int(700 + magnitude)
    exact = [mp.mpf(x) for x in point]
    value = formula(*exact)
    slopes = []
    for index, x in enumerate(exact):
        # A step towards 0 keeps the smaller of a beta function's x and y the smaller.
        step = -(x or 1) * mp.mpf(1e-32)
        moved = [*exact[:index], x + step, *exact[index + 1 :]]
        slopes.append((formula(*moved) - value) / step)
    numbers = [*point, value, *(f"{float(slope):.12g}" for slope in slopes)]
    return " ".join([name, *(repr(float(x)).removesuffix(".0") for x in numbers)])


def main() -> None:
    """Write the table."""
    lines = [line(name, formula, point) for name, formula, points in cases() for point in points]
    OUTPUT.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
