//! Splits descriptions into sentences and extracts a tool's purpose.

use std::borrow::Cow;

use crate::text;

/// A purpose is truncated to this length, since some descriptions contain no period.
const MAX_PURPOSE_BYTES: usize = 300;

/// A line of at least this length without a period is treated as wrapped: its sentence continues on the next line.
const WRAPPED_LINE_BYTES: usize = 60;

/// Splits `text` into trimmed sentences, headings and list items.
pub fn split_sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let (sentence, after) = rest.split_at(find_sentence_end(rest));
        rest = after;
        (!sentence.is_empty()).then(|| sentence.trim_end())
    })
}

fn find_sentence_end(text: &str) -> usize {
    // The first byte of every sentence terminator, including Chinese punctuation.
    let is_terminator_candidate =
        |(_, byte): &(usize, u8)| matches!(byte, b'.' | b'!' | b'?' | b'*' | b'\n' | 0xE3 | 0xEF);
    let mut line_start = 0;
    for (offset, byte) in text.bytes().enumerate().filter(is_terminator_candidate) {
        let (before, rest) = text.split_at(offset);
        match byte {
            b'.' | b'!' | b'?' if rest[1..].starts_with(char::is_whitespace) && !is_abbreviation(before) => {
                return offset + 1;
            }
            b'*' if offset > 0 && starts_with_label(rest) && !before.ends_with(' ') => return offset,
            b'\n' if !is_sentence_continued(before[line_start..].trim(), &rest[1..]) => return offset + 1,
            b'\n' => line_start = offset + 1,
            _ if rest.starts_with(['。', '！', '？']) => return offset + '。'.len_utf8(),
            _ => {}
        }
    }
    text.len()
}

/// Returns whether `text` starts with a bold word and a colon, as in `**Note**:`.
fn starts_with_label(text: &str) -> bool {
    let word = text.strip_prefix("**").filter(|word| word.starts_with(char::is_alphabetic)).unwrap_or_default();
    word.trim_start_matches(char::is_alphabetic).strip_prefix("**").is_some_and(|rest| rest.starts_with([':', '：']))
}

/// Returns whether the period that follows `before` ends an abbreviation or a list item number.
fn is_abbreviation(before: &str) -> bool {
    let word = before.rsplit([' ', '(', '\n']).next().unwrap_or_default();
    ["e.g", "eg", "i.e", "vs", "ex", "z.b", "u.s", "incl", "approx", "max", "min"]
        .iter()
        .any(|abbreviation| word.eq_ignore_ascii_case(abbreviation))
        || (word.len() == before.len() && word.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Returns whether the sentence on `line` continues in `after`, the text that follows the line break.
fn is_sentence_continued(line: &str, after: &str) -> bool {
    let next_line = after.trim_start_matches([' ', '\t', '\r']);
    let starts_entry = next_line.split([' ', '\n']).next().is_some_and(|word| word.ends_with(':'));
    let is_wrapped = next_line.starts_with(char::is_lowercase) || line.len() >= WRAPPED_LINE_BYTES;
    next_line.starts_with(|first: char| first.is_ascii_alphabetic())
        && is_wrapped
        && !starts_entry
        && !line.ends_with(':')
}

/// Returns a tool's purpose: the first sentence of `description` that is not a heading or a tag, on one line.
pub fn extract_purpose(description: &str) -> String {
    let is_label =
        |sentence: &str| sentence.starts_with('#') || (sentence.ends_with([':', '>']) && !sentence.contains(' '));
    let first_sentence =
        split_sentences(description).find(|sentence| !is_label(sentence)).unwrap_or(description.trim());
    truncate_with_ellipsis(&collapse_whitespace(first_sentence), MAX_PURPOSE_BYTES)
}

/// Collapses each run of whitespace in `text` to one space. `text` must be trimmed.
pub fn collapse_whitespace(text: &str) -> Cow<'_, str> {
    if text.contains("  ") || text.bytes().fold(false, |has_control_byte, byte| has_control_byte | (byte < b' ')) {
        text.split_whitespace().collect::<Vec<_>>().join(" ").into()
    } else {
        text.into()
    }
}

/// Returns `text` if it fits in `max_bytes`, otherwise the words that fit followed by an ellipsis.
pub fn truncate_with_ellipsis(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let prefix = text::take_prefix(text, max_bytes);
    let words = prefix
        .rfind(' ')
        .filter(|&space_offset| space_offset > max_bytes / 2)
        .map_or(prefix, |space_offset| &prefix[..space_offset]);
    format!("{words}…")
}

/// Removes the common indentation of a docstring from every line of `text` after the first.
pub fn dedent_text(text: &str) -> String {
    let text = text.trim();
    let measure_indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let common_indent =
        text.lines().skip(1).filter(|line| !line.trim().is_empty()).map(measure_indent).min().unwrap_or(0);
    text.lines().map(|line| line[measure_indent(line).min(common_indent)..].trim_end()).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extract_purpose_returns_first_sentence() {
        for (description, expected) in [
            ("Reads package.json from disk. Slow.", "Reads package.json from disk."),
            ("\n    Lists the\n    open issues.\n\n    Args:", "Lists the open issues."),
            ("读取文件。支持分页。", "读取文件。"),
            ("Finds a city, e.g. Bern, by name. More.", "Finds a city, e.g. Bern, by name."),
            ("## Search\nFinds pages\nReturns a list", "Finds pages"),
            ("", ""),
        ] {
            assert_eq!(extract_purpose(description), expected);
        }
    }

    #[test]
    fn long_purpose_is_truncated_at_char_boundary() {
        for padding in 0..4 {
            let purpose = extract_purpose(&format!("{}{}", "x".repeat(padding), "错误🙂".repeat(100)));
            assert!(purpose.ends_with('…') && purpose.len() <= MAX_PURPOSE_BYTES + '…'.len_utf8());
        }
    }

    #[test]
    fn dedent_text_preserves_relative_indentation() {
        assert_eq!(dedent_text("Runs.\n\n    if a:\n        b\n    "), "Runs.\n\nif a:\n    b");
    }
}
