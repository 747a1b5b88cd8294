//! The stemmer shared by the crate.

use rust_stemmers::{Algorithm, Stemmer};

/// Returns the lowercase stem of `word`: `Retries` and `retrying` both yield `retri`.
pub fn stem_word(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(&word.to_lowercase()).into_owned()
}
