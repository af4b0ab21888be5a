//! A distribution.

use flujo::distributions::{
    Cumulative, Density, Family, ParameterError, Parameters, Real, Requirement, Support, Tail,
    Tails, Univariate,
};

/// The length of a pair of independent normal values with mean 0 and standard deviation `scale`.
#[derive(Clone, Debug)]
pub struct Rayleigh<R = f64> {
    scale: R,
}

impl<R: Real> Rayleigh<R> {
    /// Fails unless the scale is positive.
    pub fn new(scale: impl Into<R>) -> Result<Self, ParameterError> {
        Self { scale: scale.into() }.checked()
    }

    fn log_survival(&self, x: R) -> R {
        (x / self.scale).square() * -0.5
    }
}

impl<R: Real> Family for Rayleigh<R> {
    const NAME: &'static str = "Rayleigh";
}

impl<R: Real> Parameters<R> for Rayleigh<R> {
    type With<S: Real> = Rayleigh<S>;

    fn map<S: Real>(&self, convert: &mut impl FnMut(R) -> S) -> Rayleigh<S> {
        Rayleigh { scale: convert(self.scale) }
    }

    fn requirements(&self, require: &mut impl FnMut(Requirement<R>)) {
        require(Requirement::positive("scale", self.scale));
    }
}

impl<R: Real> Density<R> for Rayleigh<R> {
    fn log_density(&self, x: R) -> R {
        let inside = x.ln() - self.scale.ln() * 2.0 + self.log_survival(x);
        x.less_than(0.0).or(x.equals(f64::INFINITY)).select(f64::NEG_INFINITY, inside)
    }

    fn support(&self) -> Support<R> {
        Support::positive()
    }
}

impl<R: Real> Cumulative<R> for Rayleigh<R> {
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        match tail {
            Tail::Lower => self.log_survival(x).ln_1m_exp(),
            Tail::Upper => self.log_survival(x),
        }
    }
}

/// The tails give it quantiles, moments and draws.
impl Univariate for Rayleigh {
    fn tails(&self) -> Option<&dyn Tails> {
        Some(self)
    }
}

#[test]
fn it_passes_the_shared_checks() {
    use flujo::distributions::conformance::assert_conforms;
    assert_conforms!(|scale| Rayleigh::new(scale), [[0.01], [2.0], [300.0]]);
    let family = Rayleigh::new(2.0).unwrap();
    flujo::model::assert_graph_agrees(&family);
    let refusal = flujo::model::Model::build(|m| _ = m.param("r", Rayleigh::new(0.0))).unwrap_err();
    assert!(refusal.to_string().contains("`r`, Rayleigh's `scale` is 0"), "{refusal}");
    assert!((family.mean().unwrap() - std::f64::consts::TAU.sqrt()).abs() < 1e-9);
}
