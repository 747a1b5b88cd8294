//! Formats and parses the header line of a shortened result.

use std::fmt::Display;

use super::recall::{RECALL_PREFIX, get_recall_name};
use crate::model::id::ContentId;
use crate::text;

/// The first line of a result if `annotation.enabled` is set.
pub const ANNOTATION: &str = "[offloaded result]\n";
/// The header's description of a result from which only repeats are omitted.
pub const REPEAT_DESCRIPTION: &str = "what is new";

const HEADER_PREFIX: &str = "[excerpt ";
/// Estimates the token count for a header that contains only a byte size, as in version 0.1.
const BYTES_PER_TOKEN: f64 = 3.8;

/// The data about the original result that is needed to format a header.
#[derive(Clone, Debug, Default)]
pub struct HeaderTemplate {
    /// The id of the stored original, or `None` if nothing was stored and no recall is possible.
    pub id: Option<String>,
    /// The token count of the original, which the cost meter parses from the log.
    pub token_count: Option<usize>,
    /// Whether the model can call `offload_recall` only from a program.
    pub is_code_mode: bool,
}

impl HeaderTemplate {
    /// Formats the header of an excerpt that contains `shown_bytes` of `total_bytes`, described by `description`.
    pub fn format_line(&self, shown_bytes: usize, total_bytes: usize, description: impl Display) -> String {
        let percent = (100 * shown_bytes).div_ceil(total_bytes.max(1));
        let token_suffix = self.token_count.map(|count| format!(" ({count} tokens)")).unwrap_or_default();
        let summary = format!("shows {percent}% of {} KB{token_suffix}, {description}", total_bytes.div_ceil(1000));
        match &self.id {
            Some(id) => {
                format!(
                    "{HEADER_PREFIX}id={id} {summary}; fetch any […] range with {}]\n",
                    get_recall_name(!self.is_code_mode)
                )
            }
            None => format!("{HEADER_PREFIX}{summary}; each […] names a range left out]\n"),
        }
    }
}

/// A header starts a line within this many bytes of a result's start. The host may insert its own lines before it.
const MAX_HEADER_OFFSET: usize = 256;

fn find_header_fields(text: &str) -> Option<&str> {
    // An excerpt header that follows a recall header is a quotation from the recalled steps.
    let prefix = text::take_prefix(text, MAX_HEADER_OFFSET).split(RECALL_PREFIX).next().unwrap_or_default();
    let newline_offsets = memchr::memchr_iter(b'\n', prefix.as_bytes());
    let mut line_offsets = [0].into_iter().chain(newline_offsets.map(|offset| offset + 1));
    let fields = line_offsets.find_map(|offset| text[offset..].strip_prefix(HEADER_PREFIX))?;
    let line = text::take_prefix(fields, 256).split_once("]\n")?.0;
    (line.contains("% of ") && line.contains("[…]")).then_some(line)
}

/// Returns whether `text` has an excerpt header.
pub fn is_excerpt(text: &str) -> bool {
    find_header_fields(text).is_some()
}

/// The parsed header of a shortened result whose original is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExcerptHeader {
    /// The id of the original.
    pub id: ContentId,
    /// Whether only repeats are omitted.
    pub is_repeat: bool,
    /// The size of the original in bytes.
    pub byte_count: usize,
    /// The size of the original in tokens.
    pub token_count: usize,
}

impl ExcerptHeader {
    /// Parses the header of `text`. Returns `None` if there is no header or it has no id.
    pub fn from_text(text: &str) -> Option<Self> {
        let fields = find_header_fields(text)?;
        let id = ContentId::parse_prefix(fields.strip_prefix("id=")?)?;
        let parse_number_before =
            |unit: &str| fields.split_once(unit)?.0.rsplit([' ', '(']).next()?.parse::<usize>().ok();
        let byte_count = parse_number_before(" KB")?.saturating_mul(1000);
        let token_count = parse_number_before(" tokens)").unwrap_or((byte_count as f64 / BYTES_PER_TOKEN) as usize);
        Some(Self { id, is_repeat: fields.contains(REPEAT_DESCRIPTION), byte_count, token_count })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "5c6d7d8bcb3c3986bb4d";

    #[test]
    fn formatted_header_round_trips() {
        let header = HeaderTemplate { id: Some(ID.to_owned()), token_count: Some(700), is_code_mode: true };
        let expected = ExcerptHeader { id: ID.parse().unwrap(), is_repeat: true, byte_count: 3000, token_count: 700 };
        assert_eq!(
            ExcerptHeader::from_text(&format!("{ANNOTATION}{}", header.format_line(1, 2500, REPEAT_DESCRIPTION))),
            Some(expected)
        );
        assert!(is_excerpt(&HeaderTemplate::default().format_line(1, 4, "best guesses")));
        assert!(!is_excerpt("[excerpt from a book]\n"));
    }

    #[test]
    fn header_is_recognized_after_a_host_line_but_not_inside_a_numbered_row() {
        let line =
            HeaderTemplate { id: Some(ID.to_owned()), ..HeaderTemplate::default() }.format_line(1, 4, "best guesses");
        assert!(is_excerpt(&format!("<output>\n{line}")));
        assert!(!is_excerpt(&format!("<content>\n1: {line}")));
        assert!(!is_excerpt(&format!("{RECALL_PREFIX}{ID}]\n=== step 2 gets from read ===\n{line}")));
    }

    #[test]
    fn version_0_1_header_parses_with_estimated_token_count() {
        let legacy_header = format!("[excerpt id={ID} shows 7% of 38 KB; fetch any […] range with offload_recall]\n");
        let expected =
            ExcerptHeader { id: ID.parse().unwrap(), is_repeat: false, byte_count: 38_000, token_count: 10_000 };
        assert_eq!(ExcerptHeader::from_text(&legacy_header), Some(expected));
    }
}
