//! Whether the sum of the ranks' likelihoods is that of all the rows.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use flujo_autodiff::{ByRows, NodeId, Shape};
use flujo_core::{Fingerprint, Group};

use crate::structure::{InputKind, Structure};
use crate::{Model, ModelError};

const LEVELS: &str = "levels";
const SHAPE: &str = "shape or labels";
const ROWS: &str = "rows";

const SAME_NUMBERS: &str = "compute what is learned from the data, such as a mean or a basis, from \
                            all the rows beforehand, and give every rank the same numbers";

/// One thing that is said of a variable, as a hash.
#[derive(PartialEq)]
pub(super) struct Fact {
    aspect: String,
    name: String,
    hash: u64,
}

fn refuse<T>(name: &str, problem: &str) -> Result<T, ModelError> {
    Err(ModelError::invalid(name, format!("cannot be sharded: {problem}")))
}

/// What the ranks must have in common, and then the rows that they must not.
pub(super) fn outline(model: &Model) -> Result<Vec<Fact>, ModelError> {
    let structure = model.structure();
    check_statements(model)?;
    let flow = follow_rows(structure)?;
    let mut facts = Vec::new();
    let mut note = |aspect: &str, name: &str, hash| {
        facts.push(Fact { aspect: aspect.to_owned(), name: name.to_owned(), hash });
    };
    for input in &structure.inputs {
        if let InputKind::Factor(levels) = &input.kind {
            note(LEVELS, &input.name, hash((levels.length(), levels.labels())));
        }
    }
    for variable in model.compiled.layout.variables() {
        let axes = variable.dimensions.iter().map(|axis| (axis.length(), axis.labels()));
        note(SHAPE, &variable.name, hash(Vec::from_iter(axes)));
    }
    let priors = structure.parameters.iter().flat_map(|parameter| {
        [parameter.term.log_density, parameter.value]
            .map(|node| ("prior", &parameter.variable.name, node))
    });
    let potentials = structure.potentials.iter().map(|it| ("formula", &it.name, it.node));
    let derived = structure.derived.iter().map(|it| ("formula", &it.variable.name, it.node));
    for (aspect, name, node) in priors.chain(potentials).chain(derived) {
        if flow.reads_rows(node) {
            let problem = format!(
                "its {aspect} reads the rows, of which a rank has only its own; state a \
                 likelihood with `observe`, derive values for rows after the fit, or {SAME_NUMBERS}"
            );
            return refuse(name, &problem);
        }
        note(aspect, name, flow.outline(node));
    }
    for stated in &structure.observations {
        note("distribution", &stated.name, flow.outline(stated.term.log_density));
        note(ROWS, &stated.name, rows_hash(structure, &flow, stated.term.log_density)?);
    }
    Ok(facts)
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

fn check_statements(model: &Model) -> Result<(), ModelError> {
    let structure = model.structure();
    if structure.observations.is_empty() || model.is_masked() {
        return refuse("the model", "it needs observed rows, none of them masked");
    }
    if let Some(name) = model.summed_out().first() {
        let problem = "summing it out needs all the rows; state the likelihood as a `Mixture`, \
                       or use `do_not_sum_out`";
        return refuse(name, problem);
    }
    for stated in &structure.observations {
        if stated.is_joint {
            return refuse(&stated.name, "its rows are not independent; spread chains instead");
        } else if stated.is_predictor {
            return refuse(&stated.name, "its gaps would be unknowns of one rank; fill them first");
        } else if structure.recording.shape(stated.term.log_density) == Shape::Scalar {
            let problem = "it is a single value, which every rank would count; state it as a \
                           `potential`, or as rows of which each rank has its own";
            return refuse(&stated.name, problem);
        }
    }
    Ok(())
}

fn follow_rows(structure: &Structure) -> Result<ByRows, ModelError> {
    let Structure { observations, recording, components, .. } = structure;
    let terms = Vec::from_iter(observations.iter().map(|stated| stated.term.log_density));
    let flow = recording.by_rows(&terms).or_else(|problem| {
        let problem = format!(
            "{problem}, and a rank has only its own rows; spread chains instead, or {SAME_NUMBERS}"
        );
        refuse("the model", &problem)
    })?;
    let mut computed = components.computed();
    if let Some((name, _)) = computed.find(|&(_, node)| flow.reads_rows(node)) {
        return refuse(name, &format!("it is learned from a rank's own rows; {SAME_NUMBERS}"));
    }
    if let Some(resolution) = components.checked() {
        let problem = "it is revised after sampling, by a check that needs all the rows; spread \
                       chains instead";
        return refuse(&recording.formula(resolution), problem);
    }
    Ok(flow)
}

/// A hash of the data of a term's rows, or 0 if it has none.
fn rows_hash(structure: &Structure, flow: &ByRows, term: NodeId) -> Result<u64, ModelError> {
    let recording = &structure.recording;
    if recording.shape(term).size() == 0 {
        return Ok(0);
    }
    let is_column = |node| flow.reads_rows(node) && recording.operands(node).is_empty();
    let (mut compiler, mut columns) = (recording.compiler(), Vec::new());
    for column in recording.sources(&[term], is_column) {
        let values = compiler.constant(column)?;
        columns.push(as_number(Fingerprint::of(values.iter().flatten().copied()).0));
    }
    Ok(Fingerprint::of(columns).0)
}

/// As much of a hash as a number holds.
fn as_number(hash: u64) -> f64 {
    (hash >> 11) as f64
}

/// Compares the outlines of all the ranks, and adds the fingerprints of their rows to what this one
/// has prepared. Every rank comes to the same verdict.
pub(super) fn agree<T>(
    group: &dyn Group,
    prepared: Result<(Vec<Fact>, T), ModelError>,
) -> Result<(T, Vec<f64>), ModelError> {
    let message = match &prepared {
        Ok((facts, _)) => String::from_iter(facts.iter().map(Fact::write)),
        Err(error) => format!("!{error}"),
    };
    let messages = group.all_gather(message.as_bytes());
    let messages = Vec::from_iter(messages.iter().map(|bytes| String::from_utf8_lossy(bytes)));
    let (_, own) = prepared?;
    let mut outlines = Vec::new();
    for (rank, message) in messages.iter().enumerate() {
        if let Some(error) = message.strip_prefix('!') {
            return Err(ModelError::invalid(&format!("rank {rank}"), format!("says: {error}")));
        }
        outlines.push(Vec::from_iter(message.lines().filter_map(Fact::read)));
    }
    compare(&outlines)?;
    let rows = outlines.iter().flatten().filter(|fact| fact.aspect == ROWS);
    Ok((own, rows.map(|fact| as_number(fact.hash)).collect()))
}

fn compare(outlines: &[Vec<Fact>]) -> Result<(), ModelError> {
    let mut holders = HashMap::new();
    for (rank, facts) in outlines.iter().enumerate() {
        let subjects = |facts: &[Fact]| {
            hash(Vec::from_iter(facts.iter().map(|fact| (&fact.aspect, &fact.name))))
        };
        if subjects(facts) != subjects(&outlines[0]) {
            let problem = format!(
                "ranks 0 and {rank} have other variables; run the same statements on every rank"
            );
            return refuse("the model", &problem);
        }
        for (fact @ Fact { aspect, name, hash }, first) in facts.iter().zip(&outlines[0]) {
            if aspect == ROWS {
                if let Some(other) = holders.insert((name, hash), rank).filter(|_| *hash != 0) {
                    let problem = format!(
                        "ranks {other} and {rank} hold the same rows, which would count twice; \
                         give each rank its own"
                    );
                    return refuse(name, &problem);
                }
            } else if fact != first {
                let remedy = match aspect.as_str() {
                    LEVELS => "give every rank all the levels, with `factor_in`",
                    SHAPE => "give it the same on every rank, whatever the rows",
                    _ => SAME_NUMBERS,
                };
                let problem = format!("ranks 0 and {rank} differ in its {aspect}; {remedy}");
                return refuse(name, &problem);
            }
        }
    }
    Ok(())
}

impl Fact {
    fn write(&self) -> String {
        format!("{}\t{}\t{}\n", self.hash, self.aspect, self.name.replace('\n', " "))
    }

    fn read(line: &str) -> Option<Self> {
        let (hash, rest) = line.split_once('\t')?;
        let (aspect, name) = rest.split_once('\t')?;
        Some(Self { aspect: aspect.to_owned(), name: name.to_owned(), hash: hash.parse().ok()? })
    }
}
