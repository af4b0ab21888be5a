//! From the names of columns to variables.

use std::collections::{HashMap, HashSet};

use flujo_core::{Dimension, Role, Variable};

/// A variable, with the column of each element in row-major order.
pub(super) type Columns = (Variable, Vec<usize>);

/// What follows a variable's name in that of a column.
enum Index<'n> {
    /// As in `m.2.1`, but counted from 0. A scalar has none.
    Positions(Vec<usize>),
    /// As in `a[Hennepin]`, or in `m[2,1]` from R.
    Label(&'n str),
}

/// Columns that do not make up a whole array stay scalars, under their own names.
pub(super) fn variables(columns: &[(usize, &str)]) -> Vec<Columns> {
    let (mut places, mut families) = (HashMap::new(), Vec::<(String, Vec<_>)>::new());
    for &(column, full) in columns {
        let (name, index) = parse(full);
        let place = *places.entry(name.clone()).or_insert(families.len());
        if place == families.len() {
            families.push((name, Vec::new()));
        }
        families[place].1.push((column, full, index));
    }
    let scalar = |&(column, full, _): &(usize, &str, Index<'_>)| {
        (Variable::new(full, Role::Parameter, Vec::new()), vec![column])
    };
    let family = |(name, members): &(String, Vec<_>)| match by_position(members)
        .or_else(|| by_label(name, members))
    {
        Some((axes, columns)) => vec![(Variable::new(name, Role::Parameter, axes), columns)],
        None => members.iter().map(scalar).collect(),
    };
    families.iter().flat_map(family).collect()
}

/// The parts of a complex number and the members of a tuple are variables of their own:
/// `z.2.real` is an element of `z.real`, and `t.3:2.1` one of `t:2`.
fn parse(full: &str) -> (String, Index<'_>) {
    if let Some((name, label)) = full.strip_suffix(']').and_then(|rest| rest.split_once('[')) {
        return (name.to_owned(), Index::Label(label));
    }
    let mut parts = full.split('.');
    let (mut name, mut positions) = (parts.next().unwrap_or_default().to_owned(), Vec::new());
    for part in parts {
        let (digits, member) = part.split_at(part.find(':').unwrap_or(part.len()));
        match digits.parse::<usize>() {
            Ok(position @ 1..) => {
                positions.push(position - 1);
                name += member;
            }
            _ => name.extend([".", part]),
        }
    }
    (name, Index::Positions(positions))
}

type Member<'n> = (usize, &'n str, Index<'n>);

fn by_position(members: &[Member<'_>]) -> Option<(Vec<Dimension>, Vec<usize>)> {
    let mut indexed = Vec::new();
    for (column, _, index) in members {
        let Index::Positions(positions) = index else { return None };
        indexed.push((positions, *column));
    }
    indexed.sort_unstable();
    let shape: Vec<_> = indexed.last()?.0.iter().map(|position| position + 1).collect();
    let size = shape.iter().try_fold(1_usize, |size, &axis| size.checked_mul(axis))?;
    let fits = |positions: &&Vec<usize>| {
        positions.len() == shape.len() && positions.iter().zip(&shape).all(|(at, axis)| at < axis)
    };
    let distinct: HashSet<_> = indexed.iter().map(|element| element.0).filter(fits).collect();
    (distinct.len() == size && indexed.len() == size).then(|| {
        (
            shape.iter().copied().map(Dimension::unnamed).collect(),
            indexed.iter().map(|it| it.1).collect(),
        )
    })
}

fn by_label(name: &str, members: &[Member<'_>]) -> Option<(Vec<Dimension>, Vec<usize>)> {
    let labels = members.iter().map(|(_, _, index)| match index {
        Index::Label(label) => Some(*label),
        Index::Positions(_) => None,
    });
    let axis = Dimension::labelled(&format!("{name}_dim_0"), labels.collect::<Option<Vec<_>>>()?);
    Some((vec![axis], members.iter().map(|member| member.0).collect()))
}
