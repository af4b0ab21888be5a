"""Write the table of log-densities that the multivariate families are tested on.

The formulas are the textbook ones, and 80 working digits absorb their cancellation. A line is the
family, its parameters, the value and the log-density, with matrices row by row.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import mpmath as mp

mp.mp.dps = 80
OUTPUT = Path(__file__).parent.parent / "crates/distributions/tests/suite/multivariate/table.txt"

type Number = mp.mpf
type Floats = Sequence[float]
type Case = tuple[str, Sequence[Floats], Number]


def square(entries: Floats) -> mp.matrix:
    """The square matrix with these entries."""
    size = round(len(entries) ** 0.5)
    return mp.matrix([list(entries[row * size : (row + 1) * size]) for row in range(size)])


def elliptical(nu: float | None, mu: Floats, scale: mp.matrix, x: Floats) -> Number:
    """The t log-density, or the normal one if there is no `nu`."""
    offset, size = mp.matrix(list(x)) - mp.matrix(list(mu)), mp.mpf(len(x))
    distance = (offset.T * mp.inverse(scale) * offset)[0]
    volume = mp.log(mp.det(scale)) / 2
    if nu is None:
        return -distance / 2 - volume - size / 2 * mp.log(2 * mp.pi)
    peak = mp.loggamma((nu + size) / 2) - mp.loggamma(nu / 2) - size / 2 * mp.log(nu * mp.pi)
    return peak - volume - (nu + size) / 2 * mp.log1p(distance / nu)


def ellipticals() -> Iterator[Case]:
    """Normal and t distributions in their three forms, with units that differ widely."""
    lower = [2.0, 0.0, 0.0, -0.7, 0.3, 0.0, 1.5, 0.2, 4.0]
    matrices = [
        [2.0, 0.6, -0.3, 0.6, 1.0, 0.25, -0.3, 0.25, 0.5],
        [1e12, 5e5, 0.1, 5e5, 1.0, 2e-7, 0.1, 2e-7, 1e-12],
    ]
    forms = [("cholesky", lower, square(lower) * square(lower).T)]
    forms += [("covariance", matrix, square(matrix)) for matrix in matrices]
    forms += [("precision", matrix, mp.inverse(square(matrix))) for matrix in matrices]
    mu = [1.0, -2.0, 0.0]
    for form, given, scale in forms:
        for x in ([1.5, -1.0, 1e-6], [-40.0, 300.0, 7.0]):
            yield f"normal_{form}", [mu, given, x], elliptical(None, mu, scale, x)
            for nu in (0.01, 4.5, 1e15):
                yield f"t_{form}", [[nu], mu, given, x], elliptical(nu, mu, scale, x)
        far = [1e200, -3e199, 0.0]
        yield f"t_{form}", [[3.0], mu, given, far], elliptical(3.0, mu, scale, far)


def ln_beta(shapes: Sequence[Number]) -> Number:
    """The logarithm of the multivariate beta function."""
    return mp.fsum(mp.loggamma(a) for a in shapes) - mp.loggamma(mp.fsum(shapes))


def ln_ways(x: Floats) -> Number:
    """The logarithm of the multinomial coefficient."""
    return mp.loggamma(mp.fsum(x) + 1) - mp.fsum(mp.loggamma(k + 1) for k in x)


def compositions() -> Iterator[Case]:
    """Simplexes and counts. The probabilities are exact in binary, so they add up to 1."""
    p = [0.125, 0.3125, 0.5625]
    scales = (1e-200, 1e-3, 1.0, 30.0, 1999.0, 2001.0, 1e6, 1e12, 1e18)
    shapes = [[scale * share for share in p] for scale in scales] + [[0.5, 3.0, 1e9]]
    for a in shapes:
        for x in (p, [0.75, 0.25 - 2.0**-40, 2.0**-40]):
            kernel = mp.fsum((mp.mpf(k) - 1) * mp.log(y) for k, y in zip(a, x, strict=True))
            yield "dirichlet", [a, x], kernel - ln_beta(a)
    counts = [
        [0.0, 0.0, 0.0],
        [3.0, 0.0, 4.0],
        [250.0, 620.0, 1129.0],
        [0.0, 1.0, 5000.0],
    ]
    counts += [[n * p[0] + 900, n * p[1], n * p[2] - 900] for n in (16e3, 16e6, 16e11)]
    for x in counts:
        kernel = mp.fsum(k * mp.log(y) for k, y in zip(x, p, strict=True))
        yield "multinomial", [p, x], ln_ways(x) + kernel
        for a in shapes:
            after = [mp.mpf(shape) + k for shape, k in zip(a, x, strict=True)]
            yield (
                "dirichlet_multinomial",
                [a, x],
                ln_ways(x) + ln_beta(after) - ln_beta(a),
            )


def correlations() -> Iterator[Case]:
    """LKJ, with the constant of equation 16 in Lewandowski, Kurowicka and Joe (2009)."""
    for size in (2, 3, 6):
        for eta, r in ((0.05, 0.9), (1.0, -0.5), (2.5, 0.3), (1e4, 1e-2)):
            entries = [r ** abs(i - j) for i in range(size) for j in range(size)]
            constant = mp.mpf(0)
            for k in range(1, size):
                b = mp.mpf(eta) + mp.mpf(size - 1 - k) / 2
                constant += (size - k) * ((2 * b - 1) * mp.log(2) + ln_beta([b, b]))
            log_density = (mp.mpf(eta) - 1) * mp.log(mp.det(square(entries))) - constant
            yield "lkj", [[eta], entries], log_density
            lower = mp.cholesky(square(entries))
            jacobian = mp.fsum((size - 1 - i) * mp.log(lower[i, i]) for i in range(size))
            factor = [float(lower[i, j]) for i in range(size) for j in range(size)]
            yield "lkj_cholesky", [[eta], factor], log_density + jacobian


def main() -> None:
    """Write the table."""
    lines = []
    for family, arrays, log_density in (
        *ellipticals(),
        *compositions(),
        *correlations(),
    ):
        parts = [" ".join(repr(float(x)) for x in array) for array in (*arrays, [log_density])]
        lines.append("|".join([family, *parts]) + "\n")
    OUTPUT.write_text("".join(lines))


if __name__ == "__main__":
    main()
