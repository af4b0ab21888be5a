//! Markov chain Monte Carlo for any log density.
