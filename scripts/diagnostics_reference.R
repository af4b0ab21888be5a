# Writes the values of R and its posterior package that flujo-diagnostics is tested against.
#
#     Rscript scripts/diagnostics_reference.R crates/diagnostics/tests/suite
#
# The tests make the same chains in chains.rs. Both use only arithmetic that IEEE 754 rounds
# exactly, so the draws agree to the last bit and need no storing.

suppressPackageStartupMessages(library(posterior))
source("scripts/reference_chains.R")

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

# The effective size of the draws between two quantiles, as Vehtari et al. (2021) define it.
ess_region <- function(x, lower, upper) {
  ess_mean(1 * (x > quantile(x, lower) & x <= quantile(x, upper)))
}

# With four chains, two superchains of two. Otherwise each chain is its own.
superchains <- function(x) if (ncol(x) == 4) c(1, 2, 2, 1) else seq_len(ncol(x))

statistics <- function(x) {
  ranked_rhat <- function(x) rhat_basic(z_scale(posterior:::.split_chains(x)), split = FALSE)
  first_half <- x[seq_len(nrow(x) %/% 2), , drop = FALSE]
  lags <- c(1, 2, 8)
  correlations <- posterior:::autocorrelation(x[, ncol(x)])[lags + 1]
  # Chains of fewer than six draws have no effective size to speak of.
  if_long <- function(f) if (nrow(first_half) >= 6) f(first_half) else NA
  at_probabilities <- function(name, f) {
    setNames(f(x, probabilities, names = FALSE), paste(name, probabilities))
  }
  c(
    mean = mean(x), sd = sd(x), rhat = rhat(x),
    ess_bulk = ess_bulk(x), ess_tail = ess_tail(x), ess_mean = ess_mean(x), ess_sd = ess_sd(x),
    mcse_mean = mcse_mean(x), mcse_sd = mcse_sd(x),
    rhat_split = rhat_basic(x), rhat_bulk = ranked_rhat(x),
    rhat_folded = ranked_rhat(posterior:::fold_draws(x)),
    rhat_nested = rhat_nested(x, superchains(x)),
    median = median(x), ess_median = ess_median(x), mcse_median = mcse_median(x),
    probability = mean(x > 0.25), mcse_probability = mcse_mean(1 * (x > 0.25)),
    ess_region = ess_region(x, 0.25, 0.5),
    half_ess_bulk = if_long(ess_bulk), half_ess_tail = if_long(ess_tail),
    setNames(correlations, paste("autocorrelation", lags)),
    correlation = cor(c(x), c(x)^2),
    at_probabilities("quantile", quantile),
    at_probabilities("ess_quantile", ess_quantile),
    at_probabilities("mcse_quantile", mcse_quantile)
  )
}

write_line <- function(...) cat(paste(c(...), collapse = ","), "\n", sep = "")

folder <- commandArgs(trailingOnly = TRUE)[1]

sink(file.path(folder, "posterior.csv"))
write_line("kind", "chains", "draws", names(statistics(stream(4, 100))))
for (kind in names(kinds)) {
  for (shape in shapes) {
    # posterior warns whenever it caps an effective sample size.
    values <- suppressWarnings(statistics(kinds[[kind]](stream(shape[1], shape[2]))))
    write_line(kind, shape, sprintf("%.15g", values))
  }
}
sink()

# The exact p-value of the least binomial tail along a path of counts, at increasing points. Each
# rise is binomial given the count so far, and paths are added up as they first leave.
uniformity <- function(path, points, n) {
  tail_at <- function(k, z) pmin(pbinom(k, n, z), pbinom(k - 1, n, z, lower.tail = FALSE))
  least <- min(tail_at(path, points)) * (1 + 1e-10)
  inside <- c(1, numeric(n))
  before <- 0
  left <- 0
  for (z in points) {
    from <- which(inside > 0) - 1
    rise <- outer(0:n, from, function(to, k) dbinom(to - k, n - k, (z - before) / (1 - before)))
    inside <- c(rise %*% inside[from + 1])
    leaves <- tail_at(0:n, z) <= least
    left <- left + sum(inside[leaves])
    inside[leaves] <- 0
    before <- z
  }
  left
}

# Values bent away from uniform, and the same as ranks from 0 to 19.
sink(file.path(folder, "uniformity.csv"))
write_line("count", "bend", "values", "ranks")
for (n in c(30, 500)) {
  for (bend in c(0, 0.2, 0.35, 0.45, 0.55, 0.7)) {
    u <- c(stream(1, n))
    u <- u - bend * u * (1 - u)
    of_values <- uniformity(sapply(1:99 / 100, function(z) sum(u <= z)), 1:99 / 100, n)
    of_ranks <- uniformity(sapply(1:19, function(k) sum(floor(20 * u) < k)), 1:19 / 20, n)
    write_line(n, bend, sprintf("%.15g", c(of_values, of_ranks)))
  }
}
sink()
