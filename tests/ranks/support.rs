//! Data, pools, and threads that stand in for ranks.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use flujo::core::{Group, Purpose, Seed};
use flujo::prelude::*;

pub(crate) fn normals(count: usize, index: u64) -> Vec<f64> {
    let stream = &mut Seed(1).stream(Purpose::Simulation, index);
    Normal::STANDARD.draw_array(count, stream).unwrap().to_vec()
}

pub(crate) fn in_pool<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

pub(crate) fn quick() -> Nuts {
    Nuts::default().chains(2).warmup(150).draws(200)
}

/// The bits of every draw.
pub(crate) fn bits(trace: &Trace) -> Vec<u64> {
    trace.variables().iter().flat_map(|draws| draws.flat()).map(|x| x.to_bits()).collect()
}

/// A line through 20 rows, the first of which is far off.
pub(crate) fn line(prior_sd: f64) -> Model {
    let (mut x, mut y) = (normals(20, 0), normals(20, 1));
    (x[0], y[0]) = (9.0, 12.0);
    Model::build(|m| {
        let [a, b] = ["a", "b"].map(|name| m.param(name, Normal::new(0.0, prior_sd)));
        let sigma = m.param("sigma", HalfNormal::new(2.0));
        m.observe("y", Normal::new(a + b * m.data("x", &x), sigma), &y);
    })
    .unwrap()
}

/// One of `size` unequal parts of some rows, which together are all of them.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub rank: usize,
    pub size: usize,
}

impl Part {
    pub(crate) const WHOLE: Self = Self { rank: 0, size: 1 };

    pub(crate) fn of(group: &dyn Group) -> Self {
        Self { rank: group.rank(), size: group.size() }
    }

    pub(crate) fn take<T: Clone>(self, rows: &[T]) -> Vec<T> {
        let start = |rank: usize| rows.len() * rank * (rank + 1) / (self.size * (self.size + 1));
        rows[start(self.rank)..start(self.rank + 1)].to_vec()
    }
}

/// A logistic regression with an effect for each of six groups.
pub(crate) fn grouped(part: Part) -> Model {
    let (x, noise) = (normals(600, 2), normals(600, 3));
    let groups = Vec::from_iter((0..600).map(|row| row / 100));
    let y = (0..600).map(|row| f64::from(x[row] + 0.4 * groups[row] as f64 - 1.0 > noise[row]));
    let y = Vec::from_iter(y);
    Model::build(|m| {
        let levels = Dimension::labelled("group", 0..6);
        let group = m.factor_in("group", &levels, part.take(&groups));
        let [mu, b] = ["mu", "b"].map(|name| m.param(name, Normal::new(0.0, 2.0)));
        let tau = m.param("tau", HalfNormal::new(1.0));
        let effect = mu + tau * m.param_over("z", &group, Normal::new(0.0, 1.0));
        let predictor = effect.take(&group) + b * m.data("x", part.take(&x));
        m.observe("y", Bernoulli::new(predictor.sigmoid()), part.take(&y));
    })
    .unwrap()
}

/// Checks the log density, its parts and its gradient at some positions, to 1e-12.
pub(crate) fn assert_same_density(sharded: &Model, whole: &Model) {
    use flujo::core::Target;

    assert_eq!(sharded.layout(), whole.layout());
    for index in 0..5 {
        let position = normals(whole.layout().dimension(), 100 + index);
        let [(ours, slopes), (exact, exact_slopes)] = [sharded, whole].map(|model| {
            let (mut evaluator, mut gradient) = (model.evaluator(), position.clone());
            let value = evaluator.log_density(&position, &mut gradient);
            let parts = evaluator.parts(&position).unwrap();
            (vec![value, parts.prior, parts.likelihood, parts.jacobian], gradient)
        });
        for (ours, exact) in [(ours, exact), (slopes, exact_slopes)] {
            let scale = exact.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
            assert!(scale.is_finite());
            for (ours, exact) in ours.iter().zip(exact) {
                assert!((ours - exact).abs() <= 1e-12 * scale, "{ours} against {exact}");
            }
        }
    }
}

struct Threads {
    rank: usize,
    senders: Vec<Sender<Vec<u8>>>,
    receivers: Mutex<Vec<Receiver<Vec<u8>>>>,
}

impl Group for Threads {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.senders.len()
    }

    fn all_gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let receivers = self.receivers.lock().unwrap();
        self.senders.iter().for_each(|sender| drop(sender.send(bytes.to_vec())));
        let receive = |from: &Receiver<_>| from.recv_timeout(Duration::from_secs(120)).unwrap();
        receivers.iter().map(receive).collect()
    }
}

/// Runs a job on each of `size` threads, each with a pool of its own.
pub(crate) fn on_ranks<T: Send>(size: usize, job: impl Fn(Arc<dyn Group>) -> T + Sync) -> Vec<T> {
    let mut senders = Vec::from_iter((0..size).map(|_| Vec::new()));
    let inbox = |_| {
        let connect = |own: &mut Vec<_>| {
            let (sender, receiver) = channel();
            own.push(sender);
            receiver
        };
        Mutex::new(senders.iter_mut().map(connect).collect())
    };
    let inboxes = Vec::from_iter((0..size).map(inbox));
    std::thread::scope(|scope| {
        let ranks = senders.into_iter().zip(inboxes).enumerate();
        let ranks = Vec::from_iter(ranks.map(|(rank, (senders, receivers))| {
            let (job, group) = (&job, Arc::new(Threads { rank, senders, receivers }));
            scope.spawn(move || in_pool(2, || job(group)))
        }));
        ranks.into_iter().map(|rank| rank.join().unwrap()).collect()
    })
}
