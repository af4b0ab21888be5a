"""Fit the approximations of flujo-math and write crates/math/src/special/coefficients.rs.

Each is a least-squares fit of the relative error at Chebyshev points. A ratio of polynomials is
made linear by multiplying through by its denominator, and reweighted until that settles.
"""

from collections.abc import Callable
from pathlib import Path

import mpmath as mp

mp.mp.dps = 90
type Curve = Callable[[mp.mpf], mp.mpf]
OUTPUT = Path(__file__).parent.parent / "crates/math/src/special/coefficients.rs"


def chebyshev(lower: float, upper: float) -> list[mp.mpf]:
    """Points that crowd towards both ends of an interval."""
    shares = [mp.sin(mp.pi * (i + 0.5) / 120) ** 2 for i in range(60)]
    return [lower + (upper - lower) * share for share in shares]


def array(values: list[mp.mpf]) -> str:
    """A Rust array."""
    return "[" + ", ".join(repr(float(value)) for value in values) + "]"


def fit(name: str, doc: str, curve: Curve, points: list[mp.mpf], top: int, bottom: int = 0) -> str:
    """A Rust constant: a polynomial of degree `top`, over one of degree `bottom` if that is not 0."""
    values = [curve(x) for x in points]
    q = [mp.mpf(1)]
    weights = [1 / (y * (1 + abs(x)) ** bottom) for x, y in zip(points, values, strict=True)]
    for _ in range(4 if bottom else 1):
        rows = mp.matrix(
            [
                [w * x**j for j in range(top + 1)] + [-w * y * x**j for j in range(1, bottom + 1)]
                for x, y, w in zip(points, values, weights, strict=True)
            ]
        )
        target = mp.matrix([w * y for y, w in zip(values, weights, strict=True)])
        solution = list(mp.lu_solve(rows.T * rows, rows.T * target))
        p, q = solution[: top + 1], [mp.mpf(1), *solution[top + 1 :]]
        weights = [1 / (y * polynomial(q, x)) for x, y in zip(points, values, strict=True)]
    error = max(
        abs(polynomial(p, x) / polynomial(q, x) / y - 1)
        for x, y in zip(points, values, strict=True)
    )
    head = f"/// {doc} Relative error {float(error):.0e}.\npub const {name}: "
    if bottom:
        return f"{head}([f64; {top + 1}], [f64; {bottom + 1}]) = ({array(p)}, {array(q)});\n"
    return f"{head}[f64; {top + 1}] = {array(p)};\n"


def polynomial(coefficients: list[mp.mpf], x: mp.mpf) -> mp.mpf:
    """The value of a polynomial whose constant comes first."""
    return mp.fsum(c * x**j for j, c in enumerate(coefficients))


def gauss_legendre(name: str, order: int) -> str:
    """A Rust constant with the nodes and weights of a rule on [0, 1]."""
    pairs = []
    for i in range(order):
        x = -mp.cos(mp.pi * (i + 0.75) / (order + 0.5))
        for _ in range(8):
            slope = order * (x * mp.legendre(order, x) - mp.legendre(order - 1, x)) / (x * x - 1)
            x -= mp.legendre(order, x) / slope
        pairs.append(f"({float((x + 1) / 2)!r}, {float(1 / ((1 - x * x) * slope**2))!r})")
    return (
        "/// The nodes and weights of a Gauss–Legendre rule on the unit interval.\n"
        f"pub const {name}: [(f64, f64); {order}] = [{', '.join(pairs)}];\n"
    )


def stirling(x: mp.mpf) -> mp.mpf:
    """The remainder of Stirling's formula."""
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def tail_quantile(r: mp.mpf) -> mp.mpf:
    """The z at which the normal survival function is exp(-r^2)."""
    return mp.findroot(lambda z: mp.log(mp.ncdf(-z)) + r * r, r * mp.sqrt(2))


def central_quantile(w: mp.mpf) -> mp.mpf:
    """The normal quantile at 1/2 + q, over q, where w = 3/16 - q^2."""
    q = mp.sqrt(0.1875 - w)
    return mp.sqrt(2) * mp.erfinv(2 * q) / q


def main() -> None:
    """Write the file; `cargo fmt` then lays it out."""
    unit = chebyshev(0, 1)
    constants = [
        fit(
            "EXP",
            "(eʳ − 1 − r) / r² for |r| ≤ ½ ln 2.",
            lambda r: (mp.expm1(r) - r) / r**2,
            chebyshev(-0.3467, 0.3467),
            10,
        ),
        fit(
            "LN",
            "(2 atanh(s) / s − 2) / s² in s², for |s| ≤ 3 − √8.",
            lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z,
            chebyshev(0, 0.02944),
            6,
        ),
        fit(
            "SIN",
            "(sin(r) / r − 1) / r² in r², for |r| ≤ π/4.",
            lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z,
            chebyshev(0, 0.617),
            5,
        ),
        fit(
            "COS",
            "(cos(r) − 1) / r² in r², for |r| ≤ π/4.",
            lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
            chebyshev(0, 0.617),
            6,
        ),
        fit(
            "LN_GAMMA",
            "ln Γ(1 + t) / (t (t − 1)) for t from 0 to 3.",
            lambda t: mp.loggamma(1 + t) / (t * (t - 1)),
            chebyshev(0, 3),
            8,
            8,
        ),
        fit(
            "STIRLING",
            "x S(x) in 1/x for x ≥ 1, where S is Stirling's remainder.",
            lambda u: stirling(1 / u) / u,
            unit,
            8,
            8,
        ),
        fit(
            "STIRLING_SLOPE",
            "−x² S′(x) in 1/x for x ≥ 1.",
            lambda u: -(mp.digamma(1 / u) + mp.log(u) + u / 2) / u**2,
            unit,
            8,
            8,
        ),
        fit(
            "MILLS",
            "Φ(−t) exp(t²/2) for t ≥ 0.",
            lambda t: mp.ncdf(-t) * mp.exp(t * t / 2),
            [4 * u / (1 - u) for u in unit],
            10,
            11,
        ),
        fit(
            "QUANTILE_CENTRE",
            "Φ⁻¹(½ + q) / q in 3/16 − q², where that is positive.",
            central_quantile,
            chebyshev(0, 0.1875),
            8,
            8,
        ),
        fit(
            "QUANTILE_TAIL",
            "−Φ⁻¹(exp(−r²)) in r − 1.5, for r from 1.5 to 6.",
            lambda t: tail_quantile(t + 1.5),
            chebyshev(0, 4.5),
            8,
            8,
        ),
        fit(
            "QUANTILE_FAR_TAIL",
            "−Φ⁻¹(exp(−r²)) in r − 6, for r from 6 to 28.",
            lambda t: tail_quantile(t + 6),
            chebyshev(0, 22),
            8,
            7,
        ),
        gauss_legendre("GAUSS_3", 3),
        gauss_legendre("GAUSS_10", 10),
        gauss_legendre("GAUSS_28", 28),
    ]
    head = (
        "//! Written by `scripts/math_coefficients.py`. A polynomial has its constant first; a pair is a\n"
        "//! numerator and a denominator. The errors are those before rounding.\n\n"
        '#![allow(clippy::approx_constant, reason = "fitted values")]\n'
    )
    OUTPUT.write_text("\n".join([head, *constants]))


if __name__ == "__main__":
    main()
