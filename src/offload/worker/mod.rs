//! Builds worker requests and parses their answers. A worker only selects rows; it never writes the excerpt.

pub mod answer;
pub mod payload;
pub mod prompts;
mod ranges;
mod secrets;
