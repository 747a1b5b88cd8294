//! Logs, and any other plain lines. The selection unit is the line. A line is ranked by its proximity to a failure and
//! to the end of the log, the rarity of its words, and the query terms that it contains.

mod failure;
mod features;
mod ids;
mod recognition;
mod required_spans;
mod rows;
mod sections;
mod status_lines;

use features::{MIN_COMMON_COUNT, RowFeatures};
pub use recognition::get_event_ratio;
pub use rows::LogDocument;
use status_lines::SUMMARY_ROW_COUNT;
pub use status_lines::find_failure_line;

use super::content::{ContentFormat, ParsedContent, fill_selection};
use super::detection::FormatParser;
use crate::extract::Span;
use crate::extract::confidence::Completeness;
use crate::extract::hits::find_hits;
use crate::extract::line_prefix::get_timestamp_length;
use crate::extract::phrases::speaks_of_failure;
use crate::extract::query::Query;
use crate::extract::ranking::{self, Ranking};
use crate::extract::selection::{MarkerDetail, Selection};

pub const PARSER: FormatParser = FormatParser {
    matches_file_name: |input| input.has_extension(&recognition::EXTENSIONS),
    matches_content: recognition::has_event_records,
    parse: |input| Ok(Some(Box::new(LogDocument::new(input)))),
};

const NAMED_ROWS_BUDGET_RATIO: f32 = 0.08;
const FAILURES_BUDGET_RATIO: f32 = 0.12;
/// A row below this weighted severity is a warning, or a failure that is repeated throughout the log.
const MIN_PRIORITY_SEVERITY: f32 = 0.25;
/// A row whose template repeats this often is routine. It gets failure proximity only if it is adjacent to a failure.
const ROUTINE_REPEAT_COUNT: u32 = 30;
/// A row with a common template is omitted if its relevance is below this value.
const MIN_RELEVANCE: f32 = 0.3;
const TAIL_BUDGET_RATIO: f32 = 0.15;
/// A match that scores below this value contains only terms that are frequent in the log.
const MIN_SIGNIFICANT_SCORE: f32 = 2.0;
/// The minimum line count for a marker to describe the omitted lines as similar.
const MIN_SIMILAR_LINES: usize = 5;

impl LogDocument<'_> {
    fn keep_row(&self, row: usize, selection: &mut Selection) -> bool {
        let span = self.get_rows_span(row..row + 1);
        selection.is_all_shown(span.clone()) || self.keep_with_ancestors(span, selection)
    }

    /// Returns whether `row` continues the previous row, as a stack frame or a diff line does.
    fn is_continuation_row(&self, row: usize) -> bool {
        let text = &self.document.plain.as_bytes()[self.get_rows_span(row..row + 1)];
        let text = if self.document.is_numbered() {
            self.document.get_line_content(row).as_bytes()
        } else {
            &text[get_timestamp_length(text)..]
        };
        matches!(text, [b' ' | b'\t' | b'+' | b'-' | b'@', ..])
    }

    /// Returns the proximity of each of `rows` to a failure or to the end of the log, from 0 to about 3.
    fn compute_failure_proximity(&self, rows: &[RowFeatures], severities: &[f32]) -> Vec<f32> {
        let row_count = self.row_count() as f32;
        // Later errors get more weight, since a run often recovers from an early one.
        let apply_recency_weight =
            |(row, severity): (usize, &f32)| severity * (0.5 + 0.5 * ((row + 1) as f32 / row_count).powi(2));
        let mut short_range_scores: Vec<f32> = severities.iter().enumerate().map(apply_recency_weight).collect();
        let mut long_range_scores = short_range_scores.clone();
        // A stack trace or a diff follows its failure, so the score decays more slowly in that direction.
        ranking::propagate_scores(&mut short_range_scores, 0.75, 0.88);
        ranking::propagate_scores(&mut long_range_scores, 0.96, 0.96);
        let mut trace_score = 0.0_f32;
        let compute_proximity = |(index, row): (usize, &RowFeatures)| {
            // A failure's score extends to the end of its stack trace, regardless of length.
            trace_score = severities[index].max(if trace_score > 0.1 && self.is_continuation_row(index) {
                trace_score * 0.99
            } else {
                0.0
            });
            let context_score = long_range_scores[index] + 0.6 / (1.0 + (row_count - index as f32) / 60.0);
            (short_range_scores[index]
                + if row.repeat_count < ROUTINE_REPEAT_COUNT || trace_score > 0.0 { context_score } else { 0.0 })
            .max(1.6 * trace_score)
        };
        rows.iter().enumerate().map(compute_proximity).collect()
    }

    /// Returns the score of each of `rows`. A row with a common template scores 0 unless it is near a failure or match.
    fn compute_row_scores(&self, rows: &[RowFeatures], proximities: &[f32], mut match_scores: Vec<f32>) -> Vec<f32> {
        ranking::propagate_scores(&mut match_scores, 0.6, 0.7);
        let compute_score = |(index, row): (usize, &RowFeatures)| {
            let relevance = proximities[index] + match_scores[index];
            let novelty = 0.3 * f32::from(row.is_rare) + 0.3 / (row.repeat_count as f32).sqrt();
            let benefit = relevance + novelty + 0.3 * (index + 1) as f32 / rows.len() as f32;
            let cost = 1.0 + self.get_rows_span(index..index + 1).len() as f32 / 500.0;
            if relevance < MIN_RELEVANCE && row.repeat_count >= MIN_COMMON_COUNT { 0.0 } else { benefit / cost }
        };
        rows.iter().enumerate().map(compute_score).collect()
    }
}

/// Returns the severity of each of `rows`, discounted for non-fatal log levels and for repetition.
fn compute_weighted_severities(rows: &[RowFeatures]) -> Vec<f32> {
    // One over the fourth root.
    let compute_discount = |count: usize| (count as f32).sqrt().sqrt().recip();
    let non_fatal_weight =
        0.6 * compute_discount(rows.iter().filter(|row| row.is_non_fatal && row.severity > 0.0).count());
    let get_weighted_severity = |row: &RowFeatures| match row.severity {
        0.0 => 0.0,
        severity if row.is_non_fatal => severity * non_fatal_weight,
        severity => severity * compute_discount(row.repeat_count as usize),
    };
    rows.iter().map(get_weighted_severity).collect()
}

impl ParsedContent for LogDocument<'_> {
    fn format(&self) -> ContentFormat {
        ContentFormat::Log
    }

    fn is_log(&self) -> bool {
        recognition::is_log(&self.detection_input)
    }

    fn get_status_lines(&self) -> Vec<Span> {
        if self.is_log() { status_lines::find_status_lines(self) } else { Vec::new() }
    }

    fn visit_ancestors(&self, span: &Span, visit: &mut dyn FnMut(Span)) {
        self.ancestors.add_ancestor_spans(self.document, span, visit);
    }

    fn keep_skeleton(&self, selection: &mut Selection) {
        // Reserve capacity for the similar-line counts in markers.
        selection.set_detail(MarkerDetail::Counts, selection.remaining_bytes() / 100);
        let tail_rows = (0..self.row_count()).rev().take(SUMMARY_ROW_COUNT);
        selection.run_with_budget_fraction(TAIL_BUDGET_RATIO, |selection| {
            fill_selection(selection, tail_rows, |row, selection| self.keep_row(row, selection))
        });
    }

    fn keep_relevant(&self, query: &Query, selection: &mut Selection) -> Completeness {
        let rows = features::extract_row_features(self.document, &self.row_offsets);
        let severities = compute_weighted_severities(&rows);
        let proximities = self.compute_failure_proximity(&rows, &severities);
        let mut ranking = Ranking::new(query, find_hits(self.document, query), self.row_offsets.iter().copied());
        let span_finder = required_spans::LogSpanFinder::new(self, &rows, &proximities, query, &ranking);
        let completeness =
            span_finder.find_required_spans().map_or(Completeness::Guesses, |(spans, expected_completeness)| {
                self.keep_required_spans(&spans, expected_completeness, selection)
            });
        if matches!(completeness, Completeness::Matches(_)) {
            return completeness;
        }

        // A task such as "why did the build fail?" shares terms with a log only by chance, so matches get a low weight.
        let is_about_failure = speaks_of_failure(query.task) || speaks_of_failure(query.intent);
        let mut match_scores = ranking.score_units();
        let scale =
            if is_about_failure { 0.3 } else { 5.0 } / ranking::get_max_score(&match_scores).max(MIN_SIGNIFICANT_SCORE);
        match_scores.iter_mut().for_each(|score| *score *= scale);
        let try_keep_row = |row: usize, selection: &mut Selection| self.keep_row(row, selection);
        selection.run_with_budget_fraction(NAMED_ROWS_BUDGET_RATIO, |selection| {
            fill_selection(selection, span_finder.find_rows_with_names(), try_keep_row)
        });
        // Keep the failure rows first; otherwise the context of late failures would displace the early failures.
        selection.run_with_budget_fraction(FAILURES_BUDGET_RATIO, |selection| {
            fill_selection(selection, ranking::rank_by_score(&severities, MIN_PRIORITY_SEVERITY), try_keep_row)
        });
        fill_selection(
            selection,
            ranking::rank_by_score(&self.compute_row_scores(&rows, &proximities, match_scores), 0.0),
            try_keep_row,
        );
        completeness
    }

    fn describe_gap(&self, gap: &Span, _: MarkerDetail) -> Option<String> {
        // File lines are never described as similar: they may differ in exactly the number that is to be edited.
        if self.document.is_numbered() {
            return None;
        }
        let mut lines = self.document.plain[gap.clone()].split_inclusive('\n');
        let first_line = lines.next()?;
        let line_count = lines
            .try_fold(1, |line_count, line| features::have_same_template(first_line, line).then_some(line_count + 1))?;
        (line_count >= MIN_SIMILAR_LINES).then(|| format!("{line_count} similar lines"))
    }
}
