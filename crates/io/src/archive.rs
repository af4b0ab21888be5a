//! All that one file of draws holds.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use flujo_core::{Data, Role, Trace};

use crate::{FileError, netcdf, stan};

/// A group of draws besides the posterior.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Extra {
    /// The parameters, drawn from their priors.
    Prior,
    /// The outcomes that those give.
    PriorPredictive,
    /// The outcomes, drawn again for each posterior draw.
    PosteriorPredictive,
    /// The log likelihood of each row in each posterior draw.
    LogLikelihood,
}

impl Extra {
    /// Every one.
    pub const ALL: [Self; 4] =
        [Self::Prior, Self::PriorPredictive, Self::PosteriorPredictive, Self::LogLikelihood];

    /// ArviZ's name for the group.
    pub fn name(self) -> &'static str {
        match self {
            Self::Prior => "prior",
            Self::PriorPredictive => "prior_predictive",
            Self::PosteriorPredictive => "posterior_predictive",
            Self::LogLikelihood => "log_likelihood",
        }
    }
}

/// Draws with their data, as ArviZ's netCDF holds them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Archive {
    /// The draws, the sampler's statistics and its account of the run. It has no chains if the
    /// file has [a prior alone](Archive::prior_alone), which is then always read.
    pub posterior: Trace,
    /// The further groups of draws.
    pub extras: BTreeMap<Extra, Trace>,
    /// The outcomes, with NaN where they are missing.
    pub observed_data: Data,
    /// The other columns of data.
    pub constant_data: Data,
    /// Named texts that mean nothing to other programs, such as what identifies a model.
    pub texts: BTreeMap<String, String>,
    /// Named tables of the same kind. A column that is also among the data takes no room.
    pub tables: BTreeMap<String, Data>,
    /// Whether another program has changed the draws or the data since flujo saved them. The
    /// [texts](Archive::texts) then describe what was saved, and there are no tables.
    pub is_altered: bool,
    /// What a user should know of how the file was read. They are not saved.
    pub notes: Vec<String>,
}

impl Archive {
    /// An archive of these draws alone.
    pub fn new(posterior: Trace) -> Self {
        Self {
            posterior,
            extras: BTreeMap::new(),
            observed_data: Data::new(),
            constant_data: Data::new(),
            texts: BTreeMap::new(),
            tables: BTreeMap::new(),
            is_altered: false,
            notes: Vec::new(),
        }
    }

    /// An archive of forward draws from the prior, with no posterior. The outcomes among them are
    /// its prior predictive group.
    pub fn of_prior(draws: &Trace) -> Self {
        let mut archive = Self::new(Trace::new(0, 0));
        for (extra, are_outcomes) in [(Extra::Prior, false), (Extra::PriorPredictive, true)] {
            let variables = draws.all_variables().into_iter();
            let own = variables.filter(|it| (it.role == Role::Outcome) == are_outcomes);
            let own = draws.select(own.map(|variable| &variable.name)).ok();
            let own = own.filter(|own| !are_outcomes || !own.all_variables().is_empty());
            archive.extras.extend(own.map(|own| (extra, own)));
        }
        archive
    }

    /// The prior's draws, if there are no others of the parameters.
    pub fn prior_alone(&self) -> Option<&Trace> {
        self.extras.get(&Extra::Prior).filter(|_| self.posterior == Trace::new(0, 0))
    }

    /// Writes a netCDF file, [atomically](crate::write_atomically). The draws are not copied.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        netcdf::save(self, path.as_ref())
    }

    /// Reads all of one file.
    ///
    /// # Errors
    ///
    /// As [`Archive::read`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Self::read(&[path], &Extra::ALL)
    }

    /// Reads one netCDF file, or the CSV files of Stan's chains. The content tells which they are.
    ///
    /// Of netCDF's further groups only `extras` are read, and one for which there is no memory is
    /// left out with a [note](Archive::notes). Stan's `log_lik` is always the log likelihood.
    ///
    /// # Errors
    ///
    /// If a file is missing, damaged, of a later format or of another kind, if the files are not the
    /// chains of one run, or if there is no memory for the posterior.
    pub fn read(paths: &[impl AsRef<Path>], extras: &[Extra]) -> Result<Self, FileError> {
        let mut files = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            let failed = |cause| FileError::Read { path: path.to_owned(), cause };
            let mut reader = BufReader::new(File::open(path).map_err(failed)?);
            let problem = match reader.fill_buf().map_err(failed)? {
                [_, b'H', b'D', b'F', b'\r', b'\n', ..] | [0x89, b'H', ..] => match paths {
                    [_] => return netcdf::open(path, extras),
                    _ => "is a netCDF file, which holds all of its chains; give it alone",
                },
                [b'C', b'D', b'F', 1..=5, ..] => {
                    "is netCDF 3, which has no groups; save it with `engine=\"h5netcdf\"`"
                }
                [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] => "is compressed; unpack it first",
                start if start.contains(&0) && encoding_rs::Encoding::for_bom(start).is_none() => {
                    "is neither netCDF nor Stan's CSV, or is damaged; name a file of draws"
                }
                _ => {
                    files.push(stan::Output::read(path, reader)?);
                    continue;
                }
            };
            return Err(FileError::unusable(path, problem));
        }
        stan::gather(&files)
    }
}
