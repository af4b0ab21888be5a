//! A sampler.

use flujo::core::{
    BlockKind, Evaluator, Progress, Purpose, RunWarning, SampleError, Sampler, Seed, Stream,
    Target, Trace, WarningKind,
};
use flujo::distributions::{Normal, Real, Univariate};
use flujo::ndarray::{Array3, Axis};
use rand::RngExt;

use crate::drift;

const CHAINS: usize = 4;
const WARMUP: usize = 2000;

/// Barker's proposal, which turns each coordinate of a random step uphill with some probability.
///
/// Livingstone and Zanella (2022), "The Barker proposal: combining robustness and efficiency in
/// gradient-based MCMC".
#[derive(Clone, Debug)]
pub struct Barker {
    /// The seed of all the chains.
    pub seed: Seed,
    /// The draws in each chain.
    pub draws: usize,
}

impl Sampler for Barker {
    fn sample_with_progress(
        &self,
        target: &dyn Target,
        progress: &dyn Progress,
    ) -> Result<Trace, SampleError> {
        let (layout, fail) = (target.layout(), |reason: String| SampleError::Failed { reason });
        let is_smooth = layout.blocks().iter().all(|block| block.kind == BlockKind::Continuous);
        if !(is_smooth && target.has_gradient()) {
            return Err(fail("Barker's proposal needs a gradient in every parameter".to_owned()));
        }
        progress.expect(CHAINS as u64);
        let mut values = Array3::zeros((CHAINS, self.draws, layout.value_count()));
        for (index, mut rows) in (0..).zip(values.outer_iter_mut()) {
            let mut chain = Chain::new(target, self.seed.stream(Purpose::Chain, index));
            for iteration in 1..=WARMUP {
                let acceptance = chain.advance();
                chain.step *= ((acceptance - 0.57) / (iteration as f64).sqrt()).exp();
            }
            for mut row in rows.outer_iter_mut() {
                chain.advance();
                let row = row.as_slice_mut().expect("the array is in row-major order");
                chain.evaluator.values(&chain.point.position, &mut chain.stream, row);
            }
            progress.advance(1);
        }

        let (mut trace, mut start) = (Trace::new(CHAINS, self.draws), 0);
        for variable in layout.variables() {
            let own = values.slice_axis(Axis(2), (start..start + variable.size()).into());
            trace
                .insert(variable.clone(), own.to_owned())
                .map_err(|error| fail(error.to_string()))?;
            start += variable.size();
        }
        (trace.run.method, trace.run.seed) = ("Barker's proposal".to_owned(), Some(self.seed));
        trace.run.warnings = drifting(&trace);
        Ok(trace)
    }

    fn reseeded(&self, seed: Seed) -> Option<Box<dyn Sampler + Send>> {
        Some(Box::new(Self { seed, ..self.clone() }))
    }
}

/// A warning in the run is how a diagnostic of your own reaches a fit's diagnosis.
fn drifting(trace: &Trace) -> Vec<RunWarning> {
    let elements = trace.variables().iter().flat_map(|draws| draws.elements());
    let drifting =
        elements.filter(|(_, draws)| drift(*draws).is_ok_and(|errors| errors.abs() > 5.0));
    let warning = |(name, _)| {
        RunWarning::new(WarningKind::Unsettled, format!("`{name}` drifts"), "take more draws")
            .about(name)
    };
    drifting.map(warning).collect()
}

struct Point {
    position: Vec<f64>,
    gradient: Vec<f64>,
    log_density: f64,
}

impl Point {
    fn at(position: Vec<f64>, evaluator: &mut dyn Evaluator) -> Self {
        let mut gradient = vec![0.0; position.len()];
        Self { log_density: evaluator.log_density(&position, &mut gradient), position, gradient }
    }
}

struct Chain<'t> {
    evaluator: Box<dyn Evaluator + 't>,
    stream: Stream,
    point: Point,
    step: f64,
}

impl<'t> Chain<'t> {
    fn new(target: &'t dyn Target, mut stream: Stream) -> Self {
        let start = (0..target.layout().dimension()).map(|_| stream.random_range(-2.0..2.0));
        let mut evaluator = target.evaluator();
        let point = Point::at(start.collect(), &mut *evaluator);
        Self { evaluator, stream, point, step: 0.5 }
    }

    /// Makes one transition, and returns its probability of acceptance.
    fn advance(&mut self) -> f64 {
        let noise = Normal::new(0.0, self.step).expect("the step is positive");
        let mut moved = |(&x, &slope): (&f64, &f64)| {
            let jump = noise.draw(&mut self.stream).expect("a normal has draws");
            if self.stream.random::<f64>() < (jump * slope).sigmoid() { x + jump } else { x - jump }
        };
        let position =
            self.point.position.iter().zip(&self.point.gradient).map(&mut moved).collect();
        let (old, new) = (&self.point, Point::at(position, &mut *self.evaluator));
        let correction = (0..old.position.len()).map(|at| {
            let jump = new.position[at] - old.position[at];
            (-jump * old.gradient[at]).softplus() - (jump * new.gradient[at]).softplus()
        });
        let log_ratio = new.log_density - old.log_density + correction.sum::<f64>();
        let acceptance = if log_ratio.is_nan() { 0.0 } else { log_ratio.exp().min(1.0) };
        if self.stream.random::<f64>() < acceptance {
            self.point = new;
        }
        acceptance
    }
}

#[test]
fn it_passes_the_shared_check() {
    let conformance = flujo::workflow::Conformance::of(Barker { seed: Seed(1), draws: 20_000 });
    assert!(conformance.is_exact(), "{conformance}");
}
