//! Model comparison, on plain arrays.

use std::ops::Range;

use flujo::diagnostics::Weights;
use flujo::model_comparison::*;
use flujo::ndarray::{Array2, Array3, ArrayView2, CowArray, Ix3};

use super::{normals, time};
use crate::Result;

const DRAWS: usize = 4000;

/// y ~ Normal(mu, 1) under a flat prior, whose posterior is known.
struct Location {
    y: Vec<f64>,
    /// Standard normal draws.
    noise: Vec<f64>,
}

fn log_normal(residual: f64) -> f64 {
    -0.5 * residual * residual - 0.918_938_533_204_672_8
}

impl Location {
    fn new(rows: usize) -> Self {
        Self { y: normals(rows, 0), noise: normals(DRAWS, 1) }
    }

    /// Draws of mu without some rows.
    fn draws(&self, masked: &[usize]) -> Vec<f64> {
        let sum = self.y.iter().sum::<f64>() - masked.iter().map(|&row| self.y[row]).sum::<f64>();
        let count = (self.y.len() - masked.len()) as f64;
        self.noise.iter().map(|noise| sum / count + noise / count.sqrt()).collect()
    }

    fn log_likelihood(&self, masked: &[usize], y: &[f64]) -> Array3<f64> {
        let mut values = Vec::with_capacity(DRAWS * y.len());
        for mu in self.draws(masked) {
            values.extend(y.iter().map(|y| log_normal(y - mu)));
        }
        Array3::from_shape_vec((4, DRAWS / 4, y.len()), values).expect("it was filled")
    }
}

type Answer<T> = std::result::Result<T, SourceError>;

impl Blocks for Location {
    fn extent(&self) -> (usize, usize, usize) {
        (4, DRAWS / 4, self.y.len())
    }

    fn block(&self, rows: Range<usize>) -> Answer<CowArray<'_, f64, Ix3>> {
        Ok(self.log_likelihood(&[], &self.y[rows]).into())
    }
}

impl Refit for Location {
    fn rows(&self) -> usize {
        self.y.len()
    }

    fn refit(&self, masked: &[usize], scored: &[usize], _: u64) -> Answer<Refitted<'_>> {
        let y: Vec<f64> = scored.iter().map(|&row| self.y[row]).collect();
        Ok(Refitted::new(self.log_likelihood(masked, &y)))
    }
}

impl Movable for Location {
    fn positions(&self) -> Answer<Option<Array2<f64>>> {
        Ok(Some(Array2::from_shape_vec((DRAWS, 1), self.draws(&[]))?))
    }

    fn evaluate(&self, at: ArrayView2<'_, f64>, row: usize) -> Answer<Option<Vec<(f64, f64)>>> {
        let density = |mu: f64| self.y.iter().map(|y| log_normal(y - mu)).sum();
        Ok(Some(at.iter().map(|&mu| (density(mu), log_normal(self.y[row] - mu))).collect()))
    }
}

pub(super) fn run() -> Result<()> {
    let independent = Psis::default().relative_efficiency(1.0);
    for rows in [100, 10_000] {
        let (model, size) = (Location::new(rows), format!("{rows} rows × {DRAWS} draws"));
        let values = model.log_likelihood(&[], &model.y);
        time(&format!("PSIS-LOO, r_eff = 1, {size}"), || independent.loo(&values))?;
        time(&format!("PSIS-LOO, r_eff estimated, {size}"), || loo(&values))?;
        time(&format!("WAIC, {size}"), || waic(&values))?;
        time(&format!("LOO-PIT, {size}"), || independent.pit(&values, &values, &model.y, 1))?;
        let (folds, future) = (Folds::random(rows, 10, 1)?, LeaveFutureOut::after(rows / 2));
        time(&format!("10-fold, {size}"), || k_fold(&model, &folds))?;
        time(&format!("leave-future-out, {size}"), || future.run(&model))?;
        let elpd = Array2::from_shape_vec((5, rows), normals(5 * rows, 2))?;
        time(&format!("stacking, 5 models × {rows} rows"), || stacking_weights(&elpd))?;
        time(&format!("pseudo-BMA+, 5 models × {rows} rows"), || bootstrap_weights(&elpd, 1))?;
    }
    let large = Location::new(200_000);
    time("PSIS-LOO in blocks, 200000 rows × 4000 draws", || independent.loo(&large))?;

    for rows in [30, 1000] {
        let mut model = Location::new(rows);
        model.y[0] = 5.0 * (rows as f64).sqrt();
        let (unrepaired, repair) = (loo(&model)?, Repair::default().moment_matching(&model));
        time(&format!("moment matching, 1 of {rows} rows"), || {
            repair.apply(&mut unrepaired.clone())
        })?;
    }
    for size in [3, 300] {
        let positions = Array3::from_shape_vec((4, DRAWS / 4, size), normals(DRAWS * size, 3))?;
        let density = |x: &[f64]| x.iter().map(|&x| log_normal(x)).sum();
        let bridge = || Bridge::default().evidence_of(density, &positions);
        time(&format!("bridge sampling, {size} coordinates"), bridge)?;
    }
    for draws in [DRAWS, 1_000_000] {
        let values = normals(draws, 4);
        time(&format!("Pareto smoothing, {draws} draws"), || Weights::smoothed(&values))?;
        let (chains, support) =
            (ArrayView2::from_shape((4, draws / 4), &values)?, (f64::MIN, f64::MAX));
        time(&format!("Savage-Dickey, {draws} draws"), || {
            savage_dickey(chains, 1.0, 0.0, support)
        })?;
    }
    Ok(())
}
