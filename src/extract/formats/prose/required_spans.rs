//! Finds the passages that a prose excerpt must include to be confident.
//!
//! The common words of a question occur throughout a page, so one match per word is not sufficient. For each clause,
//! one passage must contain most of its words. That passage is kept in full, as is every other sentence that contains
//! many of the words or one of the names.

use super::markdown::MarkdownStructure;
use crate::extract::Span;
use crate::extract::clauses::{Clause, Form, Mention, bits_of, clauses_of};
use crate::extract::confidence::{Completeness, iter_set_bits};
use crate::extract::document::Document;
use crate::extract::query::Query;
use crate::extract::ranking::Ranking;

/// The weighted fraction of a clause's words that its best passage must contain.
const MIN_COVERAGE: f32 = 0.55;
/// A question with a word such as "most" or "not" is a lookup only if it is long and one passage restates it.
const RESTATED_COVERAGE: f32 = 0.7;
const RESTATED_WORD_COUNT: f32 = 4.0;
/// A sentence with this fraction of the highest coverage is kept with its passage.
const PASSAGE_COVERAGE_RATIO: f32 = 0.85;
/// A sentence with this fraction of the highest coverage is kept without its passage.
const SENTENCE_COVERAGE_RATIO: f32 = 0.5;
/// A word that occurs in more sentences than this is the topic of the page, and does not identify any part of it.
const MAX_MENTIONS: usize = 20;
/// The number of sentences in a passage on each side of the match.
const PASSAGE_RADIUS: usize = 2;
/// A section, list item or fenced block of at most this size is included in any passage inside it.
const SMALL_BLOCK_BYTES: usize = 1500;
/// The size of the context that is kept after the highest-ranked sentence.
const TRAILING_CONTEXT_BYTES: usize = 800;

/// A word of a clause, or one character of unspaced text.
struct ClauseToken {
    /// A bit mask of terms. A sentence with any of them contains the token.
    terms: u64,
    /// The length in words. A character counts as half a word.
    word_count: f32,
    /// The length multiplied by the inverse sentence frequency.
    weight: f32,
    /// The number of sentences that contain the token.
    sentence_count: usize,
}

/// Returns the total weight of the `tokens` that have a term in `mask`.
fn sum_token_weights(tokens: &[ClauseToken], mask: u64) -> f32 {
    tokens.iter().filter(|token| token.terms & mask != 0).map(|token| token.weight).sum()
}

struct ProseSpanFinder<'p> {
    document: &'p Document<'p>,
    markdown: &'p MarkdownStructure,
    sentence_offsets: &'p [u32],
    /// The term mask of each sentence.
    masks: Vec<u64>,
    /// The sentences that contain any term.
    matching_units: Vec<usize>,
}

/// Returns the spans that cover every clause of `query`, and the completeness of an excerpt that includes them.
pub fn find_required_spans(
    document: &Document,
    markdown: &MarkdownStructure,
    sentence_offsets: &[u32],
    query: &Query,
    ranking: &Ranking,
) -> Option<(Vec<Span>, Completeness)> {
    let mut clauses = clauses_of(query)?;
    clauses.retain(|clause| !clause.asks_nothing);
    let is_lookup = |clause: &Clause| clause.form == Form::One || (clause.form == Form::Several && !clause.compares);
    if !clauses.iter().all(is_lookup) {
        return None;
    }
    let masks = ranking.build_term_masks(query)?;
    let matching_units = (0..masks.len()).filter(|&unit| masks[unit] != 0).collect();
    let span_finder = ProseSpanFinder { document, markdown, sentence_offsets, masks, matching_units };
    let mut spans = Vec::new();
    let mut matches = Vec::new();
    for clause in &clauses {
        matches.extend(span_finder.collect_clause_spans(clause, query, &mut spans)?);
    }
    matches.sort_unstable();
    matches.dedup();
    Some((spans, Completeness::Matches(matches.len())))
}

impl ProseSpanFinder<'_> {
    /// Adds the spans that `clause` requires to `spans`, and returns the matching sentences.
    fn collect_clause_spans(&self, clause: &Clause, query: &Query, spans: &mut Vec<Span>) -> Option<Vec<usize>> {
        // For a Chinese question about an English page, only the identifiers can be searched for.
        let is_cross_language = clause.mentions.iter().any(Mention::is_unspaced) && !self.has_unspaced_text();
        let iter_mentions = || clause.mentions.iter().filter(|mention| !(is_cross_language && mention.is_unspaced()));
        let names: Vec<u64> =
            iter_mentions().filter(|mention| mention.is_name || is_cross_language).map(|name| name.terms).collect();
        let is_found = |&name: &u64| name != 0 && iter_set_bits(name).all(|bit| self.count_matching_sentences(bit) > 0);
        if !names.iter().all(is_found) {
            return None;
        }

        let tokens: Vec<ClauseToken> = iter_mentions()
            .map(|mention| self.tokenize_mention(mention, query))
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect();
        let selective_terms = tokens.iter().filter(|token| (1..=MAX_MENTIONS).contains(&token.sentence_count));
        let rarest_terms = selective_terms.clone().min_by_key(|token| token.sentence_count)?.terms;
        let selective_terms = selective_terms.fold(0, |mask, token| mask | token.terms);
        let coverages = self.compute_coverages(&tokens);
        let max_coverage = coverages
            .iter()
            .filter(|entry| self.masks[entry.0] & selective_terms != 0)
            .map(|entry| entry.1)
            .fold(0.0, f32::max);
        let word_count: f32 = tokens.iter().map(|token| token.word_count).sum();
        // A single common word may occur in a sentence by chance, while the answer uses other words. So it counts only
        // if a heading contains it.
        let heading_units = self.find_best_headings(&tokens);
        let is_one_word = word_count < 2.0 && names.is_empty() && !clause.is_fragment;
        if is_one_word && heading_units.is_empty() {
            return None;
        }
        let is_restated = max_coverage >= RESTATED_COVERAGE && word_count >= RESTATED_WORD_COUNT;
        let is_answered = max_coverage >= MIN_COVERAGE && (!clause.compares || is_restated);
        if !is_answered {
            return None;
        }

        // A request for a list may depend on any sentence that contains one of the task's words.
        let required_terms = if clause.wants_all { selective_terms } else { rarest_terms };
        let rare_names: Vec<u64> =
            names.into_iter().filter(|&name| self.count_matching_sentences(name) <= MAX_MENTIONS).collect();
        let has_required_term =
            |mask: u64| mask & required_terms != 0 || rare_names.iter().any(|&name| name & !mask == 0);
        // Under a heading, the text seldom repeats the heading's words.
        let is_specific =
            |mask: u64| has_required_term(mask) || tokens.iter().filter(|token| token.terms & mask != 0).count() > 1;
        let sections = heading_units.into_iter().filter(|&unit| is_specific(self.masks[unit]));
        let sections =
            sections.filter_map(|unit| self.markdown.get_section_lines(self.get_line_index(unit), self.document));
        // A heading that spans most of the page only states its topic.
        let is_subsection = |section: &Span| 2 * section.len() < self.document.text.len();
        spans.extend(sections.map(|lines| self.document.get_line_range_span(lines)).filter(is_subsection));

        let top_sentence = coverages.iter().find(|entry| entry.1 == max_coverage)?.0;
        // The end of the section below an unmarked title cannot be determined.
        if self.markdown.is_unmarked_title(self.get_line_index(top_sentence), self.document) {
            return None;
        }
        spans.push(self.get_trailing_context(top_sentence));

        let mut matches = Vec::new();
        for (unit, coverage) in coverages
            .into_iter()
            .filter(|entry| entry.1 >= SENTENCE_COVERAGE_RATIO * max_coverage || has_required_term(self.masks[entry.0]))
        {
            if coverage >= PASSAGE_COVERAGE_RATIO * max_coverage {
                spans.extend(self.get_passage_spans(unit, clause));
            } else {
                spans.extend(self.get_sentence_spans(unit..unit + 1));
            }
            matches.push(unit);
        }
        Some(matches)
    }

    /// Returns the headings that contain the highest total weight of `tokens`.
    fn find_best_headings(&self, tokens: &[ClauseToken]) -> Vec<usize> {
        let units = self
            .markdown
            .headings
            .iter()
            .map(|heading| self.get_unit_index(self.document.get_line_span(heading.line).start));
        let weights: Vec<(usize, f32)> =
            units.map(|unit| (unit, sum_token_weights(tokens, self.masks[unit]))).collect();
        let max_weight = weights.iter().map(|entry| entry.1).fold(f32::MIN_POSITIVE, f32::max);
        weights.into_iter().filter(|entry| entry.1 >= max_weight).map(|entry| entry.0).collect()
    }

    /// Returns each sentence that contains one of `tokens`, with its coverage: the weighted fraction of `tokens` in it.
    /// A token that occurs only in adjacent sentences or in the sentence's headings counts half.
    fn compute_coverages(&self, tokens: &[ClauseToken]) -> Vec<(usize, f32)> {
        let total_weight: f32 = tokens.iter().map(|token| token.weight).sum();
        let compute_coverage = |mask: u64| sum_token_weights(tokens, mask) / total_weight;
        let direct_coverage = self
            .matching_units
            .iter()
            .map(|&unit| (unit, compute_coverage(self.masks[unit])))
            .filter(|entry| entry.1 > 0.0);
        direct_coverage
            .map(|(unit, direct_coverage)| {
                (unit, (direct_coverage + compute_coverage(self.get_context_terms(unit))) / 2.0)
            })
            .collect()
    }

    fn tokenize_mention(&self, mention: &Mention, query: &Query) -> Option<Vec<ClauseToken>> {
        let create_token = |terms: u64, word_count: f32| {
            let sentence_count = self.matching_units.iter().filter(|&&unit| self.masks[unit] & terms != 0).count();
            let inverse_frequency = ((self.masks.len() as f32 + 1.0) / (sentence_count.max(1) as f32 + 0.5)).ln();
            ClauseToken { terms, word_count, sentence_count, weight: word_count * inverse_frequency.max(0.1) }
        };
        if !mention.is_unspaced() {
            return Some(iter_set_bits(mention.terms).map(|bit| create_token(bit, 1.0)).collect());
        }
        // Many bigrams span two words, so a character counts as matched if either of its bigrams matches.
        let char_offsets: Vec<usize> =
            mention.text.char_indices().map(|entry| entry.0).chain([mention.text.len()]).collect();
        let get_char_window = |char_index: usize| {
            &mention.text
                [char_offsets[char_index.saturating_sub(1)]..char_offsets[(char_index + 2).min(char_offsets.len() - 1)]]
        };
        (0..char_offsets.len() - 1)
            .map(|char_index| Some(create_token(bits_of(get_char_window(char_index), query)?, 0.5)))
            .collect()
    }

    fn has_unspaced_text(&self) -> bool {
        // Han characters and kana start with one of these bytes.
        let count_lead_bytes = |chunk: &[u8]| chunk.iter().filter(|byte| matches!(byte, 0xE3..=0xE9)).count();
        self.document.text.as_bytes().chunks(256).step_by(4).any(|chunk| count_lead_bytes(chunk) >= 16)
    }

    fn count_matching_sentences(&self, terms: u64) -> usize {
        self.matching_units.iter().filter(|&&unit| self.masks[unit] & terms == terms).count()
    }

    /// Returns the term mask of `unit`, its adjacent sentences and its ancestor lines.
    fn get_context_terms(&self, unit: usize) -> u64 {
        let ancestors = self.markdown.ancestors.iter_ancestors(self.get_line_index(unit));
        let ancestors = ancestors.map(|line| self.get_unit_index(self.document.get_line_span(line).start));
        ancestors
            .chain(unit.saturating_sub(1)..self.masks.len().min(unit + 2))
            .fold(0, |mask, unit| mask | self.masks[unit])
    }

    /// Returns the spans that are needed to interpret `unit` as an answer to `clause`.
    fn get_passage_spans(&self, unit: usize, clause: &Clause) -> impl Iterator<Item = Span> {
        let document = self.document;
        let markdown = self.markdown;
        let get_block_span = |line: usize| {
            document.get_line_range_span(markdown.ancestors.find_block_range(line, usize::MAX).unwrap_or(line..line))
        };
        let line = self.get_line_index(unit);
        let units = unit.saturating_sub(PASSAGE_RADIUS)..self.masks.len().min(unit + PASSAGE_RADIUS + 1);
        let sentences_span = self.get_units_span(units.clone());
        // If the match is a heading, a table header or a list item, the answer is its entire child block.
        let child_block = (markdown.ancestors.get_parent(line + 1) == Some(line)).then(|| get_block_span(line));
        let is_small =
            |(depth, span): &(usize, Span)| span.len() <= SMALL_BLOCK_BYTES || (clause.wants_all && *depth == 0);
        let enclosing_block = markdown
            .ancestors
            .iter_ancestors(line)
            .map(get_block_span)
            .enumerate()
            .take_while(is_small)
            .last()
            .map(|entry| entry.1);
        // A table or an example that follows the sentence is part of the answer too.
        let next_block = markdown
            .find_block(document.find_line_index(sentences_span.end - 1))
            .map(|next_block| document.get_line_range_span(next_block.lines.clone()));
        // Comparing or filtering the rows of a table requires all of its rows.
        let table = markdown.find_block(line).filter(|table| table.is_table && !clause.asks_a_fact());
        let table = table.map(|table| document.get_line_range_span(table.lines.clone()));
        let blocks = [
            next_block.filter(|next_block| next_block.start > sentences_span.start),
            child_block,
            enclosing_block,
            table,
        ];
        self.get_sentence_spans(units).chain(blocks.into_iter().flatten())
    }

    /// Returns the sentences from `unit` up to the next heading, limited to about [`TRAILING_CONTEXT_BYTES`]. An answer
    /// often follows the sentence that introduces its subject, and does not repeat the subject.
    fn get_trailing_context(&self, unit: usize) -> Span {
        let start = self.sentence_offsets[unit] as usize;
        let headings = &self.markdown.headings;
        let next_heading = headings.get(headings.partition_point(|heading| heading.line <= self.get_line_index(unit)));
        let end = next_heading
            .map_or(self.document.frame.body.end, |heading| self.document.get_line_span(heading.line).start);
        self.get_units_span(unit..self.get_unit_index(end.min(start + TRAILING_CONTEXT_BYTES)).max(unit + 1))
    }

    /// Returns the span of `units`, and the spans of the lists and examples that they introduce.
    fn get_sentence_spans(&self, units: Span) -> impl Iterator<Item = Span> {
        let document = self.document;
        let span = self.get_units_span(units);
        let lines = document.find_line_index(span.start)..document.find_line_index(span.end);
        let introduced_blocks = lines.filter_map(|line| self.markdown.find_introduced_block(line, document));
        introduced_blocks.map(|lines| document.get_line_range_span(lines.start + 1..lines.end)).chain([span])
    }

    fn get_units_span(&self, units: Span) -> Span {
        self.sentence_offsets[units.start] as usize..self.sentence_offsets[units.end] as usize
    }

    fn get_unit_index(&self, offset: usize) -> usize {
        self.sentence_offsets.partition_point(|&start| start as usize <= offset) - 1
    }

    fn get_line_index(&self, unit: usize) -> usize {
        self.document.find_line_index(self.sentence_offsets[unit] as usize)
    }
}
