//! The member under which a sample is most likely.

use std::cell::Cell;

use ndarray::Array1;

use super::ElicitError;
use super::descend::{Chart, Descent, End, axes, descend};
use super::role::Frame;
use super::solve::Point;
use super::space::{Candidates, Space};

/// The log densities of the member with these parameters, at these values.
type LogDensities<'a> = &'a dyn Fn(&[f64], &[f64]) -> Option<Array1<f64>>;

/// The most distinct values on which several starts are tried.
const SKETCH: usize = 2000;

/// The [`Search::work`] after which no more peaks are looked for.
const MOST_WORK: usize = 200_000_000;

/// Distinct values in rising order, each with its share of the sample.
struct Tally {
    values: Vec<f64>,
    shares: Vec<f64>,
}

impl Tally {
    fn new(sorted: &[f64]) -> Self {
        let runs = sorted.chunk_by(|left, right| left == right);
        let (values, shares) =
            runs.map(|run| (run[0], run.len() as f64 / sorted.len() as f64)).unzip();
        Self { values, shares }
    }

    /// Summed in groups, since the rounding of one long sum would blur the differences taken of it.
    fn mean(&self, terms: &[f64]) -> f64 {
        let groups = terms.chunks(256).zip(self.shares.chunks(256));
        groups
            .map(|(terms, shares)| terms.iter().zip(shares).map(|(t, s)| t * s).sum::<f64>())
            .sum()
    }
}

pub(super) fn maximise(
    candidates: Candidates,
    sample: &[f64],
    log_densities: LogDensities,
) -> Result<Vec<f64>, ElicitError> {
    let refuse = |index: usize, expected: &str| {
        ElicitError::unless(false, format_args!("sample[{index}]"), sample[index], expected)
    };
    ElicitError::unless(!sample.is_empty(), "sample.len()", 0.0, "at least 1")?;
    sample.iter().position(|x| !x.is_finite()).map_or(Ok(()), |index| refuse(index, "finite"))?;
    let mut sorted = sample.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let quantile = |p: f64| sorted[(p * (sorted.len() - 1) as f64).round() as usize];
    let [least, low, centre, high, most] = [0.0, 0.2, 0.5, 0.8, 1.0].map(quantile);
    let whole = Tally::new(&sorted);
    let sketch = (whole.values.len() > SKETCH).then(|| {
        Tally::new(
            &(0..SKETCH)
                .map(|index| quantile(index as f64 / (SKETCH - 1) as f64))
                .collect::<Vec<_>>(),
        )
    });

    // A heavy-tailed fit is as wide as the bulk, and a light-tailed one as the outliers make it.
    let [bulk, range] =
        [(low, high), (least, most)].map(|(from, to)| Frame::spanning(from, to).width);
    let widths =
        [(bulk > 0.0).then_some(bulk), (bulk == 0.0 || range > 100.0 * bulk).then_some(range)];
    let mut fits = Vec::new();
    for width in widths.into_iter().flatten() {
        let space = Space::new(candidates, Frame { centre, width, least, most, is_covered: true })?;
        let search = Search { space, log_densities, work: Cell::new(0) };
        let starts = search.space.seeds([(0.2, low), (0.8, high)]).zip(search.space.starts());
        let fit = |start: Point| search.fit(sketch.as_ref().unwrap_or(&whole), start);
        let best = starts.flat_map(<[Point; 2]>::from).filter_map(fit).take(6).reduce(better);
        let best = best.and_then(|best| match sketch {
            Some(_) => search.fit(&whole, best.point),
            None => Some(search.hop(&whole, best)),
        });
        match best {
            // The parameters stand in for the point, which means nothing outside its own space.
            Some(best) => {
                fits.push(Descent { point: search.space.values(&best.point).into(), ..best })
            }
            None => {
                let expected = format!(
                    "a value at which this {} has a finite, positive density",
                    candidates.family
                );
                search.impossible(sample).map_or(Ok(()), |index| refuse(index, &expected))?;
            }
        }
    }
    let best = fits.into_iter().reduce(better).filter(|best| best.end != End::Runaway);
    best.map(|best| best.point.as_slice().to_vec())
        .ok_or(ElicitError::NoMaximum { family: candidates.family, quantity: "likelihood" })
}

/// Many likelihoods grow without bound as the distribution shrinks onto one value, so any proper
/// maximum is preferred to a runaway.
fn better(best: Descent, next: Descent) -> Descent {
    let rank =
        |descent: &Descent, margin: f64| (descent.end == End::Runaway, descent.cost + margin);
    if rank(&next, 1e-11) < rank(&best, 0.0) { next } else { best }
}

struct Search<'a> {
    space: Space<'a>,
    log_densities: LogDensities<'a>,
    /// The number of densities computed, with an allowance for each call.
    work: Cell<usize>,
}

impl Search<'_> {
    /// The peak of the likelihood that lies uphill from `start`.
    fn fit(&self, tally: &Tally, start: Point) -> Option<Descent> {
        let space = &self.space;
        let cost = |point: &Point| {
            self.work.set(self.work.get() + tally.values.len() + 200);
            let terms = (self.log_densities)(&space.values(point), &tally.values);
            terms.and_then(|terms| Some(-tally.mean(terms.as_slice()?))).unwrap_or(f64::NAN)
        };
        let descent = descend(&|point| Chart::flat(space, point), &cost, start)?;
        // A distribution that shrinks onto one value is stopped only by rounding.
        let member = space.member(&descent.point)?;
        let spread = member.quantile(0.9) - member.quantile(0.1);
        let has_collapsed = !space.support.discrete && spread < 1e-9 * space.frame.width;
        Some(if has_collapsed { Descent { end: End::Runaway, ..descent } } else { descent })
    }

    /// A density with a kink gives the likelihood a small peak at each value, so from one such peak
    /// the search is repeated nearby for as long as that helps.
    fn hop(&self, tally: &Tally, mut best: Descent) -> Descent {
        while matches!(best.end, End::Rough | End::Edge) {
            let Some(chart) = Chart::flat(&self.space, &best.point) else { break };
            let before = best.cost;
            for length in [0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.6, 1.2] {
                let sides = axes(chart.dimension).skip(2 * chart.dimension - 2);
                let starts = sides.filter_map(|axis| (chart.place)(&(axis * length)));
                let affordable = starts.take_while(|_| self.work.get() < MOST_WORK);
                best = affordable.filter_map(|start| self.fit(tally, start)).fold(best, better);
            }
            if best.cost > before - 1e-9 {
                break;
            }
        }
        best
    }

    /// The index of the least value whose density is 0 or infinite.
    fn impossible(&self, sample: &[f64]) -> Option<usize> {
        let mut starts = self.space.starts();
        let terms =
            starts.find_map(|start| (self.log_densities)(&self.space.values(&start), sample))?;
        let faults = (0..sample.len()).filter(|&index| !terms[index].is_finite());
        faults.min_by(|&i, &j| sample[i].total_cmp(&sample[j]))
    }
}
