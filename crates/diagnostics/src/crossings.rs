//! Where curves rise through a level.

use ndarray::{AsArray, Ix1, Ix2};

use crate::{Undefined, input};

/// Where each draw of a curve rises through a level, such as a classifier's boundary at ½.
///
/// A crossing is interpolated linearly. Of several, the one kept parts the curve best: it has the
/// most area beneath the level before it, net of the area above. The point that is merely nearest
/// to the level would often lie in a tail. For falling crossings, negate the curves and the level.
///
/// ```
/// use flujo_diagnostics::Crossings;
///
/// let curves = ndarray::array![[0.5, 0.0, 1.0, 0.6], [0.1, 0.2, 0.3, 0.4]];
/// let boundary = Crossings::rising(&[0.0, 1.0, 2.0, 3.0], &curves, 0.5)?;
/// assert_eq!((boundary.places, boundary.missing), (vec![1.5], 1));
/// # Ok::<(), flujo_diagnostics::Undefined>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Crossings {
    /// The x of the crossing, for each draw that has one.
    pub places: Vec<f64>,
    /// The number of draws that never rise through the level. Unless it is small, the places say
    /// little.
    pub missing: usize,
}

impl Crossings {
    /// Takes the curves as draw × point, and the points' x in any order.
    ///
    /// # Errors
    ///
    /// If there are no draws or no points, the lengths differ, or a value is not finite.
    pub fn rising<'a, 'b>(
        x: impl AsArray<'a, f64, Ix1>,
        curves: impl AsArray<'b, f64, Ix2>,
        level: f64,
    ) -> Result<Self, Undefined> {
        let (x, curves) = (input::finite("x", x.into())?, curves.into());
        input::length("columns of curves", curves.ncols(), x.len())?;
        input::finite_rows("curves", curves)?;
        input::setting("level", level, "finite", level.is_finite())?;
        let mut order: Vec<_> = (0..x.len()).collect();
        order.sort_by(|&a, &b| x[a].total_cmp(&x[b]));
        let places = curves.rows().into_iter().filter_map(|curve| {
            // Rising crossings are the local minima of the integral of curve − level.
            let (mut area, mut best) = (0.0, None::<(f64, f64)>);
            for ends in order.windows(2) {
                let [from, to] = [ends[0], ends[1]].map(|at| curve[at] - level);
                let width = x[ends[1]] - x[ends[0]];
                if from < 0.0 && to >= 0.0 {
                    let run = width * (from / (from - to));
                    let depth = area + 0.5 * from * run;
                    if best.is_none_or(|(least, _)| depth < least) {
                        best = Some((depth, x[ends[0]] + run));
                    }
                }
                area += from.midpoint(to) * width;
            }
            best.map(|(_, place)| place)
        });
        let places: Vec<_> = places.collect();
        Ok(Self { missing: curves.nrows() - places.len(), places })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_wobble_in_either_tail_is_not_the_boundary() {
        let x = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
        let curves = array![[-0.1, 0.1, -1.0, 3.0, -0.1, 0.1], [2.0, 1.0, 0.0, -1.0, -2.0, -3.0]];
        let found = Crossings::rising(&x, &curves, 0.0).unwrap();
        assert_eq!((&found.places[..], found.missing), (&[2.25][..], 1));
        let mirrored = curves.select(ndarray::Axis(1), &[5, 4, 3, 2, 1, 0]);
        let reversed = [5.0, 4.0, 3.0, 2.0, 1.0, 0.0];
        assert_eq!(Crossings::rising(&reversed, &mirrored, 0.0), Ok(found));
        assert!(Crossings::rising(&x[1..], &curves, 0.0).is_err());
        assert!(Crossings::rising(&x, &curves, f64::NAN).is_err());
    }
}
