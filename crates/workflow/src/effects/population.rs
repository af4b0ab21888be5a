//! The rows that an expected outcome is averaged over.

use std::collections::HashMap;

use flujo_core::{Column, Data, UnknownName};
use flujo_model::Observations;
use ndarray::Axis;

use super::{Effects, Quantity};
use crate::columns::{labels, length, pick, pick_rows, typical};
use crate::error::{Result, refuse};

/// Distinct rows, each with its share of one group.
pub(super) struct Population {
    pub data: Data,
    /// The labels of the groups; one empty label if there is no grouping.
    pub groups: Vec<String>,
    /// For each row, its group and its weight. In an average, a group's weights sum to one.
    pub shares: Vec<(usize, f64)>,
}

impl Population {
    /// `predictors` are the training columns, and the one called `dropped` is left to the caller.
    pub(super) fn new(
        request: &Effects<'_>,
        outcome: &Observations,
        predictors: &Data,
        covariate: Option<&str>,
        dropped: Option<&str>,
    ) -> Result<Self> {
        let (source, weights) = source(request, outcome, predictors)?;
        let (groups, members) = grouping(request, &source, weights.len())?;
        let mut data = Data::new();
        for (name, _) in predictors.iter().filter(|&(name, _)| Some(name) != dropped) {
            let column = match (request.held.get(name), source.get(name)) {
                (Some(held), _) => repeated(name, held, weights.len())?,
                (None, Some(column))
                    if request.is_typical && request.by.as_deref() != Some(name) =>
                {
                    typical(column, weights.len())
                }
                (None, Some(column)) => column.clone(),
                (None, None) => {
                    return refuse(format!("the rows lack `{name}`"), "add that column");
                }
            };
            data.insert(name, column);
        }
        for (name, _) in request.held.iter() {
            if predictors.get(name).is_none() {
                let known = predictors.iter().map(|(name, _)| name);
                return Err(UnknownName::new("predictor", name, known).into());
            }
            if Some(name) == covariate {
                return refuse(format!("`{name}` is the covariate"), "give its values with `at`");
            }
        }

        let mut totals = vec![0.0; groups.len()];
        members.iter().zip(&weights).for_each(|(&group, weight)| totals[group] += weight);
        if let Some(empty) = totals.iter().position(|&total| total <= 0.0) {
            let problem = format!("the rows {} have no weight", groups[empty]).replace("  ", " ");
            return refuse(problem, "give some a positive one");
        }
        let is_drawn = request.quantity == Some(Quantity::Draw);
        if is_drawn
            && (request.is_typical || weights.iter().any(|&weight| weight != 0.0 && weight != 1.0))
        {
            let problem = "one new observation cannot stand for several rows";
            return refuse(
                problem,
                "give each row to `over` with the weight 1, or leave out `drawn`",
            );
        }
        if request.is_summed {
            totals.fill(1.0);
        }
        let shares =
            members.iter().zip(weights).map(|(&group, weight)| (group, weight / totals[group]));
        let population = Self { data, groups, shares: shares.collect() };
        Ok(if is_drawn || predictors.is_empty() { population } else { population.merged() })
    }

    pub(super) fn rows(&self) -> usize {
        self.shares.len()
    }

    pub(super) fn column(&self, name: &str) -> Column {
        self.data.get(name).expect("the covariate is a predictor").clone()
    }

    /// Equal rows become one, with the sum of their weights.
    fn merged(self) -> Self {
        let mut classes: Vec<_> = self.shares.iter().map(|share| share.0).collect();
        for (_, column) in self.data.iter() {
            match column {
                Column::Labels(labels) => refine(&mut classes, labels.iter()),
                Column::Numbers(numbers) => (numbers.lanes(Axis(0)).into_iter())
                    .for_each(|lane| refine(&mut classes, lane.iter().map(|x| x.to_bits()))),
            }
        }
        refine(&mut classes, std::iter::repeat(()));
        let (mut firsts, mut shares) = (Vec::new(), Vec::<(usize, f64)>::new());
        for (row, (class, share)) in classes.into_iter().zip(self.shares).enumerate() {
            match shares.get_mut(class) {
                Some(known) => known.1 += share.1,
                None => {
                    firsts.push(row);
                    shares.push(share);
                }
            }
        }
        Self { data: pick_rows(&self.data, &firsts), shares, groups: self.groups }
    }
}

/// Splits the classes by another key, and numbers them in order of first appearance.
fn refine<K: std::hash::Hash + Eq>(classes: &mut [usize], keys: impl Iterator<Item = K>) {
    let mut known = HashMap::new();
    for (class, key) in classes.iter_mut().zip(keys) {
        let next = known.len();
        *class = *known.entry((*class, key)).or_insert(next);
    }
}

/// The user's rows or the training rows, with the column to group by, and a weight for each.
fn source(
    request: &Effects<'_>,
    outcome: &Observations,
    predictors: &Data,
) -> Result<(Data, Vec<f64>)> {
    let Some((rows, weights)) = &request.population else {
        let (mut data, mut weights) = (predictors.clone(), vec![0.0; outcome.length]);
        if let Some(by) = &request.by {
            data.insert(by, request.fit.model().column(by)?);
        }
        for (row, &step) in outcome.steps.iter().enumerate() {
            weights[step] = outcome.weights.as_ref().map_or(1.0, |weights| weights[row]);
        }
        return Ok((data, weights));
    };
    let count = rows.iter().next().and_then(|(_, column)| length(column)).unwrap_or(0);
    if let Some((name, _)) = rows.iter().find(|(_, column)| length(column) != Some(count)) {
        return refuse(format!("`{name}` does not have {count} rows"), "give every column as many");
    }
    let Some(weights) = weights.numbers().filter(|all| all.ndim() == 0 || all.shape() == [count])
    else {
        return refuse(format!("the weights are not {count} numbers"), "give one for each row");
    };
    let weights: Vec<_> = weights.iter().copied().cycle().take(count).collect();
    match weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0)) {
        Some(row) => refuse(format!("weight {row} is {}", weights[row]), "give numbers from 0 up"),
        None => Ok((rows.clone(), weights)),
    }
}

/// The labels of the groups, in the order of the levels or of the numbers, and each row's group.
fn grouping(
    request: &Effects<'_>,
    source: &Data,
    rows: usize,
) -> Result<(Vec<String>, Vec<usize>)> {
    let Some(by) = &request.by else { return Ok((vec![String::new()], vec![0; rows])) };
    let unknown = || UnknownName::new("column", by, source.iter().map(|(name, _)| name));
    let labels = labels(source.get(by).ok_or_else(unknown)?);
    if labels.len() != rows {
        return refuse(
            format!("`{by}` has no single value for each row"),
            "group by another column",
        );
    }
    let levels =
        request.fit.model().levels(by).and_then(|levels| levels.labels()).unwrap_or_default();
    let places: HashMap<_, _> = levels.iter().zip(0..).collect();
    let key = |label: &String| {
        (places.get(label).map_or(usize::MAX, |&at| at), label.parse().unwrap_or(0.0))
    };
    let mut groups = flujo_diagnostics::support::groups(&labels);
    groups.sort_by(|a, b| key(&a.0).partial_cmp(&key(&b.0)).unwrap_or(std::cmp::Ordering::Equal));
    let mut members = vec![0; rows];
    for (group, (_, rows)) in groups.iter().enumerate() {
        rows.iter().for_each(|&row| members[row] = group);
    }
    Ok((groups.into_iter().map(|group| group.0).collect(), members))
}

fn repeated(name: &str, held: &Column, rows: usize) -> Result<Column> {
    match (held, length(held)) {
        (Column::Numbers(number), None) => Ok(number.iter().copied().cycle().take(rows).collect()),
        (_, Some(1)) => Ok(pick(held, &vec![0; rows])),
        _ => refuse(format!("`{name}` is held at several values"), "give one"),
    }
}
