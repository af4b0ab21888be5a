//! One test for all the methods that draw.

use flujo::prelude::*;
use flujo::workflow::{Conformance, Showing};

#[test]
fn exact_samplers_find_the_conjugate_posteriors() {
    let samplers: [(&str, &dyn Sampler); 7] = [
        ("NUTS", &Nuts::default().seed(1)),
        ("HMC", &Hmc::new(0.015, 47).seed(1)),
        ("Metropolis", &Metropolis::random_walk(0.4).seed(1)),
        ("adaptive Metropolis", &AdaptiveMetropolis::default().seed(1)),
        ("slice", &Slice::default().seed(1)),
        ("SMC", &Smc::default().seed(1)),
        ("grid", &Grid::default().seed(1)),
    ];
    let results = samplers.map(|(name, sampler)| (name, Conformance::of(sampler)));
    let failures = results.iter().filter(|(_, conformance)| !conformance.is_exact());
    let failures: Vec<_> = failures.map(|(name, it)| format!("{name}\n{it}")).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_others_are_never_quietly_wrong_and_are_right_on_a_normal_posterior() {
    let samplers: [(&str, &dyn Sampler); 6] = [
        ("elliptical slice", &EllipticalSlice::default().seed(1)),
        ("Laplace", &LaplaceApproximation::default().seed(1)),
        ("INLA", &Inla::default().seed(1)),
        ("mean-field ADVI", &Advi::mean_field().seed(1)),
        ("full-rank ADVI", &Advi::full_rank().seed(1)),
        ("Pathfinder", &Pathfinder::default().seed(1)),
    ];
    let results = samplers.map(|(name, sampler)| (name, Conformance::of(sampler)));
    let passes = |it: &Conformance| {
        it.is_honest() && it.cases.contains(&("normal, known sd", Showing::Right))
    };
    let failures = results.iter().filter(|(_, conformance)| !passes(conformance));
    let failures: Vec<_> = failures.map(|(name, it)| format!("{name}\n{it}")).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_sampler_that_is_a_little_wrong_is_caught() {
    use flujo::core::{Progress, SampleError, Seed, Target};

    /// Moves each draw by a seventh of a standard deviation.
    struct Shifted(u64);

    impl Sampler for Shifted {
        fn sample_with_progress(
            &self,
            target: &dyn Target,
            _: &dyn Progress,
        ) -> Result<Trace, SampleError> {
            let right = Grid::default().seed(self.0).sample(target)?;
            let mut wrong = Trace::new(right.chains(), right.draws());
            for draws in right.variables() {
                let shifted = &draws.flat() + draws.flat().std(1.0) / 7.0;
                wrong.insert(draws.variable().clone(), shifted).unwrap();
            }
            wrong.run = right.run;
            Ok(wrong)
        }

        fn reseeded(&self, seed: Seed) -> Option<Box<dyn Sampler + Send>> {
            Some(Box::new(Self(seed.0)))
        }
    }

    let conformance = Conformance::of(Shifted(1));
    assert!(
        conformance.cases.iter().all(|case| matches!(case.1, Showing::Wrong(_))),
        "{conformance}"
    );
}
