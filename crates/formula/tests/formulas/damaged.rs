use flujo_core::Target;
use flujo_formula::{Formula, Likelihood, Regression};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::{data, gaussian};

const FORMULAS: [&str; 8] = [
    "real ~ a * x + I(z^2) + (x | b/c); sigma ~ scale(z)",
    "p(count, n) ~ 0 + S(a, 'low'):poly(x, 2, raw=True) + (0 + z || k)",
    "censored(positive, status) ~ bs(x, df=5, degree=2) + offset(log(z))",
    "ordered(a, levels=['low', 'mid', 'top']) ~ (x + z + b)^2 - x:z",
    "count | weights(z) ~ hsgp(x, z, m=[4, 3], c=1.5, by=b) + `año nuevo`",
    "a['top'] ~ gp(x, cov='Matern32') + C(k, Treatment(2)) / {x ** 2}",
    "a ~ 1 + (1 | k) + k",
    "share ~ bs(z, knots=[1, 2]) + hsgp(x, period=2)",
];
const PRIORS: [&str; 4] = [
    "x ~ StudentT(3, mu=0, sigma=1)",
    "a[top] ~ Normal(0, [2])",
    "Intercept ~ Uniform(-5, 5)",
    "sigma ~ Gamma(mu=1, sigma=0.5)",
];
const PIECES: [&str; 34] = [
    "", "(", ")", "[", "]", "|", "~", ";", "\n", ",", "=", "'", "`", "+", "-", "*", ":", "/", "^",
    "0", "1", "9", "e308", "e-320", ".", "x", "a", "k", "real", "é", "==", "[]", "()", "None",
];

/// The text with a few spans replaced.
fn damaged(texts: Vec<String>) -> impl Strategy<Value = String> {
    let edits = prop::collection::vec((any::<Index>(), 0..3_usize, select(&PIECES[..])), 0..3);
    (select(texts), edits).prop_map(|(text, edits)| {
        let mut characters: Vec<_> = text.chars().collect();
        for (place, length, piece) in edits {
            let start = place.index(characters.len() + 1);
            characters.splice(start..(start + length).min(characters.len()), piece.chars());
        }
        characters.into_iter().collect()
    })
}

fn exercise(result: Result<Regression, flujo_formula::FormulaError>) {
    match result {
        Err(error) => assert!(!error.to_string().contains("the name of two things"), "{error}"),
        Ok(regression) => {
            let position = vec![0.1; regression.layout().dimension()];
            regression.evaluator().log_density(&position, &mut position.clone());
            assert!(regression.design().unwrap().values.iter().all(|value| value.is_finite()));
            let again = Regression::from_recipe(regression.recipe().unwrap()).unwrap();
            assert_eq!(again.to_string(), regression.to_string());
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 800, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_formula_gives_a_model_or_an_error(text in damaged(FORMULAS.map(String::from).into())) {
        use Likelihood::{Bernoulli, Binomial, Categorical, Gaussian, HurdleBeta, Ordinal};
        for family in [Gaussian, Binomial, Ordinal, Bernoulli, Categorical, HurdleBeta] {
            exercise(Regression::new(&text, family, &data()));
        }
    }

    #[test]
    fn a_damaged_prior_gives_a_model_or_an_error(prior in damaged(PRIORS.map(String::from).into())) {
        exercise(Formula::parse("real ~ x + a").unwrap().prior(&prior).on(&data()));
    }

    #[test]
    fn a_damaged_recipe_gives_a_model_or_an_error(
        text in damaged(vec![gaussian(FORMULAS[0], &data()).recipe().unwrap().text.clone()])
    ) {
        exercise(Regression::from_recipe(&flujo_model::Recipe { text, data: data() }));
    }

    #[test]
    fn any_text_is_read_or_refused(text in "\\PC{0,30}") {
        let _ = Formula::parse(&text).map_err(|error| error.to_string());
    }
}
