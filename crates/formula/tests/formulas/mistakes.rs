use flujo_core::Data;
use flujo_formula::Likelihood::{self, *};
use flujo_formula::{Formula, Link, Regression};

use crate::{data, gaussian, normals, with_priors};

fn awkward() -> Data {
    let column = |name| data().get(name).unwrap().numbers().unwrap().to_owned();
    data()
        .with("constant", vec![0.1; 24])
        .with("word", vec!["same"; 24])
        .with("sum", 0.3 * column("x") - column("z") + 1e6)
        .with("sigma", normals(24, 0))
        .with("Intercept", normals(24, 1))
        .with("huge", column("x") * 1e200)
        .with("short", [1, 2])
        .with("nested", (0..24).map(|row| format!("n{}", row % 6)).collect::<Vec<_>>())
}

#[test]
fn each_mistake_is_refused_with_the_way_out() {
    let cases: &[(&str, Likelihood, &str)] = &[
        ("real x", Gaussian, "expected `~`"),
        ("~ x", Gaussian, "expected the outcome"),
        ("real ~ body mass", Gaussian, "needs backticks"),
        ("real ~ 2nd", Gaussian, "needs backticks"),
        ("real ~ x − z", Gaussian, "typographic"),
        ("real ~ (x", Gaussian, "expected `)`"),
        ("real ~ I(x > 0 & z > 1)", Gaussian, "(x > 0) * (z > 0)"),
        ("real ~ .", Gaussian, "name each one"),
        ("real ~ x^2", Gaussian, "I(x^2)"),
        ("real ~ x * x", Gaussian, "I(x^2)"),
        ("real ~ 2 * x", Gaussian, "`I()`"),
        ("real ~ x - z", Gaussian, "I(a - b)"),
        ("real ~ x > 0", Gaussian, "I(x > 0)"),
        ("real / z ~ x", Gaussian, "I(y / n)"),
        ("real ~ x + 1 | a", Gaussian, "needs parentheses"),
        ("real ~ (1 | a) + (x | a)", Gaussian, "(0 + x | g)"),
        ("real ~ x:(1 | a)", Gaussian, "(x | g)"),
        ("real ~ hsgp(x):a", Gaussian, "by=g"),
        ("real ~ s(x)", Gaussian, "hsgp(x)"),
        ("real ~ lgo(z)", Gaussian, "did you mean `log`"),
        ("real ~ bs(x, dff=4)", Gaussian, "did you mean `df`"),
        ("real ~ bs(x, df=2)", Gaussian, "from 3 up"),
        ("real ~ 0", Gaussian, "write `1`"),
        ("real ~ positve", Gaussian, "did you mean `positive`"),
        ("real ~ T(a, 'tpo')", Gaussian, "did you mean `top`"),
        ("real ~ C(a, levels=['low', 'mid'])", Gaussian, "`a[2]` is `top`"),
        ("real ~ short", Gaussian, "has 2 rows"),
        ("real ~ log(a)", Gaussian, "`a[0]` is `mid`, but the formula needs a number"),
        ("real ~ log(count)", Gaussian, "`log(count)` is -inf"),
        ("real ~ x + real", Gaussian, "both sides"),
        ("real ~ constant", Gaussian, "is 0.1 in every row"),
        ("real ~ scale(constant)", Gaussian, "same in every row"),
        ("real ~ word", Gaussian, "is `same` in every row"),
        ("real ~ (1 | word)", Gaussian, "one group"),
        ("real ~ x + z + sum", Gaussian, "`sum` is a combination of `x`, `z` and a constant"),
        ("real ~ a + nested", Gaussian, "is a combination of `a["),
        ("real ~ a / nested", Gaussian, "(1 | a:b)"),
        ("real ~ poly(k, 3)", Gaussian, "only 3 distinct"),
        ("real ~ huge", Gaussian, "rescale"),
        ("real ~ sigma", Gaussian, "I(sigma)"),
        ("sigma ~ x", Gaussian, "I(sigma)"),
        ("real ~ Intercept", Gaussian, "I(Intercept)"),
        ("real ~ x; sigam ~ x", Gaussian, "did you mean `sigma`"),
        ("a ~ x", Gaussian, "categorical or ordinal"),
        ("a ~ x", Ordinal, "ordered(a, levels=["),
        ("a ~ x", Bernoulli, "a['mid']"),
        ("count ~ x", Binomial, "p(count, n)"),
        ("p(count, n) ~ x", Poisson, "must be binomial"),
        ("p(n, count) ~ x", Binomial, "only"),
        ("positive ~ x", Poisson, "offset(log(exposure))"),
        ("positive0 ~ x", Gamma, "`positive0[0]` is 0"),
        ("share0 ~ x", Beta, "hurdle-beta"),
        ("censored(real, a) ~ x", Gaussian, "`a[0]` is `mid`, but a status is"),
        ("Surv(positive, k) ~ x", Weibull, "status == 2"),
    ];
    let is_wrong = |&&(formula, family, words): &&(&str, Likelihood, &str)| {
        let result = Regression::new(formula, family, &awkward());
        let message = result.map_or_else(|error| error.to_string(), |_| "accepted".to_owned());
        println!("{formula}: {message}");
        !message.contains(words)
    };
    let wrong: Vec<_> = cases.iter().filter(is_wrong).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
    let error = Formula::parse("real ~ x").unwrap().link(Link::Logit).on(&data()).unwrap_err();
    assert!(error.to_string().contains("choose from `identity`"));
}

#[test]
fn the_ways_out_work() {
    gaussian("real ~ I(sigma) + I(Intercept)", &awkward());
    gaussian("I(sigma) ~ 0 + constant", &awkward());
    with_priors("real ~ x + z + sum", &["x ~ Normal(0, 1)"]).on(&awkward()).unwrap();
    with_priors("real ~ a / nested", &["a:nested ~ Normal(0, 1)"]).on(&awkward()).unwrap();
    assert!(with_priors("real ~ x + z + sum", &["x ~ Flat()"]).on(&awkward()).is_err());
}

#[test]
fn rows_are_dropped_only_on_request_and_keep_their_numbers_in_errors() {
    let data = Data::new()
        .with("y", [1.0, f64::NAN, 3.0, 2.0, 5.0, 4.0])
        .with("g", ["a", "b", "", "b", "a", "b"])
        .with("x", [1.0, -1.0, 2.0, 3.0, -4.0, 7.0])
        .with("unused", [f64::NAN; 6]);
    let formula = |text| Formula::parse(text).unwrap();
    assert_eq!(formula("x ~ g").on(&data).unwrap_err().row(), Some(("g", 2)));
    let regression = formula("y ~ x + g").drop_missing().on(&data).unwrap();
    assert_eq!((regression.rows(), regression.dropped()), (4, &[1, 2][..]));
    assert!(regression.to_string().contains("after dropping 2"));
    let error = formula("y ~ log(x) + g").drop_missing().on(&data).unwrap_err();
    assert_eq!(error.row(), Some(("x", 4)));
    let error = formula("y ~ unused").drop_missing().on(&data).unwrap_err();
    assert!(error.to_string().contains("has no rows"));
}
