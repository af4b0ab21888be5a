//! Densities, histograms and regions, against the distributions that the draws came from.

use std::f64::consts::{PI, TAU};

use approx::{assert_abs_diff_eq, assert_relative_eq};
use flujo_diagnostics::*;

use crate::chains::normals;

fn normal(count: usize, index: u64) -> Vec<f64> {
    normals((1, count), index).into_iter().collect()
}

fn mapped(count: usize, map: impl Fn(f64) -> f64) -> Vec<f64> {
    normal(count, 0).into_iter().map(map).collect()
}

fn bell(x: f64, mean: f64, sd: f64) -> f64 {
    (-0.5 * ((x - mean) / sd).powi(2)).exp() / (sd * TAU.sqrt())
}

fn integral(density: &DensityCurve, of: impl Fn(f64, f64) -> f64) -> f64 {
    let terms: Vec<f64> =
        density.points.iter().zip(&density.density).map(|(&x, &y)| of(x, y)).collect();
    let step = (density.points[terms.len() - 1] - density.points[0]) / (terms.len() - 1) as f64;
    terms.windows(2).map(|pair| 0.5 * (pair[0] + pair[1]) * step).sum()
}

/// Checks the mass, and that under 5% of it is misplaced. For 4000 normal draws and the best
/// bandwidth, theory gives about 2%.
#[track_caller]
fn assert_estimates(kde: Kde<'_>, values: &[f64], truth: impl Fn(f64) -> f64) -> DensityCurve {
    let density = kde.estimate(values).unwrap();
    assert_abs_diff_eq!(integral(&density, |_, y| y) + density.outside, 1.0, epsilon = 1e-9);
    let misplaced = 0.5 * integral(&density, |x, y| (y - truth(x)).abs());
    assert!(misplaced < 0.05, "{misplaced}, with the bandwidth {}", density.bandwidth);
    density
}

#[test]
fn a_given_bandwidth_gives_the_sum_of_reflected_kernels() {
    let (values, weights) = ([0.1, 0.4, 2.0], [1.0, 2.0, 5.0]);
    let kde = Kde::default().bounds(0.0, f64::INFINITY).bandwidth(0.3).weights(&weights);
    let density = kde.estimate(&values).unwrap();
    for (&x, &found) in density.points.iter().zip(&density.density) {
        let kernel =
            |at: usize| weights[at] / 8.0 * (bell(x, values[at], 0.3) + bell(-x, values[at], 0.3));
        assert_abs_diff_eq!(found, (0..3).map(kernel).sum::<f64>(), epsilon = 1e-3);
    }
}

#[test]
fn the_default_fits_smooth_bounded_and_heavy_tailed_draws() {
    let kde = Kde::default();
    let density = assert_estimates(kde, &normal(4000, 0), |x| bell(x, 0.0, 1.0));
    assert_relative_eq!(density.bandwidth, 1.06 * 4000f64.powf(-0.2), max_relative = 0.2);
    assert!(density.mode().abs() < 0.4);
    let half = assert_estimates(kde, &mapped(4000, f64::abs), |x| 2.0 * bell(x, 0.0, 1.0));
    assert!(half.points[0] >= 0.0 && (half.density[0] - 0.8).abs() < 0.1);
    assert_estimates(kde.bounds(0.0, 1.0), &mapped(4000, xsf::ndtr), |_| 1.0);
    assert_estimates(kde, &mapped(4000, |z| -xsf::ndtr(z).ln()), |x| (-x).exp());
    let cauchy = mapped(4000, |z| (PI * (xsf::ndtr(z) - 0.5)).tan());
    assert!(kde.estimate(&cauchy).unwrap().outside < 0.01);
    assert_relative_eq!(kde.estimate(&cauchy).unwrap().at(0.0), 1.0 / PI, max_relative = 0.15);
}

fn two_modes(count: usize, apart: f64) -> Vec<f64> {
    let shift = |(at, z): (usize, f64)| if at % 4 == 0 { z + apart } else { z };
    normal(count, 0).into_iter().enumerate().map(shift).collect()
}

#[test]
fn modes_far_apart_stay_sharp() {
    for apart in [5.0, 50.0, 1000.0] {
        let truth = |x| 0.75 * bell(x, 0.0, 1.0) + 0.25 * bell(x, apart, 1.0);
        assert_estimates(Kde::default(), &two_modes(4000, apart), truth);
    }
}

#[test]
fn repeated_and_rounded_draws_make_no_spikes() {
    let repeated: Vec<f64> = normal(4000, 0).into_iter().flat_map(|z| [z; 10]).collect();
    assert_estimates(Kde::default(), &repeated, |x| bell(x, 0.0, 1.0));
    assert_estimates(Kde::default(), &mapped(40_000, |z| (5.0 * z).round()), |x| bell(x, 0.0, 5.0));
}

#[test]
fn weights_turn_one_density_into_another() {
    let wide = mapped(40_000, |z| 10.0 * z);
    let weights: Vec<f64> =
        wide.iter().map(|&x| 1e300 * bell(x, 4.0, 1.5) / bell(x, 0.0, 10.0)).collect();
    assert_estimates(Kde::default().weights(&weights), &wide, |x| bell(x, 4.0, 1.5));
    assert_abs_diff_eq!(Ecdf::weighted(&wide, &weights).unwrap().at(4.0), 0.5, epsilon = 0.025);
    let histogram =
        Binning::default().edges(&[2.5, 5.5]).weights(&weights).histogram(&wide).unwrap();
    assert_abs_diff_eq!(histogram.density()[0] * 3.0, 0.6827, epsilon = 0.025);
}

#[test]
fn units_do_not_matter() {
    let values = normal(500, 0);
    let plain = Kde::default().estimate(&values).unwrap();
    for (scale, shift) in [(1e-200, 0.0), (1e200, 0.0), (1.0, 1e6)] {
        let moved = Kde::default().estimate(&mapped(500, |z| shift + scale * z)).unwrap();
        assert_relative_eq!(moved.at(shift) * scale, plain.at(0.0), max_relative = 1e-6);
    }
}

#[test]
fn contours_hold_their_mass_on_a_narrow_ridge() {
    let x = normal(20_000, 0);
    for rho in [0.0_f64, -0.5, 0.99] {
        let rest = (1.0 - rho * rho).sqrt();
        let y: Vec<f64> =
            x.iter().zip(normal(20_000, 1)).map(|(x, z)| 100.0 * (rho * x + rest * z)).collect();
        let joint = Kde2d::default().estimate(&x, &y).unwrap();
        for mass in [0.5, 0.9] {
            let height = (1.0 - mass) / (TAU * rest * 100.0);
            assert_relative_eq!(joint.level(mass).unwrap(), height, max_relative = 0.15);
        }
    }
}

#[test]
fn a_joint_density_keeps_its_height_at_a_bound() {
    let x = mapped(20_000, xsf::ndtr);
    let y: Vec<f64> = normal(20_000, 1).into_iter().map(|z| 2.0 * xsf::ndtr(z)).collect();
    let joint = Kde2d::default().x_bounds(0.0, 1.0).y_bounds(0.0, 2.0).estimate(&x, &y).unwrap();
    assert_eq!((joint.x[0], joint.y.last()), (0.0, Some(&2.0)));
    assert!(joint.density.iter().all(|height| (height - 0.5).abs() < 0.15));
}

#[test]
fn each_mode_gets_its_part_of_the_region() {
    // Cutting ¾ N(0, 1) + ¼ N(20, 1) at one height: the half-widths have a² − b² = 2 ln 3.
    let (a, b) = (2.0, (4.0 - 2.0 * 3f64.ln()).sqrt());
    let mass = 1.0 - 1.5 * xsf::ndtr(-a) - 0.5 * xsf::ndtr(-b);
    let pieces = hdi_multimodal(&two_modes(40_000, 20.0), mass).unwrap();
    let ends: Vec<f64> = pieces.iter().flat_map(|piece| [piece.lower, piece.upper]).collect();
    assert_abs_diff_eq!(ends[..], [-a, a, 20.0 - b, 20.0 + b], epsilon = 0.1);
    assert_eq!(hdi_multimodal(&two_modes(4000, 20.0), 0.3).unwrap().len(), 1);
    assert_eq!(hdi_multimodal(&two_modes(4000, 4.0), 0.999).unwrap().len(), 1);
}

#[test]
fn noise_makes_no_modes() {
    let shapes: [fn(f64) -> f64; 5] = [|z| z, xsf::ndtr, f64::exp, |z| z.powi(3), |_| 2.5];
    for (index, shape) in (0..10).flat_map(|index| shapes.map(|shape| (index, shape))) {
        let values: Vec<f64> = normal(2000, index).into_iter().map(shape).collect();
        for mass in [0.5, 0.94] {
            assert_eq!(hdi_multimodal(&values, mass).unwrap(), [hdi(&values, mass).unwrap()]);
        }
    }
}

#[test]
fn whole_numbers_get_bins_of_their_own() {
    let histogram = Binning::default().histogram(&[3.0, 1.0, 3.0, 4.0]).unwrap();
    assert_eq!(
        (histogram.centres(), histogram.counts),
        (vec![1.0, 2.0, 3.0, 4.0], vec![1.0, 0.0, 2.0, 1.0])
    );
    let wide = Binning::default().histogram(&mapped(1000, |z| (1e4 * z).round())).unwrap();
    assert!(wide.edges.iter().all(|edge| edge.fract().abs() == 0.5) && wide.outside == 0.0);
    assert_eq!(Binning::default().histogram(&[2.5; 3]).unwrap().counts, [3.0]);
    let part =
        Binning::default().range(0.0, 1.0).count(2).histogram(&[0.0, 0.5, 1.0, 7.0]).unwrap();
    assert_eq!((part.density(), part.outside), (vec![0.5, 1.0], 1.0));
}

#[test]
fn bad_input_is_named() {
    let (kde, values) = (Kde::default(), [0.5, -1.0, 2.0]);
    let message = |kde: Kde<'_>| kde.estimate(&values).unwrap_err().to_string();
    assert_eq!(message(kde.bounds(0.0, 9.0)), "`values[1]` is -1, but must be within the bounds");
    assert_eq!(message(kde.weights(&[1.0])), "there are 1 weights, but there must be 3");
    assert!(message(kde.weights(&[1.0, 1.0, -1.0])).starts_with("`weights[2]` is -1"));
    assert!(message(kde.weights(&[0.0; 3])).starts_with("too few weights above 0"));
    assert!(message(kde.bandwidth(f64::NAN)).starts_with("the bandwidth is NaN"));
    assert_eq!(kde.estimate(&[2.5; 9]), Err(Undefined::Constant));
    let bins = Binning::default();
    for bins in [bins.count(0), bins.count(usize::MAX), bins.range(1.0, 1.0), bins.edges(&[1.0])] {
        assert!(bins.histogram(&values).is_err());
    }
}
