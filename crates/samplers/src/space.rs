//! Which coordinates of a position are continuous, and which are whole numbers.

use flujo_core::{BlockKind, Layout, SampleError};
use serde::{Deserialize, Serialize};

/// Whole numbers stay within ± this, 2⁵², where their sums and differences are exact.
const LIMIT: f64 = (1_u64 << 52) as f64;

/// A coordinate that takes the whole numbers from `lower` to `upper`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Integer {
    pub coordinate: usize,
    /// Its variable's index in the layout.
    pub variable: usize,
    pub lower: f64,
    pub upper: f64,
}

impl Integer {
    /// The number of values.
    pub(crate) fn count(&self) -> f64 {
        self.upper - self.lower + 1.0
    }

    /// Whether the target states a lower and an upper bound.
    pub(crate) fn has_bounds(&self) -> [bool; 2] {
        [self.lower > -LIMIT, self.upper < LIMIT]
    }

    pub(crate) fn contains(&self, value: f64) -> bool {
        (self.lower..=self.upper).contains(&value)
    }
}

/// A layout's coordinates, by kind.
pub(crate) struct Space<'l> {
    pub layout: &'l Layout,
    pub continuous: Vec<usize>,
    pub integers: Vec<Integer>,
}

impl<'l> Space<'l> {
    /// Fails if a block is of a kind that no step can move, or its bounds leave it no value.
    pub(crate) fn new(layout: &'l Layout) -> Result<Self, SampleError> {
        let (mut continuous, mut integers) = (Vec::new(), Vec::new());
        let failed = |reason| Err(SampleError::Failed { reason });
        for block in layout.blocks() {
            let (variable, coordinates) = (block.variable, block.coordinates.clone());
            let name = &layout.variables()[variable].name;
            let (lower, upper) = match &block.kind {
                BlockKind::Continuous => {
                    continuous.extend(coordinates);
                    continue;
                }
                BlockKind::Integer { lower, upper } => (lower, upper),
                _ => return failed(format!("no step can move `{name}`; use another sampler")),
            };
            if [lower.len(), upper.len()] != [coordinates.len(); 2] {
                return failed(format!(
                    "`{name}` has {} coordinates; give each one lower and one upper bound",
                    coordinates.len()
                ));
            }
            for (coordinate, (&from, &to)) in coordinates.zip(lower.iter().zip(upper)) {
                let (lower, upper) = (from.ceil().max(-LIMIT), to.floor().min(LIMIT));
                if from.is_nan() || to.is_nan() || lower > upper {
                    return failed(format!(
                        "`{}` has the bounds {from} and {to}, with no whole number between them \
                         that is within ±2⁵²; correct them",
                        layout.coordinate_name(coordinate)
                    ));
                }
                integers.push(Integer { coordinate, variable, lower, upper });
            }
        }
        Ok(Self { layout, continuous, integers })
    }

    /// The name of the continuous coordinate with this index among the continuous ones.
    pub(crate) fn continuous_name(&self, index: usize) -> String {
        self.layout.coordinate_name(self.continuous[index])
    }
}
