"""Time PyMC's posterior predictive draws on a regression of `cargo xtask bench models`."""

import time

import numpy as np
import pymc as pm

ROWS = 13_085


def main() -> None:
    """Print the best CPU time of three, after a call that compiles."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=ROWS)
    y = 1 + 0.5 * x + rng.normal(size=ROWS)
    with pm.Model():
        alpha, beta = pm.Normal("alpha", 0, 1), pm.Normal("beta", 0, 1)
        pm.Normal("y", alpha + beta * x, pm.HalfNormal("sigma", 5), observed=y)
        trace = pm.sample(1000, tune=200, chains=4, cores=1, random_seed=1, progressbar=False)
        seconds = []
        for _ in range(4):
            start = time.process_time()
            pm.sample_posterior_predictive(trace, random_seed=1, progressbar=False)
            seconds.append(time.process_time() - start)
    print(f"posterior predictive, {ROWS} rows, 4000 draws: {min(seconds[1:]):.3f} s")


if __name__ == "__main__":
    main()
