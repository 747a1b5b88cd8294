//! Shrinks tool results.
//!
//! [`routing`] decides whether a result is eligible. A [`document::Document`] splits the result into its frame and
//! lines, and one of the [`formats`] parses its structure. Native ranking or a [`worker`] then fills a
//! [`selection::Selection`], and [`render`] writes it verbatim, with a marker at each gap. [`confidence`] classifies
//! the excerpt's completeness. [`pipeline`] runs those steps in order. [`repeats`] omits lines that are still visible
//! to the model, and [`recall`] returns omitted text.

mod ancestors;
mod clauses;
pub(crate) mod confidence;
pub(crate) mod document;
pub mod excerpt;
pub mod formats;
mod full_text;
mod hits;
mod line_prefix;
mod phrases;
mod prefix_filter;
mod query;
mod ranking;
pub(crate) mod render;
pub(crate) mod selection;
pub mod task;
mod word_keys;

pub use crate::text::Span;

/// The maximum size of a result that is shrunk.
pub const MAX_RESULT_BYTES: usize = 64 << 20;
/// The maximum line count of a result that is shrunk. Each line costs memory, regardless of its length.
pub const MAX_LINES: usize = 2_000_000;
/// The maximum number of JSON values or table cells in a result that is shrunk. Each value costs memory.
pub const MAX_VALUES: usize = 4_000_000;
/// The maximum nesting depth of JSON that is shrunk.
pub const MAX_NESTING: usize = 128;

/// A documented limit that a result exceeds. Such a result is passed through unmodified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InputLimit {
    /// The result exceeds [`MAX_RESULT_BYTES`].
    #[error("the text is larger than 64 MiB")]
    Size,
    /// The result exceeds [`MAX_LINES`].
    #[error("the text has more than 2 million lines")]
    Lines,
    /// The result exceeds [`MAX_VALUES`].
    #[error("the records hold more than 4 million values")]
    Values,
    /// The result exceeds [`MAX_NESTING`].
    #[error("the JSON is nested more than 128 deep")]
    Nesting,
}
