//! The identifier of a language model.

use serde::{Deserialize, Serialize};

/// A model identifier of the harness.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Model {
    /// The provider name.
    pub provider: String,
    /// The provider's model id.
    pub name: String,
}
