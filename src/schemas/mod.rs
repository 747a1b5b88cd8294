//! Shrinks the tool schemas that are sent with every request.
//!
//! [`shrink_tools`] selects a level for each server and writes the declarations and the catalog.
//! [`select_familiar_tools`] selects the frequently used tools that stay declared, from the ledger's [`UsageHistory`].
//! Omitted definitions are loaded on demand: a [`ToolFinder`] finds tools, [`format_definitions`] formats them for the
//! model, and a [`CallValidator`] validates a call against the original schema.

mod analysis;
mod catalog;
mod contract;
mod definition;
mod familiar;
mod hint_patterns;
mod hints;
mod json;
mod keywords;
mod lean;
mod plan;
mod projection;
mod prose;
mod rewrite;
mod search;
mod structure;
#[cfg(test)]
mod tests;
mod tool;
mod usage;
mod validation;

pub use catalog::BRIDGE_TOOLS;
pub use definition::format_definitions;
pub use familiar::select_familiar_tools;
pub use lean::{LeanOptions, LeanOutput, LevelSetting, PreviousRequest, select_deferrable_tools, shrink_tools};
pub use search::{LookupResult, ToolFinder, ToolSearchIndex};
pub use tool::ToolDefinition;
pub use usage::UsageHistory;
pub use validation::{ArgumentValidator, CallValidator, RefusalMessages, format_unresolved_name};

/// A tool list longer than this is passed through unmodified.
const MAX_TOOLS: usize = 10_000;

/// A schema nested deeper than this, with references resolved, is neither modified nor used for validation.
const MAX_NESTING: usize = 128;

/// An error from shrinking a tool list.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The tools of the previous request are not a JSON array.
    #[error("invalid tools: {0}")]
    Tools(#[from] serde_json::Error),
    /// A pattern in `include` or `pin` is malformed.
    #[error(transparent)]
    Pattern(#[from] crate::text::patterns::PatternError),
}
