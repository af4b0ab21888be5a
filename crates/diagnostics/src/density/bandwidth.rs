//! The choice of a bandwidth.

use std::f64::consts::PI;

use super::cosines::Cosines;
use super::{Span, cell_count};
use crate::order::Order;
use crate::{Ecdf, Undefined};

/// The improved Sheather–Jones bandwidth, from Botev, Grotowski and Kroese (2010), "Kernel density
/// estimation via diffusion".
///
/// Left alone, that rule takes each repeated value for a mode, and chains repeat values often. So
/// here the search runs down from the normal rule of thumb and stops at the first solution, equal
/// values count as one heavy value, and the kernel always bridges the usual gap between values.
pub(super) fn choose(ecdf: &Ecdf, span: Span) -> Result<f64, Undefined> {
    let inside = ecdf.steps().filter(|&(value, _)| span.contains(value));
    let inside = inside.map(|(value, share)| (span.unit(value), share));
    let total: f64 = inside.clone().map(|(_, share)| share).sum();
    let mean = inside.clone().map(|(x, share)| share * x).sum::<f64>() / total;
    let sd = inside.map(|(x, share)| share * (x - mean).powi(2)).sum::<f64>().sqrt();
    let robust_sd = (span.unit(ecdf.quantile(0.75)?) - span.unit(ecdf.quantile(0.25)?)) / 1.34;
    let scale = if robust_sd > 0.0 { sd.min(robust_sd) } else { sd };
    let rule_of_thumb = 1.06 * scale * ecdf.size.powf(-0.2);

    let cells = cell_count(32.0 / rule_of_thumb, 1024);
    let cosines = Cosines::new(span.bin(ecdf, cells));
    let distinct = ecdf.steps().map(|(_, share)| share * share).sum::<f64>().recip();
    let mut variance = rule_of_thumb.powi(2);
    for _ in 0..50 {
        let before = variance;
        variance = variance.min(plug_in(&cosines, distinct, variance));
        if variance >= 0.99 * before {
            break;
        }
    }

    let gaps: Vec<f64> =
        ecdf.values().windows(2).map(|pair| (pair[1] - pair[0]).min(span.width())).collect();
    let bridge = 0.6 * Order::new(&gaps).quantile(0.5)?;
    Ok((variance.sqrt().max(1.0 / cells as f64) * span.width()).max(bridge))
}

/// The best squared bandwidth for `size` values, given a guess. Each derivative's
/// roughness gives the best bandwidth for estimating that of the one below.
fn plug_in(cosines: &Cosines, size: f64, variance: f64) -> f64 {
    // A density wants n^(−1/5) and its seventh derivative n^(−1/17). Using the guess for both, as
    // the paper does, lets noise pull the result down.
    let mut roughness = cosines.roughness(7, variance * size.powf(2.0 / 5.0 - 2.0 / 17.0));
    for derivative in (2..7).rev() {
        let order = f64::from(derivative);
        let odd_product: f64 = (1..2 * derivative).step_by(2).map(f64::from).product();
        let constant = (1.0 + 0.5f64.powf(order + 0.5)) / 3.0 * odd_product / (PI / 2.0).sqrt();
        let variance = (constant / (size * roughness)).powf(2.0 / (3.0 + 2.0 * order));
        roughness = cosines.roughness(derivative, variance);
    }
    (2.0 * size * PI.sqrt() * roughness).powf(-0.4)
}
