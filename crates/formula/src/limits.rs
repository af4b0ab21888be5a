//! The sizes beyond which a formula is refused, before any memory is set aside for it.

use crate::FormulaError;
use crate::error::Result;

pub(crate) struct Limit {
    pub most: usize,
    what: &'static str,
    way_out: &'static str,
}

const fn limit(most: usize, what: &'static str, way_out: &'static str) -> Limit {
    Limit { most, what, way_out }
}

const IN_RUST: &str = "write the model in Rust, with the predictors as one matrix";
const LOWER_ORDER: &str = "use interactions of lower order, or write the model in Rust";

pub(crate) const LENGTH: Limit = limit(100_000, "the bytes of a formula", IN_RUST);
pub(crate) const NESTING: Limit =
    limit(50, "the nesting of a formula", "compute the inner part as a column");
pub(crate) const TERMS: Limit = limit(2000, "the terms that a formula expands to", LOWER_ORDER);
pub(crate) const PRODUCTS: Limit =
    limit(1_000_000, "the terms that are formed while a formula is expanded", LOWER_ORDER);
pub(crate) const ORDER: Limit = limit(8, "the variables in one interaction", LOWER_ORDER);
pub(crate) const COLUMNS: Limit = limit(
    200_000,
    "the columns that a formula expands to",
    "give a factor with many levels a group effect, as in `(1 | g)`",
);
pub(crate) const NUMERIC_COLUMNS: Limit =
    limit(5000, "the numeric columns that a formula expands to", IN_RUST);
pub(crate) const COMPUTED: Limit = limit(
    1 << 27,
    "the numbers in the columns that a formula computes",
    "use smaller bases or fewer interactions",
);
pub(crate) const DEGREE: Limit = limit(20, "a degree", "use `bs(x, df=..)` or `hsgp(x)`");
pub(crate) const SPLINES: Limit = limit(500, "the columns of a spline", "use `hsgp(x)`");
pub(crate) const EFFECTS: Limit = limit(
    50,
    "the effects in one group term",
    "write `(1 | g:a)` in place of `(a | g)` for a factor with many levels",
);
pub(crate) const VARYING: Limit =
    limit(500, "the group effects and processes of a formula", "write the model in Rust");
pub(crate) const CATEGORIES: Limit =
    limit(100, "the categories of an outcome", "merge some, or choose a family for numbers");
pub(crate) const POINTS: Limit = limit(2000, "the distinct points of `gp()`", "use `hsgp()`");
pub(crate) const FUNCTIONS: Limit =
    limit(8192, "the basis functions of `hsgp()`", "lower `m`, or leave it out to have it chosen");

impl Limit {
    pub(crate) fn check(&self, count: usize) -> Result<usize> {
        let Self { most: limit, what, way_out } = *self;
        match count <= limit {
            true => Ok(count),
            false => Err(FormulaError::Limit { what: what.to_owned(), limit, way_out }),
        }
    }
}
