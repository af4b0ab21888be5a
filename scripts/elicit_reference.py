"""Write crates/distributions/tests/suite/elicit/preliz.txt: what PreliZ elicits.

A line holds a method, a family, the request and the parameters found, in flujo's order.
"""

import warnings
from pathlib import Path

import numpy as np
import preliz as pz

OUTPUT = Path(__file__).parent.parent / "crates/distributions/tests/suite/elicit/preliz.txt"
SAMPLE = [0.12, 0.19, 0.23, 0.31, 0.34, 0.38, 0.45, 0.52, 0.66, 0.81]
COUNTS = [0, 1, 1, 2, 3, 3, 4, 7, 9, 15]

# Each family with its parameters and an interval that it can fill.
FAMILIES = {
    "Beta": ("alpha beta", 0.1, 0.6),
    "Cauchy": ("alpha beta", -1, 6),
    "Exponential": ("lam", 0, 9),
    "Gamma": ("alpha beta", 2, 9),
    "Gumbel": ("mu beta", -1, 6),
    "HalfNormal": ("sigma", 0, 9),
    "InverseGamma": ("alpha beta", 2, 9),
    "Kumaraswamy": ("a b", 0.1, 0.6),
    "Laplace": ("mu b", -1, 6),
    "LogNormal": ("mu sigma", 2, 9),
    "Logistic": ("mu s", -1, 6),
    "NegativeBinomial": ("mu alpha", 2, 30),
    "Normal": ("mu sigma", -1, 6),
    "Poisson": ("mu", 2, 11),
    "Wald": ("mu lam", 2, 9),
    "Weibull": ("alpha beta", 2, 9),
}


def main() -> None:
    """Write the table."""
    warnings.simplefilter("ignore")
    lines = []
    for name, (parameters, lower, upper) in FAMILIES.items():
        by_entropy, by_likelihood = getattr(pz, name)(), getattr(pz, name)()
        pz.maxent(by_entropy, lower, upper, 0.9, plot=False)
        sample = COUNTS if by_likelihood.kind == "discrete" else SAMPLE
        pz.mle([by_likelihood], np.array(sample), plot=0)
        for method, request, result in [
            ("entropy", [lower, upper, 0.9], by_entropy),
            ("likelihood", sample, by_likelihood),
        ]:
            values = [f"{float(getattr(result, key)):.9g}" for key in parameters.split()]
            lines.append(f"{method},{name},{' '.join(map(str, request))},{' '.join(values)}")
    OUTPUT.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
