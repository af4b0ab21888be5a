//! Coordinates that are numbers or times, as labels.

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};

/// A stored number. An integer is not made a float, since a count of nanoseconds has more digits.
#[derive(Clone, Copy)]
pub(super) enum Number {
    Whole(i128),
    Single(f32),
    Double(f64),
}

impl From<Number> for f64 {
    fn from(number: Number) -> Self {
        match number {
            Number::Whole(number) => number as Self,
            Number::Single(number) => number.into(),
            Number::Double(number) => number,
        }
    }
}

/// The label of each position, unless the coordinate only counts them from 0.
pub(super) fn labels(coordinate: &[Number], units: Option<&str>) -> Option<Vec<String>> {
    if let Some(times) = units.and_then(|units| times(coordinate, units)) {
        return Some(times);
    }
    let counts = |(at, &number): (usize, &Number)| f64::from(number) == at as f64;
    let label = |number: &Number| match number {
        Number::Whole(number) => number.to_string(),
        Number::Single(number) => number.to_string(),
        Number::Double(number) => number.to_string(),
    };
    (!coordinate.iter().enumerate().all(counts)).then(|| coordinate.iter().map(label).collect())
}

/// ISO dates, if the units are such as `days since 2020-01-01`. Times are shown if any has one.
fn times(coordinate: &[Number], units: &str) -> Option<Vec<String>> {
    let (unit, epoch) = units.split_once(" since ")?;
    let epoch: DateTime =
        epoch.trim().trim_end_matches("UTC").trim_end_matches([' ', 'Z']).parse().ok()?;
    let nanoseconds: i128 = match unit.trim().trim_end_matches('s') {
        "day" => 86_400_000_000_000,
        "hour" => 3_600_000_000_000,
        "minute" => 60_000_000_000,
        "second" => 1_000_000_000,
        "millisecond" => 1_000_000,
        "microsecond" => 1_000,
        "nanosecond" => 1,
        _ => return None,
    };
    let time = |&number: &Number| {
        let elapsed = match (number, f64::from(number) * nanoseconds as f64) {
            (Number::Whole(count), _) => count.checked_mul(nanoseconds)?,
            (_, elapsed) => elapsed.is_finite().then(|| elapsed.round() as i128)?,
        };
        let seconds = SignedDuration::from_secs((elapsed / 1_000_000_000).try_into().ok()?);
        let rest = SignedDuration::from_nanos((elapsed % 1_000_000_000) as i64);
        epoch.checked_add(seconds).and_then(|time| time.checked_add(rest)).ok()
    };
    let times: Vec<_> = coordinate.iter().map(time).collect::<Option<_>>()?;
    let are_dates = times.iter().all(|time| time.time() == Time::midnight());
    let label =
        |time: &DateTime| if are_dates { time.date().to_string() } else { time.to_string() };
    Some(times.iter().map(label).collect())
}
