//! Draws in increasing order: quantiles, intervals and normal scores of ranks.

use std::ops::Range;

use crate::Undefined;
use crate::plan::Plan;

/// A closed interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The least value in it.
    pub lower: f64,
    /// The greatest value in it.
    pub upper: f64,
}

/// One or more values in increasing order, each with the place that it came from.
#[derive(Clone, Debug)]
pub(crate) struct Order(Vec<(f64, usize)>);

impl Order {
    /// Sorts finite values.
    ///
    /// Plain integers sort much faster than pairs. So each value's leading bits are packed with
    /// its place, and only values whose leading bits agree are then compared in full.
    pub(crate) fn new(values: &[f64]) -> Self {
        let place_mask = values.len().next_power_of_two() as u64 - 1;
        let leading = |value: f64| {
            let bits = value.to_bits();
            (if value.is_sign_negative() { !bits } else { bits | 1 << 63 }) & !place_mask
        };
        let mut keys: Vec<u64> =
            values.iter().enumerate().map(|(place, &x)| leading(x) | place as u64).collect();
        keys.sort_unstable();
        let place = |key: u64| (key & place_mask) as usize;
        for run in keys.chunk_by_mut(|a, b| a ^ b <= place_mask).filter(|run| run.len() > 1) {
            run.sort_unstable_by(|&a, &b| values[place(a)].total_cmp(&values[place(b)]));
        }
        Self(keys.into_iter().map(|key| (values[place(key)], place(key))).collect())
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    /// The value at a sorted position, counted from 0.
    pub(crate) fn at(&self, position: usize) -> f64 {
        self.0[position].0
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|&(value, _)| value)
    }

    /// Each run of equal values: its sorted positions, and its values with their places.
    pub(crate) fn ties(&self) -> impl Iterator<Item = (Range<usize>, &[(f64, usize)])> {
        self.0.chunk_by(|a, b| a.0 == b.0).scan(0, |end, tied| {
            *end += tied.len();
            Some((*end - tied.len()..*end, tied))
        })
    }

    /// The number of values that are at most `bound`.
    pub(crate) fn count_up_to(&self, bound: f64) -> usize {
        self.0.partition_point(|&(value, _)| value <= bound)
    }

    /// The share of values that are at most `bound`.
    pub(crate) fn share_up_to(&self, bound: f64) -> f64 {
        self.count_up_to(bound) as f64 / self.count() as f64
    }

    pub(crate) fn quantile(&self, probability: f64) -> Result<f64, Undefined> {
        check_probability(probability).map(|probability| self.interpolate(probability))
    }

    /// Interpolates linearly at the rank `1 + (S − 1) p`.
    fn interpolate(&self, probability: f64) -> f64 {
        let rank = 1.0 + (self.count() - 1) as f64 * probability;
        let (below, above) = (self.at(rank as usize - 1), self.at(rank.ceil() as usize - 1));
        ((1.0 - rank.fract()) * below + rank.fract() * above).clamp(below, above)
    }

    pub(crate) fn median(&self) -> f64 {
        self.interpolate(0.5)
    }

    pub(crate) fn interquartile_range(&self) -> f64 {
        self.interpolate(0.75) - self.interpolate(0.25)
    }

    pub(crate) fn equal_tailed(&self, mass: f64) -> Result<Interval, Undefined> {
        let tail = 0.5 * (1.0 - check_mass(mass)?);
        Ok(Interval { lower: self.interpolate(tail), upper: self.interpolate(1.0 - tail) })
    }

    /// `⌊mass · S⌋`, but below `S`: how many places apart the ends of an interval are.
    pub(crate) fn span(&self, mass: f64) -> Result<usize, Undefined> {
        // Without the nudge, 0.29 × 100 would round down to 28.
        let span = check_mass(mass)? * self.count() as f64 * (1.0 + 2.0 * f64::EPSILON);
        Ok((span as usize).min(self.count() - 1))
    }

    pub(crate) fn hdi(&self, mass: f64) -> Result<Interval, Undefined> {
        Ok(self.narrowest(0..self.count(), self.span(mass)?))
    }

    /// The first of the narrowest intervals `[xᵢ, xᵢ₊ₖ]` within some positions, where `k = span`.
    pub(crate) fn narrowest(&self, positions: Range<usize>, span: usize) -> Interval {
        let half_width = |interval: &Interval| half_distance(interval.lower, interval.upper);
        let candidates = (positions.start..positions.end - span)
            .map(|start| Interval { lower: self.at(start), upper: self.at(start + span) });
        let narrowest = candidates.min_by(|a, b| half_width(a).total_cmp(&half_width(b)));
        narrowest.expect("the span is below the number of positions")
    }

    /// The order of the distances from the median, halved. Each side of the median is in order
    /// already, so this is a merge, from the two ends inwards.
    pub(crate) fn folded(&self) -> Self {
        let count = self.count();
        let median = self.at((count - 1) / 2).midpoint(self.at(count / 2));
        // The bits of numbers from 0 up are in the same order as they are, and compare faster.
        let distances: Vec<u64> =
            self.0.iter().map(|&(value, _)| half_distance(value, median).to_bits()).collect();
        let mut folded = vec![(0.0, 0); count];
        let (mut low, mut high) = (0, count);
        for slot in folded.iter_mut().rev() {
            let take_low = distances[low] > distances[high - 1];
            let taken = std::hint::select_unpredictable(take_low, low, high - 1);
            *slot = (f64::from_bits(distances[taken]), self.0[taken].1);
            low += usize::from(take_low);
            high -= usize::from(!take_low);
        }
        Self(folded)
    }

    /// The normal score of each draw's rank among the half chains, in the draws' own order. Ties
    /// share their mean rank.
    pub(crate) fn scores(&self, plan: &Plan) -> Vec<f64> {
        let table = plan.scores();
        let count = plan.split_count();
        let mut scores = vec![0.0; count];
        let mut first = 0;
        for tied in self.0.chunk_by(|a, b| a.0 == b.0) {
            // Most draws have no tie, and need no counting.
            if let &[(_, place)] = tied
                && place < count
            {
                scores[place] = table[2 * first];
                first += 1;
                continue;
            }
            let places = tied.iter().map(|&(_, place)| place).filter(|&place| place < count);
            let end = first + places.clone().count();
            places.for_each(|place| scores[place] = table[first + end - 1]);
            first = end;
        }
        scores
    }
}

/// `|a − b| / 2`, which cannot overflow.
pub(crate) fn half_distance(a: f64, b: f64) -> f64 {
    (0.5 * a - 0.5 * b).abs()
}

pub(crate) fn check_probability(probability: f64) -> Result<f64, Undefined> {
    let valid = (0.0..=1.0).contains(&probability);
    if valid { Ok(probability) } else { Err(Undefined::Probability(probability)) }
}

pub(crate) fn check_mass(mass: f64) -> Result<f64, Undefined> {
    if mass > 0.0 && mass <= 1.0 { Ok(mass) } else { Err(Undefined::Mass(mass)) }
}
