//! Finds the rows that a log excerpt must include to be confident.

use super::failure::FAILURE_SEVERITY;
use super::features::{MIN_COMMON_COUNT, RowFeatures, have_same_template};
use super::ids;
use super::rows::LogDocument;
use crate::extract::Span;
use crate::extract::clauses::{Clause, Form, Mention, clauses_of};
use crate::extract::confidence::{Completeness, TermMasks};
use crate::extract::phrases::speaks_of_failure;
use crate::extract::query::Query;
use crate::extract::ranking::Ranking;

/// For a failure repeated with different numbers, only this many first and last occurrences are required.
const REQUIRED_REPEAT_COUNT: u32 = 3;
/// The number of context rows on each side of a match; the outcome is often reported on an adjacent line.
const CONTEXT_ROWS: usize = 2;
/// The maximum number of rows searched in each direction for the boundary of a multi-line entry.
const MAX_ENTRY_ROWS: usize = 60;
/// A name that occurs in more rows than this does not identify any of them.
const MAX_MENTIONS: usize = 12;
/// A row with at least this failure proximity is part of the failure report, such as a stack frame.
const MIN_FAILURE_PROXIMITY: f32 = 0.8;
/// A row with at least this severity may answer a question such as "which requests failed?".
const POSSIBLE_FAILURE_SEVERITY: f32 = 0.5;

/// Finds the required spans of a log from its row features and, if the task is a question, its clauses.
pub struct LogSpanFinder<'c> {
    log: &'c LogDocument<'c>,
    rows: &'c [RowFeatures],
    proximity: &'c [f32],
    question: Option<(Vec<Clause<'c>>, TermMasks)>,
    query: &'c Query<'c>,
}

impl<'c> LogSpanFinder<'c> {
    pub fn new(
        log: &'c LogDocument,
        rows: &'c [RowFeatures],
        proximity: &'c [f32],
        query: &'c Query,
        ranking: &Ranking,
    ) -> Self {
        let question = clauses_of(query)
            .and_then(|clauses| Some((clauses, Self::build_term_masks(log, ranking.build_term_masks(query)?))));
        Self { log, rows, proximity, question, query }
    }

    /// Returns the spans that cover every clause of the task, and the completeness of an excerpt that includes them.
    pub fn find_required_spans(&self) -> Option<(Vec<Span>, Completeness)> {
        let mut is_required = vec![false; self.rows.len()];
        let Some((clauses, term_masks)) = &self.question else {
            // A long task is an instruction, not a question. If it mentions a failure, the log's failures cover it.
            if self.query.is_question() || !speaks_of_failure(self.query.task) {
                return None;
            }
            self.require_failures(false, &mut is_required)?;
            return Some((self.build_spans(&is_required), Completeness::Failures));
        };
        let (failure_clauses, lookup_clauses): (Vec<&Clause>, Vec<&Clause>) =
            clauses.iter().partition(|clause| clause.is_about_failure || clause.orders_a_run);
        let mut completeness = Completeness::Failures;
        if failure_clauses.is_empty() || lookup_clauses.iter().any(|clause| !clause.has_only_grammar) {
            let referenced_rows = term_masks.find_required_units(lookup_clauses)?;
            referenced_rows.iter().for_each(|&row| self.require_with_context(row, &mut is_required));
            if !term_masks.are_records {
                self.require_related_rows(&referenced_rows, &mut is_required)?;
            }
            if failure_clauses.is_empty() {
                completeness = Completeness::Matches(referenced_rows.len());
            }
        }
        for clause in &failure_clauses {
            // The clause must be about a failure that the log reports. "Fix the slow page" is not.
            let is_reported =
                clause.names_a_run() || clause.mentions.iter().any(|mention| self.is_near_failure(mention, term_masks));
            if !is_reported || clause.compares || clause.may_mend_something_else() {
                return None;
            }
            self.require_failures(clause.form == Form::Several, &mut is_required)?;
            if !clause.names_a_run() {
                self.require_related_rows(&self.find_rows_with_names(), &mut is_required)?;
            }
        }
        self.find_rows_with_names().into_iter().for_each(|row| is_required[row] = true);
        Some((self.build_spans(&is_required), completeness))
    }

    /// Returns the rows that contain a name from the task; for a frequent name, only those that may report a failure.
    /// They are required because "what failed at 14:32?" is not answered by a similar failure at another time.
    pub fn find_rows_with_names(&self) -> Vec<usize> {
        let Some((clauses, term_masks)) = &self.question else { return Vec::new() };
        let names = clauses.iter().flat_map(|clause| &clause.mentions).filter(|mention| mention.is_name);
        let find_rows = |name: &Mention| {
            let terms = name.terms;
            let is_rare = term_masks.find_units_with_terms(terms).nth(MAX_MENTIONS).is_none();
            term_masks
                .find_units_with_terms(terms)
                .filter(move |&row| is_rare || self.rows[row].severity >= POSSIBLE_FAILURE_SEVERITY)
        };
        names.flat_map(find_rows).collect()
    }

    fn is_near_failure(&self, mention: &Mention, term_masks: &TermMasks) -> bool {
        // A run of unspaced characters may be several words, of which one match is sufficient.
        let contains_mention =
            |mask: u64| mask & mention.terms != 0 && (mention.is_unspaced() || mention.terms & !mask == 0);
        let is_near = |row: usize| {
            self.rows[row].severity >= POSSIBLE_FAILURE_SEVERITY || self.proximity[row] >= MIN_FAILURE_PROXIMITY
        };
        (0..self.rows.len()).any(|row| contains_mention(term_masks.unit_masks[row]) && is_near(row))
    }

    /// Builds the term masks of `log` from `masks`. Terms in a table header label the columns and identify no row.
    fn build_term_masks(log: &LogDocument, mut masks: Vec<u64>) -> TermMasks {
        let last_line = (0..log.document.line_count()).rfind(|&line| !log.document.get_line_content(line).is_empty());
        let has_header = last_line.and_then(|line| log.ancestors.get_parent(line)) == Some(0);
        let labels = if has_header { masks.first_mut().map_or(0, std::mem::take) } else { 0 };
        TermMasks {
            unit_masks: masks,
            label_mask: labels,
            anchor_mask: if has_header { 0 } else { u64::MAX },
            are_records: has_header,
        }
    }

    fn require_with_context(&self, row: usize, is_required: &mut [bool]) {
        let document = self.log.document;
        let line = document.find_line_index(self.log.row_offsets[row] as usize);
        let block = document
            .get_line_range_span(self.log.ancestors.find_block_range(line, usize::MAX).unwrap_or(line..line + 1));
        let get_row_index = |offset: usize| self.log.row_offsets.partition_point(|&start| (start as usize) < offset);
        let rows = get_row_index(block.start).saturating_sub(CONTEXT_ROWS)
            ..self.rows.len().min(get_row_index(block.end) + CONTEXT_ROWS);
        is_required[rows].fill(true);
        is_required[self.find_entry_rows(row)].fill(true);
    }

    /// Returns the rows between the nearest rows with the same first token as `row`. They contain the rest of a
    /// multi-line entry, such as a message with its stack trace, or a record with one field per line.
    fn find_entry_rows(&self, row: usize) -> Span {
        let get_first_token = |row: usize| {
            let text = self.log.document.plain[self.log.get_rows_span(row..row + 1)].trim_ascii_start();
            text.split([' ', ':', '=']).next().unwrap_or(text)
        };
        let has_same_prefix = |&other_row: &usize| {
            have_same_template(get_first_token(row), get_first_token(other_row))
                && !get_first_token(other_row).is_empty()
        };
        let search_range = row.saturating_sub(MAX_ENTRY_ROWS)..self.rows.len().min(row + MAX_ENTRY_ROWS);
        let previous_entry = (search_range.start..row).rfind(has_same_prefix);
        let next_entry = (row + 1..search_range.end).find(has_same_prefix);
        if previous_entry.is_none() && next_entry.is_none() {
            return row..row;
        }
        previous_entry.map_or(search_range.start, |previous_entry| previous_entry + 1)
            ..next_entry.unwrap_or(search_range.end)
    }

    /// Marks in `is_required` the rows that may relate to `referenced_rows` without query terms: rows that share an id
    /// with them, such as a request id, and rare rows. Returns `None` if there are too many ids to search for.
    fn require_related_rows(&self, referenced_rows: &[usize], is_required: &mut [bool]) -> Option<()> {
        self.rows.iter().zip(&mut *is_required).for_each(|(row, is_required)| *is_required |= row.is_rare);
        ids::find_rows_with_shared_ids(self.log, referenced_rows)?.into_iter().for_each(|row| is_required[row] = true);
        Some(())
    }

    /// Marks in `is_required` each distinct failure with its context, each rare row, and the last occurrence of each
    /// repeated warning. Returns `None` if the log reports no failure.
    fn require_failures(&self, include_repeats: bool, is_required: &mut [bool]) -> Option<()> {
        let is_failure = |row: &RowFeatures| row.severity >= FAILURE_SEVERITY && !row.is_non_fatal;
        if !self.rows.iter().any(is_failure) {
            return None;
        }
        for ((row, proximity), is_required) in self.rows.iter().zip(self.proximity).zip(is_required) {
            let is_distinct = row.repeat_index < REQUIRED_REPEAT_COUNT
                || row.repeat_count - row.repeat_index <= REQUIRED_REPEAT_COUNT;
            *is_required |= row.is_rare
                || *proximity >= MIN_FAILURE_PROXIMITY
                || (is_failure(row) && is_distinct)
                || (row.is_warning && row.repeat_count >= MIN_COMMON_COUNT && row.repeat_index + 1 == row.repeat_count)
                || (include_repeats && row.severity >= POSSIBLE_FAILURE_SEVERITY);
        }
        Some(())
    }

    fn build_spans(&self, is_required: &[bool]) -> Vec<Span> {
        let mut spans = Vec::new();
        let mut first_row = 0;
        for run in is_required.chunk_by(|row, next| row == next) {
            if run[0] {
                spans.push(self.log.get_rows_span(first_row..first_row + run.len()));
            }
            first_row += run.len();
        }
        spans
    }
}
