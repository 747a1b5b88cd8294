//! Prose. The selection unit is the sentence. Its ancestors are its headings, list items, table header or code fences.

mod markdown;
mod required_spans;
mod sentences;

use markdown::MarkdownStructure;

use super::content::{ContentFormat, ParsedContent, fill_selection};
use super::detection::{DetectionInput, FormatParser};
use super::log::get_event_ratio;
use crate::extract::Span;
use crate::extract::confidence::Completeness;
use crate::extract::document::Document;
use crate::extract::hits::find_hits;
use crate::extract::query::Query;
use crate::extract::ranking::{self, Ranking};
use crate::extract::selection::Selection;
use crate::harness::frame::FrameFormat;

pub const PARSER: FormatParser = FormatParser {
    matches_file_name: |input| input.has_extension(&["md", "markdown", "mdx", "rst", "adoc", "tex"]),
    matches_content: is_likely_prose,
    parse: |input| {
        Ok(Some(Box::new(ProseDocument {
            document: input.document,
            markdown: MarkdownStructure::parse(input.document),
        })))
    },
};

const HEADINGS_BUDGET_RATIO: f32 = 0.2;
/// A sentence that scores below this fraction of the highest score is omitted.
const MIN_SCORE_RATIO: f32 = 0.02;
/// Replaces `MIN_SCORE_RATIO` when the excerpt is already confident.
const CONFIDENT_MIN_SCORE_RATIO: f32 = 0.15;

pub struct ProseDocument<'d> {
    document: &'d Document<'d>,
    markdown: MarkdownStructure,
}

fn is_likely_prose(input: &DetectionInput) -> bool {
    // Measure in bytes, since a paragraph is one long line among short ones.
    let (total_bytes, prose_bytes) = input.iter_sample_lines().fold((0, 0), |(total_bytes, prose_bytes), line| {
        (total_bytes + line.len(), prose_bytes + line.len() * usize::from(is_prose_line(line)))
    });
    let is_web = input.document.frame.format == FrameFormat::Web;
    (2 * prose_bytes > total_bytes
        || is_web
        || (input.has_headings() && input.get_matching_ratio(|line| line.trim_ascii_start().starts_with(['*', '-', '#'])) > 0.2))
        && !input.has_timestamps()
        // Linter diagnostics and test names also resemble sentences.
        && (is_web || get_event_ratio(input) < 0.5)
}

/// Returns whether `line` is long and consists mostly of words, or is a row of a Markdown table.
fn is_prose_line(line: &str) -> bool {
    let line = line.trim_ascii_start();
    let text_byte_count = line
        .bytes()
        .filter(|&byte| byte.is_ascii_lowercase() | (byte == b' ') | (byte == b',') | !byte.is_ascii())
        .count();
    (line.starts_with("| ") && line.ends_with(" |")) || (line.len() >= 60 && text_byte_count * 100 >= line.len() * 86)
}

impl ProseDocument<'_> {
    /// Returns the score of each sentence, based on the terms in it, in adjacent sentences and in its heading.
    fn compute_sentence_scores(&self, sentence_offsets: &[u32], ranking: &mut Ranking) -> Vec<f32> {
        let base_scores = ranking.score_units();
        let mut proximity_scores = base_scores.clone();
        ranking::propagate_scores(&mut proximity_scores, 0.7, 0.8);
        let score = |unit: usize| {
            let window = unit.saturating_sub(1)..base_scores.len().min(unit + 2);
            let has_match = base_scores[window.clone()].iter().any(|&score| score > 0.0);
            base_scores[unit]
                + if has_match { 0.8 * ranking.score_range(window) } else { 0.0 }
                + 0.6 * proximity_scores[unit]
        };
        let mut scores: Vec<f32> = (0..base_scores.len()).map(score).collect();

        let get_sentence_index = |line: usize| {
            sentence_offsets.partition_point(|&start| start <= self.document.get_line_offsets()[line]) - 1
        };
        let heading_units: Vec<usize> = self
            .markdown
            .headings
            .iter()
            .map(|heading| get_sentence_index(heading.line))
            .chain([base_scores.len()])
            .collect();
        for &[start, end] in heading_units.array_windows().filter(|&&[start, _]| base_scores[start] > 0.0) {
            for (distance, score) in scores[start..end].iter_mut().enumerate() {
                *score += base_scores[start] * (0.15 + 0.5 / (1.0 + 0.3 * distance as f32));
            }
        }
        for (score, &[start, end]) in scores.iter_mut().zip(sentence_offsets.array_windows()) {
            *score /= (1.0 + (end - start) as f32 / 400.0).sqrt();
        }
        scores
    }
}

impl ParsedContent for ProseDocument<'_> {
    fn format(&self) -> ContentFormat {
        ContentFormat::Prose
    }

    fn visit_ancestors(&self, span: &Span, visit: &mut dyn FnMut(Span)) {
        let (first_line, last_line) =
            (self.document.find_line_index(span.start), self.document.find_line_index(span.end - 1));
        if self.markdown.find_block(first_line).is_some() {
            visit(self.document.get_line_prefix_span(first_line, span.start));
        }
        for ancestor in self.markdown.ancestors.iter_ancestors(first_line) {
            let is_table_header = self.markdown.find_block(ancestor).is_some_and(|block| block.is_table);
            visit(if is_table_header {
                self.document.get_line_span(ancestor)
            } else {
                self.document.get_first_row_span(ancestor)
            });
        }
        if let Some(fenced_block) = self.markdown.find_block(last_line).filter(|block| !block.is_table) {
            visit(self.document.get_first_row_span(fenced_block.lines.end - 1));
        }
    }

    fn keep_skeleton(&self, selection: &mut Selection) {
        // Keep all headings of a level or none, since a partial list would appear complete.
        let keep_level = |level: usize, selection: &mut Selection| {
            let headings = self.markdown.headings.iter().filter(|heading| heading.level == level);
            selection.keep_spans(headings.map(|heading| self.document.get_line_span(heading.line)))
        };
        selection.run_with_budget_fraction(HEADINGS_BUDGET_RATIO, |selection| {
            (1..=6).all(|level| keep_level(level, selection))
        });
    }

    fn keep_relevant(&self, query: &Query, selection: &mut Selection) -> Completeness {
        let sentence_offsets = sentences::find_sentence_offsets(self.document);
        let mut ranking = Ranking::new(query, find_hits(self.document, query), sentence_offsets.iter().copied());
        let required_spans =
            required_spans::find_required_spans(self.document, &self.markdown, &sentence_offsets, query, &ranking);
        let completeness = required_spans.map_or(Completeness::Guesses, |(spans, expected_completeness)| {
            self.keep_required_spans(&spans, expected_completeness, selection)
        });
        let scores = self.compute_sentence_scores(&sentence_offsets, &mut ranking);
        let min_score = ranking::get_max_score(&scores)
            * if completeness.is_confident() { CONFIDENT_MIN_SCORE_RATIO } else { MIN_SCORE_RATIO };
        fill_selection(selection, ranking::rank_by_score(&scores, min_score), |unit, selection| {
            let span = sentence_offsets[unit] as usize..sentence_offsets[unit + 1] as usize;
            selection.is_all_shown(span.clone()) || self.keep_with_ancestors(span, selection)
        });
        completeness
    }
}
