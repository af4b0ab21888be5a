//! The length-scale prior and the bins of a Cox process.

use approx::assert_relative_eq;
use flujo_gaussian_processes::{
    Bins, great_circle_distances, length_scale_prior, length_scale_prior_from_distances,
};
use ndarray::{Array1, array};

#[test]
fn the_prior_follows_the_least_and_greatest_distance() {
    let line = Array1::linspace(4.3, 7.0, 28);
    let slanted = ndarray::Array2::from_shape_fn((28, 2), |(row, at)| line[row] * [0.6, 0.8][at]);
    let priors = [
        length_scale_prior(&line),
        length_scale_prior(slanted),
        length_scale_prior_from_distances([0.0, 2.7, 0.1, 1.0]),
    ];
    for prior in priors.map(Result::unwrap) {
        assert_relative_eq!(prior.shape(), 4.6243, max_relative = 1e-3);
        assert_relative_eq!(prior.scale(), 3.1223, max_relative = 1e-3);
    }
    for few in [vec![], vec![1.0, 1.0], vec![0.0, 1.0, 2.0]] {
        assert!(length_scale_prior(few).unwrap_err().to_string().contains("too few"));
    }
}

#[test]
fn events_are_counted_in_two_dimensions() {
    let events = array![[0.0, 0.0], [1.0, 2.0], [2.0, 6.0], [0.9, 5.0], [1.5, 3.9]];
    let bins = Bins::of(&events, [2, 3]).unwrap();
    assert_eq!(bins.counts, array![1.0, 0.0, 1.0, 0.0, 2.0, 1.0]);
    assert_eq!(bins.centres.row(4), array![1.5, 3.0]);
    assert_eq!((bins.widths, bins.exposure), (vec![1.0, 2.0], 2.0));
    let narrow = Bins::within(&events, [2, 2], [(0.0, 2.0), (0.0, 5.0)]);
    assert!(narrow.unwrap_err().to_string().contains("has 6 in row 2"));
    assert!(Bins::of(&events, [2]).is_err() && Bins::of(&events, [0, 2]).is_err());
    assert!(Bins::of([1.0, 1.0], [2]).is_err());
    assert_eq!(
        Bins::within(Vec::<f64>::new(), [2], [(0.0, 1.0)]).unwrap().counts,
        array![0.0, 0.0]
    );
}

#[test]
fn great_circles_are_arcs_and_a_place_is_at_no_distance_from_itself() {
    let places = array![[10.0, 0.0], [40.0, 0.0], [-170.0, 0.0], [10.0, -90.0], [10.0, 0.0]];
    let distances = great_circle_distances(&places, 2.0).unwrap();
    for (found, degrees) in distances.row(0).iter().zip([0.0_f64, 30.0, 180.0, 90.0, 0.0]) {
        assert_relative_eq!(
            *found,
            2.0 * degrees.to_radians(),
            epsilon = 0.0,
            max_relative = 1e-14
        );
    }
    let scattered = ndarray::Array2::from_shape_fn((20, 2), |(row, at)| 3.7 * (row + at) as f64);
    assert_eq!(great_circle_distances(scattered, 6.371).unwrap().diag().sum(), 0.0);
    assert!(great_circle_distances(array![[0.0, 100.0], [0.0, 0.0]], 1.0).is_err());
    assert!(great_circle_distances(&places, -1.0).is_err());
}
