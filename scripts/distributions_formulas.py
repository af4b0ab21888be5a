"""The textbook density and tails of each family in mpmath, for distributions_reference.py."""

import math
from collections.abc import Callable

import mpmath as mp

type Number = mp.mpf
# The density and the masses of the two tails. Only the smaller tail need be accurate.
type Masses = tuple[Number, Number, Number]
type Formula = Callable[..., Masses]

HALF = mp.mpf(1) / 2


def phi(z: Number) -> Number:
    """The standard normal CDF."""
    return mp.erfc(-z / mp.sqrt(2)) / 2


def fraction(first: Number, terms: Callable[[int], tuple[Number, Number]]) -> Number:
    """first + a1 / (b1 + a2 / (b2 + ...)), by Lentz's method."""
    value, c, d = first, first, mp.mpf(0)
    for index in range(1, 10**6):
        a, b = terms(index)
        c, d = b + a / c or mp.eps**2, 1 / (b + a * d or mp.eps**2)
        value *= c * d
        if index > 2 and abs(c * d - 1) < mp.mpf(10) ** -80:
            return value
    raise ArithmeticError("the fraction did not converge")


def gamma_tails(a: Number, y: Number) -> tuple[Number, Number]:
    """P(a, y) and Q(a, y), by a series or a continued fraction."""
    front = mp.exp(a * mp.log(y) - y - mp.loggamma(a))
    if y > a + 3:
        upper = front / fraction(y + 1 - a, lambda n: (n * (a - n), y + 2 * n + 1 - a))
        return 1 - upper, upper
    if a < 1e4:
        lower = front / a * mp.hyp1f1(1, a + 1, y, maxterms=10**6)
    else:
        lower = front / fraction(a, lambda n: (-(a + n // 2) * y if n % 2 else n // 2 * y, a + n))
    return lower, 1 - lower


def log_beta(a: Number, b: Number) -> Number:
    """ln B(a, b)."""
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


def beta_tails(a: Number, b: Number, x: Number, y: Number) -> tuple[Number, Number]:
    """I(x; a, b) and its complement, where y = 1 - x, by its continued fraction."""
    if x * (b + 1) > y * (a + 1):
        upper, lower = beta_tails(b, a, y, x)
        return lower, upper

    def terms(n: int) -> tuple[Number, Number]:
        m = n // 2
        top = -(a + m) * (a + b + m) if n % 2 else m * (b - m)
        return top * x / ((a + n - 1) * (a + n)), mp.mpf(1)

    front = mp.exp(a * mp.log(x) + b * mp.log(y) - log_beta(a, b))
    lower = front / a / fraction(mp.mpf(1), terms)
    return lower, 1 - lower


def falling(function: Callable[[Number], Number], scale: Number, length: Number) -> Number:
    """The integral from 0 to `length` of a function that falls from 1 over about `scale`."""
    with mp.workdps(55):
        cuts = [mp.mpf(0)]
        while cuts[-1] * scale < length and function(cuts[-1] * scale) > mp.mpf(10) ** -75:
            cuts.append(min(3 * cuts[-1] + 1, length / scale))
            if cuts[-1] == length / scale:
                break
        return scale * mp.quad(lambda t: function(t * scale), cuts, method="gauss-legendre")


def from_hazard(rate: Number, hazard: Number) -> Masses:
    """From the hazard rate and its integral."""
    return rate * mp.exp(-hazard), -mp.expm1(-hazard), mp.exp(-hazard)


def normal(mu: Number, sigma: Number, x: Number) -> Masses:
    z = (x - mu) / sigma
    return mp.npdf(z) / sigma, phi(z), phi(-z)


def half_normal(sigma: Number, x: Number) -> Masses:
    z = x / sigma
    return 2 * mp.npdf(z) / sigma, mp.erf(z / mp.sqrt(2)), 2 * phi(-z)


def log_normal(mu: Number, sigma: Number, x: Number) -> Masses:
    density, lower, upper = normal(mu, sigma, mp.log(x))
    return density / x, lower, upper


def logit_normal(mu: Number, sigma: Number, x: Number) -> Masses:
    density, lower, upper = normal(mu, sigma, mp.log(x / (1 - x)))
    return density / x / (1 - x), lower, upper


def skew_normal(mu: Number, sigma: Number, alpha: Number, x: Number) -> Masses:
    z = (x - mu) / sigma
    h, a = abs(z), abs(alpha)
    # The short tail is the integral of exp(-h^2 (1 + t^2) / 2) / (pi (1 + t^2)) over t > a.
    base = 1 + a * a
    short = mp.exp(-h * h * base / 2) / (mp.pi * base)
    short *= falling(
        lambda s: mp.exp(-h * h * s * (a + s / 2)) * base / (1 + (a + s) ** 2),
        1 / (h * h * a + h + 1 / (1 + a)),
        mp.inf,
    )
    beyond = short if z * alpha < 0 else 2 * phi(-h) - short
    density = 2 * mp.npdf(z) * phi(alpha * z) / sigma
    return (density, beyond, 1 - beyond) if z < 0 else (density, 1 - beyond, beyond)


def half_student_t(nu: Number, sigma: Number, x: Number) -> Masses:
    w = (x / sigma) ** 2
    kernel = mp.exp(-(nu + 1) / 2 * mp.log1p(w / nu) - log_beta(nu / 2, HALF))
    return 2 * kernel / mp.sqrt(nu) / sigma, *beta_tails(HALF, nu / 2, w / (nu + w), nu / (nu + w))


def student_t(nu: Number, mu: Number, sigma: Number, x: Number) -> Masses:
    density, _, both = half_student_t(nu, sigma, abs(x - mu))
    return (
        (density / 2, both / 2, 1 - both / 2) if x < mu else (density / 2, 1 - both / 2, both / 2)
    )


def cauchy(location: Number, scale: Number, x: Number) -> Masses:
    z = (x - location) / scale
    return (
        1 / (mp.pi * scale * (1 + z * z)),
        mp.atan2(1, -z) / mp.pi,
        mp.atan2(1, z) / mp.pi,
    )


def half_cauchy(scale: Number, x: Number) -> Masses:
    z = x / scale
    return (
        2 / (mp.pi * scale * (1 + z * z)),
        2 * mp.atan(z) / mp.pi,
        2 * mp.atan(1 / z) / mp.pi,
    )


def asymmetric_laplace(kappa: Number, mu: Number, b: Number, x: Number) -> Masses:
    fall = mp.exp((x - mu) * b * (1 / kappa if x < mu else -kappa))
    density, beyond = b / (kappa + 1 / kappa) * fall, fall / (1 + kappa**2)
    if x < mu:
        return density, beyond * kappa**2, 1 - beyond * kappa**2
    return density, 1 - beyond, beyond


def laplace(mu: Number, scale: Number, x: Number) -> Masses:
    return asymmetric_laplace(mp.mpf(1), mu, 1 / scale, x)


def logistic(mu: Number, scale: Number, x: Number) -> Masses:
    lower, upper = (
        1 / (1 + mp.exp((mu - x) / scale)),
        1 / (1 + mp.exp((x - mu) / scale)),
    )
    return lower * upper / scale, lower, upper


def gumbel(mu: Number, scale: Number, x: Number) -> Masses:
    hazard = mp.exp((mu - x) / scale)
    density, upper, lower = from_hazard(hazard / scale, hazard)
    return density, lower, upper


def ex_gaussian(mu: Number, sigma: Number, nu: Number, x: Number) -> Masses:
    z, k = (x - mu) / sigma, sigma / nu
    term = mp.exp(k * k / 2 - k * z) * phi(z - k)
    return term / nu, phi(z) - term, phi(-z) + term


def exponential(rate: Number, x: Number) -> Masses:
    return from_hazard(rate, rate * x)


def gamma(shape: Number, rate: Number, x: Number) -> Masses:
    y = rate * x
    return mp.exp(shape * mp.log(y) - y - mp.loggamma(shape)) / x, *gamma_tails(shape, y)


def inverse_gamma(shape: Number, scale: Number, x: Number) -> Masses:
    density, upper, lower = gamma(shape, scale, 1 / x)
    return density / x**2, lower, upper


def chi_squared(nu: Number, x: Number) -> Masses:
    return gamma(nu / 2, HALF, x)


def weibull(shape: Number, scale: Number, x: Number) -> Masses:
    hazard = (x / scale) ** shape
    return from_hazard(shape * hazard / x, hazard)


def wald(mu: Number, lam: Number, x: Number) -> Masses:
    root = mp.sqrt(lam / x)
    z, term = root * (x / mu - 1), mp.exp(2 * lam / mu) * phi(-root * (x / mu + 1))
    return root / x * mp.npdf(z), phi(z) + term, phi(-z) - term


def pareto(alpha: Number, minimum: Number, x: Number) -> Masses:
    return from_hazard(alpha / x, alpha * mp.log(x / minimum))


def generalized_pareto(mu: Number, sigma: Number, xi: Number, x: Number) -> Masses:
    z = (x - mu) / sigma
    return from_hazard(1 / (sigma * (1 + xi * z)), mp.log1p(xi * z) / xi if xi else z)


def beta(a: Number, b: Number, x: Number) -> Masses:
    density = mp.exp((a - 1) * mp.log(x) + (b - 1) * mp.log1p(-x) - log_beta(a, b))
    return density, *beta_tails(a, b, x, 1 - x)


def kumaraswamy(a: Number, b: Number, x: Number) -> Masses:
    return from_hazard(a * b * x ** (a - 1) / (1 - x**a), -b * mp.log1p(-(x**a)))


def uniform(lower: Number, upper: Number, x: Number) -> Masses:
    return (
        1 / (upper - lower),
        (x - lower) / (upper - lower),
        (upper - x) / (upper - lower),
    )


def triangular(lower: Number, upper: Number, peak: Number, x: Number) -> Masses:
    near, run = (x - lower, peak - lower) if x < peak else (upper - x, upper - peak)
    density = 2 * near / run / (upper - lower)
    corner, gap = density * near / 2, abs(x - peak)
    rest = (upper - lower - run + gap * (2 - gap / run)) / (upper - lower)
    return (density, corner, rest) if x < peak else (density, rest, corner)


def von_mises(mu: Number, kappa: Number, x: Number) -> Masses:
    def density(t: Number) -> Number:
        return mp.exp(kappa * mp.cos(t - mu)) / (2 * mp.pi * mp.besseli(0, kappa))

    def piece(start: Number, end: Number) -> Number:
        top = max(start, end, key=density)
        angle = mp.acos(mp.cos(top - mu))
        return density(top) * falling(
            lambda s: mp.exp(-2 * kappa * mp.sin(angle + s / 2) * mp.sin(s / 2)),
            1 / (1 + mp.sqrt(kappa) + kappa * mp.sin(angle)),
            end - start,
        )

    def arc(start: Number, end: Number) -> Number:
        turns = [mu + k * mp.pi for k in range(-6, 7)]
        cuts = [start, *(t for t in turns if start < t < end), end]
        return mp.fsum(map(piece, cuts, cuts[1:]))

    # The support ends at the float nearest to pi.
    return density(x), arc(-mp.mpf(math.pi), x), arc(x, mp.mpf(math.pi))


def log_choose(n: Number, k: Number) -> Number:
    """The logarithm of a binomial coefficient."""
    return mp.loggamma(n + 1) - mp.loggamma(k + 1) - mp.loggamma(n - k + 1)


def bernoulli(p: Number, x: Number) -> Masses:
    return (p, mp.mpf(1), mp.mpf(0)) if x else (mp.exp(mp.log1p(-p)), 1 - p, p)


def binomial(n: Number, p: Number, x: Number) -> Masses:
    mass = mp.exp(log_choose(n, x) + x * mp.log(p) + (n - x) * mp.log1p(-p))
    return (mass, mp.mpf(1), mp.mpf(0)) if x == n else (mass, *beta_tails(n - x, x + 1, 1 - p, p))


def poisson(mu: Number, x: Number) -> Masses:
    upper, lower = gamma_tails(x + 1, mu)
    return mp.exp(x * mp.log(mu) - mu - mp.loggamma(x + 1)), lower, upper


def negative_binomial(mu: Number, alpha: Number, x: Number) -> Masses:
    p, q = alpha / (alpha + mu), mu / (alpha + mu)
    mass = mp.exp(log_choose(x + alpha - 1, x) + alpha * mp.log(p) + x * mp.log(q))
    return mass, *beta_tails(alpha, x + 1, p, q)


def geometric(p: Number, x: Number) -> Masses:
    return from_hazard(p / (1 - p), -x * mp.log1p(-p))


def discrete_uniform(lower: Number, upper: Number, x: Number) -> Masses:
    count = upper - lower + 1
    return 1 / count, (x - lower + 1) / count, (upper - x) / count


def by_ratios(
    mass: Number, x: Number, ends: tuple[int, int], ratio: Callable[[int], Number]
) -> Masses:
    """Adds up every mass, where `ratio(k)` is that of k + 1 over that of k."""
    lower, upper, down, up = mass, mp.mpf(0), mass, mass
    for k in range(int(x) - 1, ends[0] - 1, -1):
        down /= ratio(k)
        lower += down
    for k in range(int(x), ends[1]):
        up *= ratio(k)
        upper += up
    return mass, lower, upper


def beta_binomial(a: Number, b: Number, n: Number, x: Number) -> Masses:
    mass = mp.exp(log_choose(n, x) + log_beta(x + a, n - x + b) - log_beta(a, b))
    size = int(n)
    return by_ratios(
        mass,
        x,
        (0, size),
        lambda k: (k + a) * (size - k) / ((size - k - 1 + b) * (k + 1)),
    )


def hypergeometric(total: Number, marked: Number, n: Number, x: Number) -> Masses:
    mass = mp.exp(log_choose(marked, x) + log_choose(total - marked, n - x) - log_choose(total, n))
    ends = (int(max(0, n + marked - total)), int(min(n, marked)))
    return by_ratios(
        mass,
        x,
        ends,
        lambda k: (marked - k) * (n - k) / ((k + 1) * (total - marked - n + k + 1)),
    )


def categorical(*arguments: Number) -> Masses:
    """From logits."""
    weights, k = [mp.exp(logit) for logit in arguments[:-1]], int(arguments[-1])
    total = mp.fsum(weights)
    return (
        weights[k] / total,
        mp.fsum(weights[: k + 1]) / total,
        mp.fsum(weights[k + 1 :]) / total,
    )


def ordered(link: Callable[[Number], Number]) -> Formula:
    def formula(eta: Number, *arguments: Number) -> Masses:
        cuts, k = [-mp.inf, *arguments[:-1], mp.inf], int(arguments[-1])
        start, end = cuts[k] - eta, cuts[k + 1] - eta
        mass = link(end) - link(start) if start + end < 0 else link(-start) - link(-end)
        return mass, link(end), link(-end)

    return formula
