//! Maps words to the numeric term IDs that the search index compares.

use rustc_hash::FxHashMap;

use crate::text::words::{for_each_word, is_stop_word};

/// The index of a word's stem in the vocabulary.
pub type TermId = usize;

/// The set of stems in a tool list.
#[derive(Default)]
pub struct Vocabulary {
    terms_by_stem: FxHashMap<String, TermId>,
    /// Caches the term of each word, since stemming is slow and most words repeat. `None` marks a stop word.
    terms_by_word: FxHashMap<String, Option<TermId>>,
}

fn stem_unless_stop_word(word: &str) -> Option<String> {
    let word = word.to_lowercase();
    (!is_stop_word(&word)).then(|| crate::text::stem::stem_word(&word))
}

impl Vocabulary {
    /// Returns the terms of `text` in order, and adds new terms to the vocabulary.
    pub fn intern_text(&mut self, text: &str) -> Vec<TermId> {
        let mut terms = Vec::new();
        for_each_word(text, |_, word| {
            terms.extend(self.terms_by_word.get(word).copied().unwrap_or_else(|| {
                let next_term = self.terms_by_stem.len();
                let term = stem_unless_stop_word(word).map(|stem| *self.terms_by_stem.entry(stem).or_insert(next_term));
                self.terms_by_word.insert(word.to_owned(), term);
                term
            }));
        });
        terms
    }

    /// Returns the known terms of `text` in order, and the number of its words that are not in the vocabulary.
    pub fn look_up_terms(&self, text: &str) -> (Vec<TermId>, usize) {
        let mut terms = Vec::new();
        let mut unknown_count = 0;
        for_each_word(text, |_, word| match stem_unless_stop_word(word).map(|stem| self.terms_by_stem.get(&stem)) {
            Some(Some(&term)) => terms.push(term),
            Some(None) => unknown_count += 1,
            None => {}
        });
        (terms, unknown_count)
    }

    /// Returns the known terms formed by joining two adjacent words of `text`, such as `dataset` for `data set`.
    pub fn find_compound_terms(&self, text: &str) -> Vec<TermId> {
        let mut words = Vec::new();
        for_each_word(text, |_, word| words.push(word));
        let compound_words = words
            .array_windows()
            .filter(|[first, second]| first.is_ascii() && second.is_ascii())
            .map(|pair| pair.concat());
        compound_words.filter_map(|word| self.terms_by_stem.get(&stem_unless_stop_word(&word)?).copied()).collect()
    }

    pub fn len(&self) -> usize {
        self.terms_by_stem.len()
    }
}
