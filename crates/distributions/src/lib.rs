//! Probability distributions that are right in the tails.
