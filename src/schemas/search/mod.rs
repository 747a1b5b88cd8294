//! Finds the tools that a model requests, by name or by query.

mod document;
mod index;
mod list_tools;
mod lookup;
mod names;
mod terms;

pub use index::ToolSearchIndex;
pub use lookup::{LookupResult, ToolFinder};
