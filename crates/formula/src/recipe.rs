//! A regression as text, from which it can be built again.
//!
//! Each line is a key, a space and a value, in which a backslash escapes itself and a new line.
//! Every prior is listed with its numbers, so a later version's defaults cannot change the model.

use flujo_model::Recipe;

use crate::error::Result;
use crate::model::Plan;
use crate::{Formula, FormulaError};

const HEADER: &str = "flujo-formula 1";

pub(crate) fn write(plan: &Plan) -> Recipe {
    let formula = &plan.formula;
    let mut lines = vec![
        ("formula", formula.text.clone()),
        ("family", formula.family.to_string()),
        ("link", formula.chosen_link().to_string()),
        ("dropped", plan.dropped.iter().map(usize::to_string).collect::<Vec<_>>().join(" ")),
    ];
    for prior in &plan.priors {
        let key = if prior.is_default { "default" } else { "prior" };
        lines.push((key, format!("{} ~ {}", prior.name, prior.exact)));
    }
    let line = |(key, value): &(_, String)| {
        format!("\n{key} {}", value.replace('\\', "\\\\").replace('\n', "\\n"))
    };
    let text = HEADER.to_owned() + &lines.iter().map(line).collect::<String>();
    Recipe { text, data: plan.table.data.clone() }
}

pub(crate) fn read(recipe: &Recipe) -> Result<Plan> {
    let damaged = |problem: &str| FormulaError::invalid("recipe", problem);
    let mut lines = recipe.text.split('\n');
    if lines.next() != Some(HEADER) {
        return Err(damaged(&format!(
            "does not begin with `{HEADER}`; a later version or another tool wrote it"
        )));
    }
    let mut entries = lines.map(|line| {
        let (key, value) = line.split_once(' ').unwrap_or((line, ""));
        let parts: Vec<_> = value.split("\\\\").map(|part| part.replace("\\n", "\n")).collect();
        (key, parts.join("\\"))
    });
    let mut next = |wanted: &str| match entries.next() {
        Some((key, value)) if key == wanted => Ok(value),
        _ => Err(damaged(&format!("lacks its line `{wanted}`"))),
    };
    let formula = Formula::parse(&next("formula")?)?;
    let mut formula = formula.family(next("family")?.parse()?).link(next("link")?.parse()?);
    let dropped: Option<_> =
        next("dropped")?.split_whitespace().map(|row| row.parse().ok()).collect();
    let dropped = dropped.ok_or_else(|| damaged("lists a dropped row that is no number"))?;
    for (key, value) in entries {
        if !["prior", "default"].contains(&key) {
            return Err(damaged("has a line that is no prior"));
        }
        formula.priors.push((value, key == "default"));
    }
    let mut plan = Plan::new(&formula, &recipe.data)?;
    plan.dropped = dropped;
    Ok(plan)
}
