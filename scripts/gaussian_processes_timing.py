"""Times scikit-learn on the larger regression of `cargo xtask bench gaussian-processes`.

Run it with OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1.
"""

import time

import numpy as np
from numpy.typing import NDArray
from sklearn.gaussian_process import GaussianProcessRegressor, kernels


def scattered(count: int, step: float) -> NDArray[np.float64]:
    """The fractional parts of multiples of a square, which both programs can make."""
    return np.asarray(np.arange(count, dtype=np.float64) ** 2 * step % 1.0)


def main() -> None:
    x = 10 * np.column_stack([scattered(3000, 2**0.5), scattered(3000, 3**0.5)])
    y = np.sin(x[:, 0]) + np.cos(0.4 * x[:, 1]) + scattered(3000, 5**0.5) - 0.5
    kernel = 1.0 * kernels.RBF([1.0, 1.0]) + kernels.WhiteKernel(1.0)
    start = time.perf_counter()
    fit = GaussianProcessRegressor(kernel).fit(x[:2000], y[:2000])
    fitted = time.perf_counter()
    fit.predict(x[2000:], return_std=True)
    print(f"optimise {fitted - start:.2f} s, predict {time.perf_counter() - fitted:.3f} s")
    print(f"{fit.kernel_}: {fit.log_marginal_likelihood_value_:.4f}")


if __name__ == "__main__":
    main()
