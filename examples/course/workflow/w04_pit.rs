//! The probability integral transform is uniform just when the prediction is right.

use flujo::diagnostics::{Uniformity, mean};
use flujo::prelude::*;

use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let stream = &mut Seed(1).generator();
    let skewed = Gamma::new(2.0, 1.0)?;
    let draws = skewed.draw_array(1000, stream)?;
    let levels = skewed.cdf_array(&draws);
    course.value("p of uniformity", Uniformity::of(&levels)?.p_value);
    course.value("error of the inverse", mean(&(skewed.quantile_array(&levels)? - &draws).abs())?);
    let panels = [
        plots::histogram(&draws)?.x_label("draw"),
        plots::cdf(skewed)?.x_label("draw"),
        plots::histogram(&levels)?.x_label("CDF of the draw"),
    ];
    course.save("transform", Figure::grid(panels, 3))?;

    let truth = Normal::STANDARD;
    let (y, mut panels) = (truth.draw_array(200, stream)?, Vec::new());
    let predictions = [
        ("right", 0.0, 1.0),
        ("too wide", 0.0, 2.0),
        ("too narrow", 0.0, 0.5),
        ("too high", 0.5, 1.0),
    ];
    for (name, mu, sigma) in predictions {
        let prediction = Normal::new(mu, sigma)?;
        let (lower, upper) = prediction.equal_tailed_interval(0.9)?;
        course.value(format!("{name}: expected outside"), truth.cdf(lower) + truth.sf(upper));
        course.value(format!("{name}: expected PIT"), truth.expectation(|y| prediction.cdf(y))?);

        let pit = prediction.cdf_array(&y).to_vec();
        let outside = pit.iter().filter(|&pit| !(0.05..=0.95).contains(pit));
        course.value(format!("{name}: share outside"), outside.count() as f64 / 200.0);
        course.value(format!("{name}: mean PIT"), mean(&pit)?);
        course.value(format!("{name}: p of uniformity"), Uniformity::of(&pit)?.p_value);
        panels.push(plots::pit("PIT", &pit)?.title(format!("{name}: Normal({mu}, {sigma})")));
    }
    course.save("predictions", Figure::grid(panels, 2).share_y())
}
