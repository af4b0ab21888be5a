//! Priors from what you know: `cargo run -p flujo-distributions --example elicit`.

use flujo_distributions::{
    Cumulative, Elicitable, Exponential, Gamma, InverseGamma, LogNormal, Moment, NegativeBinomial,
    Parameters, StudentT, Weibull, kl_divergence,
};

fn show(knowledge: &str, prior: &impl Parameters<f64>) {
    println!("{knowledge:44}{}", prior.describe(&mut |value| format!("{value:.4}")));
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The least committed member of a family that agrees with an interval.
    let gamma = Gamma::elicit().max_entropy(2.0, 9.0, 0.9)?;
    show("90% from 2 to 9", &gamma);
    let log_normal = LogNormal::elicit().max_entropy(2.0, 9.0, 0.9)?;
    show("the same, in another family", &log_normal);
    show(
        "a length scale, 95% from 0.2 to 1.8",
        &InverseGamma::elicit().max_entropy(0.2, 1.8, 0.95)?,
    );
    show("a count, 90% from 2 to 30", &NegativeBinomial::elicit().max_entropy(2.0, 30.0, 0.9)?);

    let quartiles = [(0.25, -1.0), (0.75, 3.0)];
    show(
        "quartiles -1 and 3, with heavy tails",
        &StudentT::elicit().fix("nu", 4.0).quantiles(&quartiles)?,
    );
    show("mean 10 and sd 4", &Weibull::elicit().moments(&[Moment::Mean(10.0), Moment::Sd(4.0)])?);
    show(
        "six earlier measurements",
        &Gamma::elicit().max_likelihood(&[3.1, 4.7, 2.2, 8.5, 5.0, 6.3])?,
    );

    println!("\nThe gamma prior has {:.4} of its mass above 9.", gamma.sf(9.0));
    println!(
        "It differs from the log-normal one by {:.4} nats.",
        kl_divergence(&gamma, &log_normal)?
    );
    if let Err(impossible) = Exponential::elicit().max_entropy(2.0, 9.0, 0.9) {
        println!("\nAn impossible request: {impossible}");
    }
    Ok(())
}
