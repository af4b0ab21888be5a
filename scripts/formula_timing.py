"""Time the `flujo` program against Bambi with nutpie, each in a process of its own.

    python scripts/formula_timing.py FLUJO bikes BIKES.csv
    python scripts/formula_timing.py FLUJO logistic [--rows N] [--draws N]

`bikes` is the wall time from start to summary, with flujo's default priors and four chains of
1000 draws. `logistic` is the least bulk ESS for each CPU second, with the same priors and two chains.
Bambi's compilation is given apart, and left out of its rate; flujo's rate is of its whole process.
Bambi's first run fills its caches, so run the script twice to give it its best.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SLOPES = ["x1", "x2", "x3", "x4", "x5"]
LOGISTIC = f"y ~ {' + '.join(SLOPES)} + (1 | g)"
GROUPS = 100


def simulate(rows: int, path: Path) -> None:
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(1)
    x, group = rng.normal(size=(rows, len(SLOPES))).round(4), rng.integers(0, GROUPS, rows)
    eta = -0.5 + x @ [0.8, -0.5, 0.3, 0.1, 0] + rng.normal(0, 0.7, GROUPS)[group]
    y = (rng.logistic(size=rows) < eta).astype(int)
    pd.DataFrame(x, columns=SLOPES).assign(y=y, g=group).to_csv(path, index=False)


def bambi_side(case: str, path: str, draws: int) -> None:
    """Prints the least ESS, and the CPU seconds of sampling alone."""
    import arviz as az
    import bambi as bmb
    import nutpie
    import pandas as pd
    from formula_bambi import mend_hsgp

    spent, sample = [], nutpie.sample

    def timed(*arguments: Any, **options: Any) -> Any:
        start = time.process_time()
        result = sample(*arguments, **options)
        spent.append(time.process_time() - start)
        return result

    nutpie.sample = timed
    table = pd.read_csv(path)
    if case == "bikes":
        # Bambi has no default basis, and does not converge with its default priors. It gets a
        # small basis, and flujo's priors.
        mend_hsgp()
        term = "hsgp(hour, m=20, c=1.5)"
        priors = {
            "Intercept": bmb.Prior("Normal", mu=5.3, sigma=2.5),
            "alpha": bmb.Prior("LogNormal", mu=1, sigma=2),
            term: {
                "sigma": bmb.Prior("HalfNormal", sigma=2.5),
                "ell": bmb.Prior("InverseGamma", alpha=3, beta=11),
            },
        }
        model = bmb.Model(f"rented ~ {term}", table, family="negativebinomial", priors=priors)
        model.set_alias({term: "f"})
        chains, names = 4, ["Intercept", "alpha", "f_sigma", "f_ell"]
    else:
        unit = bmb.Prior("Normal", mu=0, sigma=2.5)
        group = bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=2.5))
        priors = dict.fromkeys(["Intercept", *SLOPES], unit) | {"1|g": group}
        model = bmb.Model(LOGISTIC, table, family="bernoulli", priors=priors)
        chains, names = 2, ["Intercept", *SLOPES, "1|g_sigma", "1|g"]
    options = {"tune": 400, "random_seed": 1, "progressbar": False}
    fit = model.fit(inference_method="nutpie", chains=chains, cores=2, draws=draws, **options)
    least = az.summary(fit, var_names=names)["ess_bulk"].min()
    print(json.dumps({"ess": float(least), "sampling": sum(spent)}))


def run(command: list[str]) -> tuple[Any, float, float]:
    """A command's last JSON value, its wall seconds and its CPU seconds."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    # A short run may be unreliable, which is status 3, and still has an effective sample size.
    if done.returncode not in (0, 3):
        sys.exit(f"{command[0]} exited with {done.returncode}:\n{done.stderr}")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    text = done.stdout if done.stdout.startswith("[") else done.stdout.splitlines()[-1]
    return json.loads(text), wall, cpu


def compare(flujo: str, case: str, path: str, draws: int, folder: str) -> None:
    if case == "bikes":
        fit = ["rented ~ hsgp(hour)", path, "--family", "negative-binomial"]
        fit += ["--out", f"{folder}/bikes.nc"]
    else:
        fit = [LOGISTIC, path, "--family", "bernoulli", "--chains", "2", "--draws", str(draws)]
        for name in ["Intercept_centred", *SLOPES]:
            fit += ["--prior", f"{name} ~ Normal(0, 2.5)"]
        fit += ["--prior", "1|g_sigma ~ HalfNormal(2.5)"]
    rows, wall, cpu = run([flujo, "fit", *fit, "--seed", "1", "--json"])
    ess = min(row["ess_bulk"] for row in rows if row["ess_bulk"] is not None)
    print(f"flujo: {wall:.2f} s wall, {cpu:.2f} s CPU, ESS {ess:.0f}, {ess / cpu:.1f} a CPU second")
    theirs, their_wall, their_cpu = run([sys.executable, __file__, "bambi", case, path, str(draws)])
    rate = theirs["ess"] / theirs["sampling"]
    print(
        f"Bambi: {their_wall:.2f} s wall, {their_cpu:.2f} s CPU of which {theirs['sampling']:.2f} "
        f"sampling, ESS {theirs['ess']:.0f}, {rate:.1f} a CPU second of sampling"
    )
    print(f"flujo has {their_wall / wall:.1f}x the speed, and {ess / cpu / rate:.1f}x the ESS rate")


def main() -> None:
    if sys.argv[1:2] == ["bambi"]:
        bambi_side(sys.argv[2], sys.argv[3], int(sys.argv[4]))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flujo")
    parser.add_argument("case", choices=["bikes", "logistic"])
    parser.add_argument("file", nargs="?", default="bikes.csv")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--draws", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, draws = arguments.file, 1000
        if arguments.case == "logistic":
            path, draws = f"{folder}/logistic.csv", arguments.draws
            simulate(arguments.rows, Path(path))
        compare(arguments.flujo, arguments.case, path, draws, folder)


if __name__ == "__main__":
    main()
