//! Entropy, the Kullback–Leibler divergence, and the prior that assumes least.

use flujo::distributions::kl_divergence;
use flujo::prelude::*;

use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let mut panels = Vec::new();
    for p in [0.5, 0.1, 0.9, 0.0001] {
        let coin = Bernoulli::new(p)?;
        let entropy = coin.entropy()?;
        course.value(format!("entropy at {p}"), entropy);
        panels.push(plots::density(coin)?.title(format!("entropy {entropy:.3}")));
    }
    course.save("coins", Figure::grid(panels, 2).share_y().x_limits(-0.5, 1.5))?;

    let (fair, loaded) = (Bernoulli::new(0.5)?, Bernoulli::new(0.1)?);
    course.value("KL(0.5 ‖ 0.1)", kl_divergence(&fair, &loaded)?);
    course.value("KL(0.1 ‖ 0.5)", kl_divergence(&loaded, &fair)?);

    let prior = Gamma::elicit().max_entropy(2.0, 9.0, 0.9)?;
    course.value("shape", prior.shape());
    course.value("rate", prior.rate());
    course.save("maximum_entropy", plots::density(prior)?.interval(2.0, 9.0, "90% of the mass"))
}
