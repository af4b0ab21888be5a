//! Data and closed forms that the tests share.

use flujo::prelude::*;
use nalgebra::{DMatrix, DVector};

/// Disasters in British coal mines in each year from 1851 to 1961 (Jarrett, 1979).
pub(crate) fn disasters() -> Vec<f64> {
    let digits = "4540143406 3340263354 5314415534 2522342132 2111130010 1100310322 \
                  0111010100 0210001102 3311211112 4200140001 0000010010 1";
    digits.chars().filter_map(|digit| digit.to_digit(10)).map(f64::from).collect()
}

pub(crate) fn switchpoint() -> Model {
    let model = Model::build(|m| {
        let year = m.data("year", Vec::from_iter(1851..=1961));
        let switch = m.param("switch", DiscreteUniform::new(1851.0, 1961.0));
        let early = m.param("early", Exponential::new(1.0));
        let late = m.param("late", Exponential::new(1.0));
        m.observe("y", Poisson::new(year.at_most(switch).select(early, late)), disasters());
    });
    model.unwrap()
}

pub(crate) fn constant_rate() -> Model {
    let model = Model::build(|m| {
        m.observe("y", Poisson::new(m.param("rate", Exponential::new(1.0))), disasters());
    });
    model.unwrap()
}

/// Data whose prior predictive distribution is normal with a mean of 0.
pub(crate) struct Gaussian {
    covariance: DMatrix<f64>,
    values: Vec<f64>,
}

impl Gaussian {
    pub(crate) fn new(values: &[f64], covariance: impl FnMut(usize, usize) -> f64) -> Self {
        let covariance = DMatrix::from_fn(values.len(), values.len(), covariance);
        Self { covariance, values: values.to_vec() }
    }

    /// The distribution of a row given some others.
    pub(crate) fn conditional(&self, row: usize, given: impl IntoIterator<Item = usize>) -> Normal {
        let given = Vec::from_iter(given);
        let own = self.covariance.select_rows(&given).select_columns(&given);
        let cross = self.covariance.column(row).select_rows(&given);
        let weights = own.cholesky().unwrap().solve(&cross);
        let mean = weights.dot(&DVector::from_vec(self.values.clone()).select_rows(&given));
        Normal::new(mean, (self.covariance[(row, row)] - weights.dot(&cross)).sqrt()).unwrap()
    }

    pub(crate) fn score(&self, row: usize, given: impl IntoIterator<Item = usize>) -> f64 {
        self.conditional(row, given).log_density(self.values[row])
    }

    pub(crate) fn others(&self, row: usize) -> impl Iterator<Item = usize> {
        (0..self.values.len()).filter(move |&other| other != row)
    }

    /// The distribution of each row given all the others, from the precision matrix.
    pub(crate) fn left_out(&self) -> Vec<Normal> {
        let precision = self.covariance.clone().cholesky().unwrap().inverse();
        let pulls = &precision * DVector::from_vec(self.values.clone());
        let law = |row: usize| {
            let own = precision[(row, row)];
            Normal::new(self.values[row] - pulls[row] / own, own.sqrt().recip()).unwrap()
        };
        (0..self.values.len()).map(law).collect()
    }

    pub(crate) fn loo(&self) -> Vec<f64> {
        self.left_out().iter().zip(&self.values).map(|(law, &y)| law.log_density(y)).collect()
    }

    pub(crate) fn log_evidence(&self) -> f64 {
        (0..self.values.len()).map(|row| self.score(row, 0..row)).sum()
    }
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}

#[track_caller]
pub(crate) fn assert_all_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_near = |(found, expected): (&f64, &f64)| (found - expected).abs() <= tolerance;
    let are_near = found.len() == expected.len() && found.iter().zip(expected).all(is_near);
    assert!(are_near, "{found:.4?} is not within {tolerance} of\n{expected:.4?}");
}
