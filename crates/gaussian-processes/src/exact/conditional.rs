//! A process at new inputs, given its training values t.
//!
//! Draws follow Matheron's rule. With g a joint prior draw at the old and the new points, and e a
//! draw of the noise, g(new) + K(new, old) K⁻¹ (t − g(old) − e) has the conditional distribution.
//! No covariance is subtracted from another, and the draws of additive parts sum to the whole's.

use std::collections::HashMap;

use flujo_autodiff::{Array, Expr, Real};
use flujo_model::Form;

use super::operations::Task;
use super::points::{GroupedPoints, MOST_POINTS, Rows};
use super::process::{Factors, Process, covariance};
use super::semidefinite::INDEFINITE;
use crate::forms::Conditional;
use crate::points::numbers;
use crate::{Kernel, Pair, ProcessError};

impl<'g> Process<'_, 'g> {
    /// The whole process given `values` at its points, or its prior where `is_given` is 0. Each
    /// named part is predicted as `{name}_{part}`.
    pub(super) fn conditional(
        &self,
        fitted: &Factors<'g>,
        values: Expr<'g>,
        is_given: Expr<'g>,
    ) -> Result<Conditional<'g>, ProcessError> {
        let m = self.m;
        let [values, noise, factors] =
            [values, fitted.noise, fitted.factors].map(|expr| m.training(expr));
        let old: Vec<_> =
            self.columns.iter().map(|&column| m.training(self.at_points(column))).collect();
        let all: Vec<_> =
            old.iter().zip(&self.columns).map(|(&old, &new)| m.concatenate([old, new])).collect();
        let [left, right, orders, points, of_old, of_new] = self.joint_points();
        let [new_rows, old_points, blocks] = self.cross_pairs();
        let cross = |kernel| covariance(kernel, (&self.columns, new_rows), (&old, old_points));

        let mut priors = Vec::new();
        for (_, kernel) in &self.settings.parts {
            // Terms are drawn apart, since a small one would be lost in the rounding of a large one.
            let terms = kernel.terms().into_iter().map(|term| {
                let joint = covariance(&term, (&all, left), (&all, right))?;
                Ok(self.call(Task::Draw, &[orders, joint, m.fresh_normals(points)]))
            });
            priors.push(terms.sum::<Result<Expr, ProcessError>>()?);
        }
        let simulated = priors.iter().map(|prior| prior.take(of_old)).sum::<Expr>()
            + noise.sqrt() * m.fresh_normals(values);
        let weights =
            [values - simulated, values].map(|gap| self.call(Task::Solve, &[factors, gap]));

        let variance = |kernel: &Kernel<Expr<'g>>, cross| {
            let prior = kernel.at(&Pair::diagonal(&self.columns))? + self.zeros;
            let explained = self.call(Task::Explained, &[factors, cross, blocks]);
            let variance = prior - is_given.select(explained, 0.0);
            let rounded = variance.at_least(-INDEFINITE * prior).select(0.0, f64::NAN);
            Ok::<_, ProcessError>(variance.at_least(0.0).select(variance, rounded))
        };
        let mut whole = (Vec::new(), Vec::new(), Vec::new());
        for ((part, kernel), prior) in self.settings.parts.iter().zip(priors) {
            let cross = cross(kernel)?;
            let [shift, mean] = weights.map(|weights| {
                is_given.select(self.call(Task::Combine, &[weights, cross, blocks]), 0.0)
            });
            let mut draw = prior.take(of_new) + shift;
            if kernel.has_white_noise() {
                draw += kernel.white_variance(&self.columns)?.sqrt() * m.fresh_normals(self.zeros);
            }
            if let Some(part) = part {
                let name = format!("{}_{part}", self.name);
                let form = Form { inputs: self.inputs(), draw, mean, is_integrated_out: true };
                m.predicted(&name, m.with_form(&name, mean, form), variance(kernel, cross)?);
            }
            whole.0.push(draw);
            whole.1.push(mean);
            whole.2.push(cross);
        }
        let [draw, mean, cross] = [whole.0, whole.1, whole.2].map(|parts| parts.into_iter().sum());
        Ok(Conditional { draw, mean, variance: variance(&self.kernel, cross)? })
    }

    /// What a prediction must give for new rows.
    pub(super) fn inputs(&self) -> Vec<Expr<'g>> {
        vec![self.x, self.groups]
    }

    /// For the distinct points among the old points and the new rows, which are numbered in that
    /// order: their pairs, their blocks' orders, their rows, and the point of each old and each new.
    fn joint_points(&self) -> [Expr<'g>; 6] {
        let old = Rows::default().and(&self.rows, self.points.rows.iter().copied());
        let stand_ins = [1, 1, 1, 1, old.count(), self.rows.count()].map(zeros);
        let merges = self.has_known_inputs;
        self.m.computed_for_form(self.name, &[self.keys, self.groups], stand_ins, move |arrays| {
            let new = Rows::new(&arrays[0], &arrays[1])?;
            let points = GroupedPoints::new(&old.clone().and(&new, 0..new.count()), |_| true, merges);
            let points = points.map_err(|_| {
                format!(
                    "cannot be drawn jointly at more than {MOST_POINTS} points, old and new; predict \
                     fewer rows, take `moments`, or use `Hsgp` or `Inducing`"
                )
            })?;
            let ([left, right], (of_old, of_new)) = (points.pairs(), points.of_row.split_at(old.count()));
            let orders = numbers(points.blocks.iter().map(|block| block.order));
            let [rows, of_old, of_new] = [&points.rows, of_old, of_new].map(|list| numbers(list.iter().copied()));
            Ok([left, right, orders, rows, of_old, of_new])
        })
    }

    /// The new row and the old point of each pair within a group, and the block of each new row.
    fn cross_pairs(&self) -> [Expr<'g>; 3] {
        let blocks = self.points.blocks.clone();
        let groups = blocks.iter().map(|block| self.rows.groups[self.points.rows[block.first]]);
        let numbered: HashMap<_, _> = groups.zip(0..).collect();
        let stand_ins = [1, 1, self.rows.count()].map(zeros);
        self.m.computed_for_form(self.name, &[self.zeros, self.groups], stand_ins, move |arrays| {
            let groups = Rows::new(&arrays[0], &arrays[1])?.groups;
            let of_row =
                groups.iter().map(|group| numbered.get(group).copied().unwrap_or(blocks.len()));
            let points =
                of_row.clone().map(|at| blocks.get(at).map_or(0..0, |block| block.points()));
            let (count, limit) =
                (points.clone().map(|range| range.len()).sum::<usize>(), MOST_POINTS.pow(2));
            if count > limit {
                return Err(format!(
                    "needs {count} covariances between old and new rows, and the limit is {limit}; \
                     predict fewer rows at a time"
                ));
            }
            let rows = points.clone().enumerate().flat_map(|(row, range)| range.map(move |_| row));
            Ok([numbers(rows), numbers(points.flatten()), numbers(of_row)])
        })
    }
}

fn zeros(length: usize) -> Array {
    numbers(std::iter::repeat_n(0, length))
}
