"""Time PyMC's Metropolis, Slice, SMC and ADVI, and Stan's Pathfinder, beside flujo's.

    methods_timing.py PEERS RESULTS.json compile [--cmdstan DIR]
    methods_timing.py PEERS RESULTS.json measure [--cmdstan DIR]
    methods_timing.py PEERS RESULTS.json report --benchmark target/release/examples/benchmark
    methods_timing.py PEERS RESULTS.json table --benchmark target/release/examples/benchmark

PEERS is the folder of the peer benchmark, with `pymc_models.py`, `stan/`, `cases/` and
`reference.json`. `compile` fills the peers' caches, `measure` adds what RESULTS.json lacks, and
`report` runs flujo; `--model` and `--method` narrow each. `table` gives the time and the error of
every method of flujo. All run on one thread.

flujo runs with its defaults, and its time is all of `fit`. Wherever there is doubt the peer is
favoured, and its compilation is never counted:

- Metropolis and slice: least bulk ESS in a second. The peer's tuning is free.
- SMC: effective draws in a second, from the squared error of the means. On `logistic` the peer
  runs once with few particles, and each counts as an independent draw.
- ADVI: the time in which the peer first comes as close as flujo, or within 0.05 of its own best.
- Pathfinder: the time in which Stan comes within 0.02 of flujo's error, with 1, 4 or 16 times its
  default draws, or that of its longest run if it never does. Its start and reading are left out.

An error is the largest in any mean or standard deviation, in reference standard deviations.
"""

import argparse
import importlib
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from types import SimpleNamespace
from typing import Any

# The numerical libraries read these when they are imported.
for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"):
    os.environ[f"{library}_NUM_THREADS"] = "1"
sys.dont_write_bytecode = True

import numpy as np

MODELS = ("student_t", "eight_schools", "logistic")
# Each method's name in flujo's benchmark program, and how many times faster it should be.
METHODS = {
    "metropolis": ("adaptive-metropolis", 5),
    "slice": ("slice", 5),
    "smc": ("smc", 5),
    "advi": ("advi", 5),
    "pathfinder": ("pathfinder", 2),
}
TABLE = "nuts adaptive-metropolis slice smc grid laplace inla advi full-rank-advi pathfinder"
# Draws, particles or iterations of the peer: on the two small models, and on `logistic`.
SIZES = {
    "metropolis": (10_000, 1500),
    "slice": (3000, 300),
    "smc": (2000, 300),
    "advi": (50_000, 30_000),
    "pathfinder": (5, 3),
}

Record = dict[str, Any]
Moments = dict[str, tuple[float, float]]


class Problem:
    def __init__(self, peers: Path, name: str) -> None:
        self.peers, self.name, self.case = peers, name, peers / "cases" / f"{name}.json"
        self.reference = json.loads((peers / "reference.json").read_text())[name]["parameters"]

    def pymc_model(self) -> Any:
        import pymc as pm

        sys.path.insert(0, str(self.peers))
        fields = json.loads(self.case.read_text())
        case = {key: np.array(it) if isinstance(it, list) else it for key, it in fields.items()}
        with pm.Model() as model:
            getattr(importlib.import_module("pymc_models"), self.name)(SimpleNamespace(**case))
        return model

    def errors(self, moments: Moments) -> Any:
        """Element × (mean, sd), in reference standard deviations."""
        gaps = [
            (np.array(moments[name]) - (known["mean"], known["sd"])) / known["sd"]
            for name, known in self.reference.items()
        ]
        return np.abs(gaps)


def element_names(name: str, size: int) -> list[str]:
    return [name] if size == 1 else [f"{name}[{at}]" for at in range(size)]


def elements(draws: dict[str, Any]) -> dict[str, Any]:
    """Chain × draw for each element, from chain × draw × element for each variable."""
    flat = {name: np.reshape(it, (*np.shape(it)[:2], -1)) for name, it in draws.items()}
    return {
        element: values[:, :, at]
        for name, values in flat.items()
        for at, element in enumerate(element_names(name, values.shape[2]))
    }


def moments_of(draws: dict[str, Any]) -> Moments:
    return {name: (it.mean(), it.std()) for name, it in elements(draws).items()}


def least_ess(draws: dict[str, Any]) -> float:
    import arviz

    return min(float(arviz.ess(it, method="bulk")) for it in elements(draws).values())


def pymc_chain(problem: Problem, method: str, draws: int) -> Record:
    import pymc as pm

    tune, marks = min(1000, draws // 2), []

    def mark(trace: Any, draw: Any) -> None:
        if draw.draw_idx in (tune - 1, tune + draws - 1):
            marks.append(time.process_time())

    with problem.pymc_model() as model:
        step = pm.Metropolis() if method == "metropolis" else pm.Slice()
        options = {"progressbar": False, "quiet": True, "compute_convergence_checks": False}
        fit = pm.sample(
            draws, tune=tune, chains=1, step=step, random_seed=1, callback=mark, **options
        )
    kept = {it.name: fit["posterior"][it.name].values for it in model.free_RVs}
    return {"seconds": marks[1] - marks[0], "effective": least_ess(kept)}


def effective_draws(errors: list[Any], draws: int) -> float:
    """How many independent draws would give the means these errors, over several runs."""
    return min(draws, 1 / float(np.mean(np.square(errors)[:, :, 0])))


def pymc_smc(problem: Problem, particles: int, runs: int, stages: int) -> Record:
    from pymc.smc.kernels import IMH

    times, errors = [], []
    with problem.pymc_model() as model:
        kernel = IMH(draws=particles, model=model, random_seed=1)
        for seed in range(1, runs + 1):
            kernel.initialize(None, np.random.default_rng(seed))
            start = time.process_time()
            while kernel.beta < 1 and kernel.iteration < stages:
                kernel.update_beta_and_weights()
                kernel.step()
            times.append(time.process_time() - start)
            draws, rest = {}, kernel.tempered_posterior[None]
            for name, (_, size) in kernel.var_info.items():
                own, rest = np.split(rest, [size], axis=2)
                draws[name.removesuffix("_log__")] = np.exp(own) if "_log__" in name else own
            errors.append(problem.errors(moments_of(draws)))
    effective = effective_draws(errors, particles) if runs > 1 else particles
    return {"seconds": median(times), "effective": effective}


def pymc_advi(problem: Problem, iterations: int) -> Record:
    import pymc as pm

    history: list[tuple[float, Any, Any]] = []

    def mark(approximation: Any, losses: Any, iteration: int) -> None:
        if iteration == 1 or iteration % 500 == 0:
            mean, rho = (it.get_value() for it in approximation.params)
            history.append((time.process_time(), mean, np.logaddexp(0, rho)))

    with problem.pymc_model():
        fit = pm.fit(iterations, random_seed=1, progressbar=False, callbacks=[mark])

    def error(means: Any, sds: Any) -> float:
        moments: Moments = {}
        for name, (_, part, *_) in fit.groups[0].ordering.items():
            mean, sd = means[part], sds[part]
            if name.endswith("_log__"):
                mean = np.exp(mean + sd**2 / 2)
                sd = mean * np.sqrt(np.expm1(sd**2))
            names = element_names(name.removesuffix("_log__"), len(mean))
            moments |= dict(zip(names, zip(mean, sd, strict=True), strict=True))
        return float(problem.errors(moments).max())

    return {"history": [(at - history[0][0], error(mean, sd)) for at, mean, sd in history[1:]]}


def timed(command: list[str]) -> tuple[float, bytes]:
    """A program's CPU seconds, and what it prints."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, check=True, capture_output=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def stan_program(problem: Problem, cmdstan: Path) -> Path:
    folder = Path(tempfile.gettempdir()) / "flujo-methods-timing"
    program = folder / problem.name
    if not program.exists():
        folder.mkdir(exist_ok=True)
        shutil.copy(problem.peers / "stan" / f"{problem.name}.stan", folder)
        # Conda's flags would force an old instruction set.
        plain = {key: it for key, it in os.environ.items() if key not in ("CXXFLAGS", "CPPFLAGS")}
        subprocess.run(["make", program], cwd=cmdstan, env=plain, check=True, capture_output=True)
    return program


def stan_pathfinder(problem: Problem, runs: int, cmdstan: Path) -> Record:
    import pandas as pd

    program = stan_program(problem, cmdstan)
    output = program.with_suffix(".csv")

    def seconds(method: str, seed: int) -> float:
        files = ["data", f"file={problem.case}", "output", f"file={output}", "refresh=0"]
        return timed([str(program), "random", f"seed={seed}", *method.split(), *files])[0]

    def attempt(count: int, seed: int) -> tuple[float, float]:
        idle = seconds("sample algorithm=fixed_param num_warmup=0 num_samples=1", seed)
        busy = seconds(f"pathfinder num_draws={count} num_psis_draws={count}", seed)
        moments: Moments = {}
        for column, draws in pd.read_csv(output, comment="#").items():
            name, _, index = str(column).partition(".")
            moments[f"{name}[{int(index) - 1}]" if index else name] = (draws.mean(), draws.std())
        return busy - idle, float(problem.errors(moments).max())

    efforts: list[tuple[float, float]] = []
    for count in (1000, 4000, 16_000):
        if not efforts or efforts[-1][0] < 2:
            times, errors = zip(*(attempt(count, seed + 1) for seed in range(runs)), strict=True)
            efforts.append((median(times), median(errors)))
    return {"efforts": efforts}


def run_peer(problem: Problem, method: str, cmdstan: Path, is_trial: bool) -> Record:
    size = SIZES[method][problem.name == "logistic"]
    if method == "pathfinder":
        return stan_pathfinder(problem, 1 if is_trial else size, cmdstan)
    if method == "smc":
        runs = 1 if problem.name == "logistic" else 20
        return pymc_smc(problem, 50, 1, 1) if is_trial else pymc_smc(problem, size, runs, 10_000)
    if method == "advi":
        return pymc_advi(problem, 500 if is_trial else size)
    return pymc_chain(problem, method, 10 if is_trial else size)


def run_flujo(problem: Problem, method: str, benchmark: Path) -> Record:
    """Medians over as many seeds as two seconds allow, up to 20."""
    times: list[float] = []
    errors, sizes, reliable = [], [], []
    while len(times) < 20 and sum(times) < 2:
        options = ["--method", method, "--seed", str(len(times) + 1)]
        command = [str(benchmark), problem.name, str(problem.case), *options]
        whole, output = timed(command)
        fit = json.loads(output)
        # Each is at least the fit's CPU time: one by any waiting, one by reading and printing.
        times.append(min(fit["sample_s"], whole))
        reliable.append(fit["reliable"])
        errors.append(problem.errors(moments_of(fit["draws"])))
        if method in ("adaptive-metropolis", "slice"):
            sizes.append(least_ess(fit["draws"]))
    if method == "smc":
        count = next(iter(elements(fit["draws"]).values())).size
        sizes.append(effective_draws(errors, count))
    return {
        "seconds": median(times),
        "error": median(float(it.max()) for it in errors),
        "effective": median(sizes) if sizes else None,
        "flagged": f"{reliable.count(False)} of {len(reliable)}",
    }


def compare(peer: Record, flujo: Record) -> tuple[float, str]:
    """How many times faster flujo is, and the figures behind that."""
    if "effective" in peer:
        theirs, ours = (it["effective"] / it["seconds"] for it in (peer, flujo))
        return ours / theirs, f"effective draws in a second: {ours:.0f} against {theirs:.1f}"
    if "history" in peer:
        goal = max(flujo["error"], min(error for _, error in peer["history"]) + 0.05)
        seconds, error = next(it for it in peer["history"] if it[1] <= goal)
    else:
        close = (it for it in peer["efforts"] if it[1] <= flujo["error"] + 0.02)
        seconds, error = next(close, peer["efforts"][-1])
    return seconds / flujo["seconds"], f"the peer: {1e3 * seconds:.1f} ms, error {error:.3f}"


def describe(flujo: Record) -> str:
    return (
        f"{1e3 * flujo['seconds']:.1f} ms, error {flujo['error']:.3f}, flagged {flujo['flagged']}"
    )


def print_table(problem: Problem, benchmark: Path) -> None:
    for method in TABLE.split():
        try:
            result = describe(run_flujo(problem, method, benchmark))
        except subprocess.CalledProcessError as error:
            result = error.stderr.decode().strip()
        print(f"{problem.name:14} {method:20} {result}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("peers", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("action", choices=("compile", "measure", "report", "table"))
    parser.add_argument("--model", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--method", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--cmdstan", type=Path, default=os.environ.get("CMDSTAN", "."))
    parser.add_argument("--benchmark", type=Path, default="target/release/examples/benchmark")
    options = parser.parse_args()
    results = json.loads(options.results.read_text()) if options.results.exists() else {}

    shortfalls = 0
    for model in options.model:
        problem = Problem(options.peers.resolve(), model)
        if options.action == "table":
            print_table(problem, options.benchmark)
            continue
        for method in options.method:
            key = f"{model} {method}"
            if options.action == "compile":
                run_peer(problem, method, options.cmdstan, is_trial=True)
            elif options.action == "measure" and key not in results:
                results[key] = run_peer(problem, method, options.cmdstan, is_trial=False)
                options.results.write_text(json.dumps(results, indent=1))
            elif options.action == "report":
                if key not in results:
                    sys.exit(f"{options.results} has no `{key}`; run `measure` first")
                flujo = run_flujo(problem, METHODS[method][0], options.benchmark)
                ratio, figures = compare(results[key], flujo)
                shortfalls += ratio < METHODS[method][1]
                print(f"{key:26} {ratio:7.1f}x  flujo: {describe(flujo)}; {figures}", flush=True)
    if shortfalls:
        sys.exit(f"{shortfalls} of the ratios fall short")


if __name__ == "__main__":
    main()
