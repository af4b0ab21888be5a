use flujo_core::Data;
use ndarray::Array1;

use crate::{REFERENCE, assert_close, data, expected, gaussian, numbers, point, table};

#[test]
fn design_matrices_are_those_of_formulae_and_the_model_multiplies_them_out() {
    for case in REFERENCE["designs"].as_array().unwrap() {
        let formula = case["formula"].as_str().unwrap();
        let regression = gaussian(formula, &data());
        let new = regression.new_rows(&table("new")).unwrap();
        let designs = [regression.design().unwrap(), regression.design_of("mu", &new).unwrap()];
        assert_close(&designs[0].values, &numbers(&case["training"]), formula);
        assert_close(&designs[1].values, &numbers(&case["new"]), formula);

        let names = &designs[0].names;
        let value =
            |name: &str| names.iter().position(|n| n == name).map_or(1.0, |at| (at as f64).cos());
        let coefficients: Array1<_> = names.iter().map(|name| value(name)).collect();
        let draw = point(&regression, value);
        for (design, rows) in designs.iter().zip([Data::new(), new]) {
            let means = expected(regression.simulation().posterior(&draw).data(rows), "real");
            assert_close(&means, &design.values.dot(&coefficients).to_vec(), formula);
        }
    }
}

#[test]
fn coefficients_are_named_as_in_bambi() {
    let regression = gaussian("real ~ a * x + x:z + C(k) + poly(z, 2) + (x | b:c)", &data());
    let columns = "Intercept a[mid] a[top] x a:x[mid] a:x[top] x:z C(k)[2] C(k)[10] poly(z, 2)[0] poly(z, 2)[1]";
    assert_eq!(regression.design().unwrap().names.join(" "), columns);
    let variables =
        "Intercept a x a:x x:z C(k) poly(z, 2) 1|b:c_sigma x|b:c_sigma b:c_corr sigma 1|b:c x|b:c";
    assert_eq!(regression.variables().join(" "), variables);
}

#[test]
fn labels_that_are_numbers_sort_as_numbers() {
    let data = Data::new().with("y", [1, 3, 2, 5, 4]).with("g", ["10", "9", "010.5", "9", "10"]);
    assert_eq!(gaussian("y ~ 0 + g", &data).design().unwrap().names, ["g[9]", "g[10]", "g[010.5]"]);
}

#[test]
fn knots_may_be_given() {
    let regression =
        gaussian("real ~ bs(z, knots=[1, 2], degree=1, Boundary.knots=c(0, 4))", &data());
    let design = regression.design_of("mu", &Data::new().with("z", [0.5, 1.5, 3.5])).unwrap();
    let hats = [1.0, 0.5, 0.0, 0.0, 1.0, 0.5, 0.5, 0.0, 1.0, 0.0, 0.25, 0.75];
    assert_close(&design.values, &hats, "hat functions");
}

#[test]
fn a_factor_with_many_levels_makes_no_dense_matrix() {
    // As dummies, this would be 40 GB.
    let groups: Vec<_> = (0..100_000).map(|row| row % 50_000).collect();
    let y = crate::normals(100_000, 0);
    let regression = gaussian("y ~ C(g)", &Data::new().with("g", groups).with("y", y));
    assert_eq!(flujo_core::Target::layout(regression.model()).dimension(), 50_001);
    assert!(regression.design().unwrap_err().to_string().contains("limit"));
}

#[test]
fn columns_are_shared() {
    let (data, address) =
        (data(), |data: &Data| data.get("x").unwrap().numbers().unwrap().as_ptr());
    let regression = gaussian("real ~ x + z", &data);
    assert_eq!(address(&regression.recipe().unwrap().data), address(&data));
    assert_eq!(regression.column("x").unwrap().numbers().unwrap().as_ptr(), address(&data));
}

/// formulae gives this term nine columns, which is too few.
#[test]
fn an_interaction_of_three_factors_alone_spans_every_cell() {
    let design = gaussian("real ~ a:b:c", &data()).design().unwrap().values;
    assert_eq!(design.ncols(), 3 * 2 * 2);
    let cells = flujo_distributions::DMatrix::from_fn(12, 12, |row, column| design[[row, column]]);
    assert_eq!(cells.rank(1e-9), 12);
}
