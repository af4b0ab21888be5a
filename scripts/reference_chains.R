# The chains that the reference scripts share. Run those from the top of the workspace.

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
