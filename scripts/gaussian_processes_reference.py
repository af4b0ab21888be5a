"""Writes scikit-learn's covariances, marginal likelihoods and predictions for flujo's tests."""

import json
from pathlib import Path

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

OUTPUT = "crates/gaussian-processes/tests/suite/scikit_learn.json"
NOISE = 0.3


def main() -> None:
    generator = np.random.default_rng(1)
    cases = []
    plane = generator.uniform(-2, 3, (12, 2)).round(3)
    new_plane = generator.uniform(-3, 4, (4, 2)).round(3)
    y = (np.sin(2 * plane[:, 0]) + generator.normal(0, NOISE, 12)).round(3)
    periodic = kernels.ExpSineSquared(0.9, 1.7)
    for name, columns, kernel in [
        ("exp_quad", 2, kernels.RBF([0.7, 2.0])),
        ("matern12", 2, kernels.Matern(1.3, nu=0.5)),
        ("matern32", 2, kernels.Matern([0.7, 2.0], nu=1.5)),
        ("matern52", 2, 2.25 * kernels.Matern([0.7, 2.0], nu=2.5)),
        ("rational_quadratic", 2, kernels.RationalQuadratic(1.3, 0.6)),
        ("periodic", 1, periodic),
        ("linear", 2, kernels.DotProduct(0.0)),
        ("polynomial", 2, kernels.DotProduct(0.5) ** 3),
        ("composite", 1, 2.0 * kernels.RBF(3.0) * periodic + 0.5 + kernels.WhiteKernel(0.04)),
    ]:
        x, new = plane[:, :columns], new_plane[:, :columns]
        fit = GaussianProcessRegressor(kernel, alpha=NOISE**2, optimizer=None).fit(x, y)
        mean, covariance = fit.predict(new, return_cov=True)
        cases.append(
            {
                "name": name,
                "x": x.tolist(),
                "y": y.tolist(),
                "new": new.tolist(),
                "prior": kernel(x).tolist(),
                "cross": kernel(x, new).tolist(),
                "log_marginal": fit.log_marginal_likelihood_value_,
                "mean": mean.tolist(),
                "covariance": covariance.tolist(),
            }
        )

    x = generator.uniform(0, 10, (120, 2)).round(3)
    y = (np.sin(x[:, 0]) + np.cos(0.4 * x[:, 1]) + generator.normal(0, NOISE, 120)).round(3)
    kernel = 1.0 * kernels.Matern([1.0, 1.0], nu=2.5) + kernels.WhiteKernel(1.0)
    fit = GaussianProcessRegressor(kernel, n_restarts_optimizer=5, random_state=1).fit(x, y)
    variance, first, second, noise = np.exp(fit.kernel_.theta)
    optimum = {
        "x": x.tolist(),
        "y": y.tolist(),
        "values": [variance**0.5, first, second, noise**0.5],
        "log_marginal": fit.log_marginal_likelihood_value_,
    }
    text = json.dumps({"cases": cases, "optimum": optimum})
    (Path(__file__).parent.parent / OUTPUT).write_text(text + "\n")


if __name__ == "__main__":
    main()
