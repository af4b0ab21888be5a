//! What flujo saves, it reads back whole.

use flujo_core::{
    Data, Dimension, Estimate, Origin, Role, RunWarning, Seed, Stop, Trace, Variable, WarningKind,
};
use flujo_io::{Archive, Extra};
use ndarray::{Array2, Array3, array};
use proptest::prelude::*;

use crate::{add, bytes_of, cases, example, read};

/// Compares the printed forms, in which NaN equals NaN and 0 differs from −0.
fn assert_round_trip(archive: &Archive) {
    let describe = |archive: &Archive| {
        let traces = archive.extras.values().chain([&archive.posterior]);
        let draws = traces.flat_map(|trace| trace.variables()).flat_map(|draws| draws.flat());
        let bits: Vec<_> = draws.map(|value| value.to_bits()).collect();
        (format!("{archive:?}"), bits)
    };
    assert_eq!(describe(&read(&[bytes_of(archive)]).unwrap()), describe(archive));
}

#[test]
fn every_group_comes_back() {
    assert_round_trip(&example());
}

#[test]
fn every_part_of_a_run_comes_back() {
    let mut archive = example();
    let run = &mut archive.posterior.run;
    run.method = "NUTS\0 with \"quotes\"\n".repeat(5000);
    run.log_evidence = Some(Estimate { value: -0.1 - 0.2, error: Some(f64::NAN) });
    (run.pareto_k, run.seed) = (Some(f64::INFINITY), Some(Seed(u64::MAX)));
    (run.warmup, run.gradients, run.undefined) = (400, u64::MAX - 1, 3);
    run.starts.push(Data::new().with("m", array![[1.0, -0.0], [f64::NAN, 5e-324]]));
    run.warnings.push(RunWarning::new(WarningKind::Stuck, "it stood", "move it").about("a[0]"));
    (run.partial, run.omitted) = (Some(Stop::TimeLimit), vec!["z".to_owned()]);
    let effective_size = 1.0 / 3.0;
    for origin in
        [Origin::Runs { effective_size }, Origin::Independent { effective_size }, Origin::Point]
    {
        archive.posterior.run.origin = origin;
        assert_round_trip(&archive);
    }
}

#[test]
fn numbers_that_no_integer_holds_keep_their_bits() {
    let mut trace = Trace::new(1, 1);
    let payload = f64::from_bits(0xfff8_0000_0000_1234);
    let odd =
        [-0.0, 0.5, payload, f64::NEG_INFINITY, 2f64.powi(63), 1e300, 9.969_209_968_386_869e36];
    for (at, value) in odd.into_iter().enumerate() {
        let variable = Variable::new(&format!("k{at}"), Role::Discrete, vec![]);
        trace.insert(variable, Array3::from_elem((1, 1, 1), value)).unwrap();
    }
    trace.insert_statistic("diverging", Array2::from_elem((1, 1), 2.0)).unwrap();
    trace.insert_statistic("depth", Array2::from_elem((1, 1), 3.0)).unwrap();
    assert_round_trip(&Archive::new(trace));
}

#[test]
fn traces_without_variables_or_draws_come_back() {
    for (chains, draws) in [(0, 0), (4, 0), (2, 3)] {
        let mut trace = Trace::new(chains, draws);
        assert_round_trip(&Archive::new(trace.clone()));
        add(&mut trace, "a", Role::Parameter, vec![Dimension::unnamed(2)]);
        assert_round_trip(&Archive::new(trace));
    }
}

#[test]
fn a_prior_alone_is_read_even_if_it_is_not_asked_for() {
    let mut draws = Trace::new(1, 4);
    add(&mut draws, "mu", Role::Parameter, vec![]);
    add(&mut draws, "y", Role::Outcome, vec![]);
    let (archive, file) = (Archive::of_prior(&draws), tempfile::NamedTempFile::new().unwrap());
    assert_round_trip(&archive);
    assert_eq!(archive.extras[&Extra::PriorPredictive], draws.select(["y"]).unwrap());
    archive.save(file.path()).unwrap();
    let opened = Archive::read(&[file.path()], &[]).unwrap();
    assert_eq!(opened.prior_alone(), Some(&draws.select(["mu"]).unwrap()));
}

#[test]
fn thousands_of_variables_and_of_labels_come_back() {
    let mut trace = Trace::new(1, 2);
    (0..6000).for_each(|at| add(&mut trace, &format!("b{at}"), Role::Parameter, vec![]));
    add(&mut trace, "a", Role::Parameter, vec![Dimension::labelled("person", 0..70_000)]);
    let archive = Archive::new(trace);
    assert!(read(&[bytes_of(&archive)]).unwrap() == archive);
}

/// ArviZ mislabels a variable whose axes are in another order than the group first has them in.
#[test]
fn variables_share_a_stored_dimension_only_after_the_same_axes() {
    let [site, year] = ["site", "year"].map(|name| Dimension::labelled(name, ["p", "q"]));
    let mut trace = Trace::new(1, 2);
    add(&mut trace, "a", Role::Parameter, vec![site.clone()]);
    add(&mut trace, "b", Role::Parameter, vec![year.clone(), site.clone()]);
    add(&mut trace, "c", Role::Parameter, vec![year, site.clone()]);
    add(&mut trace, "d", Role::Parameter, vec![site]);
    let archive = Archive::new(trace);
    assert_round_trip(&archive);
    let file = hdf5_reader::Hdf5File::from_bytes(&bytes_of(&archive)).unwrap();
    let datasets = file.group("posterior").unwrap().datasets().unwrap();
    let mut names: Vec<_> = datasets.iter().map(|dataset| dataset.name()).collect();
    names.sort_unstable();
    assert_eq!(names, ["a", "b", "c", "chain", "d", "draw", "site", "site_2", "year"]);
}

fn name() -> impl Strategy<Value = String> {
    let awkward = [
        "x:z",
        "1|g",
        "I(x/2)",
        "I(x∕2)",
        "a/b",
        "/",
        "año",
        "chain",
        "draw",
        "chain_2",
        "sample",
        "a",
        "a_dim_0",
        "a #2",
        "",
        ".",
        "..",
        " ",
        "a\0",
        "a\u{fffd}",
        "a\n",
        "_nc4_non_coord_a",
    ];
    prop_oneof![8 => prop::sample::select(awkward.to_vec()).prop_map(String::from), 1 => ".{0,300}"]
}

fn dimension() -> impl Strategy<Value = Dimension> {
    prop_oneof![
        (0..3_usize).prop_map(Dimension::unnamed),
        (name(), 0..3_usize).prop_map(|(name, length)| Dimension::new(&name, length)),
        (name(), prop::collection::vec(name(), 0..5))
            .prop_map(|(name, labels)| Dimension::labelled(&name, labels)),
    ]
}

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn any_names_and_labels_come_back(
        variables in prop::collection::btree_map(name(), prop::collection::vec(dimension(), 0..3), 0..8),
        texts in prop::collection::vec(name(), 0..4),
    ) {
        let mut archive = Archive::new(Trace::new(2, 2));
        for (name, axes) in variables {
            add(&mut archive.posterior, &name, Role::Parameter, [&axes[..], &axes[..axes.len() / 2]].concat());
            archive.posterior.insert_statistic(&name, Array2::ones((2, 2))).unwrap();
            archive.observed_data.insert(&name, vec![1.0; axes.len()]);
            archive.constant_data.insert(&name, &texts);
        }
        assert_round_trip(&archive);
    }
}
