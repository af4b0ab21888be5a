# Writes the values of R's loo package that flujo-model-comparison is tested against.
#
#     Rscript scripts/comparison_reference.R > crates/model-comparison/tests/suite/loo.csv
#
# The tests make the same draws in draws.rs, so they need no storing. Each line is a case, a
# statistic, and its values.

suppressPackageStartupMessages(library(loo))
source("scripts/reference_chains.R")

kinds <- list(
  well_behaved = function(u) autoregressive(u, 0.3),
  sticky = function(u) autoregressive(u, 0.98),
  antithetic = function(u) autoregressive(u, -0.7),
  heavy_tailed = function(u) autoregressive(0.5 + (u - 0.5) / (u * (1 - u)), 0.5),
  tied = function(u) floor(256 * autoregressive(u, 0.6)) / 256
)
shapes <- list(c(4, 1000), c(3, 333), c(1, 101))
observed <- c(-2.1, -0.7, 0.1, 0.6, 1.3, 4.2)

# Student t likelihoods with the draws as location, less their constant: draw x chain x row.
log_likelihood <- function(x, freedom) {
  vapply(observed, function(y) -(freedom + 1) / 2 * log1p((y - x)^2 / freedom), x)
}

write_case <- function(case, x, r_eff) {
  line <- function(name, values) {
    cat(paste(c(case, name, sprintf("%.15g", values)), collapse = ","), "\n", sep = "")
  }
  values <- log_likelihood(x, 8)
  fit <- loo(values, r_eff = r_eff(values), save_psis = TRUE)
  line("elpd", fit$pointwise[, "elpd_loo"])
  line("p", fit$pointwise[, "p_loo"])
  line("error", fit$pointwise[, "mcse_elpd_loo"])
  line("k", fit$diagnostics$pareto_k)
  line("ess", fit$diagnostics$n_eff)
  line("totals", c(fit$estimates["elpd_loo", ], fit$estimates["p_loo", "Estimate"]))
  line("waic", c(waic(values)$estimates["elpd_waic", ], waic(values)$estimates["p_waic", 1]))

  locations <- matrix(x, length(x), length(observed))
  expectation <- function(...) E_loo(locations, fit$psis_object, ...)$value
  line("mean", expectation(type = "mean"))
  line("sd", expectation(type = "sd"))
  # Among tied draws, a weighted quantile depends on the order of the ties.
  if (!anyDuplicated(c(x))) line("quantiles", expectation(type = "quantile", probs = c(0.1, 0.8)))

  other_values <- log_likelihood(x, 2)
  other <- loo(other_values, r_eff = r_eff(other_values))
  line("difference", abs(loo_compare(fit, other)[2, c("elpd_diff", "se_diff")]))
  pointwise <- cbind(fit$pointwise[, "elpd_loo"], other$pointwise[, "elpd_loo"])
  line("pseudo_bma", pseudobma_weights(pointwise, BB = FALSE))
}

efficiencies <- list(one = function(values) 1, estimated = function(values) relative_eff(exp(values)))
for (kind in names(kinds)) {
  for (shape in shapes) {
    for (efficiency in names(efficiencies)) {
      x <- kinds[[kind]](stream(shape[1], shape[2]))
      # loo warns of every high k.
      suppressWarnings(write_case(c(kind, shape, efficiency), x, efficiencies[[efficiency]]))
    }
  }
}
