//! Which elements of a trace a figure shows.

use flujo_core::{Draws, Origin, Trace};
use flujo_diagnostics::Undefined;
use ndarray::ArrayView2;

use super::require_some;
use crate::error::{Result, unsuitable};

pub(super) struct Element<'a> {
    pub name: String,
    /// Chain × draw.
    pub draws: ArrayView2<'a, f64>,
}

enum Source<'a> {
    Whole(&'a Draws),
    One(Element<'a>),
}

impl Source<'_> {
    fn size(&self) -> usize {
        if let Self::Whole(draws) = self { draws.variable().size() } else { 1 }
    }
}

/// The elements of the named variables, or of all if none is named, and a note if there are more
/// than `most`. Then the longest variables are cut first, so that a vector hides no scalar.
pub(super) fn choose<'a>(
    trace: &'a Trace,
    names: &[&str],
    most: usize,
) -> Result<(Vec<Element<'a>>, Option<String>)> {
    require_some(trace.chains() * trace.draws(), "draws")?;
    if trace.run.origin == Origin::Point {
        return Err(unsuitable(Undefined::Point.to_string(), "sample the posterior to draw it"));
    }
    let source = |&name: &&str| match trace.get(name) {
        Ok(draws) => Ok(Source::Whole(draws)),
        Err(_) => {
            trace.element(name).map(|draws| Source::One(Element { name: name.into(), draws }))
        }
    };
    let sources: Vec<_> = match names {
        [] => trace.variables().iter().map(Source::Whole).collect(),
        _ => names.iter().map(source).collect::<std::result::Result<_, _>>()?,
    };
    let count = |each: usize| sources.iter().map(|source| source.size().min(each)).sum::<usize>();
    let total = count(usize::MAX);
    require_some(total, "variables")?;
    let each = (1..=most).rfind(|&each| count(each) <= most).unwrap_or(1);
    let mut elements = Vec::new();
    for source in sources {
        match source {
            Source::Whole(draws) => {
                elements.extend(
                    draws.elements().take(each).map(|(name, draws)| Element { name, draws }),
                );
            }
            Source::One(element) => elements.push(element),
        }
    }
    elements.truncate(most);
    let shown = elements.len();
    let note = || format!("Only {shown} of {total} elements are shown; name others to see them.");
    Ok((elements, (shown < total).then(note)))
}
