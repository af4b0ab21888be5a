//! Reads `expected.txt`, whose head explains its rules, and holds results to it.

use flujo::core::Estimate;

use super::course::Found;
use crate::Result;

pub(super) struct Expectation {
    pub name: &'static str,
    stated: &'static str,
    rule: &'static str,
}

/// The lines under an analysis's heading.
pub(super) fn of(id: &str) -> Result<Vec<Expectation>> {
    let heading = format!("[{id}]");
    let lines = include_str!("../expected.txt").lines().skip_while(|line| *line != heading).skip(1);
    let lines = lines.take_while(|line| !line.starts_with('['));
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let expectations = lines.map(Expectation::read).collect::<Result<Vec<_>>>()?;
    if expectations.is_empty() { Err("nothing is expected of it".into()) } else { Ok(expectations) }
}

impl Expectation {
    fn read(line: &'static str) -> Result<Self> {
        match line.split(" | ").map(str::trim).collect::<Vec<_>>()[..] {
            [name, rule, stated] => Ok(Self { name, stated, rule }),
            _ => Err(format!("`{line}` is not `name | rule | stated`").into()),
        }
    }

    /// # Errors
    ///
    /// What was found, beside what was stated.
    pub(super) fn check(&self, found: &Found) -> std::result::Result<(), String> {
        let Self { name, stated, rule } = self;
        let (is_met, shown) = match found {
            Found::Text(text) => {
                let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
                let is_met = match *rule {
                    "is" => Some(text == *stated),
                    "says" => Some(text.contains(stated)),
                    _ => None,
                };
                (is_met, format!("\"{text}\""))
            }
            Found::Number(value, sd) => {
                let sd_shown = sd.map(|sd| format!(" ± {:.6}", sd.value)).unwrap_or_default();
                (self.is_met(*value, *sd), format!("{:.6}{sd_shown}", value.value))
            }
        };
        match is_met {
            Some(true) => Ok(()),
            Some(false) => Err(format!("`{name}` is {shown}, against {stated} ({rule})")),
            None => Err(format!("`{name}` is {shown}, to which `{rule} | {stated}` cannot apply")),
        }
    }

    /// There is no answer if the rule, the statement and the result do not suit each other.
    fn is_met(&self, value: Estimate, sd: Option<Estimate>) -> Option<bool> {
        let (stated, stated_sd) = match self.stated.split_once(" ± ") {
            Some((mean, sd)) => (Stated::read(mean)?, Some(Stated::read(sd)?)),
            None => (Stated::read(self.stated)?, None),
        };
        let (rule, size) = match self.rule.split_once(' ') {
            Some((rule, size)) => (rule, Some(size.parse::<f64>().ok()?)),
            None => (self.rule, None),
        };
        // The same test of the mean, and of the sd if one is stated.
        let both = |allowance: &dyn Fn(Stated, Estimate) -> Option<f64>| {
            let holds =
                |stated: Stated, found| Some(stated.is_near(found, allowance(stated, found)?));
            Some(holds(stated, value)? && stated_sd.map_or(Some(true), |one| holds(one, sd?))?)
        };
        let mean_holds = || Some(stated.is_near(value, 0.15 * stated_sd?.value));
        match (rule, size) {
            ("digits", None) => both(&|stated, _| Some(stated.rounding)),
            ("mcse", None) => both(&|stated, found| Some(4.0 * found.error? + stated.rounding)),
            ("within", Some(size)) => both(&|_, _| Some(size)),
            ("relative", Some(size)) => both(&|stated, _| Some(size * stated.value.abs())),
            ("mean", None) => mean_holds(),
            ("run", None) => {
                Some(mean_holds()? && stated_sd?.is_near(sd?, 0.15 * stated_sd?.value))
            }
            ("factor", Some(size)) => {
                Some((1.0 / size..=size).contains(&(value.value / stated.value)))
            }
            ("above", None) => Some(value.value > stated.value),
            ("below", None) => Some(value.value < stated.value),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
struct Stated {
    value: f64,
    /// Half a unit of the last digit.
    rounding: f64,
}

impl Stated {
    fn read(text: &str) -> Option<Self> {
        let places = text.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        Some(Self { value: text.parse().ok()?, rounding: 0.5 * 0.1_f64.powi(places as i32) })
    }

    fn is_near(self, found: Estimate, allowance: f64) -> bool {
        (found.value - self.value).abs() <= allowance
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_passes_just_inside_its_tolerance_and_fails_just_outside() {
        let cases = [
            ("x | digits | 1.20", [1.204, 1.0], [1.206, 1.0]),
            ("x | digits | 1.20 ± 1.0", [1.2, 1.04], [1.2, 1.06]),
            ("x | mcse | 1.000 ± 2.000", [1.04, 2.04], [1.041, 2.0]),
            ("x | mcse | 1.000 ± 2.000", [0.96, 1.96], [1.0, 2.041]),
            ("x | within 0.3 | -5", [-5.29, 1.0], [-4.69, 1.0]),
            ("x | relative 0.001 | -100", [-100.09, 1.0], [-100.11, 1.0]),
            ("x | mean | 10 ± 2", [10.29, 9.0], [10.31, 2.0]),
            ("x | run | 10 ± 2", [9.71, 2.29], [10.0, 1.69]),
            ("x | factor 2 | 4", [2.01, 1.0], [8.01, 1.0]),
            ("x | above | 0", [1.0, 1.0], [0.0, 1.0]),
            ("x | below | 0", [-1.0, 1.0], [0.0, 1.0]),
        ];
        for (line, inside, outside) in cases {
            let passes = |numbers: [f64; 2]| {
                let [mean, sd] = numbers.map(|value| Estimate { value, error: Some(0.01) });
                Expectation::read(line).unwrap().check(&Found::Number(mean, Some(sd))).is_ok()
            };
            assert!(passes(inside) && !passes(outside) && !passes([f64::NAN; 2]), "{line}");
        }
        let no_error = Found::Number(Estimate { value: 1.0, error: None }, None);
        for line in ["x | mcse | 1", "x | run | 1 ± 1", "x | digts | 1", "x | says | 1"] {
            assert!(Expectation::read(line).unwrap().check(&no_error).is_err(), "{line}");
        }
    }
}
