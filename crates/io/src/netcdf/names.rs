//! From users' names and labels, which may be anything, to those that netCDF and xarray accept.
//!
//! Within a group, variables and dimensions share one set of names. A name changes only if it must,
//! and then the manifest has the user's own.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use flujo_core::Dimension;

/// netCDF allows 256 bytes, and a suffix may be added.
const LONGEST_NAME: usize = 200;

/// Dimensions of one name, each with its place among the stored ones.
type Namesakes = Vec<(Dimension, usize)>;

/// The names in one group.
pub(super) struct Names {
    taken: Unique,
    /// By the user's name of a dimension, and the place below of the axis before it.
    known: HashMap<(String, Option<usize>), Namesakes>,
    /// The dimensions as they are stored.
    pub dimensions: Vec<Dimension>,
}

impl Names {
    /// The names of a group that has these dimensions from the start, and of its variables.
    pub(super) fn new(leading: &[Dimension], variables: &[&str]) -> (Self, Vec<String>) {
        // ArviZ stacks chains and draws into `sample`.
        let reserved = if leading.is_empty() { &[][..] } else { &["chain", "draw", "sample"] };
        let mut taken = Unique::default();
        reserved.iter().for_each(|name| drop(taken.claim(name, "_")));
        let stored = taken.claim_all(variables.iter().map(|name| (*name, valid(name))), "_");
        (Self { taken, known: HashMap::new(), dimensions: leading.to_vec() }, stored)
    }

    /// The stored dimensions of a variable. Variables share one only after the same axes.
    ///
    /// xarray cannot tell two axes of one name apart, as in a correlation matrix. And ArviZ's summary
    /// orders values by the group's dimensions but labels by the variable's, so beside `a[site]` it
    /// would give the elements of `b[year, site]` each other's labels.
    pub(super) fn axes(&mut self, variable: &str, dimensions: &[Dimension]) -> Vec<Dimension> {
        let mut places = Vec::new();
        for (axis, dimension) in dimensions.iter().enumerate() {
            let wanted = dimension.name().map_or_else(|| format!("{variable}_dim_{axis}"), valid);
            let alike = self.known.entry((wanted.clone(), places.last().copied())).or_default();
            let free = alike.iter().find(|(own, _)| own == dimension);
            let place = free.map(|&(_, place)| place).unwrap_or_else(|| {
                let name = self.taken.claim(&wanted, "_");
                alike.push((dimension.clone(), self.dimensions.len()));
                self.dimensions.push(match dimension.labels() {
                    Some(labels) => Dimension::labelled(&name, distinct(labels)),
                    None => Dimension::new(&name, dimension.length()),
                });
                self.dimensions.len() - 1
            });
            places.push(place);
        }
        places.into_iter().map(|place| self.dimensions[place].clone()).collect()
    }
}

/// A slash separates groups, so a division slash, which looks the same, takes its place.
fn valid(name: &str) -> String {
    let name = &name[..name.floor_char_boundary(LONGEST_NAME)];
    let name = name.replace('/', "\u{2215}").replace(char::is_control, "_");
    // netCDF strips this prefix.
    match matches!(&*name, "" | "." | "..") || name.starts_with("_nc4_non_coord_") {
        true => format!("_{name}"),
        false => name,
    }
}

/// A string ends at a zero byte.
pub(super) fn without_zeros(texts: &[String]) -> Cow<'_, [String]> {
    match texts.iter().any(|text| text.contains('\0')) {
        true => texts.iter().map(|text| text.replace('\0', "\u{fffd}")).collect(),
        false => texts.into(),
    }
}

/// ArviZ finds an element by its labels, so a repeated one gets a number.
fn distinct(labels: &[String]) -> Vec<String> {
    let valid = without_zeros(labels).into_owned();
    Unique::default().claim_all(labels.iter().map(String::as_str).zip(valid), " #")
}

#[derive(Default)]
struct Unique {
    taken: HashSet<String>,
    /// The last number that was added to each name.
    numbers: HashMap<String, usize>,
}

impl Unique {
    fn claim(&mut self, wanted: &str, separator: &str) -> String {
        let mut name = wanted.to_owned();
        while !self.taken.insert(name.clone()) {
            let number = self.numbers.entry(wanted.to_owned()).or_insert(1);
            *number += 1;
            name = format!("{wanted}{separator}{number}");
        }
        name
    }

    /// Takes pairs of a name and its valid form. Those that can stay as they are choose first.
    fn claim_all<'n>(
        &mut self,
        names: impl Iterator<Item = (&'n str, String)>,
        separator: &str,
    ) -> Vec<String> {
        let keep = |(own, valid): (&str, String)| {
            (own == valid && self.taken.insert(valid.clone()), valid)
        };
        let names: Vec<_> = names.map(keep).collect();
        let settle = |(is_kept, name): (bool, String)| match is_kept {
            true => name,
            false => self.claim(&name, separator),
        };
        names.into_iter().map(settle).collect()
    }
}
