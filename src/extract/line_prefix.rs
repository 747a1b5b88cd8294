//! Finds what editors and terminals add to a line: byte order marks, colour codes and timestamps. Ranking ignores them.

use std::borrow::Cow;

use anstyle_parse::state::{Action, State, state_change};

use super::Span;

const ESCAPE: u8 = 0x1b;
/// Large enough for a hyperlink. A sequence that is unterminated after this many bytes is malformed and kept as text.
const MAX_SEQUENCE_BYTES: usize = 512;

/// Returns the length of the byte order mark at the start of `text`, or 0.
pub fn get_bom_length(text: &str) -> usize {
    if text.starts_with('\u{FEFF}') { '\u{FEFF}'.len_utf8() } else { 0 }
}

/// Returns the length of the byte order mark and the escape sequences at the start of `line`.
#[inline]
pub fn get_prefix_length(line: &str) -> u8 {
    let mut length = get_bom_length(line);
    while line.as_bytes().get(length) == Some(&ESCAPE)
        && let Some(sequence_length) =
            get_sequence_length(&line.as_bytes()[length..]).filter(|sequence_length| length + sequence_length <= 255)
    {
        length += sequence_length;
    }
    length as u8
}

/// Returns the length of the escape sequence at the start of `bytes`, if it terminates within its line.
fn get_sequence_length(bytes: &[u8]) -> Option<usize> {
    let mut state = State::Ground;
    let is_in_line = |byte: &&u8| byte.is_ascii() && !matches!(byte, b'\n' | b'\r');
    for (offset, &byte) in bytes.iter().take(MAX_SEQUENCE_BYTES).take_while(is_in_line).enumerate() {
        match state_change(state, byte) {
            (State::Ground, _) | (_, Action::CsiDispatch | Action::EscDispatch) => return Some(offset + 1),
            // The parser's table uses `Anywhere` for "no state change".
            (State::Anywhere, _) => {}
            (next_state, _) => state = next_state,
        }
    }
    None
}

/// Returns `text` with `prefixes` and escape sequences replaced by spaces, and a newline at each of
/// `carriage_return_offsets`.
pub fn strip_formatting<'t>(
    text: &'t str,
    prefixes: impl Iterator<Item = Span>,
    carriage_return_offsets: &[usize],
) -> Cow<'t, str> {
    let bytes = text.as_bytes();
    let sequences = memchr::memchr_iter(ESCAPE, bytes)
        .filter_map(|offset| Some(offset..offset + get_sequence_length(&bytes[offset..])?));
    let mut blank_spans = prefixes.filter(|span| !span.is_empty()).chain(sequences).peekable();
    if blank_spans.peek().is_none() && carriage_return_offsets.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut plain_bytes = bytes.to_vec();
    blank_spans.for_each(|span| plain_bytes[span].fill(b' '));
    carriage_return_offsets.iter().for_each(|&offset| plain_bytes[offset] = b'\n');
    Cow::Owned(String::from_utf8(plain_bytes).expect("replacing complete characters with ASCII should preserve UTF-8"))
}

/// Returns the length of a timestamp such as `2026-01-02T03:04:05.678Z ` or `[03:04:05] ` at the start of `line`,
/// including one trailing space, or 0.
#[inline]
pub fn get_timestamp_length(line: &[u8]) -> usize {
    let bracket_len = usize::from(line.first() == Some(&b'['));
    let timestamp = &line[bracket_len..];
    let has_time_at =
        |offset: usize| matches!(timestamp.get(offset..offset + 6), Some([b'0'..=b'9', _, b':', b'0'..=b'9', _, b':']));
    // The time of day comes after a date of 11 bytes, or at the very start.
    let Some(time_offset) = [11, 0].into_iter().find(|&offset| has_time_at(offset) && timestamp[0].is_ascii_digit())
    else {
        return 0;
    };
    // Matches the seconds, the fractional seconds and the time zone.
    let is_timestamp_byte = |byte: &&u8| matches!(byte, b'0'..=b'9' | b':' | b'.' | b',' | b'+' | b'-' | b'Z' | b']');
    let end = bracket_len
        + time_offset
        + 6
        + timestamp[time_offset + 6..].iter().take(20).take_while(is_timestamp_byte).count();
    if line.get(end) == Some(&b' ') { end + 1 } else { 0 }
}
