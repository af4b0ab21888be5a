"""Checks that ArviZ opens flujo's saved fits and computes what flujo does from them.

Usage: cargo xtask saved DIR && python scripts/arviz_check.py DIR

Means, sds and effective sample sizes must agree to 1%, and the unrepaired elpd to 0.05.
"""

import json
import sys
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd

GROUPS = ["posterior", "sample_stats", "observed_data", "log_likelihood"]
GROUPS += ["prior", "prior_predictive", "posterior_predictive"]


def check(path: Path) -> bool:
    tree = az.from_netcdf(path).load()
    is_right = all(group in tree.children for group in GROUPS)
    is_right &= tree["sample_stats"]["diverging"].dtype == bool
    is_right &= tree["sample_stats"]["tree_depth"].dtype == np.int64

    # The manifest gives the order of the variables, which is that of flujo's summary.
    entries = json.loads(tree.attrs["flujo_manifest"])["groups"]["posterior"]
    posterior = tree["posterior"].to_dataset()
    names = [entry["stored"] for entry in entries if posterior[entry["stored"]].size > 0]
    tables = [az.summary(tree, var_names=[name], round_to="none") for name in names]
    theirs, ours = pd.concat(tables), pd.read_csv(path.with_suffix(".csv"))
    # The summary of all at once must give each element the same label.
    whole = az.summary(tree, var_names=sorted(names), round_to="none", kind="stats")
    is_right &= np.allclose(whole.loc[theirs.index, "mean"], theirs["mean"])
    # ArviZ's summary takes the tails of its interval; flujo takes 5% and 95%, as R's posterior does.
    tails = az.ess(tree, var_names=names, method="tail", prob=(0.05, 0.95))
    theirs["ess_tail"] = np.concatenate([tails[name].values.ravel() for name in names])
    print(f"{path.name}: {len(theirs)} elements of {', '.join(posterior.data_vars)}")
    for column in ["mean", "sd", "ess_bulk", "ess_tail"]:
        own, other = ours[column].to_numpy(), theirs[column].to_numpy(float)
        # flujo gives no ESS for a constant, such as the diagonal of a correlation matrix.
        varies = ours["sd"].to_numpy() > 1e-12
        error = np.max(np.abs(other[varies] / own[varies] - 1))
        print(f"  {column:9} differs by at most {error:.1e} of itself")
        is_right &= bool(error <= 0.01)

    difference = abs(float(az.loo(tree).elpd) - float(path.with_suffix(".elpd").read_text()))
    print(f"  elpd      differs by {difference:.1e}")
    return is_right and difference <= 0.05


def main() -> None:
    results = [check(path) for path in sorted(Path(sys.argv[1]).glob("*.nc"))]
    if not results or not all(results):
        sys.exit("ArviZ and flujo disagree, or the folder has no fits")


if __name__ == "__main__":
    main()
