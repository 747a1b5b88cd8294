//! Extracts the features of each log row in one pass over the words: its failure severity and its rarity.

use rustc_hash::FxHashMap;

use super::failure::{KEYWORD_TABLE, KeywordClass, classify_http_status, get_symbol_severity, is_passed_test};
use crate::extract::document::Document;
use crate::extract::line_prefix::get_timestamp_length;
use crate::text::words;

/// A word or a template that occurs less often than this is rare.
pub const MIN_COMMON_COUNT: u32 = 3;
/// Multiplying by this odd number mixes every bit of a key into the high bits.
const HASH_MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

/// The class of a byte that makes the adjacent word part of an identifier, as `/` and `_` do.
const IDENTIFIER_CLASS: u8 = 2;
/// The class of `.` and `:`, which join the segments of an identifier but may also end a sentence.
const QUALIFIER_CLASS: u8 = 1;
/// The class of each byte. A lookup table is used, since three bytes are classified for every word.
static BYTE_CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'/' | b'\\' | b'_' | b'-' | b'@' => IDENTIFIER_CLASS,
            b'.' | b':' => QUALIFIER_CLASS,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[derive(Clone, Copy, Default)]
pub struct RowFeatures {
    /// The row's failure severity, from 0 to 1.
    pub severity: f32,
    /// Whether a log level such as `WARN` precedes the failure keyword, so the failure was not fatal.
    pub is_non_fatal: bool,
    /// Whether the row has the log level `WARN`.
    pub is_warning: bool,
    /// Whether the row's words are rare in the log.
    pub is_rare: bool,
    /// A hash that is equal for rows that differ only in their numbers.
    pub template_hash: u32,
    /// The number of rows with the same template.
    pub repeat_count: u32,
    /// The number of preceding rows with the same template.
    pub repeat_index: u32,
    /// The end index of the row's words in `word_hashes`, the list of the hashes of all rows' standalone words.
    words_end: u32,
}

/// Returns the features of the rows of `document` that start at `row_offsets`.
pub fn extract_row_features(document: &Document, row_offsets: &[u32]) -> Vec<RowFeatures> {
    let plain = &*document.plain;
    let body = &document.frame.body;
    let bytes = plain.as_bytes();
    let keyword_table = &*KEYWORD_TABLE;
    let mut rows = vec![RowFeatures::default(); row_offsets.len() - 1];
    let mut word_hashes: Vec<u32> = Vec::with_capacity(body.len() / 12);
    let mut index = 0;
    let mut row = RowFeatures::default();
    // Most numbers are times and sizes, and are irrelevant. Only a possible HTTP error status is examined.
    let is_candidate_word =
        |offset: usize| (bytes[body.start + offset] > b'9') | matches!(bytes[body.start + offset], b'4' | b'5');
    words::for_each_word_where(&plain[body.clone()], is_candidate_word, |offset, word| {
        let span = body.start + offset..body.start + offset + word.len();
        while span.start >= row_offsets[index + 1] as usize {
            rows[index] = RowFeatures { words_end: word_hashes.len() as u32, ..std::mem::take(&mut row) };
            index += 1;
        }
        let keyword_class = match compute_word_key(bytes, span.start, word.len()) {
            Some(key) => {
                row.template_hash = mix_hash(row.template_hash, key);
                // Every word is pushed, and then removed if it is part of an identifier. An `if` would be slower, since
                // the branch would be mispredicted for every other word.
                word_hashes.push(mix_hash(0, key));
                word_hashes.truncate(word_hashes.len() - usize::from(!is_standalone_word(bytes, span.start, span.end)));
                keyword_table
                    .prefix_filter
                    .may_contain(bytes, span.start)
                    .then(|| keyword_table.classify_word(plain, span))
                    .flatten()
            }
            None => matches!(word.as_bytes(), [b'4' | b'5', _, _]).then(|| classify_http_status(plain, span)).flatten(),
        };
        match keyword_class {
            Some(KeywordClass::Failure(severity)) => {
                row.template_hash = mix_hash(row.template_hash, 1);
                row.severity = row.severity.max(severity);
            }
            Some(level) => {
                row.is_non_fatal |= row.severity == 0.0;
                row.is_warning |= matches!(level, KeywordClass::Warning);
            }
            None => {}
        }
    });
    for remaining_row in &mut rows[index..] {
        *remaining_row = RowFeatures { words_end: word_hashes.len() as u32, ..std::mem::take(&mut row) };
    }
    apply_status_overrides(document, row_offsets, &mut rows);
    count_repeats(&mut rows);
    mark_rare_rows(&mut rows, &word_hashes);
    rows
}

/// Returns whether the lines `first` and `second` differ only in their numbers.
pub fn have_same_template(first: &str, second: &str) -> bool {
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
    first.bytes().filter(is_letter).eq(second.bytes().filter(is_letter))
}

/// Returns the first eight bytes of the word at `offset` in lowercase, or `None` if they include a digit.
#[inline]
fn compute_word_key(text: &[u8], offset: usize, length: usize) -> Option<u64> {
    let load_tail_bytes = || text[offset..].iter().rev().fold(0, |loaded, &byte| loaded << 8 | u64::from(byte));
    let loaded = text[offset..].first_chunk().map_or_else(load_tail_bytes, |&bytes| u64::from_le_bytes(bytes));
    let word_mask = u64::MAX >> (64 - 8 * length.clamp(1, 8));
    // A digit is the only word byte that has neither of its two high bits set.
    let digit_bits = !(loaded | loaded >> 1) & word_mask & 0x4040_4040_4040_4040;
    (digit_bits == 0).then_some((loaded | 0x2020_2020_2020_2020) & word_mask)
}

#[inline]
fn mix_hash(hash: u32, key: u64) -> u32 {
    ((u64::from(hash) ^ key).wrapping_mul(HASH_MULTIPLIER) >> 32) as u32
}

/// Returns whether the word at `start..end` is a natural-language word, and not part of a path or an identifier.
#[inline]
fn is_standalone_word(text: &[u8], start: usize, end: usize) -> bool {
    let get_byte_class = |offset: usize| text.get(offset).map_or(0, |&byte| BYTE_CLASSES[usize::from(byte)]);
    let is_qualified = (get_byte_class(end) == QUALIFIER_CLASS) & (get_byte_class(end + 1) != 0);
    (get_byte_class(start.wrapping_sub(1)) == 0) & (get_byte_class(end) != IDENTIFIER_CLASS) & !is_qualified
}

/// Overrides the severity of `rows` based on check marks, crosses and test runner status markers.
fn apply_status_overrides(document: &Document, row_offsets: &[u32], rows: &mut [RowFeatures]) {
    let plain = &*document.plain;
    let body = &document.frame.body;
    for (row, &[start, end]) in rows.iter_mut().zip(row_offsets.array_windows()) {
        let text = &plain[start as usize..end as usize];
        if row.severity > 0.0 {
            let message = text[get_timestamp_length(text.as_bytes())..].trim_ascii();
            if message.len() <= 300 && is_passed_test(message) {
                row.severity = 0.0;
            }
        }
        // pytest's prefix for the lines that explain a failure.
        if text.trim_ascii_start().starts_with("E  ") {
            row.severity = 1.0;
        }
    }
    // In UTF-8, every check mark and cross starts with this byte.
    for offset in memchr::memchr_iter(0xE2, plain[body.clone()].as_bytes()).map(|offset| body.start + offset) {
        if let Some(severity) = plain[offset..].chars().next().and_then(get_symbol_severity) {
            rows[row_offsets.partition_point(|&start| start as usize <= offset) - 1].severity = severity;
        }
    }
}

fn count_repeats(rows: &mut [RowFeatures]) {
    let mut counts = FxHashMap::<u32, u32>::with_capacity_and_hasher(rows.len(), Default::default());
    for row in rows.iter_mut() {
        let count = counts.entry(row.template_hash).or_default();
        row.repeat_index = *count;
        *count += 1;
    }
    rows.iter_mut().for_each(|row| row.repeat_count = counts[&row.template_hash]);
}

/// Marks the `rows` in which at least half of the standalone words are rare. A single rare word is not sufficient if
/// other rows differ only in that word. So `Compiling serde` is common among similar lines, and `Killed` is rare.
fn mark_rare_rows(rows: &mut [RowFeatures], word_hashes: &[u32]) {
    // Words are counted by hash, in a table large enough that collisions are rare.
    let bucket_count = (8 * word_hashes.len()).next_power_of_two().clamp(1 << 12, 1 << 22);
    let mut counts = vec![0_u8; bucket_count];
    for &word in word_hashes {
        counts[word as usize & (bucket_count - 1)] = counts[word as usize & (bucket_count - 1)].saturating_add(1);
    }
    let is_rare = |word: &&u32| u32::from(counts[**word as usize & (bucket_count - 1)]) < MIN_COMMON_COUNT;
    let mut pattern_counts = FxHashMap::<u32, u32>::default();
    let mut candidates = Vec::new();
    let mut start = 0;
    for (index, row) in rows.iter().enumerate() {
        let words = &word_hashes[start..row.words_end as usize];
        start = row.words_end as usize;
        let rare_count = if row.repeat_count < MIN_COMMON_COUNT { words.iter().filter(is_rare).count() } else { 0 };
        if rare_count > 0 {
            let pattern_hash = words.iter().fold(0, |pattern_hash, word| {
                mix_hash(pattern_hash, if is_rare(&word) { 1 } else { u64::from(*word) })
            });
            *pattern_counts.entry(pattern_hash).or_default() += 1;
            candidates.push((index, pattern_hash, rare_count, words.len()));
        }
    }
    for (index, pattern_hash, rare_count, word_count) in candidates {
        rows[index].is_rare =
            2 * rare_count >= word_count && (rare_count >= 2 || pattern_counts[&pattern_hash] < MIN_COMMON_COUNT);
    }
}
