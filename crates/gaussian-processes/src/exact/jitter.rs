//! The default jitter, and the check that it hides nothing.

use flujo_autodiff::{Expr, Real};
use flujo_model::Verdict;

use super::fitting::Use;
use super::process::Process;
use crate::review::some_draws;
use crate::{Kernel, Pair, ProcessError};

/// What a latent process adds to its diagonal, as a share of the mean variance.
const LATENT: f64 = 1e-8;

/// The most that this may be of the variance of any term.
const MOST_OF_A_TERM: f64 = 0.01;

/// The most that a marginal process's rounding may be of its noise variance.
const MOST_OF_THE_NOISE: f64 = 0.1;

/// How many draws are checked. A tenth of them may be at fault, as when a scale's tail reaches 0.
const CHECKED: usize = 40;

impl<'g> Process<'_, 'g> {
    /// The share of the mean variance to add to the diagonal, and the noise variance to use.
    pub(super) fn jitter(
        &self,
        noise: Expr<'g>,
        purpose: Use,
    ) -> Result<(f64, Expr<'g>), ProcessError> {
        let (m, name, count) = (self.m, self.name, self.points.rows.len());
        let note = |jitter: String| {
            format!(
                "`{name}` is an exact Gaussian process on {count} points, with {jitter} times its mean variance"
            )
        };
        if self.settings.jitter.is_none() && purpose == Use::Density {
            // A Cholesky factor's rounding error is about n ε of the variance.
            let share = (count + 16) as f64 * f64::EPSILON;
            let least = share * self.variances(&self.kernel)?.mean();
            let note = note(format!("jitter only to bring its noise up to {share:.0e}"));
            self.check_jitter(least - MOST_OF_THE_NOISE * noise, "its noise", note);
            return Ok((0.0, noise.max(least)));
        }
        let share = self.settings.jitter.unwrap_or(LATENT);
        let (note, terms) = (note(format!("a jitter of {share:e}")), self.kernel.inner_terms());
        if self.settings.jitter.is_some() {
            m.note(note);
            return Ok((share, noise));
        }
        let variances = self.variances(&self.kernel)?;
        let added = share * variances.mean();
        let excess = |variance: Expr<'g>| {
            variance.at_least(f64::MIN_POSITIVE).select(added - MOST_OF_A_TERM * variance, 0.0)
        };
        let mut excesses = vec![Expr::from(0.0)];
        for term in terms.iter().filter(|term| !term.has_white_noise()) {
            excesses.push(excess(self.variances(term)?.mean()));
        }
        // A lone trend far from its origin is mostly a level, and only its slope is at stake.
        let deviations = variances.sqrt();
        if terms.len() == 1 && deviations.shape().size() > 1 {
            excesses.push(excess((deviations - deviations.at(0)).square().mean()));
        }
        self.check_jitter(m.stack(excesses), "the smallest term of its kernel", note);
        Ok((share, noise))
    }

    fn variances(&self, kernel: &Kernel<Expr<'g>>) -> Result<Expr<'g>, ProcessError> {
        Ok(self.at_points(kernel.at(&Pair::diagonal(&self.columns))?))
    }

    /// Refuses the model if an `excess` is known to be positive, and else checks it in the draws.
    fn check_jitter(&self, excess: Expr<'g>, hidden: &str, note: String) {
        let (m, name) = (self.m, self.name);
        let problem = format!(
            "has so large a variance that jitter or rounding swamps {hidden}; centre and scale the inputs \
             of any `Linear` or `Polynomial`, move a large level to `mean`, or choose `jitter` yourself"
        );
        if let Some(known) = m.value_of(excess) {
            if known.iter().any(|&excess| excess > 0.0) {
                m.refuse(name, problem);
            }
            return m.note(note);
        }
        let warning = format!("`{name}` {problem}.");
        m.check(m.resolution(name, &[0.0]), &[excess], move |review| {
            let draws = some_draws(review, CHECKED);
            let values = review.values(0, &draws)?;
            let faults = values.outer_iter().filter(|row| row.iter().any(|&excess| excess > 0.0));
            Ok(if 10 * faults.count() > draws.len() {
                Verdict::Inadequate { warning: warning.clone(), finer: None }
            } else {
                Verdict::Adequate { note: note.clone() }
            })
        });
    }
}
