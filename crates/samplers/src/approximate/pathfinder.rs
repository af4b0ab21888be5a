//! Pathfinder (Zhang, Carpenter, Gelman and Vehtari, 2022).

use flujo_core::{Progress, SampleError, Target, Trace};
use flujo_linalg::{Matrix, symmetric_eigen, thin_qr};
use rayon::prelude::*;

use super::check::{ImportanceCheck, Method};
use super::elbo::balanced_normals;
use super::gaussian::Gaussian;
use super::peak::Spot;
use super::problem::{Problem, Settings, Use, approximate_sampler};
use super::proposal::Proposal;
use super::survey::{CHEAP_TO_MEASURE, Survey};
use super::trial::Trial;
use crate::algebra::{along, diagonal_matrix, dot, product};
use crate::probe::Probe;
use crate::settings::{check_count, failed};

/// The ELBO at a point is from this many pairs of draws, the same for every point of a path.
const PAIRS: usize = 12;
/// A point is given up once its draws so far leave it this far behind the best.
const HOPELESS: f64 = 5.0;

/// The best of the Gaussians that L-BFGS implies on its way to a mode, from one path or several.
///
/// The optimiser's last steps give a covariance that is diagonal plus low rank, so time and memory
/// are linear in the dimension. Each path keeps the Gaussian with the highest ELBO, and they are
/// mixed in proportion to exp(ELBO). The draws are [checked and corrected](ImportanceCheck).
///
/// ```
/// use flujo_core::{FnTarget, Sampler};
/// use flujo_samplers::Pathfinder;
///
/// let target = FnTarget::new(1, |x, gradient| {
///     gradient[0] = (50.0 - x[0]) / 9.0;
///     -(x[0] - 50.0).powi(2) / 18.0
/// });
/// let trace = Pathfinder::default().seed(1).sample(&target)?;
/// assert!((trace.element("x[0]")?.std(1.0) - 3.0).abs() < 0.15 && trace.run.warnings.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Pathfinder {
    settings: Settings,
    paths: usize,
    history: usize,
}

approximate_sampler!(Pathfinder, PathfinderFit);

impl Default for Pathfinder {
    fn default() -> Self {
        Self { settings: Settings::default(), paths: 4, history: 6 }
    }
}

/// What [`Pathfinder`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PathfinderFit {
    /// The paths that gave a Gaussian. The approximation is the mixture of those.
    pub paths: Vec<Path>,
    /// How well it fits.
    pub check: ImportanceCheck,
    /// The draws, with any warnings.
    pub trace: Trace,
}

/// One run of the optimiser, and its best Gaussian.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Path {
    /// The positions on the way, from the start.
    pub positions: Vec<Vec<f64>>,
    /// The index of the position at which the Gaussian was made.
    pub chosen: usize,
    /// The Gaussian.
    pub gaussian: Gaussian,
    /// An estimate of its ELBO.
    pub elbo: f64,
    /// Its share of the mixture.
    pub share: f64,
}

impl Pathfinder {
    /// The number of paths, from 1 to 256. The default is 4. Any further [starts](Self::starts)
    /// only look for other modes.
    pub fn paths(mut self, paths: usize) -> Self {
        self.paths = paths;
        self
    }

    /// How many of the last steps shape a covariance, from 1 to 256. The default is 6.
    pub fn history(mut self, steps: usize) -> Self {
        self.history = steps;
        self
    }

    fn run(
        &self,
        target: &dyn Target,
        progress: &dyn Progress,
    ) -> Result<PathfinderFit, SampleError> {
        check_count("paths", self.paths, 1, 256)?;
        check_count("history", self.history, 1, 256)?;
        let problem =
            &Problem::new("Pathfinder", &self.settings, target, progress)?.for_gaussians()?;
        let mut survey = Survey::new(problem, self.paths, CHEAP_TO_MEASURE)?;
        let ways = std::mem::take(&mut survey.paths).into_par_iter().enumerate();
        let mut paths: Vec<_> =
            ways.filter_map(|(index, way)| self.follow(problem, index, way)).collect();
        let Some(best) = paths.iter().map(|path| path.elbo).reduce(f64::max) else {
            return Err(failed(
                "no path of Pathfinder gave a Gaussian whose draws all have a finite log density; \
                 see that the priors are proper and that every value is possible, or use `Nuts`",
            ));
        };
        let mass =
            |path: &Path| if path.elbo < best - 7.0 { 0.0 } else { (path.elbo - best).exp() };
        let total: f64 = paths.iter().map(mass).sum();
        paths.iter_mut().for_each(|path| path.share = mass(path) / total);

        let used = paths.iter().filter(|path| path.share > 0.0);
        let proposal =
            Proposal::new(used.map(|path| (path.share, path.gaussian.clone())).collect());
        let description = match self.paths {
            1 => "Pathfinder on one path".to_owned(),
            count => format!("Pathfinder on {count} paths"),
        };
        let trial = Trial::with_matching(problem, proposal)?;
        let (check, trace) =
            trial.conclude(problem, &survey, Method::new(description, "`Nuts`"))?;
        Ok(PathfinderFit { paths, check, trace })
    }

    /// The best Gaussian along a way. Past the first few, the points that are tried thin out
    /// geometrically, since a long way changes slowly.
    fn follow(&self, problem: &Problem<'_>, index: usize, way: Vec<Spot>) -> Option<Path> {
        let size = problem.dimension();
        let (mut steps, mut variances) = (Vec::<Step>::new(), vec![1.0; size]);
        let (mut candidates, mut next) = (vec![(0, 0, variances.clone())], 1);
        for (at, pair) in (1..).zip(way.windows(2)) {
            if let Some(step) = Step::between(&pair[0], &pair[1]) {
                step.rescale(&mut variances);
                steps.push(step);
            }
            if at == next || at + 1 == way.len() {
                candidates.push((at, steps.len(), variances.clone()));
                next += 1 + at / 4;
            }
        }
        let normals = balanced_normals(PAIRS, size, &mut problem.stream(Use::Fit, index as u64));
        let (mut probe, mut best) = (problem.probe(), None::<(usize, Gaussian, Vec<f64>)>);
        // The end is usually best, and sets a standard that ends the others' trials early.
        for (at, count, variances) in candidates.into_iter().rev() {
            let recent = &steps[count.saturating_sub(self.history)..count];
            let Some(gaussian) = implied_gaussian(way.get(at)?, recent, &variances) else {
                continue;
            };
            let standard = best.as_ref().map(|best| &best.2[..]);
            if let Some(elbos) = race(&mut probe, &gaussian, &normals, standard) {
                best = Some((at, gaussian, elbos));
            }
        }
        let (chosen, gaussian, elbos) = best?;
        let positions = way.into_iter().map(|spot| spot.position).collect();
        Some(Path { positions, chosen, gaussian, elbo: elbos[PAIRS - 1], share: 0.0 })
    }
}

/// The estimates of the ELBO after each pair of draws, if they end above the `standard`.
fn race(
    probe: &mut Probe<'_>,
    gaussian: &Gaussian,
    normals: &[f64],
    standard: Option<&[f64]>,
) -> Option<Vec<f64>> {
    let (size, mut elbos, mut sum) = (gaussian.mean().len(), Vec::new(), 0.0);
    for (index, pair) in gaussian.place(normals).chunks(2 * size).enumerate() {
        sum += probe.value(&pair[..size]) + probe.value(&pair[size..]);
        let elbo = sum / (2 * index + 2) as f64 + gaussian.entropy();
        let margin = HOPELESS * ((index as f64 + 1.0).recip() - (PAIRS as f64).recip());
        if !elbo.is_finite() || standard.is_some_and(|best| elbo < best[index] - margin) {
            return None;
        }
        elbos.push(elbo);
    }
    Some(elbos)
}

/// A step s of the optimiser, and the fall y of the gradient over it.
struct Step {
    step: Vec<f64>,
    fall: Vec<f64>,
}

impl Step {
    /// `None` unless the log density is concave along it.
    fn between(from: &Spot, to: &Spot) -> Option<Self> {
        let (step, fall) =
            (along(&to.position, &from.position, -1.0), along(&from.gradient, &to.gradient, -1.0));
        let lengths = (dot(&step, &step) * dot(&fall, &fall)).sqrt();
        (dot(&step, &fall) > 1e-12 * lengths).then_some(Self { step, fall })
    }

    /// Gilbert and Lemaréchal's update of the diagonal from which the covariance is built.
    fn rescale(&self, variances: &mut [f64]) {
        let terms = || self.step.iter().zip(&self.fall).zip(&*variances);
        let a: f64 = terms().map(|((_, y), variance)| y * y * variance).sum();
        let c: f64 = terms().map(|((s, _), variance)| s * s / variance).sum();
        let b = dot(&self.step, &self.fall);
        for ((s, y), variance) in self.step.iter().zip(&self.fall).zip(variances) {
            let updated = b / (a / *variance * (1.0 - s * s / (c * *variance)) + y * y);
            if updated > 0.0 && updated.is_finite() {
                *variance = updated;
            }
        }
    }
}

/// The Gaussian whose covariance Σ is the BFGS update of diag(`variances`) by the steps, and whose
/// mean is Newton's step x + Σ g. Scaled by the diagonal, Σ differs from I only in the steps' span.
fn implied_gaussian(spot: &Spot, steps: &[Step], variances: &[f64]) -> Option<Gaussian> {
    let (size, count) = (variances.len(), 2 * steps.len());
    let scales: Vec<_> = variances.iter().map(|variance| variance.sqrt()).collect();
    let (mut directions, mut stretches) = (Vec::new(), Vec::new());
    if count > 0 {
        let mut vectors = Vec::with_capacity(count * size);
        for Step { step, fall } in steps {
            vectors.extend(step.iter().zip(&scales).map(|(s, scale)| s / scale));
            vectors.extend(fall.iter().zip(&scales).map(|(y, scale)| y * scale));
        }
        let (span, rank) =
            (thin_qr(Matrix::new(&vectors, count, size).transposed()), size.min(count));
        let column = |at: usize| span.r[at..].iter().step_by(count).copied().collect::<Vec<_>>();
        let mut covariance = diagonal_matrix(&vec![1.0; rank]);
        for at in (0..count).step_by(2) {
            let (s, y) = (column(at), column(at + 1));
            let image: Vec<_> = covariance.chunks(rank).map(|row| dot(row, &y)).collect();
            let (b, a) = (dot(&s, &y), dot(&image, &y));
            for (i, row) in covariance.chunks_mut(rank).enumerate() {
                for (j, element) in row.iter_mut().enumerate() {
                    *element +=
                        ((1.0 + a / b) * s[i] * s[j] - s[i] * image[j] - image[i] * s[j]) / b;
                }
            }
        }
        let eigen = symmetric_eigen(&covariance, rank).ok()?;
        directions = product(
            Matrix::new(&eigen.vectors, rank, rank),
            Matrix::new(&span.q, size, rank).transposed(),
        );
        stretches = eigen.values.iter().map(|variance| variance.sqrt()).collect();
    }
    let centred = Gaussian::low_rank(spot.position.clone(), scales, directions, stretches);
    let mean = centred.place(&centred.pull_back(&spot.gradient));
    Some(centred.with_mean(mean)).filter(Gaussian::is_finite)
}
