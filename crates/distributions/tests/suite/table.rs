//! Every family against the table from `scripts/distributions_reference.py`.

use std::collections::BTreeSet;

use flujo_distributions::conformance::{Subject, subject};
use flujo_distributions::*;

fn family(name: &str, p: &[f64]) -> Result<Box<dyn Subject>, ParameterError> {
    macro_rules! by_name {
        ($($family:ident($($index:literal),+))*) => {
            match name {
                $(stringify!($family) => subject($family::new($(p[$index]),+)),)*
                "Categorical" => subject(Categorical::from_logits(p.to_vec())),
                "OrderedLogistic" => subject(OrderedLogistic::new(p[0], p[1..].to_vec())),
                "OrderedProbit" => subject(OrderedProbit::new(p[0], p[1..].to_vec())),
                _ => panic!("no family is called {name}"),
            }
        };
    }
    by_name! {
        Normal(0, 1) HalfNormal(0) LogNormal(0, 1) LogitNormal(0, 1) SkewNormal(0, 1, 2)
        StudentT(0, 1, 2) HalfStudentT(0, 1) Cauchy(0, 1) HalfCauchy(0) Laplace(0, 1)
        AsymmetricLaplace(0, 1, 2) Logistic(0, 1) Gumbel(0, 1) ExGaussian(0, 1, 2) Exponential(0)
        Gamma(0, 1) InverseGamma(0, 1) ChiSquared(0) Weibull(0, 1) Wald(0, 1) Pareto(0, 1)
        GeneralizedPareto(0, 1, 2) Beta(0, 1) Kumaraswamy(0, 1) Uniform(0, 1) Triangular(0, 1, 2)
        VonMises(0, 1) Bernoulli(0) Binomial(0, 1) BetaBinomial(0, 1, 2) Poisson(0)
        NegativeBinomial(0, 1) Geometric(0) Hypergeometric(0, 1, 2) DiscreteUniform(0, 1)
    }
}

#[test]
fn plain_and_array_forms_match_to_ten_digits() {
    let number = |word: &str| word.parse::<f64>().unwrap();
    let rows: Vec<Vec<&str>> =
        include_str!("table.csv").lines().skip(1).map(|line| line.split(',').collect()).collect();
    let (mut failures, mut names) = (Vec::new(), BTreeSet::new());
    for rows in rows.chunk_by(|a, b| a[..2] == b[..2]) {
        let (name, parameters) = (rows[0][0], rows[0][1]);
        names.insert(name);
        let family = family(name, &parameters.split(' ').map(number).collect::<Vec<_>>()).unwrap();
        let points: Vec<f64> = rows.iter().map(|row| number(row[2])).collect();
        let arrays = family.formula_arrays(&points);
        for (index, (row, &x)) in rows.iter().zip(&points).enumerate() {
            let plain = family.formulas(x);
            // A log-density can cross 0. A tail near 1 must keep the digits of the other tail.
            for (column, floor) in [0.1, 1e-295, 1e-295].into_iter().enumerate() {
                let expected = number(row[3 + column]);
                let allowed = 1e-10 * expected.abs().clamp(floor, f64::MAX);
                let is_wrong =
                    |found: f64| !(found == expected || (found - expected).abs() <= allowed);
                let found = [plain[column], arrays[column][index]];
                if found.into_iter().any(is_wrong) {
                    let formula = ["log_density", "log_cdf", "log_sf"][column];
                    failures.push(format!(
                        "{name}({parameters}).{formula}({x:e}) is {found:?}, not {expected:e}"
                    ));
                }
            }
        }
    }
    assert_eq!(names.len(), 38);
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}
