"""Makes the small files of PyMC, nutpie, ArviZ and CmdStan that flujo's readers are tested on.

Usage: python scripts/foreign_files.py [pymc] [arviz] [stan] [copies]

`stan` needs CmdStan's folder in CMDSTAN. `copies` has ArviZ save the fit of format 1 again, whole and
thinned. Beside each file goes a JSON file with what ArviZ reads from it.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr

ROOT = Path(__file__).parent.parent
FOLDER = ROOT / "crates/io/tests/archives/files"
SAVED = ROOT / "tests/saved/files"
OUTCOMES = [0.3, -1.2, 2.1, 0.8, 1.4, -0.1]

STAN = """
data { vector[6] y; }
parameters { real mu; real<lower=0> tau; matrix[2, 3] m; simplex[3] p; }
model { mu ~ normal(0, 1); tau ~ normal(0, 1); to_vector(m) ~ normal(0, tau); y ~ normal(mu, 1); }
generated quantities {
  complex z = to_complex(mu, tau);
  tuple(real, array[2] int) t = (mu, {poisson_rng(3), 7});
  vector[6] log_lik;
  for (i in 1:6) log_lik[i] = normal_lpdf(y[i] | mu, 1);
}
"""


def describe(tree: Any, path: Path) -> None:
    """Writes each variable's means in row-major order, the divergences and the elpd."""
    posterior = tree["posterior"].to_dataset()
    means = posterior.astype(float).mean(["chain", "draw"])
    reference = {
        "chains": posterior.sizes["chain"],
        "draws": posterior.sizes["draw"],
        "means": {name: means[name].values.ravel().tolist() for name in means.data_vars},
        "divergences": int(tree["sample_stats"]["diverging"].sum()),
    }
    if "log_likelihood" in tree.children:
        reference["elpd"] = float(az.loo(tree).elpd)
    path.write_text(json.dumps(reference) + "\n")


def from_pymc() -> None:
    """A funnel, so that there are divergences, with its warm-up kept."""
    import pymc as pm

    coords = {"site": ["north", "São Paulo"], "day": pd.date_range("2024-02-27", periods=6)}
    with pm.Model(coords=coords):
        tau = pm.HalfNormal("tau", 1)
        a = pm.Normal("a", 0, tau, dims="site")
        site = pm.Data("site_index", [0, 1, 0, 1, 0, 1], dims="day")
        mu = pm.Deterministic("mu", a[site], dims="day")
        pm.Deterministic("is_positive", a[0] > 0)
        pm.Normal("y", mu, 1, observed=OUTCOMES, dims="day")
        for sampler in ["pymc", "nutpie"]:
            tree = pm.sample(
                100,
                tune=60,
                chains=2,
                cores=1,
                random_seed=1,
                nuts_sampler=sampler,
                discard_tuned_samples=False,
                progressbar=False,
            )
            pm.compute_log_likelihood(tree, progressbar=False)
            tree.to_netcdf(FOLDER / f"{sampler}.nc", engine="h5netcdf")
            describe(tree, FOLDER / f"{sampler}.json")


def from_arviz() -> None:
    """Types, layouts and coordinates that a sampler does not write, but a user may."""
    counts = np.arange(2 * 50 * 3).reshape(2, 50, 3)
    axes = ["chain", "draw"]
    hours = pd.to_datetime(["2024-01-01 00:00", "2024-01-01 06:30", "2024-01-02 12:00"])
    posterior = xr.Dataset(
        {
            "single": ([*axes, "dose"], (counts / 8).astype(np.float32)),
            "short": ([*axes, "year"], counts.astype(np.int16) - 7),
            "packed": ([*axes, "hour"], counts / 4 + 100),
            "turned": (["year", "draw", "chain"], counts.T * 1.5),
            "fixed": (["year"], [1.0, 2.0, 3.0]),
        },
        coords={
            "chain": [1, 2],
            "draw": np.arange(0, 100, 2),
            "dose": np.array([0.1, 0.25, 1.0], np.float32),
            "year": [1999, 2000, 2024],
            "hour": hours,
        },
    )
    flags = xr.Dataset({"diverging": (axes, counts[..., 0] % 100 == 0)})
    tree = xr.DataTree.from_dict({"posterior": posterior, "sample_stats": flags})
    packing = {"dtype": "int16", "scale_factor": 0.25, "add_offset": 100.0, "_FillValue": -1}
    encoding = {
        "single": {"zlib": True, "shuffle": True, "chunksizes": (1, 16, 2)},
        "short": {"zlib": True, "fletcher32": True},
        "packed": packing,
    }
    tree.to_netcdf(
        FOLDER / "arviz.nc",
        engine="h5netcdf",
        encoding={"/posterior": encoding},
        unlimited_dims={"/posterior": ["draw"]},
    )
    tree["posterior"] = posterior.drop_vars("fixed")
    describe(tree, FOLDER / "arviz.json")


def from_stan() -> None:
    """Two thinned chains with their warm-up, and the output of ADVI."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "model.stan").write_text(STAN)
        (work / "data.json").write_text(json.dumps({"y": OUTCOMES}))
        subprocess.run(["make", "-C", os.environ["CMDSTAN"], str(work / "model")], check=True)
        sample = "sample num_warmup=101 num_samples=199 thin=2 save_warmup=1"
        sample += " algorithm=hmc engine=nuts max_depth=4"
        runs = {"stan_1": f"{sample} id=1", "stan_2": f"{sample} id=2"}
        for output, method in {**runs, "variational": "variational output_samples=5"}.items():
            rest = f"data file=data.json random seed=1 output file={output}.csv sig_figs=6"
            subprocess.run(["./model", *method.split(), *rest.split()], cwd=work, check=True)
            shutil.copy(work / f"{output}.csv", FOLDER)
    chains = [pd.read_csv(FOLDER / f"{run}.csv", comment="#").iloc[-100:] for run in runs]

    def stack(columns: list[str]) -> Any:
        return np.stack([chain[columns].to_numpy() for chain in chains])

    matrix = [f"m.{i}.{j}" for i, j in itertools.product([1, 2], [1, 2, 3])]
    posterior = {name: stack([name]) for name in ["mu", "tau", "z.real", "z.imag", "t:1"]}
    groups = {
        "posterior": {**posterior, "m": stack(matrix), "t:2": stack(["t:2.1", "t:2.2"])},
        "sample_stats": {"diverging": stack(["divergent__"])},
        "log_likelihood": {"log_lik": stack([f"log_lik.{i}" for i in range(1, 7)])},
    }
    describe(az.from_dict(groups), FOLDER / "stan.json")


def copies() -> None:
    tree = az.from_netcdf(SAVED / "format_1.nc").load()
    tree.to_netcdf(SAVED / "saved_again.nc", engine="h5netcdf")
    tree.sel(draw=slice(None, None, 2)).to_netcdf(SAVED / "thinned.nc", engine="h5netcdf")


def main() -> None:
    makers = {"pymc": from_pymc, "arviz": from_arviz, "stan": from_stan, "copies": copies}
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or makers:
        makers[name]()


if __name__ == "__main__":
    main()
