//! Correlates log rows by id. A user or a job may be named on only one line, while its other events are logged under a
//! request id or a session id.

use super::rows::LogDocument;
use crate::extract::line_prefix::get_timestamp_length;

/// Each id costs a search of the whole log.
const MAX_IDS: usize = 64;

/// Returns the rows of `log` that share an id with one of `rows`. Returns `None` if there are more than `MAX_IDS` ids.
pub fn find_rows_with_shared_ids(log: &LogDocument, rows: &[usize]) -> Option<Vec<usize>> {
    let plain = &*log.document.plain;
    let messages = rows.iter().map(|&row| &plain[log.get_rows_span(row..row + 1)]);
    let messages = messages.map(|text| &text[get_timestamp_length(text.as_bytes())..]);
    let mut ids: Vec<&str> =
        messages.flat_map(|text| text.split(is_word_boundary)).filter(|word| is_id(word)).collect();
    ids.sort_unstable();
    ids.dedup();
    let find_rows_with_id = |id: &&str| {
        let body = log.document.frame.body.clone();
        let offsets = memchr::memmem::find_iter(plain[body.clone()].as_bytes(), id).map(|offset| body.start + offset);
        let is_whole_word = |&offset: &usize| {
            plain[..offset].chars().next_back().is_none_or(is_word_boundary)
                && plain[offset + id.len()..].starts_with(is_word_boundary)
        };
        let get_row_index = |offset: usize| log.row_offsets.partition_point(|&start| start as usize <= offset) - 1;
        offsets.filter(is_whole_word).map(get_row_index).collect::<Vec<usize>>()
    };
    // A token that occurs in most rows, such as the host name, is not an id.
    let is_selective = |matching_rows: &Vec<usize>| 2 * matching_rows.len() < log.row_count();
    (ids.len() <= MAX_IDS).then(|| ids.iter().map(find_rows_with_id).filter(is_selective).flatten().collect())
}

fn is_word_boundary(character: char) -> bool {
    !character.is_ascii_alphanumeric()
}

/// Returns whether `word` contains a digit, and is neither a small number nor a measurement such as `120ms`.
fn is_id(word: &str) -> bool {
    let min_length = if word.starts_with(|first_char: char| first_char.is_ascii_digit()) { 5 } else { 3 };
    let is_measurement =
        matches!(word.trim_start_matches(|character: char| character.is_ascii_digit()), "s" | "ms" | "us" | "Z");
    word.len() >= min_length && !is_measurement && word.contains(|character: char| character.is_ascii_digit())
}
