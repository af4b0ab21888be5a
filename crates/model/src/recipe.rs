//! What a model was made from, if it can be made again without its Rust code.

use std::sync::Arc;

use flujo_core::Data;

use crate::Model;

/// A text and the data from which a model's maker, such as a formula, can build it again.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    /// Whatever the maker needs besides the data, in its own notation.
    pub text: String,
    /// The columns that the text refers to.
    pub data: Data,
}

impl Model {
    /// Attaches a recipe, which a saved fit then holds. The model keeps it at other
    /// [resolutions](Model::at_resolutions), but not with rows masked or outcomes replaced.
    #[must_use]
    pub fn with_recipe(self, recipe: Recipe) -> Self {
        Self { recipe: Some(Arc::new(recipe)), ..self }
    }

    /// The recipe, if one was attached.
    pub fn recipe(&self) -> Option<&Recipe> {
        self.recipe.as_deref()
    }
}
