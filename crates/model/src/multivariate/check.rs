//! Checks of known vectors and matrices, with errors that name the element.

use flujo_autodiff::Shape;
use flujo_distributions::multivariate::{Condition, Conditions, DMatrix, Place, Space};

use crate::ModelError;
use crate::error::element_name;
use crate::structure::Term;

/// Whether each value with nothing missing lies in the space. `totals` are those of counts, as far
/// as data alone decide them.
pub(crate) fn support(
    name: &str,
    term: &Term,
    space: Space<f64>,
    shape: Shape,
    values: &[f64],
    totals: Option<&[f64]>,
) -> Result<(), ModelError> {
    let (rows, columns) = (space.shape().0, shape.as_rows().1);
    for (item, values) in values.chunks((rows * columns).max(1)).enumerate() {
        if values.iter().any(|value| value.is_nan()) {
            continue;
        }
        let total =
            totals.map_or_else(|| values.iter().sum(), |totals| totals[item % totals.len()]);
        let space =
            if let Space::Counts(..) = space { Space::Counts(columns, total) } else { space };
        let mut broken = Conditions::default();
        space.requirements(&DMatrix::from_row_slice(rows, columns, values), &mut broken);
        let Some(Condition { requirement, place }) = broken.into_iter().next() else { continue };

        let (family, expected) = (&term.description, requirement.expected);
        let mut problem = format!("under {family} it must be {expected}");
        let element = match place {
            Place::Element(at) => element_name(name, shape, item * columns + at),
            Place::Entry(row, column) => element_name(name, shape, row * columns + column),
            Place::Number => {
                if let Space::Counts(..) = space {
                    problem += &format!(", which is {total}");
                }
                let is_row = matches!(shape, Shape::Matrix(..));
                if is_row { format!("sum({name}[{item}])") } else { format!("sum({name})") }
            }
            Place::Matrix => {
                let problem = format!("must be {expected}, as any value of {family} is");
                return Err(ModelError::invalid(name, problem));
            }
        };
        return Err(ModelError::Datum { element, value: requirement.value.to_string(), problem });
    }
    Ok(())
}
