//! Scans JSON text into a [`ValueTree`]. Truncated or malformed text yields the values that precede the error.

use super::tree::{ValueKind, ValueTree, ValueTreeBuilder};
use crate::extract::{InputLimit, MAX_NESTING, MAX_VALUES, Span};

/// Parses consecutive JSON values from `span` of `text`, up to the first byte that is not JSON.
pub fn parse_tree(text: &str, span: Span) -> Result<ValueTree, InputLimit> {
    let bytes = &text.as_bytes()[..span.end];
    let mut builder = ValueTreeBuilder::new(span.start, span.len());
    let mut key = 0..0;
    let mut offset = skip_whitespace(bytes, span.start);
    while let Some(&byte) = bytes.get(offset) {
        let next_offset = match byte {
            _ if builder.nodes.len() >= MAX_VALUES => return Err(InputLimit::Values),
            b'{' | b'[' if builder.depth == MAX_NESTING => return Err(InputLimit::Nesting),
            b'{' | b'[' => {
                let content_start = skip_line_ending(bytes, offset + 1);
                builder.open_container(
                    if byte == b'{' { ValueKind::Object } else { ValueKind::Array },
                    std::mem::take(&mut key),
                    offset,
                    content_start,
                );
                content_start
            }
            b'}' | b']' if builder.depth > 0 => {
                builder.close_container(skip_separator(bytes, offset + 1));
                builder.next_offset
            }
            b'"' if builder.depth > 0 => {
                let (end, is_closed) = find_string_end(bytes, offset + 1);
                let colon_offset = skip_whitespace(bytes, end);
                if is_closed && key.is_empty() && bytes.get(colon_offset) == Some(&b':') {
                    key = offset + 1..end - 1;
                    colon_offset + 1
                } else {
                    builder.add_scalar(std::mem::take(&mut key), offset, skip_separator(bytes, end));
                    // A tool truncated this line. In JSON Lines, the next line starts a new top-level value.
                    builder.has_truncated_lines |= !is_closed && end < bytes.len();
                    while !is_closed && builder.depth > 0 && builder.nodes[0].child_count > 1 {
                        builder.close_container(builder.next_offset);
                    }
                    builder.next_offset
                }
            }
            b'-' | b'0'..=b'9' | b't' | b'f' | b'n' | b'N' if builder.depth > 0 => {
                let is_literal_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'+');
                let end = offset + bytes[offset..].iter().take_while(is_literal_byte).count();
                builder.add_scalar(std::mem::take(&mut key), offset, skip_separator(bytes, end));
                builder.next_offset
            }
            _ => break,
        };
        offset = skip_whitespace(bytes, next_offset);
    }
    Ok(builder.finish())
}

fn skip_whitespace(bytes: &[u8], mut offset: usize) -> usize {
    while bytes.get(offset).is_some_and(|&byte| byte <= b' ') {
        offset += if bytes[offset..].starts_with(b"    ") { 4 } else { 1 };
    }
    offset
}

pub fn skip_line_ending(bytes: &[u8], offset: usize) -> usize {
    match bytes[offset..] {
        [b'\n', ..] => offset + 1,
        [b'\r', b'\n', ..] => offset + 2,
        _ => offset,
    }
}

fn skip_separator(bytes: &[u8], offset: usize) -> usize {
    let comma_offset = offset + bytes[offset..].iter().take(16).take_while(|&&byte| byte == b' ').count();
    skip_line_ending(bytes, if bytes.get(comma_offset) == Some(&b',') { comma_offset + 1 } else { offset })
}

/// Returns the end offset of the string that continues at `offset`, and whether a quote closes it on the same line.
fn find_string_end(bytes: &[u8], mut offset: usize) -> (usize, bool) {
    while let Some(relative_offset) = bytes.get(offset..).and_then(|rest| memchr::memchr3(b'"', b'\\', b'\n', rest)) {
        offset += relative_offset;
        match bytes[offset] {
            b'\\' => offset += 2,
            byte => return (offset + usize::from(byte == b'"'), byte == b'"'),
        }
    }
    (bytes.len(), false)
}
