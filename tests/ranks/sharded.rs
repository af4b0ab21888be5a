//! Rows that are held by several ranks.

use flujo::core::Target;
use flujo::ndarray::Array2;
use flujo::prelude::*;

use crate::support::{Part, assert_same_density, bits, grouped, normals, on_ranks, quick};

const ROWS: usize = 30;

type Statements = for<'g> fn(&Builder<'g>, Part);

fn column<'g>(m: &Builder<'g>, part: Part) -> Expr<'g> {
    m.data("x", part.take(&normals(ROWS, 0)))
}

fn matrix(part: Part, index: u64) -> Array2<f64> {
    let values = part.take(normals(2 * ROWS, index).as_chunks::<2>().0).concat();
    Array2::from_shape_vec((values.len() / 2, 2), values).unwrap()
}

fn outcome(part: Part) -> Vec<f64> {
    part.take(&normals(ROWS, 1))
}

fn counts(part: Part) -> Vec<usize> {
    part.take(&Vec::from_iter((0..ROWS).map(|row| row * row % 7 % 3)))
}

fn standard<'g>(m: &Builder<'g>, name: &str) -> Expr<'g> {
    m.param(name, Normal::new(0.0, 1.0))
}

fn observe<'g>(m: &Builder<'g>, part: Part, mean: Expr<'g>) {
    m.observe("y", Normal::new(mean, 1.0), outcome(part));
}

fn build(statements: Statements, part: Part) -> Model {
    Model::build(|m| statements(m, part)).unwrap()
}

/// What rank 0 makes of the joined model.
fn joined<T: Send>(
    size: usize,
    build: impl Fn(Part) -> Model + Sync,
    job: impl Fn(Model) -> T + Sync,
) -> T {
    let mut results =
        on_ranks(size, |group| build(Part::of(&*group)).sharded(group).unwrap().map(&job));
    assert!(results[1..].iter().all(Option::is_none));
    results.swap_remove(0).unwrap()
}

#[test]
fn densities_and_gradients_are_those_of_all_the_rows() {
    let models: [Statements; 7] = [
        |m, part| {
            let beta = m.param_over("beta", 2, Normal::new(0.0, 1.0));
            let (mean, sigma) = (m.data("x", matrix(part, 2)).dot(beta), standard(m, "s").exp());
            m.potential("penalty", -beta.square().sum());
            m.derived("twice", 2.0 * sigma);
            m.observe("y", StudentT::new(4.0, mean, sigma), outcome(part));
        },
        |m, part| {
            let (a, x) = (standard(m, "a"), column(m, part));
            let mut y = normals(ROWS, 1);
            y[ROWS - 2] = f64::NAN;
            m.observe("y", Normal::new(a * x, 1.0), part.take(&y)).allow_missing();
            m.observe("n", Poisson::new(a.exp()), counts(part)).weighted(x.square());
        },
        |m, part| {
            let slopes = m.param_over("slopes", (2, 3), Normal::new(0.0, 1.0));
            let chances = m.data("x", matrix(part, 2)).dot(slopes).softmax();
            m.observe("y", Categorical::new(chances), counts(part));
        },
        |m, part| {
            let chances = m.param("p", Dirichlet::new([1.0, 2.0, 3.0]));
            m.observe("y", Categorical::new(chances), counts(part));
        },
        |m, part| {
            let mean = m.param_over("mean", 2, Normal::new(0.0, 1.0));
            let correlation = m.param("correlation", LKJ::new(2, 2.0));
            m.observe("y", MvNormal::new(mean, correlation), matrix(part, 2));
        },
        |m, part| {
            let (share, mean) = (m.param("share", Beta::new(2.0, 2.0)), standard(m, "mean"));
            let parts = (Normal::new(mean, 1.0), Normal::new(-mean, 2.0));
            m.observe("y", Mixture::new([share, 1.0 - share], parts), outcome(part));
        },
        // The first of three ranks has no rows.
        |m, part| {
            m.observe("y", Normal::new(standard(m, "a"), 1.0), part.take(&[0.1, 0.2, 0.7, 0.9]));
        },
    ];
    for size in [1, 2, 3] {
        joined(size, grouped, |model| assert_same_density(&model, &grouped(Part::WHOLE)));
        for statements in models {
            let whole = build(statements, Part::WHOLE);
            joined(size, |part| build(statements, part), |it| assert_same_density(&it, &whole));
        }
    }
}

#[test]
fn a_sharded_fit_is_the_whole_posterior_and_repeats_exactly() {
    let sampler = || Nuts::default().chains(2).draws(500).seed(1);
    let whole = grouped(Part::WHOLE).fit(sampler()).unwrap();
    let fit = |model: Model| {
        let fit = model.fit(sampler()).unwrap();
        assert!(fit.method().contains("centring chosen"), "{}", fit.method());
        assert!(fit.method().contains("rows sharded over 3 ranks"));
        let [ours, exact] =
            [fit.model(), whole.model()].map(|it| it.total_log_likelihood(fit.trace()).unwrap());
        assert!(ours.iter().zip(exact).all(|(ours, exact)| (ours / exact - 1.0).abs() < 1e-12));
        (fit.trace().clone(), fit.summary())
    };
    let (trace, summary) = joined(3, grouped, fit);
    for (ours, exact) in summary.rows().iter().zip(whole.summary().rows()) {
        let error = ours.mcse_mean.unwrap().hypot(exact.mcse_mean.unwrap());
        assert!((ours.mean.unwrap() - exact.mean.unwrap()).abs() < 4.0 * error, "{}", ours.name);
    }
    let short = |model: Model| bits(model.fit(quick().seed(1)).unwrap().trace());
    assert!(joined(2, grouped, short) == joined(2, grouped, short));

    let own = grouped(Part { rank: 0, size: 3 });
    let new = Data::new().with("x", [0.5]).with("group", [5]);
    let predicted = own.simulation().posterior(&trace).data(new).run().unwrap();
    assert_eq!(predicted.get("y").unwrap().view().shape(), [2, 500, 1]);
}

#[test]
fn nothing_is_scored_on_one_ranks_rows() {
    joined(2, grouped, |model| {
        let fit = model.fit(quick().seed(1)).unwrap();
        let errors = [
            fit.loo().unwrap_err().to_string(),
            fit.waic().unwrap_err().to_string(),
            fit.k_fold(2).unwrap_err().to_string(),
            fit.log_evidence().unwrap_err().to_string(),
            fit.information_criteria().unwrap_err().to_string(),
            fit.predictive_check("y").unwrap_err().to_string(),
            fit.posterior_predictive().unwrap_err().to_string(),
            fit.predict(Data::new().with("x", [0.0])).unwrap_err().to_string(),
            fit.log_likelihood().err().unwrap().to_string(),
        ];
        errors.iter().for_each(|error| assert!(error.contains("several ranks"), "{error}"));
        assert!(model.calibration().simulations(10).run(quick()).is_err());
        assert!(!model.is_normalised() && fit.report().is_ok());
    });
}

#[test]
fn a_checkpoint_knows_the_slightest_change_in_another_ranks_rows() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    let folder = folder.join(format!("sharded-{}", std::process::id()));
    let run = |change: f64| {
        let build = |part: Part| {
            let y = part.take(&[0.1, 0.2, 0.7 + change]);
            Model::build(|m| _ = m.observe("y", Normal::new(standard(m, "a"), 1.0), y)).unwrap()
        };
        joined(2, build, |model| {
            let fit = model.fitting(quick().seed(1)).checkpoint(folder.join("run")).run();
            fit.map(|fit| fit.save(folder.join("fit.nc")).unwrap())
        })
    };
    assert_eq!([run(0.0), run(0.0)], [Ok(()), Ok(())]);
    assert!(run(1e-12).unwrap_err().to_string().contains("shard_fingerprints"));
    std::fs::remove_dir_all(folder).unwrap();
}

#[test]
fn what_cannot_be_right_is_refused_on_every_rank() {
    let cases: [(&str, Statements); 18] = [
        ("`group` cannot be sharded: ranks 0 and 1 differ in its levels", |m, part| {
            let group = m.factor("group", part.take(&Vec::from_iter((0..ROWS).map(|row| row / 5))));
            observe(m, part, m.param_over("a", &group, Normal::new(0.0, 1.0)).take(&group));
        }),
        ("differ in its shape", |m, part| {
            observe(m, part, m.param_over("a", 2 + part.rank, Normal::new(0.0, 1.0)).at(0));
        }),
        ("other variables", |m, part| observe(m, part, standard(m, ["a", "b"][part.rank]))),
        ("`a` cannot be sharded: ranks 0 and 1 differ in its prior", |m, part| {
            observe(m, part, m.param("a", Normal::new(outcome(part)[0], 1.0)));
        }),
        ("differ in its distribution", |m, part| {
            let mean = outcome(part).iter().sum::<f64>();
            observe(m, part, standard(m, "a") * (column(m, part) - mean));
        }),
        ("is computed from all the rows", |m, part| {
            let x = column(m, part);
            observe(m, part, standard(m, "a") * (x - x.mean()));
        }),
        ("is computed from all the rows", |m, part| {
            let x = m.data("x", matrix(part, 2));
            let centred = x - x.column_means().as_rows_of(x);
            observe(m, part, standard(m, "a") * centred.row_sums());
        }),
        ("its prior reads the rows", |m, part| {
            let x = column(m, part);
            observe(m, part, m.param("a", Normal::new(0.0, x.count())) * x);
        }),
        ("not computed row by row", |m, part| {
            let a = standard(m, "a");
            observe(m, part, m.scan(0.0, [column(m, part)], |level, [x]| a * level + x));
        }),
        ("not computed row by row", |m, part| {
            observe(m, part, standard(m, "a") * column(m, part).cumulative_sum());
        }),
        ("an unknown for each row", |m, part| {
            observe(m, part, m.param_over("a", outcome(part).len(), Normal::new(0.0, 1.0)));
        }),
        ("`f", |m, part| {
            let kernel = ExpQuad::new(standard(m, "ell").exp());
            observe(m, part, Hsgp::new(kernel).prior(m, "f", column(m, part)));
        }),
        ("not independent", |m, part| {
            let kernel = ExpQuad::new(standard(m, "ell").exp());
            Marginal::new(kernel, 1.0).observe(m, "y", column(m, part), outcome(part));
        }),
        ("summing it out", |m, part| observe(m, part, m.param("k", Bernoulli::new(0.5)))),
        ("`extra` cannot be sharded: its formula reads the rows", |m, part| {
            let mean = standard(m, "a") * column(m, part);
            m.potential("extra", -mean.square());
            observe(m, part, mean);
        }),
        ("`mean` cannot be sharded: its formula reads the rows", |m, part| {
            observe(m, part, m.derived("mean", standard(m, "a") * column(m, part)));
        }),
        ("hold the same rows", |m, _| observe(m, Part::WHOLE, standard(m, "a"))),
        // Only the second rank is at fault.
        ("a single value", |m, part| match part.rank {
            0 => observe(m, part, standard(m, "a")),
            _ => _ = m.observe("y", Normal::new(standard(m, "a"), 1.0), 0.5),
        }),
    ];
    for (words, statements) in cases {
        for result in on_ranks(2, |group| build(statements, Part::of(&*group)).sharded(group).err())
        {
            let error = result.unwrap_or_else(|| panic!("accepted: {words}")).to_string();
            assert!(error.contains(words) && error.contains("cannot be sharded"), "{error}");
        }
    }
}
