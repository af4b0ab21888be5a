//! The comparison table.

use approx::assert_abs_diff_eq;
use flujo_model_comparison::*;

use crate::draws::log_normal;
use crate::regression::Regression;

fn given(elpd: &[f64], observed: &[f64]) -> Elpd {
    Elpd::from_pointwise(elpd).unwrap().with_data(observed)
}

#[test]
fn models_of_different_data_are_refused() {
    let y = [0.5, 2.0, 8.0, 30.0];
    let on_logs = y.map(|y: f64| log_normal(y.ln(), 1.0, 1.5));
    let of_y = given(&y.map(|y| log_normal(y.ln(), 1.0, 1.5) - y.ln()), &y);
    let of_logs = given(&on_logs, &y.map(f64::ln));
    assert_abs_diff_eq!(of_y.total(), -12.976_442_141, epsilon = 1e-9);
    assert_abs_diff_eq!(of_logs.total(), -7.495_803_217_6, epsilon = 1e-9);
    let others = [
        of_logs,
        given(&on_logs, &[2.0, 0.5, 8.0, 30.0]),
        given(&on_logs, &[0.5, 2.0, 8.0, 31.0]),
        Elpd::from_pointwise(&on_logs[..3]).unwrap(),
    ];
    let unknown = Elpd::from_pointwise(&on_logs).unwrap();
    for other in &others {
        let error = compare(&[("unknown", &unknown), ("y", &of_y), ("other", other)]).unwrap_err();
        assert!(matches!(error, ComparisonError::DifferentData { .. }), "{error}");
    }
    let (whole, real) =
        (given(&on_logs, &[0, 2, 8, 30].map(f64::from)), given(&on_logs, &[-0.0, 2.0, 8.0, 30.0]));
    assert!(compare(&[("whole", &whole), ("real", &real)]).is_ok());
    assert!(compare(&[("same", &whole), ("same", &real)]).is_err() && compare(&[]).is_err());
}

#[test]
fn different_held_out_rows_are_refused() {
    let model = Regression::simulated(20, 1, 1);
    let folded = |seed| k_fold(&model, &Folds::random(20, 2, seed).unwrap()).unwrap();
    let forecast = |first, ahead| LeaveFutureOut::after(first).ahead(ahead).run(&model).unwrap();
    for (a, b) in
        [(folded(1), folded(2)), (forecast(10, 2), forecast(11, 1)), (forecast(0, 1), folded(1))]
    {
        assert!(matches!(
            compare(&[("a", &a), ("b", &b)]),
            Err(ComparisonError::DifferentTasks { .. })
        ));
    }
    let mixed = compare(&[("a", &folded(1)), ("b", &model.loo())]).unwrap();
    assert!(mixed.notes.iter().any(|note| note.contains("scored in different ways")));
}

#[test]
fn the_table_says_which_differences_to_trust() {
    let y = [1.0, 2.0, 3.0, 4.0];
    let mut near = given(&[-1.5, -2.5, -1.5, -2.5], &y);
    near.warnings.push("the chains disagree".to_owned());
    let (best, noisy) =
        (given(&[-1.0, -2.0, -1.0, -2.0], &y), given(&[-1.0, -2.0, -1.0, -8.0], &y));
    let far = given(&[-4.0, -5.0, -4.0, -7.0], &y);
    let models = [("far", &far), ("best", &best), ("noisy", &noisy), ("near", &near)];
    let table = compare(&models).unwrap();
    assert_eq!(
        table.to_string(),
        "       rank    elpd  p  difference    se   dse  weight  warning  scale
best      0   -6.00  -        0.00  1.15  0.00    1.00       no    log
near      1   -8.00  -        2.00  1.15  0.00    0.00      yes    log
noisy     2  -12.00  -        6.00  6.73  6.00    0.00       no    log
far       3  -20.00  -       14.00  2.83  2.00    0.00       no    log
The difference between `best` and `near` is too small to trust: 2.00 is below 4.
The estimate for `near` is UNRELIABLE; print it to see why.
The difference between `best` and `noisy` is too small to trust: 6.00 is less than twice its standard error, 6.00.
With fewer than 100 rows, dse tends to be too small."
    );
    assert_eq!(table.weights(), [0.0, 1.0, 0.0, 0.0]);
    let deviance = Compare::default().scale(Scale::Deviance).table(&models).unwrap();
    let last = &deviance.rows[3];
    assert_eq!(
        (last.elpd, last.difference, last.dse, last.too_close),
        (40.0, 28.0, Some(4.0), false)
    );
}
