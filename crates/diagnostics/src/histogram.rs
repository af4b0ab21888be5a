//! Counts in bins.

use ndarray::{AsArray, Dimension};

use crate::{Ecdf, Undefined, input};

/// The most bins that are chosen unasked.
const MOST_CHOSEN: f64 = 100.0;
const MOST_BINS: usize = 10_000_000;

/// How to make a [`Histogram`].
///
/// By default the bins span the values, and their number is the greater of Sturges's and that of
/// Freedman and Diaconis, up to 100. Whole numbers get bins that are centred on them, and that hold
/// equally many of them.
///
/// ```
/// use flujo_diagnostics::Binning;
///
/// let histogram = Binning::default().count(2).histogram(&[0.0, 0.5, 3.5, 4.0, 1.0])?;
/// assert_eq!(histogram.counts, [3.0, 2.0]);
/// assert_eq!(histogram.widths(), [2.0, 2.0]);
/// # Ok::<(), flujo_diagnostics::Undefined>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Binning<'a> {
    count: Option<usize>,
    range: Option<(f64, f64)>,
    edges: Option<&'a [f64]>,
    weights: Option<&'a [f64]>,
}

impl<'a> Binning<'a> {
    /// Uses this many bins of equal width, up to ten million.
    pub fn count(self, count: usize) -> Self {
        Self { count: Some(count), ..self }
    }

    /// Makes the bins span this range.
    pub fn range(self, lower: f64, upper: f64) -> Self {
        Self { range: Some((lower, upper)), ..self }
    }

    /// Uses these edges, whatever the count and the range.
    pub fn edges(self, edges: &'a [f64]) -> Self {
        Self { edges: Some(edges), ..self }
    }

    /// Counts each value by its weight.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Counts the values. A bin holds its lower edge, and the last bin its upper edge too.
    ///
    /// # Errors
    ///
    /// If there are no values or one is not finite, the weights are not valid, or the settings give
    /// no bins.
    pub fn histogram<'b, D: Dimension>(
        self,
        values: impl AsArray<'b, f64, D>,
    ) -> Result<Histogram, Undefined> {
        let values = input::finite("values", values.into())?;
        self.weights.map(|weights| input::weights(weights, values.len())).transpose()?;
        let edges = match self.edges {
            Some(edges) => check_edges(edges)?,
            None => self.choose(&Ecdf::new(&values, self.weights)?)?,
        };
        let (mut counts, mut outside) = (vec![0.0; edges.len() - 1], 0.0);
        for (place, &value) in values.iter().enumerate() {
            let total = bin_of(&edges, value).map_or(&mut outside, |bin| &mut counts[bin]);
            *total += self.weights.map_or(1.0, |weights| weights[place]);
        }
        Ok(Histogram { edges, counts, outside })
    }

    fn choose(&self, ecdf: &Ecdf) -> Result<Vec<f64>, Undefined> {
        let (mut lower, mut upper) = self.range.unwrap_or(ecdf.extremes());
        if self.range.is_some() {
            check_edges(&[lower, upper])?;
        }
        let width = 2.0 * (ecdf.quantile(0.75)? - ecdf.quantile(0.25)?) / ecdf.size.cbrt();
        let by_width = if width > 0.0 { (upper - lower) / width } else { 0.0 };
        let chosen = by_width.max(ecdf.size.log2() + 1.0).min(MOST_CHOSEN).ceil() as usize;
        let free = self.count.is_none() && self.range.is_none();
        if free && ecdf.values().iter().all(|&value| input::is_whole(value)) {
            return Ok(whole_edges(lower, upper, chosen));
        }
        let count = self.count.unwrap_or(if lower == upper { 1 } else { chosen });
        let allowed = (1..=MOST_BINS).contains(&count);
        input::setting("the number of bins", count as f64, "from 1 to ten million", allowed)?;
        if lower == upper {
            let margin = if lower.is_normal() { 0.01 * lower.abs() } else { 0.5 };
            (lower, upper) = ((lower - margin).max(f64::MIN), (upper + margin).min(f64::MAX));
        }
        let mut edges = evenly_spaced(lower, upper, count);
        edges.dedup();
        Ok(edges)
    }
}

fn check_edges(edges: &[f64]) -> Result<Vec<f64>, Undefined> {
    input::at_least("edges", edges.len(), 2)?;
    input::each("edges", edges, "finite", f64::is_finite)?;
    match (1..edges.len()).find(|&index| edges[index] <= edges[index - 1]) {
        Some(index) => {
            let expected = "above the one before";
            Err(Undefined::Invalid { what: "edges", index, value: edges[index], expected })
        }
        None => Ok(edges.to_vec()),
    }
}

/// The ends of `cells` equal parts of a range. The last is exactly `upper`.
pub(crate) fn evenly_spaced(lower: f64, upper: f64, cells: usize) -> Vec<f64> {
    // Halves keep the widest range from overflowing.
    let half_step = (0.5 * upper - 0.5 * lower) / cells as f64;
    let inner = (1..cells).map(|cell| 2.0 * (0.5 * lower + cell as f64 * half_step));
    std::iter::once(lower).chain(inner.map(|x| x.clamp(lower, upper))).chain([upper]).collect()
}

/// A bin for each whole number of a range or, if they are many, at most `count` wider bins.
pub(crate) fn whole_edges(least: f64, greatest: f64, count: usize) -> Vec<f64> {
    let numbers = greatest - least + 1.0;
    let width = if numbers <= MOST_CHOSEN { 1.0 } else { (numbers / count as f64).ceil() };
    (0..=(numbers / width).ceil() as usize).map(|bin| least - 0.5 + bin as f64 * width).collect()
}

pub(crate) fn bin_of(edges: &[f64], value: f64) -> Option<usize> {
    let last = edges.len() - 1;
    let inside = (edges[0]..=edges[last]).contains(&value);
    inside.then(|| edges[1..last].partition_point(|&edge| edge <= value))
}

/// Values counted in [`Binning`].
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    /// The edges, in increasing order: one more than there are bins.
    pub edges: Vec<f64>,
    /// The number of values in each bin, or the sum of their weights.
    pub counts: Vec<f64>,
    /// The same for the values that are in no bin.
    pub outside: f64,
}

impl Histogram {
    /// The middle of each bin.
    pub fn centres(&self) -> Vec<f64> {
        self.edges.windows(2).map(|ends| ends[0].midpoint(ends[1])).collect()
    }

    /// The width of each bin, which is its exposure if events are binned by time.
    pub fn widths(&self) -> Vec<f64> {
        self.edges.windows(2).map(|ends| ends[1] - ends[0]).collect()
    }

    /// Each bin's share of all the values, over its width.
    pub fn density(&self) -> Vec<f64> {
        let total = self.counts.iter().sum::<f64>() + self.outside;
        self.counts.iter().zip(self.widths()).map(|(count, width)| count / total / width).collect()
    }
}
