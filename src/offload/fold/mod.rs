//! Folds old steps: [`plan_folds`] selects the time and the steps, [`record`] builds their replacement text, and
//! [`transcript`] reconstructs them for a recall.

mod plan;
mod record;
pub(crate) mod transcript;

pub use plan::{FoldOperation, plan_folds};
