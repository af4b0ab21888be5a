//! Fits to simulated data, whose true parameters are known.

mod calibration;
mod ranks;
mod recovery;

use flujo_core::{Data, Origin, Purpose, SampleError, Sampler, Seed, Trace};
use flujo_diagnostics::Summary;
use flujo_model::Model;
use rand::RngExt;

pub use calibration::Calibrate;
pub use ranks::{Calibration, Ranks};
pub(crate) use recovery::recover;
pub use recovery::{Recovered, Recovery};

use crate::Fit;
use crate::diagnosis::Element;
use crate::error::Result;
use crate::fit::fit_in_series;

/// One simulated data set and its fit.
struct Trial {
    /// One draw, of the parameters and the outcomes.
    truth: Trace,
    fit: Fit,
}

impl Trial {
    /// Each index has its own data and its own seed for the sampler.
    fn run(
        [source, fitted]: [&Model; 2],
        given: Data,
        sampler: &dyn Sampler,
        (seed, index): (Seed, u64),
    ) -> Result<Self> {
        let truth =
            source.simulate_truth(given, seed.stream(Purpose::Simulation, index).random())?;
        let fit = fit_in_series(&fitted.with_outcomes(&truth)?, sampler, seed, index)?;
        require_spread(&fit)?;
        Ok(Self { truth, fit })
    }

    /// The elements of the variables that the truth has in the same shape, with their true values.
    fn pairs<'t>(&'t self, summary: &'t Summary) -> Vec<(Element<'t>, f64)> {
        let truths = self.fit.trace().variables().iter().flat_map(|draws| {
            let variable = draws.variable();
            let truth = self.truth.get(&variable.name).ok();
            let truth = truth.filter(|truth| truth.variable().shape() == variable.shape());
            (0..variable.size()).map(move |index| Some(truth?.flat()[[0, 0, index]]))
        });
        let pairs = Element::all(self.fit.trace(), summary).into_iter().zip(truths);
        pairs.filter_map(|(element, truth)| Some((element, truth?))).collect()
    }
}

fn require_spread(fit: &Fit) -> Result<(), SampleError> {
    let reason = "a single point says nothing of uncertainty; use a method that draws";
    match fit.trace().run.origin {
        Origin::Point => Err(SampleError::Failed { reason: reason.to_owned() }),
        _ => Ok(()),
    }
}
