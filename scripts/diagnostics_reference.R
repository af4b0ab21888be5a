# Writes the values of R's posterior package that flujo-diagnostics is tested against.
#
#     Rscript scripts/diagnostics_reference.R > crates/diagnostics/tests/suite/posterior.csv
#
# The tests make the same chains in chains.rs. Both use only arithmetic that IEEE 754 rounds
# exactly, so the draws agree to the last bit and need no storing.

suppressPackageStartupMessages(library(posterior))

# The minimal standard generator, as draw x chain.
stream <- function(chains, draws) {
  state <- 12345
  values <- numeric(chains * draws)
  for (k in seq_along(values)) {
    state <- (48271 * state) %% 2147483647
    values[k] <- state / 2147483647
  }
  matrix(values, draws, chains)
}

autoregressive <- function(u, coefficient) {
  x <- u - 0.5
  for (draw in 2:nrow(x)) x[draw, ] <- coefficient * x[draw - 1, ] + x[draw, ]
  x
}

kinds <- list(
  independent = function(u) u,
  well_behaved = function(u) autoregressive(u, 0.3),
  sticky = function(u) autoregressive(u, 0.98),
  antithetic = function(u) autoregressive(u, -0.7),
  heavy_tailed = function(u) autoregressive(0.5 + (u - 0.5) / (u * (1 - u)), 0.5),
  tied = function(u) floor(3 * autoregressive(u, 0.6)),
  shifted = function(u) autoregressive(u, 0.3) + 0.2 * col(u),
  stretched = function(u) autoregressive(u, 0.3) * col(u)
)
shapes <- list(c(4, 1000), c(3, 333), c(1, 101), c(2, 13), c(4, 9), c(2, 20000))
probabilities <- c(0, 0.1, 0.5, 0.975, 1)

statistics <- function(x) {
  at_probabilities <- function(name, f) {
    setNames(f(x, probabilities, names = FALSE), paste(name, probabilities))
  }
  c(
    mean = mean(x), sd = sd(x), rhat = rhat(x),
    ess_bulk = ess_bulk(x), ess_tail = ess_tail(x), ess_mean = ess_mean(x), ess_sd = ess_sd(x),
    mcse_mean = mcse_mean(x), mcse_sd = mcse_sd(x),
    at_probabilities("quantile", quantile),
    at_probabilities("ess_quantile", ess_quantile),
    at_probabilities("mcse_quantile", mcse_quantile)
  )
}

write_line <- function(...) cat(paste(c(...), collapse = ","), "\n", sep = "")

write_line("kind", "chains", "draws", names(statistics(stream(4, 100))))
for (kind in names(kinds)) {
  for (shape in shapes) {
    # posterior warns whenever it caps an effective sample size.
    values <- suppressWarnings(statistics(kinds[[kind]](stream(shape[1], shape[2]))))
    write_line(kind, shape, sprintf("%.15g", values))
  }
}
