//! From a file to a fit.

use std::path::Path;
use std::sync::Arc;

use flujo_formula::Regression;
use flujo_io::Archive;
use flujo_model::{Identity, Model, ModelError, Recipe};
use flujo_samplers::Nuts;

use super::key;
use crate::Fit;
use crate::error::{Result, WorkflowError};
use crate::judge::{History, Limit};

impl Fit {
    /// Reads the [saved](Fit::save) fit of a formula, and builds its model again from the file.
    ///
    /// # Errors
    ///
    /// As [`FitModel::load`](crate::FitModel::load), or if the model was written in Rust.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        rebuild(&Archive::read(&[path], &[])?, path)
    }
}

pub(super) fn rebuild(archive: &Archive, path: &Path) -> Result<Fit> {
    stored_identity(archive, path)?;
    let no_model = |reason: String| WorkflowError::NoModel { path: path.to_owned(), reason };
    let stored = archive.texts.get(key::RECIPE).zip(archive.tables.get(key::RECIPE));
    let (text, data) = stored.ok_or_else(|| {
        no_model("its model was written in Rust; build that, and call its `load`".to_owned())
    })?;
    let regression = Regression::from_recipe(&Recipe { text: text.clone(), data: data.clone() })
        .map_err(|error| no_model(format!("its formula cannot be built again: {error}")))?;
    join(regression.model(), archive, path)
}

fn stored_identity(archive: &Archive, path: &Path) -> Result<Identity> {
    let reason = match (archive.texts.get(key::IDENTITY), archive.texts.get(key::UNIDENTIFIED)) {
        _ if archive.prior_alone().is_some() => "they are the prior's; fit the model".to_owned(),
        _ if archive.is_altered => "another program has changed it; use the original".to_owned(),
        (Some(identity), _) => return Ok(identity.parse()?),
        (None, Some(cause)) => format!("they lacked a parameter when it was saved: {cause}"),
        (None, None) => "it is no fit that flujo saved; it can be summarised and scored".to_owned(),
    };
    Err(WorkflowError::NoModel { path: path.to_owned(), reason })
}

pub(crate) fn join(model: &Model, archive: &Archive, path: &Path) -> Result<Fit> {
    let stored = stored_identity(archive, path)?;
    let different = |difference| WorkflowError::OtherModel { path: path.to_owned(), difference };
    let (trace, resolutions) = (&archive.posterior, archive.tables.get(key::RESOLUTIONS));
    let identified = |model: Model| Ok::<_, ModelError>((model.identity_at(trace)?, model));
    let model = model.at_resolutions(&resolutions.cloned().unwrap_or_default());
    let (identity, model) = model.and_then(identified).map_err(|it| different(cause(&it)))?;
    if let Some(difference) = stored.difference(&identity) {
        return Err(different(difference));
    }
    let mut history = History::default();
    history.limit = (archive.texts.get(key::LIMIT))
        .map(|limit| limit.parse().map_or(Limit::Memory, Limit::Gradients));
    history.raised_to = archive.texts.get(key::RAISED_ACCEPTANCE).and_then(|it| it.parse().ok());
    Ok(Fit::new(model, trace.clone(), Some(Arc::new(Nuts::default())), history))
}

/// An error without its way out, which is not this one's.
fn cause(error: &ModelError) -> String {
    let text = error.to_string();
    let cause = text.rsplit_once("; ").map_or(&*text, |(cause, _)| cause);
    match error {
        ModelError::Trace(_) => format!("among the draws, {cause}"),
        _ => cause.to_owned(),
    }
}
