//! The row formats of search output.

use crate::extract::formats::detection::DetectionInput;
use crate::extract::line_prefix::get_timestamp_length;
use crate::harness::frame::FrameFormat;

/// Returns whether nearly every sampled line of `input` is a row, a file name or a separator.
pub fn has_shell_rows(input: &DetectionInput) -> bool {
    if input.document.frame.format != FrameFormat::Plain {
        return false;
    }
    let mut row_count = 0;
    let mut file_name_count = 0;
    let mut other_count = 0;
    for line in input.iter_sample_lines() {
        match parse_shell_row(line) {
            Some(row) if is_diagnostic(row.text) || get_timestamp_length(line.as_bytes()) > 0 => other_count += 1,
            Some(_) => row_count += 1,
            None if line.len() < 200 && !line.contains(' ') => file_name_count += 1,
            None => other_count += 1,
        }
        if other_count > 5 {
            return false;
        }
    }
    row_count >= file_name_count + other_count && row_count >= 9 * other_count
}

/// Returns whether `text` is a compiler diagnostic. `a.c:7:3: error: …` has the format of a row, but indicates a log.
fn is_diagnostic(text: &str) -> bool {
    let message = text.trim_start_matches(|character: char| character.is_ascii_digit() || character == ':');
    [" error", " warning", " note", " fatal", " - error"].iter().any(|severity| message.starts_with(severity))
        || message.len() + 2 <= text.len() && message.starts_with(' ') && !message.starts_with("  ")
}

/// The fields of one row.
pub struct SearchRowFields<'t> {
    /// Empty if the row has no path.
    pub path: &'t str,
    pub line_number: &'t str,
    /// False for a line of context around a match.
    pub is_match: bool,
    pub text: &'t str,
}

/// Parses a `line` of the form `Line 7: text`.
pub fn parse_tool_row(line: &str) -> Option<SearchRowFields<'_>> {
    parse_shell_row(line.strip_prefix("Line ")?).filter(|fields| fields.path.is_empty())
}

/// Parses a `line` of the form `path:7:text` or `path-7-text`, with or without the path.
pub fn parse_shell_row(line: &str) -> Option<SearchRowFields<'_>> {
    // Parses the row, assuming that its path ends at `path_end` and its line number begins at `start`.
    let parse_at_offsets = |path_end: usize, start: usize| {
        let end = start + line[start..].bytes().take(10).take_while(u8::is_ascii_digit).count();
        let separator =
            *line.as_bytes().get(end).filter(|separator| end > start && matches!(separator, b':' | b'-'))?;
        let has_matching_separators = start == 0 || line.as_bytes()[path_end] == separator;
        has_matching_separators.then(|| SearchRowFields {
            path: &line[..path_end],
            line_number: &line[start..end],
            is_match: separator == b':',
            text: &line[end + 1..],
        })
    };
    let path_ends = line
        .bytes()
        .take(300)
        .take_while(|byte| !matches!(byte, b' ' | b'\t' | b'"' | b'{' | b'<' | b',' | b';' | b'=' | b'|'))
        .enumerate();
    let is_path = |end: usize| {
        line[..end].rsplit(['/', '\\']).next().is_some_and(|name| name.contains('.')) || line[..end].contains('/')
    };
    let mut separators =
        path_ends.filter(|&(offset, byte)| offset > 0 && matches!(byte, b':' | b'-') && is_path(offset));
    // A date such as `2026-01-02` is not line 2026.
    let is_date = |fields: &SearchRowFields| {
        !fields.is_match && fields.text.starts_with(|first_char: char| first_char.is_ascii_digit())
    };
    parse_at_offsets(0, 0)
        .filter(|fields| !is_date(fields))
        .or_else(|| separators.find_map(|(offset, _)| parse_at_offsets(offset, offset + 1)))
}
