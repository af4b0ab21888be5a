//! Local minima of a smooth function, by argmin's L-BFGS, with the convergence checked.

use std::cell::RefCell;

use argmin::core::{CostFunction, Error, Executor, Gradient};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
// It gives argmin the arithmetic of `Vec`.
use argmin_math as _;

/// The most evaluations that [`minimise`] makes.
const MOST_EVALUATIONS: usize = 20_000;

/// A point, with a function's value and gradient there.
#[derive(Clone, Debug, PartialEq)]
pub struct Minimum {
    /// The point.
    pub point: Vec<f64>,
    /// The value there.
    pub value: f64,
    /// The gradient there.
    pub gradient: Vec<f64>,
}

impl Minimum {
    /// The largest |gᵢ| max(|xᵢ|, 1) / max(|f|, 1), which [`minimise`] holds to its tolerance.
    pub fn relative_gradient(&self) -> f64 {
        let terms = self.gradient.iter().zip(&self.point).map(|(g, x)| g.abs() * x.abs().max(1.0));
        terms.fold(0.0, f64::max) / self.value.abs().max(1.0)
    }

    fn is_finite(&self) -> bool {
        self.value.is_finite() && self.gradient.iter().chain(&self.point).all(|x| x.is_finite())
    }
}

/// Why no minimum was found.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum MinimiseError {
    /// There is no slope to follow from the start.
    #[error("the function or its gradient is not finite at the start; start somewhere else")]
    BadStart,
    /// The search ended at this point, the best that it saw, which is not stationary.
    #[error(
        "the search ended at the value {} with a relative gradient of {:.1e}; \
         the function may have no minimum, or a kink there",
        .0.value, .0.relative_gradient()
    )]
    NotConverged(Minimum),
}

/// A point near `start` where the [`Minimum::relative_gradient`] is at most `tolerance`.
///
/// `function` returns the value at its first argument and writes the gradient to its second. Where
/// either is not finite the search draws back. Rounding allows a tolerance down to about 10⁻⁷.
///
/// ```
/// let bowl = |x: &[f64], gradient: &mut [f64]| {
///     gradient[0] = x[0].exp() - 2.0;
///     x[0].exp() - 2.0 * x[0]
/// };
/// let minimum = flujo_math::minimise(bowl, &[5.0], 1e-7)?;
/// assert!((minimum.point[0] - 2f64.ln()).abs() < 1e-6);
/// # Ok::<(), flujo_math::MinimiseError>(())
/// ```
///
/// # Errors
///
/// If the function is not finite at the start, or the search stalls or makes 20,000 evaluations.
pub fn minimise(
    mut function: impl FnMut(&[f64], &mut [f64]) -> f64,
    start: &[f64],
    tolerance: f64,
) -> Result<Minimum, MinimiseError> {
    run(&mut function, start, tolerance, MOST_EVALUATIONS)
}

/// [`minimise`] with another limit on the number of evaluations.
///
/// # Errors
///
/// If the function is not finite at the start, or the search stalls or reaches the limit.
pub fn minimise_within(
    mut function: impl FnMut(&[f64], &mut [f64]) -> f64,
    start: &[f64],
    tolerance: f64,
    evaluations: usize,
) -> Result<Minimum, MinimiseError> {
    run(&mut function, start, tolerance, evaluations)
}

type Objective<'a> = &'a mut dyn FnMut(&[f64], &mut [f64]) -> f64;

fn run(
    function: Objective,
    start: &[f64],
    tolerance: f64,
    evaluations: usize,
) -> Result<Minimum, MinimiseError> {
    let best = evaluate(function, start);
    if !best.is_finite() {
        return Err(MinimiseError::BadStart);
    }
    let requests = evaluations.saturating_mul(2);
    let search = RefCell::new(Search { function, tolerance, last: best.clone(), best, requests });
    // argmin gives up after a failed line search, so it starts afresh from the best point, with a
    // shorter first step each time that brings nothing.
    let mut first_step = 1.0;
    while !search.borrow().is_over() && first_step > 1e-12 {
        let Minimum { point, value, gradient } = search.borrow().best.clone();
        let scale = first_step / gradient.iter().fold(0.0, |most, g| g.abs().max(most));
        let solver = LBFGS::new(MoreThuenteLineSearch::new(), 10)
            .with_tolerance_grad(f64::MIN_POSITIVE)
            .and_then(|solver| solver.with_tolerance_cost(0.0));
        // How the run ends says nothing that the best point does not.
        let _ = solver.and_then(|solver| {
            Executor::new(Scaled { search: &search, scale }, solver)
                .configure(|state| state.param(point).max_iters(evaluations as u64))
                .run()
        });
        if search.borrow().best.value >= value {
            first_step *= 1e-3;
        }
    }
    let best = search.into_inner().best;
    if best.relative_gradient() <= tolerance {
        Ok(best)
    } else {
        Err(MinimiseError::NotConverged(best))
    }
}

fn evaluate(function: Objective, point: &[f64]) -> Minimum {
    let mut gradient = vec![0.0; point.len()];
    let value = function(point, &mut gradient);
    Minimum { point: point.to_vec(), value, gradient }
}

struct Search<'a> {
    function: Objective<'a>,
    tolerance: f64,
    last: Minimum,
    best: Minimum,
    /// How many are left. argmin asks for the value and the gradient apart: two to an evaluation.
    requests: usize,
}

impl Search<'_> {
    fn is_over(&self) -> bool {
        self.requests == 0 || self.best.relative_gradient() <= self.tolerance
    }

    /// The value and gradient at `point`, unless the search is over.
    fn visit(&mut self, point: &[f64]) -> Result<Option<&Minimum>, Error> {
        if point.iter().any(|x| !x.is_finite()) {
            return Err(Error::msg("the step is not finite"));
        } else if self.is_over() {
            return Ok(None);
        }
        self.requests -= 1;
        if self.last.point != point {
            self.last = evaluate(self.function, point);
            let Minimum { value, .. } = self.best;
            if !self.last.is_finite() {
                // A high plateau makes the line search draw back, where NaN would end it.
                self.last.value = value + value.abs() + 1.0;
                self.last.gradient.fill(0.0);
            } else if self.last.value < value
                || self.last.value - value <= 8.0 * f64::EPSILON * value.abs()
                    && self.last.relative_gradient() <= self.tolerance
            {
                self.best.clone_from(&self.last);
            }
        }
        Ok(Some(&self.last))
    }
}

/// The function times a factor that sets the length of the first step.
///
/// Once the search is over it is a deep, flat floor, on which argmin stops at once. An error would
/// stop it too, but may capture a backtrace, which costs more than a short search does.
struct Scaled<'a, 'b> {
    search: &'a RefCell<Search<'b>>,
    scale: f64,
}

impl CostFunction for Scaled<'_, '_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> Result<f64, Error> {
        Ok(self.search.borrow_mut().visit(point)?.map_or(-1e300, |at| at.value * self.scale))
    }
}

impl Gradient for Scaled<'_, '_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>, Error> {
        let scaled = |at: &Minimum| at.gradient.iter().map(|g| g * self.scale).collect();
        Ok(self.search.borrow_mut().visit(point)?.map_or_else(|| vec![0.0; point.len()], scaled))
    }
}
