use flujo_core::{Data, Target};
use flujo_distributions::{Density, Gamma, Normal};
use flujo_formula::{Likelihood, Regression};
use flujo_model::{Model, Real};

use crate::{assert_close, data, gaussian, with_priors};

fn printed(regression: &Regression) -> Vec<String> {
    regression.priors().iter().map(ToString::to_string).collect()
}

fn log_prior(model: &Model, values: &Data) -> f64 {
    let mut position = vec![0.0; model.layout().dimension()];
    model.place(values, &mut position).unwrap();
    model.evaluator().parts(&position).unwrap().prior
}

#[test]
fn defaults_follow_the_units_of_the_data() {
    // The means are 5 and 0, and the standard deviations 2 and 100.
    let data = Data::new().with("y", [3, 7, 7, 3]).with("x", [-100, -100, 100, 100]);
    let wanted =
        ["Intercept_centred ~ Normal(5, 5)", "x ~ Normal(0, 0.05)", "sigma ~ HalfStudentT(4, 2)"];
    assert_eq!(printed(&gaussian("y ~ x", &data)), wanted);
}

#[test]
fn a_prior_on_the_intercept_is_for_the_predictors_as_given() {
    let data = Data::new().with("y", [3, 7, 6]).with("year", [1999, 2000, 2001]);
    let values = Data::new().with("Intercept", -993.0).with("year", 0.5).with("sigma", 1.2);
    let normal = |x, sd| Normal::<f64>::new(0.0, sd).unwrap().log_density(x);
    let rest = normal(0.5, 2.0) + Gamma::<f64>::new(16.0, 8.0).unwrap().log_density(1.2);
    for (name, at) in [("Intercept", -993.0), ("Intercept_centered", 7.0)] {
        let intercept = format!("{name} ~ Normal(sigma=100)");
        let priors = [&*intercept, "year ~ normal(0, 2)", "sigma ~ Gamma(mu=2, sigma=0.5)"];
        let regression = with_priors("y ~ year", &priors).on(&data).unwrap();
        assert_close(&[log_prior(&regression, &values)], &[normal(at, 100.0) + rest], name);
    }
}

#[test]
fn draws_from_the_prior_have_the_stated_moments() {
    let regression = gaussian(
        "y ~ year",
        &Data::new().with("y", [3, 7, 3, 7]).with("year", [1999, 1999, 2001, 2001]),
    );
    let draws = regression.simulation().draws(4000).seed(1).run().unwrap();
    let centred = &draws.element("Intercept").unwrap() + 2000.0 * &draws.element("year").unwrap();
    assert!((centred.mean().unwrap() - 5.0).abs() < 0.3 && (centred.std(1.0) - 5.0).abs() < 0.25);
}

#[test]
fn priors_find_their_variables_in_any_spelling() {
    let priors = [
        "I(x**2) ~ StudentT(3, 0, 1/4)",
        "a ~ Laplace(0, [1, 2])",
        "a[top] ~ Laplace(b=3, mu=-1)",
        "b[yes] ~ HalfFlat()",
        "1 | c_sigma ~ exponential(2)",
        "hsgp(z, m=5, c=2)_sigma ~ 1",
        "ell ~ InverseGamma(alpha=3, beta=2)",
        "Intercept ~ Flat",
        "sigma ~ TruncatedNormal(1, 2, lower=0)",
    ];
    let regression = with_priors("real ~ I(x^2) + a + b + (1 | c) + hsgp(z, m=5, c=2)", &priors)
        .on(&data())
        .unwrap();
    let wanted = [
        "Intercept ~ Flat()",
        "I(x^2) ~ StudentT(3, 0, 0.25)",
        "a ~ Laplace([0, -1], [1, 3])",
        "b ~ HalfFlat()",
        "1|c_sigma ~ Exponential(2)",
        "hsgp(z)_sigma ~ Fixed(1)",
        "hsgp(z)_ell ~ InverseGamma(3, 2)",
        "sigma ~ TruncatedNormal(1, 2, 0, inf)",
    ];
    assert_eq!(printed(&regression), wanted);
    assert!(regression.priors().iter().all(|prior| !prior.is_default));
    assert_eq!(printed(&Regression::from_recipe(regression.recipe().unwrap()).unwrap()), wanted);
}

#[test]
fn a_prior_that_cannot_be_used_is_refused() {
    for (prior, words) in [
        ("Intercpt ~ Normal(0, 1)", "did you mean `Intercept`"),
        ("a[low] ~ Normal(0, 1)", "no variable `a[low]`"),
        ("x Normal(0, 1)", "as in `x ~ Normal(0, 1)`"),
        ("x ~ Nromal(0, 1)", "did you mean `Normal`"),
        ("x ~ Normal(0, -1)", "sigma"),
        ("x ~ Normal(0, 1, 2)", "at most 2"),
        ("x ~ Gamma(2)", "needs `beta`"),
        ("a ~ Normal(0, [1, 2, 3])", "has 2 element(s)"),
        ("a[top] ~ Cauchy(0, 1)", "same family"),
        ("sigma ~ Normal(0, 1)", "HalfNormal(1)"),
        ("1|b ~ Normal(0, HalfNormal(1))", "`1|b_sigma`"),
        ("1|b ~ Normal(0, 1)", "`1|b_sigma`"),
        ("b_corr ~ Normal(0, 1)", "LKJ(2)"),
        ("Intercept_centred ~ Gamma(1, 1)", "takes only"),
    ] {
        let error = with_priors("real ~ x + a + (x | b)", &[prior]).on(&data()).unwrap_err();
        assert!(error.to_string().contains(words), "{prior}: {error}");
    }
}

#[test]
fn a_recipe_gives_the_same_model_and_holds_every_prior() {
    let data = data().with("odd\\n\nname [kg]", crate::normals(24, 0));
    for (formula, family) in [
        (
            "count ~ `odd\\n\nname [kg]` * a + (x | b/c)\npsi ~ scale(z)",
            Likelihood::ZeroInflatedPoisson,
        ),
        ("a ~ b + poly(x, 2) + (1 | c)", Likelihood::Categorical),
        ("k ~ b + hsgp(x, z, m=[4, 3])", Likelihood::Ordinal),
    ] {
        let first = Regression::new(formula, family, &data).unwrap();
        let mut recipe = first.recipe().unwrap().clone();
        let second = Regression::from_recipe(&recipe).unwrap();
        assert_eq!(first.to_string(), second.to_string());
        assert_eq!(first.identity().unwrap().difference(&second.identity().unwrap()), None);
        recipe.text = recipe.text.replace("Normal(0, 2.5)", "Normal(0, 77)");
        assert!(Regression::from_recipe(&recipe).unwrap().to_string().contains("77"), "{first}");
    }
}

#[test]
fn a_formula_is_extended_in_rust() {
    let regression = with_priors("real ~ x", &["Intercept ~ Normal(0, 1)", "x ~ Normal(0, 2)"])
        .on(&data())
        .unwrap();
    let extended = Model::build(|m| {
        let stated = regression.add_to(m);
        m.derived("ratio", stated.variable("x") / stated.parameter("sigma"));
        m.derived(
            "first",
            stated.predictor().at(0) - stated.variable("x") * stated.column("x").at(0),
        );
    });
    let given = Data::new().with("Intercept", 0.3).with("x", 1.0).with("sigma", 4.0);
    let draws = extended.unwrap().simulation().given(given).draws(1).run().unwrap();
    assert_close(
        &["ratio", "first"].map(|name| draws.element(name).unwrap()[[0, 0]]),
        &[0.25, 0.3],
        "derived",
    );

    let own = Model::build(|m| {
        let rate = regression.formula().add_terms_to(m, &data()).exp();
        m.observe(
            "wait",
            flujo_distributions::Exponential::new(rate),
            data().get("positive").unwrap(),
        );
    });
    assert_eq!(own.unwrap().layout().dimension(), 2);
    let error = Model::build(|m| _ = regression.add_to(m).variable("sigam")).unwrap_err();
    assert!(error.to_string().contains("did you mean `sigma`"));
}
