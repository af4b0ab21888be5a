//! Draws, moments, modes and entropies, against each other and against closed forms.

use flujo_distributions::conformance::{assert_joint_conforms, check_joint_conformance};
use flujo_distributions::multivariate::{Algebra, Conditions, Convert, Space};
use flujo_distributions::*;
use rand::{Rng, RngExt};

use super::{CENTRE, COVARIANCE, LOWER, Outcome, close, rng};

#[test]
fn every_family_conforms() {
    assert_joint_conforms(MvNormal::new(CENTRE, COVARIANCE));
    assert_joint_conforms(MvNormal::from_precision(CENTRE, COVARIANCE));
    assert_joint_conforms(MvNormal::from_cholesky(0.0, LOWER));
    assert_joint_conforms(MvStudentT::new(9.0, CENTRE, COVARIANCE));
    assert_joint_conforms(MvStudentT::from_precision(0.7, CENTRE, COVARIANCE));
    assert_joint_conforms(MvStudentT::from_cholesky(1e9, CENTRE, LOWER));
    assert_joint_conforms(Dirichlet::new([0.8, 0.5, 2.0]));
    assert_joint_conforms(Dirichlet::new([3.0, 1.5, 4e6, 7e5]));
    assert_joint_conforms(Multinomial::new(6.0, [0.2, 0.0, 0.5, 0.3]));
    assert_joint_conforms(Multinomial::from_logits(5000.0, [900.0, 893.0, 894.0]));
    assert_joint_conforms(DirichletMultinomial::new(7.0, [0.4, 2.0, 3.5]));
    assert_joint_conforms(DirichletMultinomial::new(4.0, [0.4, 0.9]));
    assert_joint_conforms(DirichletMultinomial::new(3000.0, [2.0, 8000.0, 5.0]));
    for (n, eta) in [(2, 0.6), (3, 1.0), (4, 2.5), (3, 1e6)] {
        assert_joint_conforms(LKJ::new(n, eta));
        assert_joint_conforms(LKJCholesky::new(n, eta));
    }
    assert_joint_conforms(ZeroSumNormal::new(0.3, 2));
    assert_joint_conforms(ZeroSumNormal::new(20.0, 4));
    assert_joint_conforms(GaussianRandomWalk::new(0.5, 2.0, Normal::new(3.0, 1.0), 3));
    assert_joint_conforms(AR::new(-1.2, 0.5, Laplace::new(1.0, 0.5), 3));
    assert_joint_conforms(AR::with_constant(2.0, [0.5, -0.3], 0.7, Normal::new(1.0, 2.0), 3));
}

/// Two standard normal variables, with a slip in the log-density.
#[derive(Clone, Debug)]
struct Faulty {
    offset: f64,
    stretch: f64,
}

impl Family for Faulty {
    const NAME: &'static str = "Faulty";
}

impl Joint<f64> for Faulty {
    type With<S: Algebra> = Self;

    fn map<S: Algebra>(&self, _: &mut impl Convert<f64, S>) -> Self {
        self.clone()
    }

    fn requirements(&self, _: &mut Conditions<f64>) {}

    fn space(&self) -> Space<f64> {
        Space::Real(2)
    }

    fn log_density_inside(&self, x: &DMatrix<f64>) -> f64 {
        x.map(|x| Normal::STANDARD.log_density(x * self.stretch)).sum() + self.offset
    }
}

impl Multivariate for Faulty {
    type Value = DVector<f64>;

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<DVector<f64>, Unavailable> {
        Ok(DVector::from_fn(2, |_, _| rng.sample(Normal::STANDARD)))
    }
}

#[test]
fn the_check_finds_a_wrong_constant_and_a_wrong_scale() {
    assert_joint_conforms(Faulty { offset: 0.0, stretch: 1.0 });
    for (offset, stretch) in [(0.1, 1.0), (2.0 * 1.1_f64.ln(), 1.1)] {
        let problem = check_joint_conformance(Faulty { offset, stretch }).unwrap_err();
        assert!(problem.starts_with("the mass of a box"), "{problem}");
    }
}

/// The total mass, the entropy and the height of the mode, by listing every outcome.
fn check_by_enumeration(family: &impl Multivariate<Value = DVector<f64>>, n: u32) -> Outcome {
    let outcomes = (0..=n).flat_map(|a| (0..=n - a).map(move |b| [a, b, n - a - b].map(f64::from)));
    let logs: Vec<f64> = outcomes.map(|x| family.log_density(x)).collect();
    close(logs.iter().map(|log| log.exp()).sum(), 1.0);
    close(family.entropy()?, logs.iter().map(|log| -log.exp().times_or_zero(*log)).sum());
    close(family.log_density(family.mode()?), logs.into_iter().fold(f64::MIN, f64::max));
    Ok(())
}

#[test]
fn counts_match_a_list_of_every_outcome() -> Outcome {
    let mut rng = rng();
    for n in (0..120).map(|case| case % 30) {
        let weights = [(); 3].map(|()| rng.random_range(-3.0..3.0_f64).exp());
        check_by_enumeration(&Multinomial::from_logits(f64::from(n), weights.map(f64::ln))?, n)?;
        check_by_enumeration(&DirichletMultinomial::new(f64::from(n), weights)?, n)?;
    }
    check_by_enumeration(&Multinomial::new(5.0, [0.0, 1.0, 0.0])?, 5)
}

#[test]
fn the_smallest_cases_are_univariate_families() -> Outcome {
    for nu in [0.5, 3.0, 1e12] {
        let (joint, single) = (MvStudentT::new(nu, [1.0], [[4.0]])?, StudentT::new(nu, 1.0, 2.0)?);
        close(joint.log_density([-3.0]), single.log_density(-3.0));
        close(joint.entropy()?, single.entropy()?);
    }
    for (a, b) in [(0.3, 0.02), (2.0, 5.0), (3e9, 1e9), (1e-9, 1e9)] {
        let (joint, single) = (Dirichlet::new([a, b])?, Beta::new(a, b)?);
        close(joint.log_density([0.75, 0.25]), single.log_density(0.75));
        close(joint.entropy()?, single.entropy()?);
        close(joint.covariance()?[(1, 1)] / single.variance()?, 1.0);
    }
    // A single correlation is 2 Beta(η, η) − 1.
    for eta in [0.2, 1.0, 7.0, 1e10] {
        let (joint, single) = (LKJ::new(2, eta)?, Beta::new(eta, eta)?);
        close(joint.entropy()?, single.entropy()? + 2f64.ln());
        close(joint.covariance()?[(1, 2)] / single.variance()?, 4.0);
    }
    Ok(())
}

/// A normal vector has the density and the entropy of the `MvNormal` with its moments.
fn check_as_normal(family: &impl Multivariate<Value = DVector<f64>>) -> Outcome {
    let normal = MvNormal::new(family.mean()?, family.covariance()?)?;
    let x = family.draw(&mut rng())?;
    close(family.log_density(&x), normal.log_density(&x));
    close(family.entropy()?, normal.entropy()?);
    Ok(())
}

#[test]
fn series_and_zero_sums_are_normal_vectors() -> Outcome {
    check_as_normal(&GaussianRandomWalk::new(-0.3, 0.4, Normal::new(5.0, 2.0), 12)?)?;
    check_as_normal(&AR::with_constant(1.0, [0.6, -0.2, 0.1], 0.5, Normal::new(2.0, 3.0), 9)?)?;
    check_as_normal(&ZeroSumNormal::new(1.7, 6)?)
}

#[test]
fn a_stationary_autoregression_has_geometric_covariances() -> Outcome {
    let (rho, variance) = (0.8_f64, 0.25 / 0.36);
    let series = AR::with_constant(1.0, rho, 0.5, Normal::new(5.0, f64::sqrt(variance)), 6)?;
    series.mean()?.iter().for_each(|&mean| close(mean, 5.0));
    let covariance = series.covariance()?;
    (0..7).for_each(|at| close(covariance[(2, at)], variance * rho.powi((at as i32 - 2).abs())));
    Ok(())
}
