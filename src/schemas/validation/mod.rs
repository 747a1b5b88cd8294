//! Validates a call against the tool's original schema, and builds the response to a call that does not run.

mod check;
mod compile;
mod complexity_limits;
mod refusal;
mod unknown_keys;

pub use check::ArgumentValidator;
pub use refusal::{CallValidator, RefusalMessages, format_unresolved_name};
