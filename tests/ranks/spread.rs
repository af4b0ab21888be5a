//! Folds, refits and calibration over several ranks.

use flujo::core::Group;
use flujo::prelude::*;
use flujo::workflow::Loo;

use crate::support::{line, on_ranks, quick};

/// Checks that every kind of spread work gives this rank what it would get alone.
pub(crate) fn assert_as_alone(group: &dyn Group) {
    let model = line(5.0);
    let fit = model.fit(quick().seed(1)).unwrap();
    for folds in [2, 5] {
        assert_eq!(fit.across(group).k_fold(folds).unwrap(), fit.k_fold(folds).unwrap());
    }
    let refits = || Loo::default().most_matches(0);
    let loo = fit.across(group).loo_with(refits()).unwrap();
    assert!(loo.refits > 0 && loo == fit.loo_with(refits()).unwrap());

    let request = || model.calibration().simulations(11);
    let unseeded = request().group(group).run(quick()).unwrap();
    assert_eq!(unseeded, request().seed(unseeded.seed.0).run(quick()).unwrap());
    let seeds = group.all_gather(&unseeded.seed.0.to_le_bytes());
    assert!(seeds.iter().all(|seed| *seed == seeds[0]));
}

#[test]
fn results_are_those_of_one_process() {
    for size in [2, 3] {
        on_ranks(size, |group| assert_as_alone(&*group));
    }
}

#[test]
fn ranks_that_differ_are_all_refused() {
    on_ranks(2, |group| {
        let (group, rank) = (&*group, group.rank());
        let refused = |error: String, words: &str| {
            assert!(error.contains("ranks 0 and 1") && error.contains(words), "{error}");
        };
        let (same, own) = (line(5.0), line(5.0 + rank as f64));
        let folds = |model: &Model, seed, folds| {
            let fit = model.fit(quick().seed(seed)).unwrap();
            fit.across(group).k_fold(folds).unwrap_err().to_string()
        };
        refused(folds(&own, 1, 2), "`a`");
        refused(folds(&same, rank as u64, 2), "draws");
        refused(folds(&same, 1, 2 + rank), "folds");
        // One rank alone could not make so many folds.
        refused(folds(&same, 1, 2 + 100 * rank), "folds");

        let calibrate = |model: &Model, seed, simulations, draws| {
            let request = model.calibration().simulations(simulations).seed(seed).group(group);
            request.run(quick().draws(draws)).unwrap_err().to_string()
        };
        refused(calibrate(&own, 1, 10, 50), "`a`");
        refused(calibrate(&same, rank as u64, 10, 50), "seed");
        refused(calibrate(&same, 1, 10 - rank, 50), "simulations");
        refused(calibrate(&same, 1, 10, 50 + rank), "sampler");
    });
}

#[test]
fn failed_simulations_reach_every_rank() {
    let [source, narrow] = [10.0, 2.0].map(|limit| {
        Model::build(|m| {
            let mu = m.param("mu", Normal::new(0.0, 1.0));
            m.observe("y", Truncated::new(Normal::new(mu, 1.0), -limit, limit), [0.0; 2]);
        })
        .unwrap()
    });
    let request = || source.calibration().fitted_model(&narrow).simulations(20).seed(1);
    let alone = request().run(quick()).unwrap();
    assert!(!alone.failures.is_empty());
    for spread in on_ranks(3, |group| request().group(&*group).run(quick()).unwrap()) {
        assert_eq!(spread, alone);
    }
}
