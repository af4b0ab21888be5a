//! What a formula has stated in a model.

use std::collections::HashMap;

use flujo_core::UnknownName;
use flujo_model::{Builder, Expr};

/// The expressions of a formula, from [`Regression::add_to`](crate::Regression::add_to).
///
/// A name that matches nothing fails the build.
pub struct Expressions<'b, 'g> {
    pub(super) m: &'b Builder<'g>,
    pub(super) predictors: Vec<Expr<'g>>,
    pub(super) parameters: HashMap<String, Expr<'g>>,
    pub(super) variables: HashMap<String, Expr<'g>>,
    pub(super) columns: HashMap<String, Expr<'g>>,
}

impl<'g> Expressions<'_, 'g> {
    /// The linear predictor, on the link's scale. For a categorical outcome it is a matrix, with a
    /// column for each level after the first.
    pub fn predictor(&self) -> Expr<'g> {
        match self.predictors[..] {
            [only] => only,
            _ => self.m.stack(self.predictors.clone()).transpose(),
        }
    }

    /// One of the family's [parameters](crate::Likelihood::parameters), such as `mu`, on its own
    /// scale. Categorical and ordinal outcomes have only the predictor.
    pub fn parameter(&self, name: &str) -> Expr<'g> {
        self.find("parameter", &self.parameters, name)
    }

    /// A variable, such as `x`, `1|g` or `hsgp(x)`.
    pub fn variable(&self, name: &str) -> Expr<'g> {
        self.find("variable", &self.variables, name)
    }

    /// A column that the formula has stated. A factor gives each row's position among its levels.
    pub fn column(&self, name: &str) -> Expr<'g> {
        self.find("column", &self.columns, name)
    }

    fn find(&self, kind: &str, known: &HashMap<String, Expr<'g>>, name: &str) -> Expr<'g> {
        known.get(name).copied().unwrap_or_else(|| {
            let mut names: Vec<_> = known.keys().collect();
            names.sort_unstable();
            self.m.fail(UnknownName::new(kind, name, names).into());
            f64::NAN.into()
        })
    }
}
