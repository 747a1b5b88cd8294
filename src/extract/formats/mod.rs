//! Content formats. Each is one module that implements [`ParsedContent`] and defines one `PARSER`.
//! [`detect_format`] selects the parser for a result.
//!
//! To add a format, write its module, declare it here, and add its `PARSER` to `FORMAT_PARSERS`. It may report an
//! existing [`ContentFormat`], as `config` does. Only a new public format name needs a new variant of that enum.

mod code;
mod config;
mod content;
mod detection;
mod diff;
mod json;
mod log;
mod prose;
mod search;

pub use content::{ContentFormat, ParsedContent};
pub(crate) use content::{fill_selection, keep_relevant_rows};
use detection::{DetectionInput, FormatParser};
pub use log::find_failure_line;

use super::InputLimit;
use super::document::Document;
use crate::model::events::ToolCall;

/// The parsers in priority order: a format with distinctive syntax precedes those that could misdetect it.
/// A document that no parser accepts is parsed as plain lines.
const FORMAT_PARSERS: &[FormatParser] =
    &[search::PARSER, diff::PARSER, log::PARSER, json::PARSER, config::PARSER, code::PARSER, prose::PARSER];

/// Detects the format of `document`, the result of `call`, and parses it. The file name has priority over the content.
pub fn detect_format<'d>(
    document: &'d Document<'d>,
    call: &ToolCall,
) -> Result<Box<dyn ParsedContent + 'd>, InputLimit> {
    let detection_input = DetectionInput::new(document, call);
    let parsers_by_file_name = FORMAT_PARSERS.iter().filter(|parser| (parser.matches_file_name)(&detection_input));
    for parser in
        parsers_by_file_name.chain(FORMAT_PARSERS.iter().filter(|parser| (parser.matches_content)(&detection_input)))
    {
        if let Some(content) = (parser.parse)(&detection_input)? {
            return Ok(content);
        }
    }
    Ok(Box::new(log::LogDocument::new(&detection_input)))
}
