//! posteriordb's models, under the names that its reference draws use.

mod latent;
mod regressions;
mod series;

use flujo::prelude::Model;

use super::database::Dataset;
use crate::Result;

/// Makes a model of its data.
pub(super) type Recipe = fn(&Dataset) -> Result<Model>;

pub(super) const POSTERIORS: &[(&str, Recipe)] = &[
    ("eight_schools-eight_schools_noncentered", latent::eight_schools),
    ("kilpisjarvi_mod-kilpisjarvi", regressions::kilpisjarvi::<false>),
    ("arK-arK", series::autoregression),
    ("arma-arma11", series::arma),
    ("garch-garch11", series::garch),
    ("diamonds-diamonds", regressions::diamonds::<false>),
    ("earnings-logearn_interaction", regressions::earnings::<false>),
    ("kidiq-kidscore_momiq", regressions::kid_scores::<false>),
    ("mesquite-logmesquite", regressions::mesquite::<false>),
    ("nes2000-nes", regressions::party_identification::<false>),
    ("sblrc-blr", regressions::correlated_predictors),
    ("low_dim_gauss_mix-low_dim_gauss_mix", latent::normal_mixture),
    ("gp_pois_regr-gp_regr", latent::gaussian_process),
    ("hmm_example-hmm_example", series::hidden_markov),
    ("hudson_lynx_hare-lotka_volterra", series::lotka_volterra),
];

/// The regressions, with wide normal priors in place of flat ones.
pub(super) const REGRESSIONS: &[(&str, Recipe)] = &[
    ("kilpisjarvi_mod-kilpisjarvi", regressions::kilpisjarvi::<true>),
    ("diamonds-diamonds", regressions::diamonds::<true>),
    ("earnings-logearn_interaction", regressions::earnings::<true>),
    ("kidiq-kidscore_momiq", regressions::kid_scores::<true>),
    ("mesquite-logmesquite", regressions::mesquite::<true>),
    ("nes2000-nes", regressions::party_identification::<true>),
    ("sblrc-blr", regressions::correlated_predictors),
];
