//! The maps onto simplexes, sums of zero and correlation matrices.

use flujo::core::Target;
use flujo::distributions::DMatrix;
use flujo::prelude::*;
use ndarray::Array;
use rand::RngExt;

use super::{assert_close, assert_gradient, build, somewhere, stream};
use crate::support::{assert_mentions, derivative, log_density, parts, values};

/// Checks the Jacobian of the elements that are `free` against a numerical determinant, and that
/// the inverse leads back. With no such choice of elements, it is the volume within their plane.
#[track_caller]
fn check(model: &Model, free: impl Fn(usize, usize) -> bool) {
    let (position, variable) = (somewhere(model), &model.layout().variables()[0]);
    let columns = *variable.shape().last().unwrap();
    let kept: Vec<_> = (0..variable.size()).filter(|at| free(at / columns, at % columns)).collect();
    let jacobian = DMatrix::from_fn(kept.len(), position.len(), |element, coordinate| {
        derivative(|point| values(model, point)[kept[element]], &position, coordinate)
    });
    let expected = 0.5 * jacobian.tr_mul(&jacobian).determinant().ln();
    approx::assert_abs_diff_eq!(parts(model, &position).jacobian, expected, epsilon = 1e-7);
    assert_gradient(model, &position);

    let value = Array::from_shape_vec(variable.shape(), values(model, &position)).unwrap();
    let mut back = vec![0.0; position.len()];
    model.place(&Data::new().with("x", value), &mut back).unwrap();
    back.iter().zip(&position).for_each(|(&found, &expected)| assert_close(found, expected));
}

type LogDensity<'a> = &'a dyn Fn(&[f64]) -> f64;

macro_rules! prior {
    ($family:expr) => {
        build(|m| _ = m.param("x", $family))
    };
    ($axes:expr, $family:expr) => {
        build(|m| _ = m.param_over("x", $axes, $family))
    };
}

#[test]
fn jacobians_match_numerical_determinants_and_inverses_lead_back() {
    for size in [2, 3, 5] {
        let all_but_last = |_, column| column + 1 < size;
        check(&prior!(Dirichlet::new(vec![2.0; size])), all_but_last);
        check(&prior!((3, size), Dirichlet::new(vec![0.5; size])), all_but_last);
        check(&prior!(ZeroSumNormal::new(2.0, size)), |_, _| true);
        check(&prior!((3, size), ZeroSumNormal::new(2.0, size)), |_, _| true);
        check(&prior!(LKJ::new(size, 0.7)), |row, column| column < row);
        check(&prior!(LKJCholesky::new(size, 3.0)), |row, column| column < row);
    }
}

#[test]
fn every_position_gives_a_valid_value_and_a_finite_gradient() {
    let mut stream = stream(2);
    for size in [2, 3, 8, 25] {
        let shares = Dirichlet::<f64>::new(vec![0.3; size]).unwrap();
        let effects = ZeroSumNormal::<f64>::new(1.0, size).unwrap();
        let matrices = LKJ::<f64>::new(size, 0.5).unwrap();
        let factors = LKJCholesky::<f64>::new(size, 2.0).unwrap();
        let square = |x: &[f64]| DMatrix::from_row_slice(size, size, x);
        let cases: [(Model, LogDensity); 4] = [
            (prior!(shares.clone()), &|x| shares.log_density(x)),
            (prior!(effects), &|x| effects.log_density(x)),
            (prior!(matrices), &|x| matrices.log_density(square(x))),
            (prior!(factors), &|x| factors.log_density(square(x))),
        ];
        for (model, plain) in cases {
            for reach in [0.2, 3.0, 30.0, 1e3, 1e9].repeat(20) {
                let count = model.layout().dimension();
                let position: Vec<_> =
                    (0..count).map(|_| stream.random_range(-reach..reach)).collect();
                let (found, gradient) = log_density(&model, &position);
                assert!(found.is_finite() && gradient.iter().all(|x| x.is_finite()), "{model}");
                let expected = plain(&values(&model, &position));
                assert!(expected > f64::NEG_INFINITY, "{model} at {position:?}");
                if reach < 1.0 {
                    assert_close(parts(&model, &position).prior, expected);
                }
            }
        }
    }
}

#[test]
fn lkj_stays_exact_where_the_correlation_rounds_to_one() {
    // r = tanh y, so the density of y is sech(y)^(2η) / B(η, ½).
    let (model, y) = (prior!(LKJ::new(2, 0.1)), 40.0);
    let (found, gradient) = log_density(&model, &[y]);
    assert_close(found, 0.2 * (2f64.ln() - y) - 0.1.ln_beta(0.5));
    assert_close(gradient[0], -0.2);
}

#[test]
fn the_logarithm_of_a_share_stays_finite_where_the_share_underflows() {
    let likelihood = |observe: &dyn for<'g> Fn(&Builder<'g>, Expr<'g>)| {
        let model = build(|m| observe(m, m.param_over("p", (2, 2), Dirichlet::new([1.0, 1.0]))));
        assert_gradient(&model, &[-900.0, 0.0]);
        parts(&model, &[-900.0, 0.0]).likelihood
    };
    assert_close(likelihood(&|m, p| m.potential("y", p.at(0).at(0).ln())), -900.0);
    let counts = likelihood(&|m, p| _ = m.observe("y", Multinomial::new(2.0, p.at(0)), [2, 0]));
    assert_close(counts, -1800.0);
    let category = likelihood(&|m, p| _ = m.observe("y", Categorical::new(p.at(0)), [0, 1]));
    assert_close(category, -900.0);
}

#[test]
fn a_start_outside_the_support_is_refused() {
    let refusal = |model: Model, value: flujo::core::Column| {
        let mut position = vec![0.0; model.layout().dimension()];
        model.place(&Data::new().with("x", &value), &mut position).unwrap_err().to_string()
    };
    let shares = || prior!(Dirichlet::new([1.0, 1.0]));
    assert_mentions(&refusal(shares(), [0.5, 0.7].into()), &["x[0]", "add up to 1"]);
    assert_mentions(&refusal(shares(), [0.0, 1.0].into()), &["x[0]", "positive"]);
    let effects = prior!(ZeroSumNormal::new(1.0, 2));
    assert_mentions(&refusal(effects, [0.5, 0.7].into()), &["add up to 0"]);
    let matrix = || ndarray::array![[1.0, 0.0], [0.5, 1.0]].into();
    assert_mentions(&refusal(prior!(LKJ::new(2, 1.0)), matrix()), &["correlation matrix"]);
    assert_mentions(&refusal(prior!(LKJCholesky::new(2, 1.0)), matrix()), &["rows of length 1"]);
}
