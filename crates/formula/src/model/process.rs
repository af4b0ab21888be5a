//! Gaussian processes as terms.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use flujo_autodiff::Array;
use flujo_core::Dimension;
use flujo_gaussian_processes::{
    ExpQuad, Hsgp, Kernel, Latent, Marginal, Matern12, Matern32, Matern52, Periodic,
};
use flujo_model::{Expr, Factor};

use super::inputs::Inputs;
use super::outcome::Scale;
use super::predictor::WIDTH;
use super::prior::{Family, Prior};
use super::priors::{Priors, Range, Unknown, rounded};
use super::variable_name;
use crate::FormulaError;
use crate::design::{Quantity, Table, elements};
use crate::error::Result;
use crate::limits::{COLUMNS, FUNCTIONS, POINTS};
use crate::notation::{Covariance, ProcessTerm};

/// The default length-scale is InverseGamma(3, 7.2 ℓ), which has 95% of its mass from ℓ to 12 ℓ.
const SHAPE: f64 = 3.0;
const SCALE_PER_LEAST: f64 = 7.2;
/// ℓ is this many mean gaps between the inputs, within these shares of their range.
const GAPS: f64 = 1.5;
const SHARES: [f64; 2] = [0.04, 0.25];
/// Unless told otherwise, an [`Hsgp`] predicts this many half-ranges from the middle of its inputs.
const REACH: f64 = 1.25;
/// Up to this many rows, an exact process is integrated out even if its inputs repeat.
const FEW_ROWS: usize = 150;

pub(super) struct Process {
    pub name: String,
    term: ProcessTerm,
    pub inputs: Vec<Arc<Quantity>>,
    amplitude: Unknown,
    length: Unknown,
    /// Whether it is exact, and cheap enough to integrate out of a Gaussian likelihood.
    pub can_be_integrated: bool,
}

impl Process {
    /// If it `is_only`, its length-scale also answers to plain `ell`.
    pub(super) fn learn(
        term: &ProcessTerm,
        (prefix, scale): (&str, Scale),
        is_only: bool,
        table: &Table,
        priors: &mut Priors,
    ) -> Result<Self> {
        let name = variable_name(&format!("{prefix}{}", term.name));
        let inputs = term.inputs.iter().map(|input| Quantity::learn(input, table));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let columns =
            inputs.iter().map(|input| input.in_table(table)).collect::<Result<Vec<_>>>()?;
        let bound = |(at, input): (usize, Quantity)| {
            Arc::new(input.within(range(term, at, elements(&columns[at]))))
        };
        let inputs: Vec<_> = inputs.into_iter().enumerate().map(bound).collect();
        let groups = term.by.as_ref().map(|by| elements(&table.values[table.place(by)]));
        let mut can_be_integrated = false;
        if term.is_exact {
            let (rows, points) = largest_group(&columns, groups)?;
            can_be_integrated = rows <= FEW_ROWS.max(2 * points).min(POINTS.most);
        } else if let Some(sizes) = &term.sizes {
            let sizes = sizes.iter().cycle().take(inputs.len());
            let functions = FUNCTIONS.check(sizes.fold(1, |all, size| size.saturating_mul(all)))?;
            let groups: HashSet<_> =
                groups.into_iter().flatten().map(|group| group.to_bits()).collect();
            COLUMNS.check(functions.saturating_mul(groups.len()))?;
        }

        let least =
            inputs.iter().zip(&columns).map(|(input, x)| least_length(&input.name, elements(x)));
        let mut least = least.collect::<Result<Vec<_>>>()?;
        if let Covariance::Periodic(_) = term.covariance {
            // This kernel's length-scale is in radians.
            least.fill(0.25);
        }
        if term.is_isotropic {
            least = vec![least.iter().copied().fold(0.0, f64::max)];
        }
        let mut settle = |unknown: Unknown, suffix: &str| {
            let mut aliases = vec![format!("{prefix}{}_{suffix}", term.written)];
            aliases.extend((is_only && suffix == "ell").then(|| format!("{prefix}ell")));
            let name = unknown.name.clone();
            priors.settle_as(unknown, &name, &aliases)
        };
        let prior = Prior::new(Family::HalfNormal, &[rounded(WIDTH * scale.unit)]);
        let amplitude = Unknown::new(
            &format!("{name}_sigma"),
            Range::Positive,
            prior,
            0.5 * scale.reach * scale.unit,
        );
        let scales = least.iter().map(|least| rounded(SCALE_PER_LEAST * least)).collect();
        let prior = Prior { family: Family::InverseGamma, arguments: vec![vec![SHAPE], scales] };
        let axis =
            Dimension::labelled(&format!("{name}_input"), inputs.iter().map(|input| &input.name));
        let length = Unknown {
            dimensions: Vec::from_iter((!term.is_isotropic).then_some(axis)),
            scales: least.iter().map(|least| 2.0 * least).collect(),
            ..Unknown::new(&format!("{name}_ell"), Range::Positive, prior, 1.0)
        };
        let (amplitude, length) = (settle(amplitude, "sigma")?, settle(length, "ell")?);
        Ok(Self { name, term: term.clone(), inputs, amplitude, length, can_be_integrated })
    }

    /// The kernel, the inputs and any groups.
    fn parts<'g>(
        &self,
        inputs: &mut Inputs<'_, 'g>,
    ) -> (Kernel<Expr<'g>>, Expr<'g>, Option<Factor<'g>>) {
        let (amplitude, length) = (inputs.unknown(&self.amplitude), inputs.unknown(&self.length));
        let kernel = match self.term.covariance {
            Covariance::ExpQuad => ExpQuad::new(length),
            Covariance::Matern52 => Matern52::new(length),
            Covariance::Matern32 => Matern32::new(length),
            Covariance::Matern12 => Matern12::new(length),
            Covariance::Periodic(period) => Periodic::new(length, period),
        };
        let columns: Vec<_> = self.inputs.iter().map(|input| inputs.quantity(input)).collect();
        let x = if let [only] = columns[..] { only } else { inputs.m.stack(columns).transpose() };
        let groups = self.term.by.as_ref().map(|by| inputs.groups(std::slice::from_ref(by)));
        (kernel.amplitude(amplitude), x, groups)
    }

    /// Its value in each row.
    pub(super) fn state<'g>(&self, inputs: &mut Inputs<'_, 'g>) -> Expr<'g> {
        let (term, (kernel, x, groups)) = (&self.term, self.parts(inputs));
        let values = if term.is_exact {
            groups.iter().fold(Latent::new(kernel), Latent::by).prior(inputs.m, &self.name, x)
        } else {
            let mut process = groups.iter().fold(Hsgp::new(kernel), Hsgp::by);
            process = term.sizes.clone().into_iter().fold(process, Hsgp::sizes);
            process = term.boundaries.clone().into_iter().fold(process, Hsgp::boundary);
            if let Some([lower, upper]) = term.covering {
                process = process.covering(lower, upper);
            }
            process.prior(inputs.m, &self.name, x)
        };
        inputs.record(&self.name, values)
    }

    /// States a Gaussian outcome about `mean` and this process, which is integrated out.
    pub(super) fn observe<'g>(
        &self,
        inputs: &mut Inputs<'_, 'g>,
        name: &str,
        [y, mean, sigma]: [Expr<'g>; 3],
    ) {
        let (kernel, x, groups) = self.parts(inputs);
        groups
            .iter()
            .fold(Marginal::new(kernel, sigma).mean(mean), Marginal::by)
            .observe(inputs.m, name, x, y);
    }
}

/// The most rows and the most distinct points in a group.
fn largest_group(columns: &[Array], groups: Option<&[f64]>) -> Result<(usize, usize)> {
    let mut seen = HashMap::<_, (usize, HashSet<Vec<u64>>)>::new();
    for row in 0..columns[0].len() {
        let (rows, points) = seen.entry(groups.map(|groups| groups[row].to_bits())).or_default();
        *rows += 1;
        points.insert(columns.iter().map(|x| elements(x)[row].to_bits()).collect());
        POINTS.check(points.len())?;
    }
    Ok(seen.values().fold((0, 0), |most, own| (most.0.max(own.0), most.1.max(own.1.len()))))
}

fn extent(x: &[f64]) -> [f64; 2] {
    [f64::min, f64::max].map(|pick| x.iter().copied().fold(f64::NAN, pick))
}

/// Where an [`Hsgp`] predicts along one input, and how to widen that. It refuses other values too,
/// but knows neither the column nor the notation.
fn range(term: &ProcessTerm, input: usize, x: &[f64]) -> Option<([f64; 2], &'static str)> {
    if term.is_exact || matches!(term.covariance, Covariance::Periodic(_)) {
        return None;
    }
    let [low, high] = extent(x);
    let (centre, half) = (0.5 * low + 0.5 * high, 0.5 * high - 0.5 * low);
    let ends = term.covering.into_iter().flatten().map(|end| (end - centre).abs());
    let (reach, setting) = match &term.boundaries {
        Some(all) => (half * all.iter().cycle().nth(input)?.max(1.0), "a larger `c`"),
        None => (ends.fold(REACH * half, f64::max), "`covering=[lower, upper]`"),
    };
    Some(([low.min(centre - reach), high.max(centre + reach)], setting))
}

/// The shortest length-scale that the default prior expects.
fn least_length(name: &str, x: &[f64]) -> Result<f64> {
    let [low, high] = extent(x);
    if low == high {
        return Err(FormulaError::invalid(
            name,
            format!("is {low} in every row, so no process can vary along it"),
        ));
    }
    let (mut seen, enough) = (HashSet::new(), (GAPS / SHARES[0]) as usize + 2);
    let _ = x.iter().any(|value| seen.insert(value.to_bits()) && seen.len() > enough);
    Ok((high - low) * (GAPS / (seen.len() - 1) as f64).clamp(SHARES[0], SHARES[1]))
}
