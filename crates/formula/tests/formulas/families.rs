use flujo_core::{Data, Target};
use flujo_formula::{Formula, Likelihood, Link, Regression};

use crate::{REFERENCE, assert_close, data, numbers, point};

fn value(name: &str) -> f64 {
    let known = |name: &str| REFERENCE["point"][name].as_f64();
    known(name).or_else(|| known(name.split('[').next()?)).unwrap_or(0.25)
}

fn terms(formula: &str, family: Likelihood, data: &Data) -> Vec<f64> {
    let regression = Regression::new(formula, family, data).unwrap();
    let draw = point(&regression, value);
    regression.log_likelihood(&draw, &Data::new()).unwrap().all().unwrap().into_iter().collect()
}

#[test]
fn every_family_and_link_has_the_likelihood_and_the_mean_of_scipy() {
    let mut tested = Vec::new();
    for case in REFERENCE["likelihoods"].as_array().unwrap() {
        let [formula, family, link] =
            ["formula", "family", "link"].map(|key| case[key].as_str().unwrap());
        let context = format!("{formula}, {family}, {link}");
        let (family, link): (Likelihood, Link) = (family.parse().unwrap(), link.parse().unwrap());
        let formula = Formula::parse(formula).unwrap().family(family).link(link);
        let regression = formula.on(&data()).unwrap_or_else(|error| panic!("{context}: {error}"));
        let draw = point(&regression, value);
        let terms = regression.log_likelihood(&draw, &Data::new()).unwrap().all().unwrap();
        assert_close(&terms, &numbers(&case["terms"]), &context);

        let rows = regression.new_rows(&data()).unwrap();
        let simulation = regression.simulation().posterior(&draw).data(rows).uncensored();
        let simulation = match family {
            Likelihood::Categorical | Likelihood::Ordinal => simulation.probabilities(),
            _ => simulation.expected(),
        };
        let means = simulation.run().unwrap();
        assert_close(
            means.get(&formula.outcome()).unwrap().view(),
            &numbers(&case["means"]),
            &context,
        );
        tested.push((family, link));
    }
    for &family in Likelihood::ALL {
        let links = if family.parameters().contains(&"psi") {
            &family.links()[..1]
        } else {
            family.links()
        };
        links
            .iter()
            .for_each(|&link| assert!(tested.contains(&(family, link)), "{family}, {link}"));
    }
}

#[test]
fn each_way_of_writing_an_outcome_means_the_same() {
    let column = |name| data().get(name).unwrap().numbers().unwrap().to_owned();
    let (flag, words) = (column("binary"), |words: [&'static str; 2]| {
        column("binary").iter().map(|&flag| words[flag as usize]).collect::<Vec<_>>()
    });
    let data = data()
        .with("failures", &column("n") - &column("count"))
        .with("event", 1.0 - &flag)
        .with("dead", 2.0 - &flag)
        .with("side", words(["None", "right"]))
        .with("answer", words(["no", "yes"]))
        .with("reversed", words(["b", "a"]));
    let binomial = [
        "p(count, n)",
        "prop(count, n)",
        "count | trials(n)",
        "cbind(count, failures)",
        "cbind(count, n - count)",
    ];
    let censored = [
        "censored(positive, side)",
        "positive | cens(binary)",
        "positive | cens(1 - event)",
        "Surv(positive, event)",
        "Surv(positive, dead == 2)",
    ];
    let binary = [
        "binary",
        "answer",
        "reversed['a']",
        "C(reversed, levels=['b', 'a'])",
        "I(answer == 'yes')",
        "I(dead < 2)",
    ];
    let families = [Likelihood::Binomial, Likelihood::Weibull, Likelihood::Bernoulli];
    for (family, spellings) in families.into_iter().zip([&binomial[..], &censored, &binary]) {
        let terms = |left| terms(&format!("{left} ~ x"), family, &data);
        spellings.iter().for_each(|left| assert_close(&terms(left), &terms(&spellings[0]), left));
    }
    let printed = Regression::new("Surv(positive, event) ~ x", Likelihood::Weibull, &data).unwrap();
    let censored = format!("{} of 24 rows are censored on the right (`event` is 0)", flag.sum());
    assert!(printed.to_string().contains(&censored), "{printed}");
}

#[test]
fn further_formulas_weights_and_functions_of_the_outcome_enter_the_likelihood() {
    let column = |name| data().get(name).unwrap().numbers().unwrap().to_owned();
    let (x, z, y, n) = (column("x"), column("z"), column("positive"), column("n"));
    let wanted = (0..x.len()).map(|row| {
        let sigma = (0.25 + 0.25 * z[row]).exp();
        let residual = (y[row].ln() - 0.4 - 0.1 * x[row] - z[row].ln()) / sigma;
        n[row] * (-0.5 * residual * residual - (sigma * std::f64::consts::TAU.sqrt()).ln())
    });
    let formula = "log(positive) | weights(n) ~ x +\n offset(log(z))\n sigma ~ z";
    assert_close(&terms(formula, Likelihood::Gaussian, &data()), &Vec::from_iter(wanted), formula);
}

#[test]
fn correlated_effects_have_the_density_of_a_multivariate_normal() {
    use flujo_distributions::{Density, LKJ, Multivariate, MvNormal, Normal};
    let priors =
        ["1|a_sigma ~ 0.5", "x|a_sigma ~ 2", "z|a_sigma ~ 1.5", "sigma ~ 1", "a_corr ~ LKJ(3)"];
    let regression = crate::with_priors("real ~ 0 + (x + z | a)", &priors).on(&data()).unwrap();
    let correlation = ndarray::array![[1.0, 0.4, -0.3], [0.4, 1.0, 0.2], [-0.3, 0.2, 1.0]];
    let effects = ndarray::array![[0.3, -1.0, 0.8], [1.2, 0.1, -0.6], [-0.2, 2.0, 0.5]];
    let mut values = Data::new().with("a_corr", correlation.clone());
    for (name, effect) in ["1|a", "x|a", "z|a"].into_iter().zip(effects.columns()) {
        values.insert(name, effect);
    }
    let mut position = vec![0.0; regression.layout().dimension()];
    regression.place(&values, &mut position).unwrap();
    let parts = regression.evaluator().parts(&position).unwrap();

    let deviations = [0.5, 2.0, 1.5];
    let entry = |i: usize, j: usize| correlation[[i, j]];
    let covariance =
        [0, 1, 2].map(|i| [0, 1, 2].map(|j| entry(i, j) * deviations[i] * deviations[j]));
    let normal = MvNormal::<f64>::new([0.0; 3], covariance).unwrap();
    let lkj = LKJ::<f64>::new(3, 3.0)
        .unwrap()
        .log_density([0, 1, 2].map(|i| [0, 1, 2].map(|j| entry(i, j))));
    let prior: f64 =
        effects.rows().into_iter().map(|u| normal.log_density([u[0], u[1], u[2]])).sum();
    let [y, x, z] = ["real", "x", "z"].map(|name| numbers(&REFERENCE["data"][name]));
    let likelihood = (0..y.len()).map(|row| {
        let u = effects.row([1, 0, 2][row % 3]);
        Normal::STANDARD.log_density(y[row] - u[0] - u[1] * x[row] - u[2] * z[row])
    });
    assert_close(
        &[parts.prior, parts.likelihood],
        &[prior + lkj, likelihood.sum()],
        "prior and likelihood",
    );
}

#[test]
fn names_of_families_and_links_are_read_in_any_spelling() {
    for name in ["negative-binomial", "NegativeBinomial", "negative_binomial", "negbinomial"] {
        assert_eq!(name.parse(), Ok(Likelihood::NegativeBinomial));
    }
    assert_eq!("T".parse(), Ok(Likelihood::StudentT));
    assert!(
        "poison".parse::<Likelihood>().unwrap_err().to_string().contains("did you mean `poisson`")
    );
}
