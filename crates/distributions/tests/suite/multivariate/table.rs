//! Log-densities against mpmath, from `scripts/multivariate_reference.py`.

use flujo_distributions::*;

use super::Outcome;

fn square(entries: &[f64]) -> DMatrix<f64> {
    DMatrix::from_row_slice(entries.len().isqrt(), entries.len().isqrt(), entries)
}

fn log_density(family: &str, given: &[Vec<f64>], x: &[f64]) -> Result<f64, ParameterError> {
    let (n, size) = (x.iter().sum::<f64>(), x.len().isqrt());
    Ok(match (family, given) {
        ("normal_covariance", [mu, m]) => MvNormal::new(mu, square(m))?.log_density(x),
        ("normal_precision", [mu, m]) => MvNormal::from_precision(mu, square(m))?.log_density(x),
        ("normal_cholesky", [mu, m]) => MvNormal::from_cholesky(mu, square(m))?.log_density(x),
        ("t_covariance", [nu, mu, m]) => MvStudentT::new(nu[0], mu, square(m))?.log_density(x),
        ("t_precision", [nu, mu, m]) => {
            MvStudentT::from_precision(nu[0], mu, square(m))?.log_density(x)
        }
        ("t_cholesky", [nu, mu, m]) => {
            MvStudentT::from_cholesky(nu[0], mu, square(m))?.log_density(x)
        }
        ("dirichlet", [a]) => Dirichlet::new(a)?.log_density(x),
        ("multinomial", [p]) => Multinomial::new(n, p)?.log_density(x),
        ("dirichlet_multinomial", [a]) => DirichletMultinomial::new(n, a)?.log_density(x),
        ("lkj", [eta]) => LKJ::new(size, eta[0])?.log_density(square(x)),
        ("lkj_cholesky", [eta]) => LKJCholesky::new(size, eta[0])?.log_density(square(x)),
        _ => panic!("the table has an unknown family, {family}"),
    })
}

#[test]
fn log_densities_match_high_precision_values() -> Outcome {
    let mut misses = Vec::new();
    for line in include_str!("table.txt").lines() {
        let (family, rest) = line.split_once('|').ok_or("a line has no family")?;
        let arrays = rest.split('|').map(|array| array.split(' ').map(str::parse).collect());
        let arrays: Vec<Vec<f64>> = arrays.collect::<Result<_, _>>()?;
        let [given @ .., x, expected] = &arrays[..] else { panic!("a line is short: {line}") };
        let found = log_density(family, given, x)?;
        if !approx::relative_eq!(found, expected[0], epsilon = 1e-10, max_relative = 1e-10) {
            misses.push(format!("{line} gives {found}"));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
    Ok(())
}
