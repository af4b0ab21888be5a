//! Requests made from a random member of each family, which the answer must match or beat.

use flujo_distributions::Moment::{Mean, Sd};
use flujo_distributions::*;
use flujo_math::Block;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// Random parameters, with one unit and one origin for all those of a member.
struct Random {
    rng: ChaCha8Rng,
    unit: f64,
    origin: f64,
}

impl Random {
    fn between(&mut self, least: f64, most: f64) -> f64 {
        self.rng.random_range(least.ln()..most.ln()).exp()
    }

    fn scale(&mut self) -> f64 {
        self.unit * self.between(0.3, 3.0)
    }

    fn signed(&mut self, most: f64) -> f64 {
        self.rng.random_range(-most..most)
    }
}

fn check<D>(elicit: &Elicit<D>, free: usize, truth: &D, random: &mut Random) -> Vec<String>
where
    D: Univariate + Cumulative<f64> + 'static,
    for<'b> D::With<Block<'b>>: Density<Block<'b>>,
{
    let mut failures = Vec::new();
    let mut expect =
        |request: String, found: Result<D, ElicitError>, holds: &dyn Fn(&D) -> bool| {
            if !found.as_ref().is_ok_and(holds) {
                failures.push(format!("{truth:?}, {request}: {found:?}"));
            }
        };
    let quantile = |p: f64| truth.quantile(p).unwrap();

    let (lower, upper) =
        (quantile(random.between(1e-3, 0.1)), quantile(1.0 - random.between(1e-3, 0.1)));
    let mass = |family: &D| family.log_mass_between(lower, upper).exp();
    if lower < upper && mass(truth) < 1.0 {
        let found = elicit.max_entropy(lower, upper, mass(truth));
        expect(format!("entropy {lower:e} {upper:e} {}", mass(truth)), found, &|found| {
            (mass(found) - mass(truth)).abs() < 1e-9
                && found.entropy().unwrap() >= truth.entropy().unwrap() - 1e-8
        });
    }

    let pairs: Vec<_> = [0.9, 0.1, 0.5][..free].iter().map(|&p| (p, quantile(p))).collect();
    expect(format!("quantiles {pairs:?}"), elicit.quantiles(&pairs), &|found| {
        let is_met = |&(p, x): &(f64, f64)| match truth.support().discrete {
            true => found.quantile(p) == Ok(x),
            false => (found.cdf(x) - p).abs() < 1e-8,
        };
        pairs.iter().all(is_met)
    });

    if let (Ok(mean), Ok(sd), 1..=2) = (truth.mean(), truth.sd(), free) {
        expect("moments".to_owned(), elicit.moments(&[Mean(mean), Sd(sd)][..free]), &|found| {
            (found.mean().unwrap() - mean).abs().max((found.sd().unwrap() - sd).abs()) < 1e-7 * sd
        });
    }

    let sample = truth.draw_array(200, &mut random.rng).unwrap().to_vec();
    let total = |family: &D| family.log_density_array(&sample).sum();
    expect("likelihood".to_owned(), elicit.max_likelihood(&sample), &|found| {
        total(found) >= total(truth)
    });
    failures
}

macro_rules! round_trips {
    ($r:ident; $($test:ident $cases:literal: $family:ident($($parameter:expr),+) $(with $name:literal = $value:literal)?;)*) => {$(
        #[test]
        fn $test() {
            let mut $r = Random { rng: ChaCha8Rng::seed_from_u64(1), unit: 1.0, origin: 0.0 };
            let elicit = $family::elicit()$(.fix($name, $value))?;
            let free = [$(stringify!($parameter)),+].len() $(- [$name].len())?;
            let mut failures = Vec::new();
            for _ in 0..$cases {
                $r.unit = $r.between(1e-12, 1e12);
                $r.origin = $r.unit * $r.signed(100.0);
                let truth = $family::new($($parameter),+).unwrap();
                failures.extend(check(&elicit, free, &truth, &mut $r));
            }
            assert!(failures.is_empty(), "{}", failures.join("\n"));
        }
    )*};
}

round_trips! { r;
    asymmetric_laplace 3: AsymmetricLaplace(r.between(0.3, 3.0), r.origin, 1.0 / r.scale());
    beta 10: Beta(r.between(0.4, 1e5), r.between(0.4, 1e5));
    cauchy 10: Cauchy(r.origin, r.scale());
    chi_squared 10: ChiSquared(r.between(0.2, 1e6));
    ex_gaussian 1: ExGaussian(r.origin, r.scale(), r.scale());
    exponential 10: Exponential(r.scale());
    gamma 10: Gamma(r.between(0.1, 1e6), r.scale());
    generalized_pareto 3: GeneralizedPareto(r.origin, r.scale(), r.signed(0.6));
    gumbel 10: Gumbel(r.origin, r.scale());
    half_cauchy 10: HalfCauchy(r.scale());
    half_normal 10: HalfNormal(r.scale());
    half_student_t 5: HalfStudentT(r.between(0.7, 30.0), r.scale());
    inverse_gamma 10: InverseGamma(r.between(0.3, 1e6), r.scale());
    kumaraswamy 10: Kumaraswamy(r.between(0.4, 30.0), r.between(0.5, 1e3));
    laplace 3: Laplace(r.origin, r.scale());
    log_normal 10: LogNormal(r.signed(30.0), r.between(1e-3, 5.0));
    logistic 10: Logistic(r.origin, r.scale());
    logit_normal 3: LogitNormal(r.signed(6.0), r.between(0.01, 2.0));
    normal 10: Normal(r.origin, r.scale());
    pareto 10: Pareto(r.between(0.3, 100.0), r.scale());
    skew_normal 1: SkewNormal(r.origin, r.scale(), r.signed(5.0));
    student_t 3: StudentT(r.between(0.7, 30.0), r.origin, r.scale());
    student_t_with_nu 10: StudentT(4.0, r.origin, r.scale()) with "nu" = 4.0;
    triangular 3: Triangular(r.origin - r.scale(), r.origin + r.scale(), r.origin);
    uniform 10: Uniform(r.origin, r.origin + r.scale());
    von_mises 1: VonMises(r.signed(1.5), r.between(1.0, 1e3));
    wald 10: Wald(r.scale(), r.unit * r.between(0.1, 1e4));
    weibull 10: Weibull(r.between(0.2, 1e3), r.scale());
    bernoulli 10: Bernoulli(r.between(0.05, 0.95));
    beta_binomial 3: BetaBinomial(r.between(0.5, 30.0), r.between(0.5, 30.0), 40.0) with "n" = 40.0;
    binomial 10: Binomial(100.0, r.between(0.01, 0.99)) with "n" = 100.0;
    geometric 10: Geometric(r.between(1e-6, 0.9));
    negative_binomial 3: NegativeBinomial(r.between(0.5, 1e4), r.between(0.3, 100.0));
    poisson 10: Poisson(r.between(0.1, 1e7));
}
