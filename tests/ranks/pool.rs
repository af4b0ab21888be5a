//! Everything runs on the caller's pool, with no more fits under way than it has threads.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use flujo::autodiff::{Gradients, Inputs, Operation, Shape};
use flujo::core::{Progress, SampleError, Seed, Target};
use flujo::prelude::*;
use flujo::workflow::Loo;
use rayon::prelude::*;

use crate::support::{in_pool, line, normals, quick};

/// The identity, which notes the names of the threads that compute it.
#[derive(Clone, Debug, Default)]
struct Witness(Arc<Mutex<Vec<String>>>);

impl Operation for Witness {
    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        Ok(inputs[0])
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], _: &mut [f64]) {
        let (thread, mut seen) = (std::thread::current(), self.0.lock().unwrap());
        let name = thread.name().unwrap_or_default();
        if seen.iter().all(|known| known != name) {
            seen.push(name.to_owned());
        }
        output.copy_from_slice(inputs.values(0));
    }

    fn pullback(&self, _: Inputs<'_>, gradients: &mut Gradients<'_>, _: &mut [f64]) {
        let adjoint = gradients.adjoint;
        gradients.of(0).copy_from_slice(adjoint);
    }
}

#[test]
fn every_analysis_stays_within_the_users_pool_even_of_one_thread() {
    for threads in [1, 3] {
        let witness = Witness::default();
        let build = |index| {
            let mut y = normals(12, index);
            y[0] = 9.0;
            Model::build(|m| {
                let mu = m.graph().call(witness.clone(), &[m.param("mu", Normal::new(0.0, 5.0))]);
                m.observe("y", Normal::new(mu, m.param("sigma", HalfNormal::new(2.0))), y);
            })
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        pool.thread_name(|index| format!("own {index}")).build().unwrap().install(|| {
            let model = build(0).unwrap();
            let fit = model.fit(quick().seed(1)).unwrap();
            fit.summary();
            fit.posterior_predictive().unwrap();
            fit.k_fold(3).unwrap();
            assert!(fit.loo_with(Loo::default().most_matches(0)).unwrap().refits > 0);
            fit.loo_pit("y").unwrap();
            fit.leave_future_out(9, 1).unwrap();
            fit.log_evidence().unwrap();
            model.calibration().simulations(10).seed(1).run(quick()).unwrap();
            model.fit(Smc::default().seed(1)).unwrap();
            model.fit(Pathfinder::default().seed(1)).unwrap();
            let scores = ManyFits::new(quick(), 1).fit_and(0..4, build, |fit| fit.k_fold(2));
            assert_eq!(scores.filter(|(_, score)| score.is_ok()).count(), 4);
        });
        let seen = witness.0.lock().unwrap();
        assert!((1..=threads).contains(&seen.len()), "{seen:?}");
        assert!(seen.iter().all(|name| name.starts_with("own ")), "{seen:?}");
    }
}

/// A sampler that counts the runs under way, and whose threads often wait for each other.
#[derive(Clone, Default)]
struct Counted {
    seed: u64,
    now: Arc<AtomicUsize>,
    most: Arc<AtomicUsize>,
}

impl Sampler for Counted {
    fn sample_with_progress(
        &self,
        target: &dyn Target,
        _: &dyn Progress,
    ) -> Result<Trace, SampleError> {
        self.most.fetch_max(self.now.fetch_add(1, SeqCst) + 1, SeqCst);
        let pause = |length| std::thread::sleep(std::time::Duration::from_micros(length));
        [300, 3000].into_par_iter().for_each(pause);
        let trace = quick().seed(self.seed).sample(target);
        self.now.fetch_sub(1, SeqCst);
        trace
    }

    fn reseeded(&self, seed: Seed) -> Option<Box<dyn Sampler + Send>> {
        Some(Box::new(Self { seed: seed.0, ..self.clone() }))
    }
}

#[test]
fn no_more_fits_are_under_way_than_there_are_threads() {
    let (sampler, model) = (Counted::default(), line(5.0));
    in_pool(4, || {
        model.fit(&sampler).unwrap().k_fold(20).unwrap();
        model.calibration().simulations(30).seed(1).run(&sampler).unwrap();
        let build = |_| Ok::<_, String>(model.clone());
        assert_eq!(ManyFits::new(&sampler, 1).fit(0..30, build).count(), 30);
    });
    assert!(sampler.most.load(SeqCst) <= 4, "{:?}", sampler.most);
}
