//! The pointwise conformance checks, at random parameters over many orders of magnitude.

use flujo_distributions::conformance::check_conformance;
use flujo_distributions::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// A number between two powers of 10, uniform in its logarithm.
fn size(least: i32, most: i32) -> impl Strategy<Value = f64> {
    (f64::from(least)..f64::from(most)).prop_map(|power| 10_f64.powf(power))
}

fn signed(least: i32, most: i32) -> impl Strategy<Value = f64> {
    (size(least, most), any::<bool>()).prop_map(|(x, flip)| if flip { -x } else { x })
}

fn count(most: i32) -> impl Strategy<Value = f64> {
    size(0, most).prop_map(f64::floor)
}

fn scale() -> impl Strategy<Value = f64> {
    size(-40, 40)
}

macro_rules! properties {
    ($($test:ident: $family:expr, $($name:ident in $strategy:expr),+;)*) => {proptest! {
        #![proptest_config(Config {
            cases: 48,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            max_shrink_iters: 0,
            ..Config::default()
        })]
        $(
            #[test]
            fn $test($($name in $strategy),+) {
                let outcome = check_conformance!(pointwise |$($name),+| $family, [$($name),+]);
                prop_assert!(outcome.is_ok(), "{}", outcome.unwrap_err());
            }
        )*
    }};
}

// A location is given in units of the scale, so that the floats can resolve the distribution.
properties! {
    normal: Normal::new(z * s, s), z in signed(-3, 3), s in scale();
    half_normal: HalfNormal::new(s), s in scale();
    log_normal: LogNormal::new(mu, s), mu in signed(-2, 2), s in size(-3, 1);
    logit_normal: LogitNormal::new(mu, s), mu in signed(-2, 1), s in size(-3, 1);
    skew_normal: SkewNormal::new(0.0, s, alpha), s in scale(), alpha in signed(-6, 6);
    student_t: StudentT::new(nu, z * s, s), nu in size(-2, 16), z in signed(-3, 3), s in scale();
    half_student_t: HalfStudentT::new(nu, s), nu in size(-2, 16), s in scale();
    cauchy: Cauchy::new(z * s, s), z in signed(-3, 3), s in scale();
    half_cauchy: HalfCauchy::new(s), s in scale();
    laplace: Laplace::new(z * s, s), z in signed(-3, 3), s in scale();
    asymmetric_laplace: AsymmetricLaplace::new(kappa, 0.0, b), kappa in size(-5, 5), b in scale();
    logistic: Logistic::new(z * s, s), z in signed(-3, 3), s in scale();
    gumbel: Gumbel::new(z * s, s), z in signed(-3, 3), s in scale();
    ex_gaussian: ExGaussian::new(0.0, s, ratio * s), s in scale(), ratio in size(-9, 9);
    exponential: Exponential::new(rate), rate in scale();
    gamma: Gamma::new(shape, rate), shape in size(-5, 10), rate in scale();
    inverse_gamma: InverseGamma::new(shape, s), shape in size(-5, 10), s in scale();
    chi_squared: ChiSquared::new(nu), nu in size(-5, 10);
    weibull: Weibull::new(shape, s), shape in size(-3, 6), s in scale();
    wald: Wald::new(mu, ratio * mu), mu in scale(), ratio in size(-9, 9);
    pareto: Pareto::new(alpha, minimum), alpha in size(-3, 6), minimum in scale();
    generalized_pareto: GeneralizedPareto::new(0.0, s, xi), s in scale(), xi in signed(-12, 2);
    beta: Beta::new(a, b), a in size(-4, 9), b in size(-4, 9);
    kumaraswamy: Kumaraswamy::new(a, b), a in size(-3, 6), b in size(-3, 9);
    uniform: Uniform::new(z * s, (z + 1.0) * s), z in signed(-3, 3), s in scale();
    triangular: Triangular::new(0.0, s, share * s), s in scale(), share in size(-9, 0);
    von_mises: VonMises::new(mu, kappa), mu in signed(-2, 1), kappa in size(-9, 9);
    bernoulli: Bernoulli::from_logit(t), t in signed(-3, 3);
    binomial: Binomial::from_logit(n, t), n in count(14), t in signed(-2, 2);
    beta_binomial: BetaBinomial::new(a, b, n), a in size(-4, 12), b in size(-4, 12), n in count(4);
    poisson: Poisson::new(mu), mu in size(-12, 14);
    negative_binomial: NegativeBinomial::new(mu, alpha), mu in size(-9, 12), alpha in size(-5, 18);
    geometric: Geometric::new(p), p in size(-20, 0);
    hypergeometric: Hypergeometric::new(rest + k + n, k, n), rest in count(12), k in count(9), n in count(5);
    discrete_uniform: DiscreteUniform::new(-a, b), a in count(14), b in count(14);
    categorical: Categorical::from_logits([a, b, c]), a in signed(-2, 3), b in signed(-2, 3), c in signed(-2, 3);
    ordered_logistic: OrderedLogistic::new(eta, [-a, b]), eta in signed(-2, 3), a in size(-9, 2), b in size(-9, 2);
    ordered_probit: OrderedProbit::new(eta, [-a, b]), eta in signed(-2, 2), a in size(-9, 2), b in size(-9, 2);
    truncated: Truncated::new(Normal::new(0.0, 1.0), a, a + width), a in signed(-2, 2), width in size(-6, 3);
    mixture: Mixture::new([w, -w + 1.0], (Normal::new(0.0, 1.0), Gamma::new(a, 1.0))), w in size(-9, 0), a in size(-1, 6);
    zero_inflated: ZeroInflated::from_logit(t, Poisson::new(mu)), t in signed(-2, 2), mu in size(-9, 9);
    hurdle: Hurdle::from_logit(t, NegativeBinomial::new(mu, a)), t in signed(-2, 2), mu in size(-9, 6), a in size(-2, 9);
}
