//! The ranking query: weighted terms from the task, the assistant's text and the call.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Span;
use super::prefix_filter::PrefixFilter;
use super::word_keys::{STOP_WORD_KEY, get_word_key};
use crate::text::{self, words};

/// A longer task is mostly pasted text, and its start contains the instruction.
const MAX_SOURCE_BYTES: usize = 12_000;
/// A longer task is treated as a work request, not as a question that a few lines could answer.
const MAX_QUESTION_BYTES: usize = 400;
const MAX_NUMERIC_LITERALS: usize = 8;

/// A word of the query, a pair of adjacent words, or a numeric literal such as `14:32`.
#[derive(Clone, Copy, Default)]
pub struct QueryTerm {
    /// The importance of the term in the query.
    pub weight: f32,
    /// Whether the term is two adjacent words: a phrase, or part of an identifier.
    pub is_pair: bool,
    /// Whether the term contains a digit, in which case it identifies one entity and has no synonyms.
    pub is_exact: bool,
    /// Whether the term occurs in the first line of the task.
    pub is_in_title: bool,
    /// The term's bit in a term mask. Only the first 64 words and numeric literals of a question have a bit; the value
    /// is 0 for all other terms.
    pub bit: u64,
}

/// The terms to rank by.
pub struct Query<'q> {
    /// The user's task, truncated to its first `MAX_SOURCE_BYTES`.
    pub task: &'q str,
    /// The assistant's recent searches, stack frames and text, truncated to the last `MAX_SOURCE_BYTES`.
    pub intent: &'q str,
    /// Every distinct term.
    pub terms: Vec<QueryTerm>,
    /// The times, dates, versions and decimals of a question, with their term indices. They are matched literally.
    pub(super) numeric_literals: Vec<(&'q str, u32)>,
    pub(super) prefix_filter: PrefixFilter,
    term_index_by_stem: FxHashMap<u32, u32>,
    term_index_by_pair: FxHashMap<(u32, u32), u32>,
}

impl<'q> Query<'q> {
    /// Builds the query from `task`, `intent` and `call_keywords` (call arguments such as a search pattern).
    pub fn new(task: &'q str, intent: &'q str, call_keywords: &'q str) -> Self {
        let task = text::take_prefix(task.trim(), MAX_SOURCE_BYTES);
        let intent = text::take_suffix(intent.trim(), MAX_SOURCE_BYTES);
        let capacity = (task.len() + intent.len()) / 8 + 8;
        let mut query = Self {
            task,
            intent,
            terms: Vec::with_capacity(2 * capacity),
            numeric_literals: Vec::new(),
            prefix_filter: PrefixFilter::default(),
            term_index_by_stem: FxHashMap::with_capacity_and_hasher(capacity, FxBuildHasher),
            term_index_by_pair: FxHashMap::with_capacity_and_hasher(capacity, FxBuildHasher),
        };
        // The first line of a long task is its title.
        let (title, description) = task.split_once('\n').unwrap_or((task, ""));
        query.add_terms(title, if description.len() > 2 * title.len() { 3.0 } else { 1.0 });
        query.terms.iter_mut().for_each(|term| term.is_in_title = true);
        query.add_terms(description, 1.0);
        if query.is_question() {
            query.add_numeric_literals();
            let words = query.terms.iter_mut().filter(|term| !term.is_pair);
            words.zip(0..u64::BITS).for_each(|(term, index)| term.bit = 1 << index);
        }
        query.add_terms(intent, 1.0);
        query.add_terms(text::take_prefix(call_keywords, MAX_SOURCE_BYTES), 0.5);
        // Term frequency saturates: each further occurrence adds less weight, and none after the ninth.
        for term in query.terms.iter_mut().filter(|term| term.weight != 1.0) {
            term.weight = term.weight.min(9.0).powf(0.6);
        }
        query
    }

    /// Returns whether the task is short enough to be treated as a question, whose words are all searched for.
    pub fn is_question(&self) -> bool {
        self.task.len() <= MAX_QUESTION_BYTES
    }

    /// Returns the index of the term that `word` matches.
    pub fn find_term(&self, word: &str) -> Option<usize> {
        self.prefix_filter.may_contain(word.as_bytes(), 0).then(|| self.find_term_at(word, 0..word.len()))?
    }

    /// Returns the index of the term that matches the span `word` of `text`.
    #[inline]
    pub(super) fn find_term_at(&self, text: &str, word: Span) -> Option<usize> {
        self.term_index_by_stem.get(&get_word_key(text, word)).map(|&term| term as usize)
    }

    /// Returns the index of the pair term for `first_term` and `second_term`, which are `distance` bytes apart.
    pub(super) fn find_pair_term(&self, first_term: u32, second_term: u32, distance: usize) -> Option<u32> {
        is_adjacent(distance).then(|| self.term_index_by_pair.get(&(first_term, second_term)).copied())?
    }

    fn add_terms(&mut self, source: &'q str, weight: f32) {
        let mut previous: Option<(u32, usize)> = None;
        words::for_each_word(source, |offset, word| {
            let previous_word = previous.take();
            let key = get_word_key(source, offset..offset + word.len());
            if key == STOP_WORD_KEY || is_line_number(&source[..offset], word) {
                return;
            }
            let term = self.get_or_insert_term(word, key);
            self.terms[term as usize].weight += weight;
            if let Some((first_term, _)) = previous_word.filter(|&(_, end)| is_adjacent(offset.saturating_sub(end))) {
                let pair = *self.term_index_by_pair.entry((first_term, term)).or_insert_with(|| {
                    self.terms.push(QueryTerm { is_pair: true, ..QueryTerm::default() });
                    self.terms.len() as u32 - 1
                });
                self.terms[pair as usize].weight += weight;
            }
            previous = Some((term, offset + word.len()));
        });
    }

    /// Returns the index of the term for `word`, inserting a term if `key` is new.
    fn get_or_insert_term(&mut self, word: &str, key: u32) -> u32 {
        self.prefix_filter.insert_word(word);
        if word.starts_with(|first: char| !first.is_ascii() && !words::is_unspaced(first)) {
            let (lowercase, uppercase) = (word.to_lowercase(), word.to_uppercase());
            let capitalised: String = uppercase.chars().take(1).chain(lowercase.chars().skip(1)).collect();
            [lowercase, uppercase, capitalised]
                .iter()
                .for_each(|case_variant| self.prefix_filter.insert_word(case_variant));
        }
        *self.term_index_by_stem.entry(key).or_insert_with(|| {
            self.terms
                .push(QueryTerm { is_exact: word.bytes().any(|byte| byte.is_ascii_digit()), ..QueryTerm::default() });
            self.terms.len() as u32 - 1
        })
    }

    fn add_numeric_literals(&mut self) {
        let is_separator = |character: char| matches!(character, '.' | ':' | '-' | '/');
        let runs = self.task.split(|character: char| !character.is_ascii_digit() && !is_separator(character));
        for literal in runs
            .map(|run| run.trim_matches(is_separator))
            .filter(|run| run.contains(is_separator))
            .take(MAX_NUMERIC_LITERALS)
        {
            self.numeric_literals.push((literal, self.terms.len() as u32));
            self.terms.push(QueryTerm { weight: 3.0, is_exact: true, ..QueryTerm::default() });
        }
    }
}

/// Returns whether `word` after `preceding_text` is a line number, as in `a.py:12`. Line numbers are not terms.
fn is_line_number(preceding_text: &str, word: &str) -> bool {
    let follows_file_name = || {
        text::take_suffix(preceding_text, 24)
            .trim_end_matches(|last: char| last == ':' || last.is_ascii_digit())
            .rsplit_once('.')
            .is_some_and(|(_, extension)| {
                (1..=4).contains(&extension.len()) && extension.bytes().all(|byte| byte.is_ascii_lowercase())
            })
    };
    word.as_bytes()[0].is_ascii_digit()
        && (preceding_text.ends_with(", line ") || (preceding_text.ends_with(':') && follows_file_name()))
}

/// Returns whether two words `distance` bytes apart form a pair. Two bytes allow for `::` and `->`.
fn is_adjacent(distance: usize) -> bool {
    distance <= 2
}
