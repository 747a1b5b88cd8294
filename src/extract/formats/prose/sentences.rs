//! Sentence segmentation.

use crate::extract::Span;
use crate::extract::document::{Document, MAX_ROW_BYTES, split_long_line};

/// A shorter segment is an abbreviation or a list number, not a sentence.
const MIN_SENTENCE_BYTES: usize = 24;

/// Returns the start offset of each sentence in `document`, followed by the end offset of the body.
pub fn find_sentence_offsets(document: &Document) -> Vec<u32> {
    let mut offsets: Vec<u32> = Vec::with_capacity(document.frame.body.len() / 64);
    let mut is_wrapped = false;
    for index in 0..document.line_count() {
        let line = document.get_line_span(index);
        let content = document.get_line_content(index);
        let sentence_byte_count = line.start - offsets.last().map_or(0, |&start| start as usize);
        // A wrapped sentence continues on the next line, and a blank line is part of the preceding sentence.
        let is_continuation = is_wrapped
            && sentence_byte_count < MAX_ROW_BYTES
            && content.trim_ascii_start().starts_with(|first_char: char| {
                first_char.is_alphanumeric()
                    || matches!(first_char, '(' | '[' | '"')
                    || (first_char == '`' && !content.contains("```"))
            });
        if offsets.is_empty() || !(content.is_empty() || is_continuation) {
            offsets.push(line.start as u32);
        }
        is_wrapped = (50..120).contains(&content.len())
            && content.ends_with(|last_char: char| last_char.is_alphanumeric() || matches!(last_char, ',' | '`'));
        if !document.is_numbered() && content.len() > 120 && !content.starts_with('|') {
            let start = document.get_content_offset(index);
            split_sentences(&document.plain, start..start + content.len(), &mut offsets);
        } else if !document.is_numbered() && content.len() > 4 * MAX_ROW_BYTES {
            split_long_line(document.text, line, &mut offsets);
        }
    }
    offsets.push(document.frame.body.end as u32);
    offsets
}

/// Appends the start offsets of the sentences inside `span` to `offsets`.
fn split_sentences(text: &str, span: Span, offsets: &mut Vec<u32>) {
    let bytes = &text.as_bytes()[..span.end];
    let mut start = span.start;
    // 0x82 is the last byte of `。`.
    for offset in memchr::memchr3_iter(b'.', b'?', 0x82, &bytes[span.start..]).map(|offset| span.start + offset + 1) {
        let next_start = match &bytes[offset..] {
            [] => continue,
            _ if bytes[..offset].ends_with("。".as_bytes()) => offset,
            [b' ', first_byte, ..]
                if bytes[offset - 1] != 0x82 && (first_byte.is_ascii_uppercase() || !first_byte.is_ascii()) =>
            {
                offset + 1
            }
            _ => continue,
        };
        if next_start - start >= MIN_SENTENCE_BYTES {
            split_long_sentence(text, start..next_start, offsets);
            offsets.push(next_start as u32);
            start = next_start;
        }
    }
    split_long_sentence(text, start..span.end, offsets);
}

/// Splits `span` only if it is too long to be one sentence.
fn split_long_sentence(text: &str, span: Span, offsets: &mut Vec<u32>) {
    if span.len() > 2 * MAX_ROW_BYTES {
        split_long_line(text, span, offsets);
    }
}
