//! The conformance suite, on every family and named constructor, and on families with a fault.

use flujo_distributions::conformance::{assert_conforms, check_conformance};
use flujo_distributions::*;

macro_rules! conform {
    ($($name:ident: ($($arguments:tt)*);)*) => {$(
        #[test]
        fn $name() {
            assert_conforms!($($arguments)*);
        }
    )*};
}

const PLACES: [[f64; 2]; 3] = [[0.0, 1.0], [-30.0, 0.02], [1e-20, 5e-19]];
const SCALES: [[f64; 1]; 3] = [[1.0], [3e-12], [7e9]];
const SHAPES: [[f64; 2]; 6] =
    [[0.2, 1.0], [1.0, 3.0], [1.7, 1e-9], [2.5, 1e6], [60.0, 2.0], [4e5, 1.0]];
const UNIT: [[f64; 2]; 6] =
    [[0.5, 0.7], [1.0, 1.0], [1.0, 4.0], [2.0, 30.0], [9.0, 0.8], [3e3, 5e3]];
const CUTS: [[f64; 4]; 3] =
    [[0.0, -1.0, 0.0, 2.0], [6.0, -1.0, 1.0, 1.0001], [-0.4, -9.0, 0.3, 8.0]];
const INFINITY: f64 = f64::INFINITY;

conform! {
    normal: (|mu, sigma| Normal::new(mu, sigma), PLACES);
    half_normal: (|sigma| HalfNormal::new(sigma), SCALES);
    log_normal: (|mu, sigma| LogNormal::new(mu, sigma), [[0.0, 1.0], [-30.0, 0.02], [4.0, 2.5]]);
    logit_normal: (|mu, sigma| LogitNormal::new(mu, sigma), [[0.0, 1.0], [-8.0, 0.1], [0.5, 2.2]]);
    skew_normal: (
        |mu, sigma, alpha| SkewNormal::new(mu, sigma, alpha),
        [[0.0, 1.0, 0.0], [1.0, 2.0, 1.0], [0.0, 0.1, -4.0], [-2.0, 1.0, 300.0]]
    );
    student_t: (
        |nu, mu, sigma| StudentT::new(nu, mu, sigma),
        [[0.6, 0.0, 1.0], [1.0, 0.0, 1.0], [2.0, 1.0, 3.0], [4.5, -2.0, 0.1], [1e9, 0.0, 1e8]]
    );
    half_student_t: (|nu, sigma| HalfStudentT::new(nu, sigma), [[0.6, 1.0], [1.5, 1e-7], [3.0, 2.0], [1e6, 9.0]]);
    cauchy: (|location, scale| Cauchy::new(location, scale), PLACES);
    half_cauchy: (|scale| HalfCauchy::new(scale), SCALES);
    laplace: (|mu, scale| Laplace::new(mu, scale), PLACES);
    asymmetric_laplace: (
        |kappa, mu, b| AsymmetricLaplace::new(kappa, mu, b),
        [[1.0, 0.0, 1.0], [0.05, 3.0, 2.0], [7.0, -1.0, 1e-5]]
    );
    logistic: (|mu, scale| Logistic::new(mu, scale), PLACES);
    gumbel: (|mu, scale| Gumbel::new(mu, scale), PLACES);
    ex_gaussian: (
        |mu, sigma, nu| ExGaussian::new(mu, sigma, nu),
        [[0.0, 1.0, 1.0], [0.4, 0.05, 0.2], [0.0, 1.0, 1e-5], [0.0, 1e-3, 40.0]]
    );
    exponential: (|rate| Exponential::new(rate), SCALES);
    gamma: (|shape, rate| Gamma::new(shape, rate), SHAPES);
    inverse_gamma: (|shape, scale| InverseGamma::new(shape, scale), SHAPES);
    chi_squared: (|nu| ChiSquared::new(nu), [[1.0], [2.0], [7.5], [1e5]]);
    weibull: (|shape, scale| Weibull::new(shape, scale), [[0.4, 1.0], [1.0, 3.0], [2.5, 1e6], [1200.0, 0.25]]);
    wald: (|mu, lambda| Wald::new(mu, lambda), [[1.0, 1.0], [5.0, 0.01], [1e-3, 40.0]]);
    pareto: (|alpha, minimum| Pareto::new(alpha, minimum), [[0.7, 1.0], [2.0, 1e-5], [3.5, 40.0]]);
    generalized_pareto: (
        |mu, sigma, xi| GeneralizedPareto::new(mu, sigma, xi),
        [-1.3, -1.0, -0.3, 0.0, 1e-5, 0.2, 0.7, 1.5].map(|xi| [1.0, 2.0, xi])
    );
    beta: (|alpha, beta| Beta::new(alpha, beta), UNIT);
    kumaraswamy: (|a, b| Kumaraswamy::new(a, b), UNIT);
    uniform: (|lower, upper| Uniform::new(lower, upper), [[0.0, 1.0], [-3e9, 2.0]]);
    triangular: (
        |lower, upper, peak| Triangular::new(lower, upper, peak),
        [[0.0, 1.0, 0.3], [-2.0, 5.0, -2.0], [-1e-8, 0.0, 0.0]]
    );
    von_mises: (
        |mu, kappa| VonMises::new(mu, kappa),
        [[0.0, 0.0], [0.0, 1.5], [2.8, 4.0], [-8.0, 25.0], [1.0, 5e5]]
    );

    bernoulli: (|p| Bernoulli::new(p), [[0.0], [1e-5], [0.3], [0.5], [1.0]]);
    binomial: (
        |n, p| Binomial::new(n, p),
        [[0.0, 0.3], [5.0, 0.02], [7.0, 1.0], [7.0, 0.0], [200.0, 0.9], [300.0, 0.3], [1e6, 0.4], [1e12, 3e-11], [1e12, 3e-10]]
    );
    beta_binomial: (
        |alpha, beta, n| BetaBinomial::new(alpha, beta, n),
        [[2.0, 3.0, 0.0], [1.0, 1.0, 9.0], [0.3, 0.2, 12.0], [0.01, 4.0, 300.0], [1e9, 2e9, 40.0], [60.0, 25.0, 2500.0]]
    );
    poisson: (|mu| Poisson::new(mu), [[0.0], [1e-6], [3.0], [14.5], [2000.0], [2e5]]);
    negative_binomial: (
        |mu, alpha| NegativeBinomial::new(mu, alpha),
        [[0.0, 1.0], [6.5, 0.05], [6.5, 2.0], [6.5, 1e14], [3e4, 1.5], [2e3, 500.0]]
    );
    geometric: (|p| Geometric::new(p), [[1.0], [0.4], [1e-5]]);
    hypergeometric: (
        |population, successes, draws| Hypergeometric::new(population, successes, draws),
        [[0.0, 0.0, 0.0], [9.0, 9.0, 4.0], [52.0, 13.0, 5.0], [100.0, 90.0, 80.0], [1e5, 300.0, 400.0], [1e9, 4e8, 1e4]]
    );
    discrete_uniform: (|lower, upper| DiscreteUniform::new(lower, upper), [[1.0, 6.0], [3.0, 3.0], [-4e6, 1e6]]);
    categorical: (|a, b| Categorical::new([a, b, -(a + b) + 1.0]), [[0.25, 0.5], [0.0, 0.125], [0.5, 0.0], [0.5, 0.5]]);
    ordered_logistic: (|eta, a, b, c| OrderedLogistic::new(eta, [a, b, c]), CUTS);
    ordered_probit: (|eta, a, b, c| OrderedProbit::new(eta, [a, b, c]), CUTS);

    bernoulli_from_logit: (|logit| Bernoulli::from_logit(logit), [[0.0], [-3.0], [45.0]]);
    bernoulli_from_probit: (|probit| Bernoulli::from_probit(probit), [[0.0], [-3.0], [9.0]]);
    binomial_from_logit: (|n, logit| Binomial::from_logit(n, logit), [[9.0, 0.4], [9.0, 45.0], [9.0, -800.0]]);
    poisson_from_log_rate: (|log_rate| Poisson::from_log_rate(log_rate), [[1.0], [-800.0]]);
    negative_binomial_from_log_mean: (
        |log_mean, alpha| NegativeBinomial::from_log_mean(log_mean, alpha),
        [[1.0, 2.0], [-800.0, 2.0]]
    );
    geometric_from_logit: (|logit| Geometric::from_logit(logit), [[-2.0], [45.0]]);
    categorical_from_logits: (
        |a, b, c| Categorical::from_logits([a, b, c]),
        [[0.0, 0.0, 0.0], [700.0, 703.0, 690.0], [-INFINITY, 1.0, 2.0]]
    );

    truncated_normal: (
        |mu, sigma, lower, upper| Truncated::new(Normal::new(mu, sigma), lower, upper),
        [[0.0, 1.0, -1.0, 2.0], [0.0, 1.0, 40.0, 42.0], [1.0, 2.0, 0.0, INFINITY], [0.0, 1.0, -INFINITY, -9.0], [0.0, 1.0, 0.0, 1e-7]]
    );
    truncated_cauchy: (|lower, upper| Truncated::new(Cauchy::new(0.0, 1.0), lower, upper), [[-3.0, 50.0], [2.0, INFINITY]]);
    truncated_gamma: (
        |shape, lower, upper| Truncated::new(Gamma::new(shape, 2.0), lower, upper),
        [[0.5, -1.0, 1.0], [45.0, 500.0, INFINITY]]
    );
    truncated_poisson: (
        |mu, lower, upper| Truncated::new(Poisson::new(mu), lower, upper),
        [[3.0, 1.0, INFINITY], [3.0, 1.5, 6.5], [0.01, 200.0, 900.0], [3.0, 4.0, 4.0]]
    );
    truncated_hurdle: (
        |psi, upper| Truncated::new(Hurdle::new(psi, Gamma::new(2.0, 1.0)), 0.0, upper),
        [[0.6, 3.0]]
    );
    censored_normal: (
        |mu, sigma, lower, upper| Censored::new(Normal::new(mu, sigma), lower, upper),
        [[0.0, 1.0, -1.0, 2.0], [1.0, 2.0, 0.0, INFINITY], [0.0, 1.0, -INFINITY, -0.5]]
    );
    censored_weibull: (|shape, upper| Censored::right(Weibull::new(shape, 2.0), upper), [[0.7, 3.0], [3.0, 1.0]]);
    censored_negative_binomial: (
        |mu, lower, upper| Censored::new(NegativeBinomial::new(mu, 2.0), lower, upper),
        [[4.0, 1.0, 7.0], [4.0, -INFINITY, 2.0]]
    );
    censored_hurdle: (|psi, upper| Censored::right(Hurdle::new(psi, LogNormal::new(0.0, 1.0)), upper), [[0.6, 3.0]]);
    mixture_of_normals: (
        |weight, mu, sigma| Mixture::new([weight, -weight + 1.0], [Normal::new(0.0, 1.0), Normal::new(mu, sigma)]),
        [[0.3, 2.0, 1.0], [0.0, 2.0, 1.0], [0.6, 14.0, 0.5], [0.95, 0.5, 0.03]]
    );
    mixture_of_three_families: (
        |nu, shape| Mixture::new([0.2, 0.3, 0.5], (StudentT::new(nu, 0.0, 1.0), Gamma::new(shape, 1.0), Logistic::new(-3.0, 0.5))),
        [[5.0, 6.0], [1.5, 4.0]]
    );
    mixture_of_counts: (
        |mu, p| Mixture::new([0.25, 0.75], (Poisson::new(mu), Binomial::new(20.0, p))),
        [[2.0, 0.6], [400.0, 0.1]]
    );
    zero_inflated_poisson: (|psi, mu| ZeroInflated::new(psi, Poisson::new(mu)), [[0.7, 3.0], [1.0, 3.0], [0.0, 3.0], [0.4, 900.0]]);
    zero_inflated_normal: (|logit, mu| ZeroInflated::from_logit(logit, Normal::new(mu, 1.0)), [[1.0, 0.5]]);
    hurdle_poisson: (|psi, mu| Hurdle::new(psi, Poisson::new(mu)), [[0.7, 3.0], [1.0, 0.01], [0.3, 80.0]]);
    hurdle_about_zero: (|psi| Hurdle::new(psi, DiscreteUniform::new(-2.0, 4.0)), [[0.9]]);
    hurdle_gamma: (|psi, shape| Hurdle::new(psi, Gamma::new(shape, 1.0)), [[0.7, 3.0], [0.2, 0.6]]);
}

/// An exponential distribution written outside the crate, which leaves all it can to the defaults.
/// Each `FAULT` but 0 spoils one thing.
#[derive(Clone, Debug)]
struct Waiting<R, const FAULT: u8>(R);

impl<R: Real, const FAULT: u8> Family for Waiting<R, FAULT> {
    const NAME: &'static str = "Waiting";
}

impl<R: Real, const FAULT: u8> Parameters<R> for Waiting<R, FAULT> {
    type With<S: Real> = Waiting<S, FAULT>;

    fn map<S: Real>(&self, convert: &mut impl FnMut(R) -> S) -> Self::With<S> {
        Waiting(convert(self.0))
    }

    fn requirements(&self, require: &mut impl FnMut(Requirement<R>)) {
        if FAULT != 1 {
            require(Requirement::positive("rate", self.0));
        }
    }
}

impl<R: Real, const FAULT: u8> Density<R> for Waiting<R, FAULT> {
    fn log_density(&self, x: R) -> R {
        let constant = match FAULT {
            2 => self.0.ln() + 1e-6,
            3 => (self.0.ln() * 1e15).floor() / 1e15,
            _ => self.0.ln(),
        };
        x.less_than(0.0).select(f64::NEG_INFINITY, constant - self.0 * x)
    }

    fn support(&self) -> Support<R> {
        Support::positive()
    }
}

impl<R: Real, const FAULT: u8> Cumulative<R> for Waiting<R, FAULT> {
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let above = -(self.0 * x);
        tail.pick(if FAULT == 4 { (-above.exp() + 1.0).ln() } else { above.ln_1m_exp() }, above)
    }
}

impl<const FAULT: u8> Univariate for Waiting<f64, FAULT> {
    fn tails(&self) -> Option<&dyn Tails> {
        Some(self)
    }

    fn draw<G: rand::Rng + ?Sized>(&self, rng: &mut G) -> Result<f64, Unavailable> {
        Ok(Exponential::new(self.0).unwrap().draw(rng)? * if FAULT == 5 { 1.2 } else { 1.0 })
    }

    fn mean(&self) -> Result<f64, Unavailable> {
        Ok(if FAULT == 6 { self.0 } else { self.0.recip() })
    }
}

#[test]
fn the_suite_passes_a_contributed_family_and_finds_each_fault() {
    macro_rules! problem {
        ($fault:literal) => {
            check_conformance!(|rate| Waiting::<_, $fault>(rate).checked(), [2.5])
                .map_err(|failure| failure.problem)
        };
    }
    assert_eq!(problem!(0), Ok(()));
    for (found, expected) in [
        (problem!(1), "may be NaN"),
        (problem!(2), "integrates to"),
        (problem!(3), "derivative of log_density"),
        (problem!(4), "should leave"),
        (problem!(5), "of the draws"),
        (problem!(6), "the mean is given as"),
    ] {
        assert!(found.as_ref().is_err_and(|problem| problem.contains(expected)), "{found:?}");
    }
}
