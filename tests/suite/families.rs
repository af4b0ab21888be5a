//! Every univariate family in a model, against its plain form.

use approx::assert_relative_eq;
use flujo::distributions::conformance::probe_points;
use flujo::prelude::*;

use crate::support::*;

type Statement<'s> = &'s dyn for<'g> Fn(&Builder<'g>, &[Expr<'g>]);

/// The statement's log density and gradient are those of `plain`, whether its parameters are
/// scalars or have one element for each row.
fn assert_agrees(point: &[f64], rows: usize, statement: Statement, plain: &dyn Fn(&[f64]) -> f64) {
    for is_by_row in [false, true] {
        let model = Model::build(|m| {
            let width = if is_by_row { rows } else { 1 };
            let parameter = |at| {
                let scalar = m.param(&format!("p{at}"), Flat::new());
                if is_by_row { m.concatenate(vec![scalar; width]) } else { scalar }
            };
            statement(m, &(0..point.len()).map(parameter).collect::<Vec<_>>());
        });
        let (value, gradient) = log_density(&model.unwrap(), point);
        assert_relative_eq!(value, plain(point), max_relative = 1e-10);
        for (at, &slope) in gradient.iter().enumerate() {
            let tolerance = 1e-8 * value.abs();
            assert_relative_eq!(
                slope,
                derivative(plain, point, at),
                max_relative = 1e-6,
                epsilon = tolerance
            );
        }
    }
}

/// Draws from the prior, forward and by MCMC, follow its CDF.
fn assert_follows(model: &Model, points: [(f64, f64); 3]) {
    for trace in [fit(model).trace(), &model.simulation().draws(4000).seed(1).run().unwrap()] {
        for (x, probability) in points {
            assert_mean(
                trace.element("x").unwrap().mapv(|draw| f64::from(draw <= x)).view(),
                probability,
            );
        }
    }
}

macro_rules! families {
    ($($name:ident $($no_prior:ident)?: |$($parameter:ident = $value:literal),+| $family:expr;)*) => {$(
        #[test]
        fn $name() {
            let point = [$($value),+];
            let plain = |point: &[f64]| {
                let &[$($parameter),+] = point else { unreachable!() };
                $family.unwrap()
            };
            let family = plain(&point);
            flujo::model::assert_graph_agrees(&family);
            // Bounds that move with a parameter must not be crossed while differencing.
            let central = [0.02, 0.2, 0.45, 0.8, 0.98].map(|p| family.quantile(p).unwrap());
            let far = probe_points(&family).into_iter().filter(|&x| {
                let support = family.support();
                support.discrete || (x - support.lower).min(support.upper - x) > 0.02 || support.lower == 0.0 && support.upper > 1e300 && x > 0.0
            });
            let x: Vec<_> = far.chain(central).cycle().take(70).collect();
            let sum = |x: &[f64], term: &dyn Fn(f64) -> f64| x.iter().map(|&x| term(x)).sum();
            assert_agrees(&point, x.len(), &|m, parameters| {
                let &[$($parameter),+] = parameters else { unreachable!() };
                m.observe("y", $family, &x);
            }, &|point| sum(&x, &|x| plain(point).log_density(x)));

            let inner: Vec<_> = central.into_iter().filter(|&x| family.cdf(x) < 1.0).collect();
            assert_agrees(&point, inner.len(), &|m, parameters| {
                let &[$($parameter),+] = parameters else { unreachable!() };
                let (family, x) = ($family.unwrap(), m.data("x", &inner));
                m.potential("tails", family.log_cdf(x) + 2.0 * family.log_sf(x));
            }, &|point| sum(&inner, &|x| plain(point).log_cdf(x) + 2.0 * plain(point).log_sf(x)));

            if stringify!($($no_prior)?).is_empty() {
                let points = [central[1], central[2], central[3]].map(|x| (x, family.cdf(x)));
                assert_follows(&Model::build(|m| _ = m.param("x", family.clone())).unwrap(), points);
            }
        }
    )*};
}

families! {
    normal: |mu = 1.0, sigma = 2.0| Normal::new(mu, sigma);
    half_normal: |sigma = 2.0| HalfNormal::new(sigma);
    log_normal: |mu = 1.0, sigma = 0.5| LogNormal::new(mu, sigma);
    logit_normal: |mu = 0.3, sigma = 0.8| LogitNormal::new(mu, sigma);
    skew_normal: |mu = 1.0, sigma = 2.0, alpha = -3.0| SkewNormal::new(mu, sigma, alpha);
    student_t: |nu = 4.5, mu = 1.0, sigma = 2.0| StudentT::new(nu, mu, sigma);
    half_student_t: |nu = 4.5, sigma = 2.0| HalfStudentT::new(nu, sigma);
    cauchy: |location = 1.0, scale = 2.0| Cauchy::new(location, scale);
    half_cauchy: |scale = 2.0| HalfCauchy::new(scale);
    laplace: |mu = 1.0, scale = 2.0| Laplace::new(mu, scale);
    asymmetric_laplace: |kappa = 1.5, mu = 1.0, b = 2.0| AsymmetricLaplace::new(kappa, mu, b);
    logistic: |mu = 1.0, scale = 2.0| Logistic::new(mu, scale);
    gumbel: |mu = 1.0, scale = 2.0| Gumbel::new(mu, scale);
    ex_gaussian: |mu = 1.0, sigma = 2.0, nu = 3.0| ExGaussian::new(mu, sigma, nu);
    exponential: |rate = 2.0| Exponential::new(rate);
    gamma: |shape = 2.5, rate = 2.0| Gamma::new(shape, rate);
    inverse_gamma: |shape = 2.5, scale = 2.0| InverseGamma::new(shape, scale);
    chi_squared: |nu = 3.5| ChiSquared::new(nu);
    weibull: |shape = 1.5, scale = 2.0| Weibull::new(shape, scale);
    wald: |mu = 1.0, lambda = 2.0| Wald::new(mu, lambda);
    pareto: |alpha = 1.5, minimum = 2.0| Pareto::new(alpha, minimum);
    generalized_pareto: |mu = 1.0, sigma = 2.0, xi = 0.2| GeneralizedPareto::new(mu, sigma, xi);
    bounded_generalized_pareto: |mu = 1.0, sigma = 2.0, xi = -0.4| GeneralizedPareto::new(mu, sigma, xi);
    beta: |alpha = 2.5, beta = 3.0| Beta::new(alpha, beta);
    kumaraswamy: |a = 2.5, b = 3.0| Kumaraswamy::new(a, b);
    uniform: |lower = -1.0, upper = 2.0| Uniform::new(lower, upper);
    triangular: |lower = -1.0, upper = 2.0, peak = 0.3| Triangular::new(lower, upper, peak);
    von_mises: |mu = 0.5, kappa = 2.0| VonMises::new(mu, kappa);

    bernoulli: |p = 0.3| Bernoulli::new(p);
    binomial: |p = 0.3| Binomial::new(12.0, p);
    beta_binomial: |alpha = 2.5, beta = 3.0| BetaBinomial::new(alpha, beta, 12.0);
    poisson: |mu = 3.5| Poisson::new(mu);
    large_poisson: |log_rate = 9.0| Poisson::from_log_rate(log_rate);
    negative_binomial: |mu = 3.5, alpha = 2.0| NegativeBinomial::new(mu, alpha);
    geometric: |p = 0.3| Geometric::new(p);
    hypergeometric: |zero = 0.5| Hypergeometric::new(Real::floor(zero) + 52.0, 13.0, 9.0);
    discrete_uniform: |zero = 0.5| DiscreteUniform::new(Real::floor(zero) - 3.0, 9.0);
    categorical: |a = 0.2, b = 0.5| Categorical::new([a, b, 1.0 - a - b]);
    categorical_from_logits: |a = 0.2, b = 0.5, c = -1.0| Categorical::from_logits([a, b, c]);
    ordered_logistic: |eta = 0.2, a = -1.0, b = 0.5| OrderedLogistic::new(eta, [a, b]);
    ordered_probit: |eta = 0.2, a = -1.0, b = 0.5| OrderedProbit::new(eta, [a, b]);

    truncated: |mu = 1.0, lower = 0.5, upper = 4.0| Truncated::new(Normal::new(mu, 2.0), lower, upper);
    truncated_counts: |mu = 2.0| Truncated::new(Poisson::new(mu), 1.0, 6.0);
    censored no_prior: |shape = 1.5, scale = 2.0| Censored::right(Weibull::new(shape, scale), 3.0);
    mixture: |w = 0.3, mu = 1.0| Mixture::new([w, 1.0 - w], (Normal::new(mu, 1.0), Logistic::new(0.0, mu)));
    zero_inflated: |psi = 0.7, mu = 3.0| ZeroInflated::new(psi, Poisson::new(mu));
    hurdle no_prior: |psi = 0.7, shape = 3.0| Hurdle::new(psi, Gamma::new(shape, 1.0));
}

#[test]
fn flat_priors_add_nothing_but_a_jacobian() {
    let model =
        Model::build(|m| _ = m.param("a", Flat::new()) + m.param("b", HalfFlat::new())).unwrap();
    assert_eq!(log_density(&model, &[5.0, 0.3]), (0.3, vec![0.0, 1.0]));
}

#[test]
fn a_row_within_rounding_of_its_limit_is_censored() {
    let limit = 3.0_f64.ln();
    let model = Model::build(|m| {
        let family = Censored::right(Normal::new(m.param("mu", Flat::new()), 1.0), limit);
        m.observe("y", family, [limit.next_down(), limit, limit.next_up()]);
    });
    assert_relative_eq!(
        log_density(&model.unwrap(), &[0.0]).0,
        3.0 * Normal::STANDARD.log_sf(limit),
        max_relative = 1e-13
    );
}
