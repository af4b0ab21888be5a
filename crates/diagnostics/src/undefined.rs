//! Why a statistic does not exist.

/// The reason that a statistic does not exist for some draws.
///
/// It stands where other libraries return NaN, which a test such as `rhat > 1.01` takes for good.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Undefined {
    /// There are no chains, or they are too short.
    #[error("too few draws: {found} a chain, of at least {needed}")]
    TooFewDraws {
        /// The number of draws in each chain.
        found: usize,
        /// The fewest that the statistic needs.
        needed: usize,
    },
    /// A draw is NaN or infinite. This is the first such draw.
    #[error("draw {draw} of chain {chain} is {value}")]
    NotFinite {
        /// The chain, counted from 0.
        chain: usize,
        /// The position in the chain, counted from 0.
        draw: usize,
        /// The value found.
        value: f64,
    },
    /// The draws differ by no more than the rounding error of numbers of their size.
    #[error("every draw is the same")]
    Constant,
    /// The draws vary, but the function of them that the statistic looks at does not. For example,
    /// every draw of a coin is at or below its 95% quantile.
    #[error("too many draws are tied")]
    Tied,
    /// The probability of a quantile is not in [0, 1].
    #[error("a probability is a number from 0 to 1, not {0}")]
    Probability(f64),
    /// The mass of an interval is not in (0, 1].
    #[error("the mass of an interval is above 0 and at most 1, such as 0.94, not {0}")]
    Mass(f64),
    /// An event holds for every draw, or for none.
    #[error("the event holds for every draw or for none; take more draws to see both outcomes")]
    OneOutcome,
    /// The statistic is about Markov chains, and the draws are in no order.
    #[error("the draws are not from Markov chains")]
    NotChains,
    /// The statistic is about spread, and there is only a point, such as a mode.
    #[error("a single point says nothing of uncertainty")]
    Point,
    /// There are too few of something.
    #[error("too few {what}: {found}, of at least {needed}")]
    TooFew { what: &'static str, found: usize, needed: usize },
    /// Two inputs that should match in size do not.
    #[error("there are {found} {what}, but there must be {expected}")]
    Length { what: &'static str, found: usize, expected: usize },
    /// A value is not of the kind that the statistic needs. This is the first such value.
    #[error("`{what}[{index}]` is {value}, but must be {expected}")]
    Invalid { what: &'static str, index: usize, value: f64, expected: &'static str },
    /// The same, in a table.
    #[error("`{what}[{row}, {column}]` is {value}, but must be {expected}")]
    InvalidCell {
        what: &'static str,
        row: usize,
        column: usize,
        value: f64,
        expected: &'static str,
    },
    /// A single number is out of range.
    #[error("{what} is {value:?}, but must be {expected}")]
    Setting { what: &'static str, value: f64, expected: &'static str },
}
