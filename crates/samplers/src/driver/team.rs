//! The processes of a run, of which there is usually one.
//!
//! Each holds every chain and advances only its own. At a pause they exchange what has changed, and
//! each then holds the meetings for itself, with the same result.

use std::time::{Duration, Instant};

use flujo_core::{Group, SampleError, Stop};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::turns::Lane;
use crate::saved::{decode, encode, pack, unpack};
use crate::settings::failed;

#[derive(Clone, Copy)]
pub(super) struct Team<'g> {
    group: Option<&'g dyn Group>,
    /// What the latest exchange took, once all had come to it.
    pub busy: Duration,
}

impl<'g> Team<'g> {
    pub(super) fn new(group: Option<&'g dyn Group>) -> Self {
        Self { group, busy: Duration::ZERO }
    }

    pub(super) fn is_spread(&self) -> bool {
        self.group.is_some()
    }

    pub(super) fn owns(&self, chain: usize) -> bool {
        self.group.is_none_or(|group| chain % group.size() == group.rank())
    }

    /// Every process's value.
    fn gather<T: Serialize + DeserializeOwned>(&self, value: T) -> Vec<T> {
        let Some(group) = self.group else { return vec![value] };
        group.all_gather(&encode(&value)).iter().filter_map(|bytes| decode(bytes)).collect()
    }

    /// An error for all, if any has one.
    pub(super) fn agree<T>(&self, outcome: Result<T, SampleError>) -> Result<T, SampleError> {
        if !self.is_spread() {
            return outcome;
        }
        let errors = self.gather(outcome.as_ref().err().map(|error| match error.clone() {
            SampleError::Checkpoint { reason } => (0_u8, reason),
            SampleError::Storage { reason } => (1, reason),
            SampleError::Failed { reason } => (2, reason),
            other => (2, other.to_string()),
        }));
        outcome.and_then(|value| match errors.into_iter().flatten().next() {
            None => Ok(value),
            Some((0, reason)) => Err(SampleError::Checkpoint { reason }),
            Some((1, reason)) => Err(SampleError::Storage { reason }),
            Some((_, reason)) => Err(failed(reason)),
        })
    }

    /// Work that the first process does for all.
    pub(super) fn lead<T: Serialize + DeserializeOwned>(
        &self,
        work: impl FnOnce() -> Result<T, SampleError>,
    ) -> Result<T, SampleError> {
        let value = self.agree(self.owns(0).then(work).transpose())?;
        self.gather(value).into_iter().flatten().next().ok_or_else(discord)
    }

    /// Fails unless all have the same value.
    pub(super) fn check_alike(&self, value: impl Serialize) -> Result<(), SampleError> {
        let all = self.gather(encode(&value));
        if all.windows(2).all(|pair| pair[0] == pair[1]) { Ok(()) } else { Err(discord()) }
    }

    /// Whether any should stop, and whether a pause is due for any.
    pub(super) fn poll(&self, stop: Option<Stop>, is_due: bool) -> (Option<Stop>, bool) {
        if !self.is_spread() {
            return (stop, is_due);
        }
        let all = self.gather((stop.map(|stop| stop.name().to_owned()), is_due));
        (all.iter().find_map(|it| it.0.as_deref().map(Stop::from_name)), all.iter().any(|it| it.1))
    }

    pub(super) fn longest(&self, interval: Duration) -> Duration {
        self.gather(interval).into_iter().max().unwrap_or(interval)
    }

    /// Brings the others' lanes up to date. `before` says how far each was at the last exchange.
    pub(super) fn exchange(
        &mut self,
        lanes: &mut [Lane<'_, '_>],
        before: &[usize],
    ) -> Result<(), SampleError> {
        let (Some(group), began) = (self.group, Instant::now()) else { return Ok(()) };
        let mut parts = Vec::new();
        for lane in lanes.iter().filter(|lane| lane.done != before[lane.chain]) {
            let rows = lane.recorder.as_ref().and_then(|recorder| recorder.rows.as_deref());
            parts.push(encode(&(lane.chain, lane.done, rows.unwrap_or_default())));
            parts.push(lane.runner.save()?);
        }
        let mut messages = group.all_gather(&pack(&parts));
        drop((parts, messages.remove(group.rank())));
        let mut take_in = |message: &Vec<u8>| {
            for [news, state] in unpack(message)?.as_chunks().0 {
                let (chain, done, rows): (usize, usize, Vec<f64>) = decode(news)?;
                let lane = lanes.get_mut(chain)?;
                lane.runner.restore(state)?;
                lane.done = done;
                if let Some(recorder) = &mut lane.recorder {
                    recorder.copy(&rows);
                    recorder.rows = Some(rows);
                }
            }
            Some(())
        };
        let outcome = messages.iter().try_for_each(&mut take_in).ok_or_else(discord);
        self.busy = began.elapsed();
        self.agree(outcome)
    }
}

fn discord() -> SampleError {
    failed(
        "the processes of the group differ in their model, data, settings or processor; give each \
         the same",
    )
}
