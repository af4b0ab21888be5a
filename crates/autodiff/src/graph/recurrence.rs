//! Recording a recurrence.

use super::{Expr, Graph, Op};

impl Graph {
    /// Runs `step` along the sequences, and returns the carry after each step: a vector if the
    /// carry is a scalar, and a matrix with a row for each step if it is a vector.
    ///
    /// `step` takes the carry and the current element (or row) of each sequence, and returns the
    /// next carry. It is recorded once, and may use any expression from outside. What does not
    /// depend on the carry is computed for all steps at once, with vector instructions.
    ///
    /// ```
    /// use flujo_autodiff::{Gradient, Graph};
    ///
    /// // Horner's rule for 2x² + 3x + 4.
    /// let mut polynomial = Gradient::of((), |graph: &Graph, x| {
    ///     let coefficients = graph.constant(vec![2.0, 3.0, 4.0]);
    ///     graph.scan(0.0, [coefficients], |sum, [coefficient]| sum * x + coefficient).at(-1)
    /// })?;
    /// let mut slope = [0.0];
    /// assert_eq!(polynomial.evaluate(&[10.0], &mut slope)?, 234.0);
    /// assert_eq!(slope, [43.0]);
    /// # Ok::<(), flujo_autodiff::GraphError>(())
    /// ```
    #[track_caller]
    pub fn scan<'g, const N: usize>(
        &'g self,
        initial: impl Into<Expr<'g>>,
        sequences: [Expr<'g>; N],
        step: impl FnOnce(Expr<'g>, [Expr<'g>; N]) -> Expr<'g>,
    ) -> Expr<'g> {
        let carry_id = self.push(Op::Carry, vec![self.id(initial)]);
        self.open_scans.borrow_mut().push(carry_id);
        let carry = self.expr(carry_id);
        let mut current = sequences;
        for item in &mut current {
            *item = self.record(Op::Current, &[*item, carry]);
        }
        let next = step(carry, current);
        let result = self.record(Op::Scan, &[&[next, carry], &current[..], &sequences].concat());
        self.open_scans.borrow_mut().pop();
        result
    }
}
