//! A unified diff, or a history of diffs. The selection unit is the hunk; its ancestors are its file and its commit.

use super::content::{ContentFormat, ParsedContent, fill_selection};
use super::detection::{DetectionInput, FormatParser};
use crate::extract::Span;
use crate::extract::ancestors::AncestorIndex;
use crate::extract::clauses::clauses_of;
use crate::extract::confidence::{Completeness, TermMasks};
use crate::extract::document::Document;
use crate::extract::hits::find_hits;
use crate::extract::query::Query;
use crate::extract::ranking::{self, Ranking};
use crate::extract::selection::Selection;

pub const PARSER: FormatParser = FormatParser {
    matches_file_name: |input| input.has_extension(&["diff", "patch"]),
    matches_content: has_hunks,
    parse: |input| Ok(DiffDocument::parse(input.document).map(|diff| Box::new(diff) as _)),
};

const HEADERS_BUDGET_RATIO: f32 = 0.6;
/// A new file is a single hunk, so a longer hunk is ranked in chunks of this many lines.
const MAX_UNIT_LINES: usize = 40;

/// The kind of a diff line, ordered from outermost to innermost.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
enum DiffLineKind {
    Commit,
    /// `diff --git`, or `---` where there is no such line.
    File,
    /// The `+++` after such a `---`.
    NewFileName,
    /// `@@`.
    HunkHeader,
    /// The remaining lines of a file header, or a commit message.
    Metadata,
    Change,
}

pub struct DiffDocument<'d> {
    document: &'d Document<'d>,
    line_kinds: Vec<DiffLineKind>,
    ancestors: AncestorIndex,
    /// The first line index of each unit, followed by the line count.
    unit_boundaries: Vec<usize>,
}

fn has_hunks(input: &DetectionInput) -> bool {
    let has_prefix = |line: usize, prefix: &str| input.document.get_line_content(line).starts_with(prefix);
    (1..input.document.line_count().min(400)).any(|line| has_prefix(line, "@@") && has_prefix(line - 1, "+++ "))
}

impl<'d> DiffDocument<'d> {
    /// Parses `document`. Returns `None` unless hunk lines make up more than a third of it.
    fn parse(document: &'d Document<'d>) -> Option<Self> {
        let line_count = document.line_count();
        let has_prefix =
            |line: usize, prefix: &str| line < line_count && document.get_line_content(line).starts_with(prefix);
        let mut line_kinds = Vec::with_capacity(line_count);
        let mut unit_boundaries = vec![0];
        let mut is_in_git_header = false;
        for line in 0..line_count {
            let is_in_hunk = matches!(line_kinds.last(), Some(DiffLineKind::HunkHeader | DiffLineKind::Change));
            let line_kind = match document.plain.as_bytes().get(document.get_content_offset(line)) {
                Some(b'-')
                    if !is_in_git_header
                        && has_prefix(line, "--- ")
                        && has_prefix(line + 1, "+++ ")
                        && has_prefix(line + 2, "@@") =>
                {
                    DiffLineKind::File
                }
                Some(b'+') if !is_in_git_header && line_kinds.last() == Some(&DiffLineKind::File) => {
                    DiffLineKind::NewFileName
                }
                None | Some(b' ' | b'+' | b'-' | b'\\' | b'\r' | b'\n') if is_in_hunk => DiffLineKind::Change,
                _ if has_prefix(line, "@@") => DiffLineKind::HunkHeader,
                _ if has_prefix(line, "diff ") => DiffLineKind::File,
                _ if has_prefix(line, "commit ") || has_prefix(line, "From ") => DiffLineKind::Commit,
                _ => DiffLineKind::Metadata,
            };
            is_in_git_header = if line_kind == DiffLineKind::File {
                has_prefix(line, "diff ")
            } else {
                is_in_git_header && line_kind == DiffLineKind::Metadata
            };
            let is_long = line - unit_boundaries[unit_boundaries.len() - 1] >= MAX_UNIT_LINES;
            if line > 0
                && (is_long
                    || matches!(line_kind, DiffLineKind::Commit | DiffLineKind::File | DiffLineKind::HunkHeader))
            {
                unit_boundaries.push(line);
            }
            line_kinds.push(line_kind);
        }
        unit_boundaries.push(line_count);
        let get_depth = |line_kind: &DiffLineKind| {
            Some(if *line_kind == DiffLineKind::Metadata { DiffLineKind::HunkHeader } else { *line_kind } as usize)
        };
        let change_count = line_kinds.iter().filter(|&&line_kind| line_kind == DiffLineKind::Change).count();
        (3 * change_count > line_count).then(|| Self {
            document,
            ancestors: AncestorIndex::from_depths(line_kinds.iter().map(get_depth)),
            line_kinds,
            unit_boundaries,
        })
    }

    fn get_unit_span(&self, unit: usize) -> Span {
        self.document.get_line_range_span(self.unit_boundaries[unit]..self.unit_boundaries[unit + 1])
    }

    /// Returns the units that contain the file header and the commit header of `unit`.
    fn find_ancestor_units(&self, unit: usize) -> impl Iterator<Item = usize> {
        let header_lines = self
            .ancestors
            .iter_ancestors(self.unit_boundaries[unit])
            .filter(|&line| self.line_kinds[line] <= DiffLineKind::File);
        header_lines.map(|line| self.unit_boundaries.partition_point(|&first_line| first_line <= line) - 1)
    }

    /// Returns the hunks that `query` references, by terms in the hunk, its file header or its commit header.
    fn find_referenced_units(&self, query: &Query, ranking: &Ranking) -> Option<Vec<Span>> {
        let clauses = clauses_of(query)?;
        let base_masks = ranking.build_term_masks(query)?;
        let masks = (0..base_masks.len()).map(|unit| {
            self.find_ancestor_units(unit).fold(base_masks[unit], |mask, ancestor| mask | base_masks[ancestor])
        });
        let referenced_units =
            TermMasks { unit_masks: masks.collect(), label_mask: 0, anchor_mask: 0, are_records: true }
                .find_required_units(&clauses)?;
        Some(referenced_units.into_iter().map(|unit| self.get_unit_span(unit)).collect())
    }
}

impl ParsedContent for DiffDocument<'_> {
    fn format(&self) -> ContentFormat {
        ContentFormat::Diff
    }

    fn visit_ancestors(&self, span: &Span, visit: &mut dyn FnMut(Span)) {
        self.ancestors.add_ancestor_spans(self.document, span, visit);
    }

    fn keep_skeleton(&self, selection: &mut Selection) {
        let header_lines =
            (0..self.line_kinds.len()).filter(|&line| self.line_kinds[line] <= DiffLineKind::NewFileName);
        selection.run_with_budget_fraction(HEADERS_BUDGET_RATIO, |selection| {
            fill_selection(selection, header_lines, |line, selection| {
                self.keep_with_ancestors(self.document.get_first_row_span(line), selection)
            });
        });
    }

    fn keep_relevant(&self, query: &Query, selection: &mut Selection) -> Completeness {
        let unit_offsets = self.unit_boundaries.iter().map(|&line| self.document.get_line_offsets()[line]);
        let mut ranking = Ranking::new(query, find_hits(self.document, query), unit_offsets);
        let referenced_units = self.find_referenced_units(query, &ranking).unwrap_or_default();
        let completeness =
            self.keep_required_spans(&referenced_units, Completeness::Matches(referenced_units.len()), selection);
        if completeness.is_confident() {
            return completeness;
        }

        let base_scores = ranking.score_units();
        let get_total_score = |unit: usize| {
            base_scores[unit] + self.find_ancestor_units(unit).map(|ancestor| base_scores[ancestor]).sum::<f32>()
        };
        let scores: Vec<f32> = (0..base_scores.len()).map(get_total_score).collect();
        // If nothing matches, every hunk is a candidate, in document order.
        let min_score = if ranking::get_max_score(&scores) > 0.0 { 0.0 } else { -1.0 };
        let rank_units = || ranking::rank_by_score(&scores, min_score);
        fill_selection(selection, rank_units(), |unit, selection| {
            self.keep_with_ancestors(self.get_unit_span(unit), selection)
        });
        // Even the highest-ranked hunk may be too long to keep in full.
        let lines = rank_units().take(1).flat_map(|unit| self.unit_boundaries[unit]..self.unit_boundaries[unit + 1]);
        fill_selection(selection, lines, |line, selection| {
            self.keep_with_ancestors(self.document.get_line_span(line), selection)
        });
        Completeness::Guesses
    }
}
