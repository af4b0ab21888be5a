//! The error for a name that matches nothing.

/// Names beyond this many are left out of a message.
const LISTED: usize = 12;

/// Only this many characters of a name are compared, since the cost grows with their square.
const COMPARED: usize = 64;

/// A name that matches nothing, with those that would.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("there is no {kind} `{name}`{}; {}", self.suggestion(), choices(.known))]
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

    /// The known name that is fewest edits away, if at least half of it matches in any letter case.
    pub fn nearest(&self) -> Option<&str> {
        let folded = |name: &str| name.chars().take(COMPARED).collect::<String>().to_lowercase();
        let name = folded(&self.name);
        let likeness = |known: &str| strsim::normalized_damerau_levenshtein(&name, &folded(known));
        let scored = self.known.iter().rev().map(|known| (likeness(known), known.as_str()));
        let (likeness, nearest) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (likeness >= 0.5).then_some(nearest)
    }

    fn suggestion(&self) -> String {
        self.nearest().map_or_else(String::new, |nearest| format!(" (did you mean `{nearest}`?)"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_name_is_suggested_and_a_far_one_is_not() {
        let message = |name| UnknownName::new("column", name, ["hour", "Temp"]).to_string();
        let rest = "; choose from `hour`, `Temp`";
        assert_eq!(
            message("tmep"),
            format!("there is no column `tmep` (did you mean `Temp`?){rest}")
        );
        assert_eq!(message("wind"), format!("there is no column `wind`{rest}"));
    }
}
