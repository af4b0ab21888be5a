//! The error for a name that matches nothing.

/// Names beyond this many are left out of a message.
const LISTED: usize = 12;

/// A name that matches nothing, with those that would.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("there is no {kind} `{name}`; {}", choices(.known))]
pub struct UnknownName {
    /// What was looked for, such as "parameter".
    pub kind: String,
    /// The name as given.
    pub name: String,
    /// The names that exist.
    pub known: Vec<String>,
}

impl UnknownName {
    /// The error for a `kind` of thing called `name` that is not among `known`.
    pub fn new(kind: &str, name: &str, known: impl IntoIterator<Item = impl ToString>) -> Self {
        let known = known.into_iter().map(|name| name.to_string()).collect();
        Self { kind: kind.to_owned(), name: name.to_owned(), known }
    }
}

fn choices(known: &[String]) -> String {
    let listed: Vec<_> = known.iter().take(LISTED).map(|name| format!("`{name}`")).collect();
    match known.len() {
        0 => "there are none".to_owned(),
        1..=LISTED => format!("choose from {}", listed.join(", ")),
        count => format!("choose from {} and {} more", listed.join(", "), count - LISTED),
    }
}
