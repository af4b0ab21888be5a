//! A page that redraws the prior predictive as the constants of the priors change.

mod server;
mod slider;

use std::sync::{Mutex, PoisonError};

use flujo_core::{Data, Seed, Target, UnknownName};
use flujo_model::{Model, Observations};
use flujo_plots::Figure;

pub use server::Serving;
use server::{Response, Status};
use slider::Slider;

use crate::error::{Result, refuse};
use crate::report::page::Page;
use crate::report::predictive::{PRIOR_READING, for_each_outcome, show_prior};
use crate::report::replicates::{FEWEST_DRAWS, Sample, prior_state};

/// Each simulated data set has at most this many values, which fix its ECDF to within about 0.03.
const MOST_VALUES: usize = 1000;

/// So that the values of all fit in a request.
const MOST_SLIDERS: usize = 200;

/// The most scalar parameters whose priors are drawn.
const MOST_PRIORS: usize = 6;

/// The draws of the parameters hold about this many numbers at most.
const MOST_PRIOR_NUMBERS: usize = 500_000;

const SCRIPT: &str = include_str!("script.js");

/// A page, served on this machine, with a slider for each named constant of a model. It redraws the
/// prior predictive as they move. A constant gets its name from a scalar [`data`] statement.
///
/// ```
/// use flujo_distributions::Normal;
/// use flujo_workflow::Explorer;
///
/// let model = flujo_model::Model::build(|m| {
///     let mu = m.param("mu", Normal::new(0.0, m.data("spread", 100.0)));
///     m.observe("y", Normal::new(mu, 1.0), [0.3, 1.2, 0.8]);
/// })?;
/// let serving = Explorer::new(&model).log_range("spread", 0.1, 1000.0).start()?;
/// assert!(serving.url().starts_with("http://127.0.0.1:"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// [`data`]: flujo_model::Builder::data
#[derive(Clone, Debug)]
#[must_use]
pub struct Explorer {
    model: Model,
    /// Each with its ends, and whether it is logarithmic.
    ranges: Vec<(String, [f64; 2], bool)>,
    references: Vec<(f64, String)>,
    port: u16,
    seed: Seed,
}

impl Explorer {
    /// An explorer of this model's priors.
    pub fn new(model: &Model) -> Self {
        let model = model.clone();
        Self { model, ranges: Vec::new(), references: Vec::new(), port: 0, seed: Seed(0) }
    }

    /// The ends of a constant's slider. By default one that must be positive runs from a hundredth
    /// to a hundred times its value, and any other by three times its size, or 3, each way. Either
    /// stops short of values that the model refuses.
    pub fn range(mut self, constant: &str, lower: f64, upper: f64) -> Self {
        self.ranges.push((constant.to_owned(), [lower, upper], false));
        self
    }

    /// [`range`](Self::range), on a logarithmic scale.
    pub fn log_range(mut self, constant: &str, lower: f64, upper: f64) -> Self {
        self.ranges.push((constant.to_owned(), [lower, upper], true));
        self
    }

    /// Marks a value of the first observed variable, such as the greatest that is possible.
    pub fn reference(mut self, value: f64, label: &str) -> Self {
        self.references.push((value, label.to_owned()));
        self
    }

    /// The port on 127.0.0.1. The default, 0, takes any that is free.
    pub fn port(self, port: u16) -> Self {
        Self { port, ..self }
    }

    /// The seed, 0 by default. Every redraw uses it, so that only the constants change the picture.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Seed(seed), ..self }
    }

    /// Serves the page from other threads, until the result is dropped.
    ///
    /// # Errors
    ///
    /// If the model has no named constant or more than 200, its prior cannot be drawn from, a range
    /// is for no constant or leaves out its value, or the port is taken.
    pub fn start(self) -> Result<Serving> {
        let port = self.port;
        // One redraw at a time: each uses every core, and a client cannot multiply the memory.
        let site = Mutex::new(Site::new(self)?);
        server::start(port, move |target| {
            site.lock().unwrap_or_else(PoisonError::into_inner).answer(target)
        })
    }

    /// Prints the page's address, and serves it until the program is stopped.
    ///
    /// # Errors
    ///
    /// As [`Explorer::start`].
    pub fn serve(self) -> Result<()> {
        let serving = self.start()?;
        println!("Explore the priors at {} and stop with Ctrl-C.", serving.url());
        serving.wait();
        Ok(())
    }
}

/// All that the explorer can answer.
struct Site {
    settings: Explorer,
    sliders: Vec<Slider>,
    /// Each outcome's name, with its rows or the reason why it has none to replicate.
    samples: Vec<(String, Result<Sample, String>)>,
}

impl Site {
    fn new(settings: Explorer) -> Result<Self> {
        let Explorer { model, ranges, seed, .. } = &settings;
        let constants = model.constants();
        if !(1..=MOST_SLIDERS).contains(&constants.len()) {
            let problem = format!("the model has {} named constants to explore", constants.len());
            let remedy = "name from 1 to 200, as in `Normal::new(0.0, m.data(\"spread\", 10.0))`";
            return refuse(problem, remedy);
        }
        let known = || constants.iter().map(|constant| constant.0);
        if let Some((name, ..)) = ranges.iter().find(|range| known().all(|name| name != range.0)) {
            return Err(UnknownName::new("constant", name, known()).into());
        }
        let state = prior_state(model, *seed)?;
        let sample = |outcome: &Observations| {
            let sample = Sample::new(model, outcome, MOST_VALUES, *seed, || Ok(state.clone()));
            (outcome.name.clone(), sample.map_err(|reason| reason.to_string()))
        };
        let samples: Vec<_> = model.outcomes()?.iter().map(sample).collect();
        let mut site = Self { sliders: Vec::new(), samples, settings: settings.clone() };
        for (name, value) in constants.iter().copied() {
            let slider = match ranges.iter().rfind(|range| range.0 == name) {
                Some(&(_, ends, is_log)) => Slider::new(name, value, ends, is_log)?,
                None => Slider::around(name, value, |other| site.accepts(name, other))?,
            };
            site.sliders.push(slider);
        }
        Ok(site)
    }

    /// Whether the model can be simulated with one constant at another value.
    fn accepts(&self, name: &str, value: f64) -> bool {
        let rows = self.samples.iter().find_map(|(_, sample)| sample.as_ref().ok());
        let data = rows.map_or_else(Data::new, |sample| sample.data.clone()).with(name, value);
        self.settings.model.simulation().data(data).blocks(1).is_ok()
    }

    fn answer(&self, target: &str) -> Response {
        match target.split_once('?').unwrap_or((target, "")) {
            ("/", _) => Response::html(self.page()),
            ("/script", _) => Response::script(SCRIPT),
            ("/figures", query) => match self.values(query) {
                Some(values) => Response::html(self.figures(&values)),
                None => Status::BadRequest.into(),
            },
            _ => Status::NotFound.into(),
        }
    }

    /// The numbers in `values=1,2.5`, if there is a finite one for each slider.
    fn values(&self, query: &str) -> Option<Vec<f64>> {
        let number = |text: &str| text.parse().ok().filter(|value: &f64| value.is_finite());
        let values = query.strip_prefix("values=")?.split(',').map(number);
        values.collect::<Option<Vec<_>>>().filter(|values| values.len() == self.sliders.len())
    }

    fn page(&self) -> String {
        let (mut page, model) = (Page::default(), &self.settings.model);
        page.reading(PRIOR_READING);
        let sliders: String = self.sliders.iter().map(Slider::html).collect();
        page.markup(&format!(r#"<div class="sliders">{sliders}</div>"#));
        let values: Vec<_> = self.sliders.iter().map(|slider| slider.value).collect();
        page.markup(&format!(r#"<div id="figures">{}</div>"#, self.figures(&values)));
        page.section("model", "Model");
        page.equations(&model.equations());
        page.document("Prior explorer", Some("/script"))
    }

    fn figures(&self, values: &[f64]) -> String {
        let Explorer { model, seed, .. } = &self.settings;
        let named = self.sliders.iter().zip(values);
        let constants =
            named.fold(Data::new(), |all, (slider, &value)| all.with(&slider.name, value));
        let (mut page, mut is_first) = (Page::default(), true);
        let priors = match self.priors(&constants) {
            Ok(priors) => priors,
            Err(reason) => {
                page.absent("These values cannot be used", reason);
                return page.fragment();
            }
        };
        for_each_outcome(
            &mut page,
            &self.samples,
            |(name, _)| name,
            |page, (_, sample)| {
                let references = &self.settings.references[..];
                let references = if std::mem::take(&mut is_first) { references } else { &[] };
                let sample = match sample {
                    Ok(sample) => sample.clone(),
                    Err(reason) => {
                        page.absent("This check cannot be made", reason);
                        return Ok(());
                    }
                };
                let simulation = model.simulation().seed(seed.0).draws(FEWEST_DRAWS);
                show_prior(page, &sample.replicate(simulation, &constants)?, references)
            },
        );
        page.figures(priors);
        page.fragment()
    }

    /// The priors of the first few scalars.
    fn priors(&self, constants: &Data) -> Result<Vec<Result<Figure>>> {
        let Explorer { model, seed, .. } = &self.settings;
        let count = (MOST_PRIOR_NUMBERS / model.layout().value_count().max(1)).clamp(100, 2000);
        let simulation = model.simulation().without_outcomes().data(constants.clone());
        let draws = simulation.seed(seed.0).draws(count).run()?;
        let scalars = draws.variables().iter().filter(|draws| draws.variable().size() == 1);
        let figure = |one: &flujo_core::Draws| {
            let name = &one.variable().name;
            let figure = flujo_plots::posterior(&draws, &[name])?;
            Ok(figure.title(format!("Prior of {name}")).panel_height(80.0))
        };
        Ok(scalars.take(MOST_PRIORS).map(figure).collect())
    }
}
