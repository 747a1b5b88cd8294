//! Maps a word to a numeric key that its inflections share.

use std::sync::atomic::{AtomicU64, Ordering};

use xxhash_rust::xxh3::xxh3_64;

use super::Span;
use crate::text::stem::stem_word;
use crate::text::{self, words};

/// The key of every stop word, and of no other word.
pub const STOP_WORD_KEY: u32 = 0;
/// The length of an abbreviated commit hash.
const SHORT_HASH_BYTES: usize = 7;
const KEY_CACHE_SLOTS: usize = 1 << 14;

/// A cache of keys, since stemming is slow and words repeat. Each slot has the upper half of a word's hash in its own
/// upper half, and the word's key in its lower half.
static KEY_CACHE: [AtomicU64; KEY_CACHE_SLOTS] = [const { AtomicU64::new(0) }; KEY_CACHE_SLOTS];

/// Returns the key of the span `word` of `text`.
#[inline]
pub fn get_word_key(text: &str, word: Span) -> u32 {
    // A short word is padded to 16 bytes. Hashing a fixed length needs no branch on the length, which the processor
    // would often mispredict.
    let padded = if (1..=16).contains(&word.len()) { text.as_bytes()[word.start..].first_chunk() } else { None };
    let padded = padded.map(|&bytes| (u128::from_le_bytes(bytes) << (128 - 8 * word.len())).to_le_bytes());
    let hash = padded.map_or_else(|| xxh3_64(text[word.clone()].as_bytes()), |bytes| xxh3_64(&bytes));
    let slot = &KEY_CACHE[hash as usize % KEY_CACHE_SLOTS];
    let cached_entry = slot.load(Ordering::Relaxed);
    if cached_entry >> 32 == hash >> 32 {
        return cached_entry as u32;
    }
    let key = compute_word_key(&text[word]);
    slot.store(hash >> 32 << 32 | u64::from(key), Ordering::Relaxed);
    key
}

#[cold]
fn compute_word_key(word: &str) -> u32 {
    let hash_to_key = |normalized_word: &str| (xxh3_64(normalized_word.as_bytes()) as u32).max(STOP_WORD_KEY + 1);
    let lowercase = word.to_lowercase();
    if words::is_stop_word(&lowercase) {
        STOP_WORD_KEY
    } else if lowercase.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        hash_to_key(&stem_word(&lowercase))
    } else if lowercase.bytes().all(|byte| byte.is_ascii_hexdigit())
        && !lowercase.bytes().all(|byte| byte.is_ascii_digit())
    {
        hash_to_key(text::take_prefix(&lowercase, SHORT_HASH_BYTES))
    } else if lowercase.chars().all(|letter| letter.is_alphabetic() && !words::is_unspaced(letter)) {
        // The stemmer supports only English. Other languages also inflect by suffix, so a long word is truncated.
        hash_to_key(text::take_prefix(&lowercase, 12))
    } else {
        hash_to_key(&lowercase)
    }
}
