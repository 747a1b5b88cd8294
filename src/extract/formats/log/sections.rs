//! Computes the nesting depth of each line of plain output, which determines its ancestors.

use crate::extract::ancestors::AncestorIndex;
use crate::extract::document::Document;
use crate::extract::line_prefix::get_timestamp_length;

/// Lower depths are reserved for titles. The depth of any other line is this value plus its indentation.
const BODY_DEPTH: usize = 5;

/// Builds the line hierarchy of `document` from table headers, commits, tests, files, steps and indentation.
pub fn build_ancestors(document: &Document) -> AncestorIndex {
    let has_header = document.line_count() > 1 && is_table_header(document.get_line_content(0));
    let mut follows_blank = true;
    AncestorIndex::from_depths((0..document.line_count()).map(|line| {
        let content = document.get_line_content(line);
        let timestamp_length = get_timestamp_length(content.as_bytes());
        let text = content[timestamp_length..].trim_ascii_start();
        let is_paragraph_start = std::mem::replace(&mut follows_blank, text.is_empty());
        // ANSI colour codes are blanked in `content`; only whitespace in the original text counts as indentation.
        let leading_whitespace = &document.text.as_bytes()[document.get_content_offset(line)..]
            [timestamp_length..content.len() - text.len()];
        let indent = leading_whitespace.iter().filter(|byte| matches!(byte, b' ' | b'\t')).count();
        match text {
            "" => None,
            _ if has_header => Some(line.min(1)),
            _ if indent > 0 => Some(BODY_DEPTH + indent),
            _ => Some(get_title_depth(text, is_paragraph_start).unwrap_or(BODY_DEPTH)),
        }
    }))
}

/// Returns whether `line` is a table header: names without digits that are separated by tabs, `|` or multiple spaces,
/// or are in uppercase.
fn is_table_header(line: &str) -> bool {
    let line = line.trim_ascii_start();
    let has_columns =
        line.contains(['\t', '|']) || line.contains("  ") || (line.contains(' ') && !line.contains(char::is_lowercase));
    has_columns
        && line.starts_with(|first_char: char| first_char.is_alphabetic() || first_char == '|')
        && !line.contains(|character: char| character.is_ascii_digit() || character == ':')
}

/// Returns the depth of `line` if it starts a section: a commit, a CI step, a banner, a test or a directory.
fn get_title_depth(line: &str, is_paragraph_start: bool) -> Option<usize> {
    let is_banner =
        |delimiter: char| line.ends_with(delimiter) && line.trim_matches(delimiter).starts_with(' ') && line.len() > 6;
    let is_commit = || {
        line.strip_prefix("commit ")
            .is_some_and(|hash| hash.len() >= 7 && hash.bytes().take(7).all(|byte| byte.is_ascii_hexdigit()))
    };
    match line.as_bytes()[0] {
        b'c' if is_commit() => Some(1),
        b'#' if line.starts_with("##[group]") => Some(1),
        b'=' if is_banner('=') || (line.starts_with("==> ") && line.ends_with(" <==")) => Some(2),
        b'=' if line.starts_with("=== RUN") || line.starts_with("=== CONT") || line.starts_with("=== NAME") => Some(3),
        // pytest separates the frames of one failure with a line of `_ _ _`, which contains no title.
        b'_' if is_banner('_') && line.contains(char::is_alphanumeric) => Some(3),
        b'-' if line.starts_with("--- FAIL") || line.starts_with("--- PASS") => Some(3),
        b'-' if is_banner('-') => Some(4),
        // A directory in `ls -R`.
        _ if is_paragraph_start && line.ends_with(':') && line.contains(['/', '.']) && !line.contains(' ') => Some(4),
        _ => None,
    }
}
