//! Text utilities shared by result and schema processing.

pub(crate) mod json;
pub mod paths;
pub mod patterns;
pub(crate) mod shell;
pub(crate) mod stem;
pub(crate) mod tokens;
pub(crate) mod words;

/// A range of byte offsets, or of line indices where the variable name indicates so.
pub type Span = std::ops::Range<usize>;

/// Returns the longest prefix of `text` that has at most `max_bytes` bytes and ends at a character boundary.
pub fn take_prefix(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// Returns the longest suffix of `text` that has at most `max_bytes` bytes and starts at a character boundary.
pub fn take_suffix(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

/// Returns at most `max_bytes` of `text` as a single line, with line breaks and truncation marked.
pub fn truncate_to_line(text: &str, max_bytes: usize) -> String {
    let text = text.trim();
    let prefix = take_prefix(text, max_bytes);
    let lines = prefix.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let line = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ↵ ");
    if prefix.len() < text.len() { line + "…" } else { line }
}
