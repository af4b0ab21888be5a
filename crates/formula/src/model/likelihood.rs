//! From the predictors to the distribution of the outcome.

use flujo_distributions::{
    Bernoulli, Beta, Binomial, Categorical, Censored, Gamma, Hurdle, LogNormal, NegativeBinomial,
    Normal, OrderedLogistic, OrderedProbit, Poisson, StudentT, Weibull, ZeroInflated,
};
use flujo_model::{Builder, Distribution, Expr, Real};

use super::predictor::Linear;
use crate::{Likelihood, Link};

/// The outcome, with all that is said about it besides the first parameter.
pub(super) struct Observation<'p, 'g> {
    pub m: &'p Builder<'g>,
    pub name: &'p str,
    pub values: Expr<'g>,
    pub trials: Option<Expr<'g>>,
    /// −1 where a value is censored on the left, and 1 on the right.
    pub status: Option<Expr<'g>>,
    pub weights: Option<Expr<'g>>,
    /// The family's further parameters, in its order.
    pub parameters: Vec<Expr<'g>>,
}

impl Link {
    pub(super) fn mean<'g>(self, eta: Expr<'g>) -> Expr<'g> {
        match self {
            Self::Identity => eta,
            Self::Log => eta.exp(),
            Self::Inverse => eta.recip(),
            Self::Sqrt => eta.square(),
            Self::Logit => eta.sigmoid(),
            Self::Probit => eta.normal_cdf(),
            Self::Cloglog => -(-eta.exp()).exp_m1(),
        }
    }

    /// The logarithm of a positive mean.
    fn log_mean<'g>(self, eta: Expr<'g>) -> Expr<'g> {
        match self {
            Self::Log => eta,
            Self::Inverse => -eta.ln(),
            Self::Sqrt => eta.ln() * 2.0,
            _ => eta.ln(),
        }
    }

    /// The log odds of a probability, which keep their digits in both tails.
    fn log_odds<'g>(self, eta: Expr<'g>) -> Expr<'g> {
        match self {
            Self::Logit => eta,
            Self::Probit => eta.ln_normal_cdf() - (-eta).ln_normal_cdf(),
            Self::Cloglog => (-eta.exp()).ln_1m_exp() + eta.exp(),
            Self::Log => eta - eta.ln_1m_exp(),
            _ => eta.logit(),
        }
    }
}

impl<'g> Observation<'_, 'g> {
    fn of<Kind>(&self, distribution: impl Distribution<'g, Kind>) {
        let observed = self.m.observe(self.name, distribution, self.values);
        if let Some(weights) = self.weights {
            observed.weighted(weights);
        }
    }

    pub(super) fn state(&self, family: Likelihood, link: Link, linear: &Linear<'g>) {
        let (eta, unused) = (linear.sums[0], Expr::from(f64::NAN));
        let [second, third] = [0, 1].map(|at| self.parameters.get(at).copied().unwrap_or(unused));
        let psi = self.parameters.last().copied().unwrap_or(unused);
        let (log_mean, log_odds) = (|| link.log_mean(eta), || link.log_odds(eta));

        let log_normal = || LogNormal::<Expr>::new(eta, second);
        let gamma = || Gamma::<Expr>::new(second, second * (-log_mean()).exp());
        let weibull =
            || Weibull::<Expr>::new(second, (log_mean() - (second.recip() + 1.0).ln_gamma()).exp());
        let beta =
            || Beta::<Expr>::new(second * log_odds().sigmoid(), second * (-log_odds()).sigmoid());
        let binomial = || Binomial::<Expr>::from_logit(self.trials.unwrap_or(unused), log_odds());
        let poisson = || Poisson::<Expr>::from_log_rate(log_mean());
        let negative_binomial = || NegativeBinomial::<Expr>::from_log_mean(log_mean(), second);
        let thresholds = || linear.thresholds.unwrap_or(unused);

        macro_rules! censored {
            ($inner:expr) => {
                match self.status {
                    Some(status) => {
                        let limit = |side: f64| {
                            status.equals(side).select(self.values, side * f64::INFINITY)
                        };
                        self.of(Censored::<_, Expr>::new($inner, limit(-1.0), limit(1.0)))
                    }
                    None => self.of($inner),
                }
            };
        }
        macro_rules! zeros {
            ($wrapper:ident, $inner:ident) => {
                self.of($wrapper::<_, Expr>::new(psi, $inner()))
            };
        }
        match family {
            Likelihood::Gaussian => censored!(Normal::<Expr>::new(link.mean(eta), second)),
            Likelihood::StudentT => censored!(StudentT::<Expr>::new(third, link.mean(eta), second)),
            Likelihood::LogNormal => censored!(log_normal()),
            Likelihood::Gamma => censored!(gamma()),
            Likelihood::Weibull => censored!(weibull()),
            Likelihood::Poisson => censored!(poisson()),
            Likelihood::NegativeBinomial => censored!(negative_binomial()),
            Likelihood::Beta => self.of(beta()),
            Likelihood::Bernoulli if link == Link::Probit => {
                self.of(Bernoulli::<Expr>::from_probit(eta))
            }
            Likelihood::Bernoulli => self.of(Bernoulli::<Expr>::from_logit(log_odds())),
            Likelihood::Binomial => self.of(binomial()),
            Likelihood::Categorical => {
                let logits = [Expr::from(0.0)].into_iter().chain(linear.sums.iter().copied());
                self.of(Categorical::<Expr>::from_logits(logits));
            }
            Likelihood::Ordinal if link == Link::Probit => {
                self.of(OrderedProbit::<Expr>::new(eta, thresholds()))
            }
            Likelihood::Ordinal => self.of(OrderedLogistic::<Expr>::new(eta, thresholds())),
            Likelihood::ZeroInflatedBinomial => zeros!(ZeroInflated, binomial),
            Likelihood::ZeroInflatedPoisson => zeros!(ZeroInflated, poisson),
            Likelihood::ZeroInflatedNegativeBinomial => zeros!(ZeroInflated, negative_binomial),
            Likelihood::HurdleBinomial => zeros!(Hurdle, binomial),
            Likelihood::HurdlePoisson => zeros!(Hurdle, poisson),
            Likelihood::HurdleNegativeBinomial => zeros!(Hurdle, negative_binomial),
            Likelihood::HurdleLogNormal => zeros!(Hurdle, log_normal),
            Likelihood::HurdleGamma => zeros!(Hurdle, gamma),
            Likelihood::HurdleWeibull => zeros!(Hurdle, weibull),
            Likelihood::HurdleBeta => zeros!(Hurdle, beta),
        }
    }
}
