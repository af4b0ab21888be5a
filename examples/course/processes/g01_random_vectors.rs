//! A function on a grid is a vector, and correlated neighbours make it smooth.

use flujo::diagnostics::pooled;
use flujo::ndarray::Array1;
use flujo::plots::Curves;
use flujo::prelude::*;

use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let mut panels = Vec::new();
    for count in [10, 100] {
        let x = Array1::<f64>::linspace(0.0, 10.0, count);
        panels.push(plots::points(&x, &x.sin())?.title(format!("a sine at {count} points")));
    }
    let x = Array1::linspace(0.0, 10.0, 100);
    let steps = Normal::STANDARD.draw_array(100, &mut Seed(1).generator())?;
    let walk = steps.iter().scan(0.0, |sum, step| {
        *sum += step;
        Some(*sum)
    });
    panels.push(plots::line(&x, &steps)?.title("independent normals"));
    panels.push(plots::line(&x, &Vec::from_iter(walk))?.title("their running sum: a random walk"));
    course.save("functions", Figure::grid(panels, 2).y_label("f(x)"))?;

    let (mut contours, mut functions) = (Vec::new(), Vec::new());
    for rho in [0.0, 0.5, 0.99, -0.25] {
        let covariance = [[1.0, rho], [rho, 1.0]];
        let pair = MvNormal::new([0.0; 2], covariance)?;
        let figure = plots::contours(|f| pair.log_density(f), [-3.5, 3.5], [-3.5, 3.5])?;
        contours.push(figure.x_label("f(1)").y_label("f(2)").title(format!("correlation {rho}")));

        let model = Model::build(|m| {
            m.param("f", MvNormal::new([0.0; 2], covariance));
        })?;
        let draws = model.simulation().draws(15).seed(1).run()?;
        let curves =
            Curves::new(&[1.0, 2.0], pooled(draws.get("f")?)).labels("x", "f(x)").draws(15);
        functions.push(curves.plot()?.title(format!("correlation {rho}")));
    }
    course.save("contours", Figure::grid(contours, 2))?;
    course.save("two_points", Figure::grid(functions, 2).share_y())
}
