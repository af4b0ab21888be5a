//! NUTS as one step among others, where each chain tunes its own metric and step size.

use flujo_core::{SampleError, Stream};
use serde::{Deserialize, Serialize};

use super::history::History;
use super::region::log_density_spread;
use super::schedule::{Schedule, Window};
use super::step_size::Tuner;
use super::{AGREEMENT, USUAL_ACCEPTANCE, Warmup, disagreements, history_capacity};
use crate::chain::Sink;
use crate::density::Point;
use crate::metric::{Metric, Sample, estimate};
use crate::nuts::{STATISTICS, statistics};
use crate::saved::saves_fields;
use crate::steps::{Conditional, Phase, Stepper};
use crate::tree::{Kernel, Transition, Tree};

/// Each chain remembers as many draws as one of this many that pool theirs.
const SHARE: usize = 2;

pub(crate) struct NutsStepper {
    warmup: Warmup,
    /// Whether the target acceptance may be raised.
    is_open: bool,
    point: Point,
    tree: Tree,
    metric: Metric,
    step_size: f64,
    tuner: Tuner,
    history: History,
    schedule: Schedule,
    lesson: Option<Lesson>,
    /// The greatest log density so far.
    record: f64,
    is_tuned: bool,
    phase: Phase,
    statistics: [(&'static str, f64); STATISTICS.len()],
}

/// A window that is under way.
#[derive(Serialize, Deserialize)]
struct Lesson {
    window: Window,
    done: usize,
    /// The record before it.
    old_record: f64,
    /// Sums over its transitions.
    log_densities: f64,
    steps: usize,
}

impl NutsStepper {
    pub(crate) fn new(warmup: Warmup, dimension: usize) -> Self {
        Self {
            is_open: warmup.target_accept.is_none(),
            point: Point::unevaluated(dimension),
            tree: Tree::new(dimension, warmup.max_depth),
            metric: Metric::new(&vec![1.0; dimension], &[]),
            step_size: 0.5,
            tuner: Tuner::new(warmup.target_accept),
            history: History::new(dimension, history_capacity(dimension, SHARE)),
            schedule: Schedule::new(None, 1, dimension, warmup.max_depth),
            lesson: None,
            record: f64::NEG_INFINITY,
            is_tuned: false,
            phase: Phase::Learning,
            statistics: STATISTICS.map(|name| (name, 0.0)),
            warmup,
        }
    }

    /// Begins the next window, and a new schedule if the old one has run out.
    fn begin_lesson(&mut self) {
        self.is_tuned |= self.schedule.learning().is_none();
        // The other steps may still be moving the posterior that this one sees.
        self.schedule.unsettle();
        if self.schedule.learning().is_none() {
            self.schedule =
                Schedule::new(None, 1, self.point.position.len(), self.warmup.max_depth);
        }
        let Some(window) = self.schedule.learning() else { return };
        self.history.prepare(window.length, window.span);
        self.tuner.doubt(window.evidence);
        let old_record = self.record;
        self.lesson = Some(Lesson { window, done: 0, old_record, log_densities: 0.0, steps: 0 });
    }

    fn learn_metric(&mut self, transition: &Transition) {
        let Some(lesson) = &mut self.lesson else { return };
        self.record = self.record.max(self.point.log_density);
        lesson.log_densities += self.point.log_density;
        lesson.steps += transition.steps as usize;
        lesson.done += 1;
        let Some(lesson) = self.lesson.take_if(|it| it.done == it.window.length) else { return };

        let mut sample = Sample::default();
        self.history.add_to(&mut sample);
        self.metric =
            estimate(sample, &self.metric, lesson.steps / lesson.done, self.warmup.metric);
        let margin = log_density_spread(self.point.position.len()) + 1.0;
        let climbed = lesson.log_densities / lesson.done as f64 > lesson.old_record + margin;
        let agreed = disagreements(&self.history.halves()).iter().all(|&ratio| ratio < AGREEMENT);
        self.schedule.advance(lesson.window, climbed, agreed, self.metric.is_normal_throughout);
    }
}

impl Stepper for NutsStepper {
    fn advance(
        &mut self,
        conditional: &mut Conditional<'_>,
        phase: Phase,
        stream: &mut Stream,
    ) -> Result<(), SampleError> {
        if std::mem::replace(&mut self.phase, phase) != phase {
            self.lesson = None;
            self.tuner.doubt(self.schedule.closing().evidence);
        }
        if phase == Phase::Learning && self.lesson.is_none() {
            self.begin_lesson();
        }
        let window = self.lesson.as_ref().map(|lesson| lesson.window);
        let max_depth = window.map_or(self.warmup.max_depth, |window| window.max_depth);
        let is_first = self.point.log_density.is_nan();
        let transition = conditional.follow(&mut self.point, |density, point| {
            if is_first {
                self.metric = Metric::from_gradient(&point.gradient);
            }
            let kernel = Kernel { metric: &self.metric, step_size: self.step_size, max_depth };
            let transition = self.tree.transition(kernel, density, point, stream);
            if window.is_some() {
                self.history.push(point, &transition, density, stream);
            }
            transition
        });
        let values = statistics(&self.point, &transition);
        self.statistics.iter_mut().zip(values).for_each(|(statistic, value)| statistic.1 = value);
        if phase == Phase::Frozen {
            return Ok(());
        }
        // A step that is far too long at the start must shrink faster than the tuner's gain allows.
        let arrived = window.is_none_or(|window| window.arrived);
        if !arrived && transition.steps == 1 && transition.diverged {
            self.tuner.doubt(0.0);
        }
        self.step_size = self.tuner.update(&transition, arrived);
        self.learn_metric(&transition);
        Ok(())
    }

    saves_fields!(
        warmup.target_accept,
        point,
        metric,
        step_size,
        tuner,
        history,
        schedule,
        lesson,
        record,
        is_tuned,
        phase
    );

    fn is_tuned(&self) -> bool {
        self.is_tuned
    }

    fn statistics(&self) -> &[(&'static str, f64)] {
        // The chain records the log density itself.
        &self.statistics[1..]
    }

    fn open_acceptance(&self) -> Option<f64> {
        self.is_open.then(|| self.warmup.target_accept.unwrap_or(USUAL_ACCEPTANCE))
    }

    fn aim_for(&mut self, acceptance: f64) {
        self.warmup.target_accept = Some(acceptance);
        self.tuner = Tuner::new(Some(acceptance));
    }
}
