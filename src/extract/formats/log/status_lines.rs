//! Finds the rows that report the status of a run. Repeats keep them, and a fold record quotes one.

use super::features::{self, RowFeatures};
use super::rows::LogDocument;
use crate::extract::Span;
use crate::extract::document::Document;

/// The number of trailing rows that are treated as the summary of a log.
pub const SUMMARY_ROW_COUNT: usize = 6;
/// The minimum severity of a row that reports or explains a failure, as "expected 3" does.
const FAILURE_DETAIL_SEVERITY: f32 = 0.5;

/// Returns the spans of the failure rows and the summary rows of `log`.
pub fn find_status_lines(log: &LogDocument) -> Vec<Span> {
    let rows = features::extract_row_features(log.document, &log.row_offsets);
    let is_status_line = |&index: &usize| {
        index + SUMMARY_ROW_COUNT >= rows.len() || get_effective_severity(&rows[index]) >= FAILURE_DETAIL_SEVERITY
    };
    (0..rows.len()).filter(is_status_line).map(|row| log.get_rows_span(row..row + 1)).collect()
}

/// Returns the first line with the highest severity in a failed command's `output`, or else the last non-blank line.
pub fn find_failure_line(output: &str) -> &str {
    let document = Document::new(output, output.len());
    let rows = features::extract_row_features(&document, document.get_line_offsets());
    let iter_lines_reversed = || (0..rows.len()).rev().filter(|&line| !document.get_line_content(line).is_empty());
    let failure_lines =
        iter_lines_reversed().filter(|&line| get_effective_severity(&rows[line]) >= FAILURE_DETAIL_SEVERITY);
    let most_severe_line =
        failure_lines.max_by(|&first, &second| rows[first].severity.total_cmp(&rows[second].severity));
    most_severe_line.or_else(|| iter_lines_reversed().next()).map_or("", |line| &output[document.get_line_span(line)])
}

/// Returns the severity of `row`, or 0 if its log level is non-fatal.
fn get_effective_severity(row: &RowFeatures) -> f32 {
    if row.is_non_fatal { 0.0 } else { row.severity }
}
