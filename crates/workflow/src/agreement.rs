//! Whether the ranks of a group have been given the same work.

use flujo_core::{Fingerprint, Group, SampleError, Trace};
use flujo_model::{Identity, Model};

/// Fails on every rank unless all have the same value. `what` names it.
pub(crate) fn agree(group: &dyn Group, what: &str, value: &str) -> Result<(), SampleError> {
    compare(group, value, |first, other| (first != other).then(|| what.to_owned()))
}

/// Fails on every rank unless all have the same model and data.
pub(crate) fn agree_on_model(group: &dyn Group, model: &Model) -> Result<(), SampleError> {
    let identity = model.identity().map_or_else(|error| error.to_string(), |it| it.to_string());
    compare(group, &identity, |first, other| {
        let difference = match [first, other].map(str::parse::<Identity>) {
            [Ok(first), Ok(other)] => first.difference(&other)?,
            _ => "one of them cannot be evaluated".to_owned(),
        };
        Some(format!("their models or data ({difference})"))
    })
}

/// A short text that tells these draws from others.
pub(crate) fn digest(trace: &Trace) -> String {
    let values = trace.variables().iter().flat_map(|draws| draws.flat()).copied();
    format!("{:?} {:?}", trace.run.seed, Fingerprint::of(values))
}

fn compare(
    group: &dyn Group,
    own: &str,
    difference: impl Fn(&str, &str) -> Option<String>,
) -> Result<(), SampleError> {
    let all = group.all_gather(own.as_bytes());
    let text = |rank: usize| String::from_utf8_lossy(&all[rank]);
    let found = (1..all.len()).find_map(|rank| Some((rank, difference(&text(0), &text(rank))?)));
    found.map_or(Ok(()), |(rank, what)| {
        let reason = format!("ranks 0 and {rank} differ in {what}; give every rank the same");
        Err(SampleError::Failed { reason })
    })
}
