//! Search results, from the `grep` tool or from `grep` and `rg` in a shell. The selection unit is the match. Gap
//! markers list the omitted files and line numbers, so the excerpt is also an index of the full result.

mod matches;
mod relevance;
mod rows;

use std::fmt::Write;

use matches::{SearchDocument, SearchFile, SearchRow};
use rows::has_shell_rows;

use super::content::{ContentFormat, ParsedContent, fill_selection};
use super::detection::FormatParser;
use crate::extract::Span;
use crate::extract::confidence::Completeness;
use crate::extract::query::Query;
use crate::extract::ranking;
use crate::extract::selection::{MarkerDetail, Selection};
use crate::harness::frame::FrameFormat;

pub const PARSER: FormatParser = FormatParser {
    matches_file_name: |input| input.document.frame.format == FrameFormat::Grep,
    matches_content: has_shell_rows,
    parse: |input| Ok(SearchDocument::parse(input.document).map(|search| Box::new(search) as _)),
};

/// The maximum fraction of the remaining capacity that the index may use, with line numbers and without them.
const FULL_INDEX_BUDGET_RATIO: f32 = 0.3;
const PATH_INDEX_BUDGET_RATIO: f32 = 0.7;

impl SearchDocument<'_> {
    /// Returns the estimated size of the path and the match count of `file` in the index.
    fn estimate_index_entry_bytes(&self, file: &SearchFile) -> usize {
        file.path.len() + "; (12) ".len()
    }

    /// Keeps `span` of `row`. A kept row is removed from the index, which releases its reserved bytes.
    fn keep_row(&self, row: &SearchRow, span: Span, selection: &mut Selection) -> bool {
        let file = &self.files[row.file_index];
        let is_omitted = |line: usize| !selection.is_byte_shown(self.document.get_line_span(line).start);
        let is_number_indexed = row.is_match && selection.detail() == MarkerDetail::Full && is_omitted(row.line_index);
        let is_path_indexed = selection.detail() != MarkerDetail::Counts && file.header_line.is_some_and(is_omitted);
        let is_kept = self.keep_with_ancestors(span, selection);
        if is_kept {
            selection.release_detail(
                usize::from(is_number_indexed) * (row.line_number.len() + 1)
                    + usize::from(is_path_indexed) * file.path.len(),
            );
        }
        is_kept
    }
}

impl ParsedContent for SearchDocument<'_> {
    fn format(&self) -> ContentFormat {
        ContentFormat::Search
    }

    fn keep_skeleton(&self, selection: &mut Selection) {
        let path_bytes: usize = self.files.iter().map(|file| self.estimate_index_entry_bytes(file)).sum();
        let line_number_bytes: usize =
            self.rows.iter().filter(|row| row.is_match).map(|row| row.line_number.len() + 1).sum();
        let tiers = [
            (MarkerDetail::Full, path_bytes + line_number_bytes, FULL_INDEX_BUDGET_RATIO),
            (MarkerDetail::Outer, path_bytes, PATH_INDEX_BUDGET_RATIO),
        ];
        let selected_tier = tiers
            .into_iter()
            .find(|&(_, byte_count, budget_ratio)| {
                byte_count as f32 <= budget_ratio * selection.remaining_bytes() as f32
            })
            .map(|tier| (tier.0, tier.1));
        let (detail, byte_count) = selected_tier.unwrap_or((MarkerDetail::Counts, selection.remaining_bytes() / 20));
        selection.set_detail(detail, byte_count);
    }

    fn visit_ancestors(&self, span: &Span, visit: &mut dyn FnMut(Span)) {
        let line = self.document.find_line_index(span.start);
        visit(self.document.get_line_prefix_span(line, span.start));
        if let Some(header_line) = self.find_row(line).and_then(|row| self.files[row.file_index].header_line) {
            visit(self.document.get_line_span(header_line));
        }
    }

    fn keep_with_context(&self, span: Span, selection: &mut Selection) -> bool {
        match self.find_row(self.document.find_line_index(span.start)) {
            Some(row) => self.keep_row(row, span, selection),
            None => self.keep_with_ancestors(span, selection),
        }
    }

    fn keep_relevant(&self, query: &Query, selection: &mut Selection) -> Completeness {
        fill_selection(selection, ranking::rank_by_score(&self.compute_row_scores(query), 0.0), |row, selection| {
            self.keep_row(&self.rows[row], self.document.get_line_span(self.rows[row].line_index), selection)
        });
        // Never confident: the relevance of a match depends on code semantics, which term counts do not capture.
        Completeness::Guesses
    }

    fn describe_gap(&self, gap: &Span, detail: MarkerDetail) -> Option<String> {
        let matches: Vec<&SearchRow> = self.get_rows_in_span(gap).iter().filter(|row| row.is_match).collect();
        let file_groups = matches.chunk_by(|first, second| first.file_index == second.file_index);
        if detail == MarkerDetail::Counts {
            let file_count = file_groups.count();
            return (file_count > 1).then(|| format!("{} matches in {file_count} files", matches.len()));
        }
        let mut index = String::new();
        for rows in file_groups {
            let file = &self.files[rows[0].file_index];
            let is_header_before_gap =
                file.header_line.is_some_and(|header_line| self.document.get_line_span(header_line).start < gap.start);
            index.push_str(if index.is_empty() { "" } else { "; " });
            if !(is_header_before_gap || file.path.is_empty()) {
                index.extend([file.path, " "]);
            }
            let _ = write!(index, "({})", rows.len());
            if detail == MarkerDetail::Full {
                index.extend(
                    rows.iter()
                        .enumerate()
                        .flat_map(|(row_index, row)| [if row_index == 0 { " " } else { "," }, row.line_number]),
                );
            }
        }
        (!index.is_empty()).then_some(index)
    }
}
