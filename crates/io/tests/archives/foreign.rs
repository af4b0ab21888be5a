//! Files that PyMC, nutpie, ArviZ and CmdStan wrote, against what ArviZ reads from them.

use flujo_core::{Role, Trace, statistic};
use flujo_io::{Archive, Extra};
use ndarray::Axis;
use serde_json::Value;

use crate::{fixture, read};

fn assert_agrees(trace: &Trace, reference: &str) {
    let reference: Value =
        serde_json::from_slice(&std::fs::read(fixture(reference)).unwrap()).unwrap();
    assert_eq!(
        (&reference["chains"], &reference["draws"]),
        (&trace.chains().into(), &trace.draws().into())
    );
    assert_eq!(reference["divergences"], trace.divergences());
    for (name, expected) in reference["means"].as_object().unwrap() {
        let expected: Vec<f64> = serde_json::from_value(expected.clone()).unwrap();
        let sums = trace.get(name).unwrap().flat().sum_axis(Axis(0)).sum_axis(Axis(0));
        let means = sums / (trace.chains() * trace.draws()) as f64;
        assert_eq!(means.len(), expected.len(), "{name}");
        assert!(means.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-11), "{name}: {means}");
    }
}

fn labels(trace: &Trace, name: &str) -> Vec<String> {
    trace.get(name).unwrap().variable().dimensions[0].labels().unwrap().to_vec()
}

#[test]
fn pymc_and_nutpie_are_read_without_their_warm_up() {
    for sampler in ["pymc", "nutpie"] {
        let archive = Archive::open(fixture(&format!("{sampler}.nc"))).unwrap();
        let trace = &archive.posterior;
        assert_agrees(trace, &format!("{sampler}.json"));
        assert_eq!(labels(trace, "a"), ["north", "São Paulo"]);
        assert_eq!(labels(trace, "mu")[1..4], ["2024-02-28", "2024-02-29", "2024-03-01"]);
        let role = |name| trace.get(name).unwrap().variable().role;
        assert_eq!((role("tau"), role("is_positive")), (Role::Parameter, Role::Discrete));
        for name in [statistic::TREE_DEPTH, statistic::REACHED_MAX_TREE_DEPTH, statistic::ENERGY] {
            assert!(trace.statistic(name).is_some(), "{sampler} {name}");
        }
        assert_eq!(archive.observed_data.get("y"), Some(&[0.3, -1.2, 2.1, 0.8, 1.4, -0.1].into()));
        assert_eq!(
            archive.extras[&Extra::LogLikelihood].get("y").unwrap().view().shape(),
            [2, 100, 6]
        );
        assert_eq!((archive.is_altered, &archive.notes[..]), (false, &[][..]));
    }
}

#[test]
fn other_types_layouts_and_coordinates_are_read() {
    let archive = Archive::open(fixture("arviz.nc")).unwrap();
    let trace = &archive.posterior;
    assert_agrees(trace, "arviz.json");
    assert_eq!(labels(trace, "single"), ["0.1", "0.25", "1"]);
    assert_eq!(labels(trace, "packed")[1], "2024-01-01T06:30:00");
    assert_eq!(trace.element("turned[2024]").unwrap()[[1, 3]], 1.5 * (150.0 + 9.0 + 2.0));
    assert_eq!(archive.notes, ["`fixed` in `posterior` is no array of draws, and is left out."]);
}

#[test]
fn cmdstans_chains_are_read_without_their_warm_up() {
    let archive = Archive::read(&["stan_1.csv", "stan_2.csv"].map(fixture), &[]).unwrap();
    let trace = &archive.posterior;
    assert_agrees(trace, "stan.json");
    let [depth, cut] = [statistic::TREE_DEPTH, statistic::REACHED_MAX_TREE_DEPTH]
        .map(|name| trace.statistic(name).unwrap());
    assert_eq!(cut, depth.mapv(|depth| f64::from(depth == 4.0)));
    assert_eq!(trace.get("t:2").unwrap().variable().role, Role::Discrete);
    assert_eq!(
        archive.extras[&Extra::LogLikelihood].variables(),
        [trace.get("log_lik").unwrap().clone()]
    );
}

#[test]
fn files_of_other_kinds_are_refused_by_name() {
    let refusal = |contents: &[&[u8]]| read(contents).unwrap_err().to_string();
    let [variational, pymc] =
        ["variational.csv", "pymc.nc"].map(|it| std::fs::read(fixture(it)).unwrap());
    assert!(refusal(&[&variational]).contains("the output of `variational`"));
    assert!(refusal(&[&pymc, &pymc]).contains("give it alone"));
    assert!(refusal(&[b"CDF\x01\0\0"]).contains("netCDF 3"));
    assert!(refusal(&[b"\x1f\x8b\x08"]).contains("compressed"));
    assert!(refusal(&[b""]).contains("has no draws"));
    assert!(refusal(&[]).contains("no file"));
    assert!(Archive::open(fixture("")).unwrap_err().to_string().contains("cannot be read"));
}
