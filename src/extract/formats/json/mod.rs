//! Records: JSON, JSON Lines and CSV. The selection unit is the record, then the field.
//!
//! [`scan`] or [`table`] parses the values into a [`tree`], and [`layout`] identifies the records. [`matching`] finds
//! the records that the task references, [`references`] finds the records linked to those, [`views`] selects their
//! spans, and [`shape_summary`] describes the collection. Records are selected only by term matching against the task;
//! the query is never evaluated semantically.

mod layout;
mod matching;
mod range;
mod records;
mod references;
mod scan;
mod shape_summary;
mod summary_rows;
mod table;
mod tree;
mod views;

use layout::RecordLayout;
use matching::{RecordMatches, TermMatch};
use records::RecordDocument;
use tree::{ValueKind, ValueTree};

use super::content::{ContentFormat, ParsedContent, fill_selection};
use super::detection::{DetectionInput, FormatParser, ParseResult};
use crate::extract::clauses::{Clause, Form, clauses_of};
use crate::extract::confidence::Completeness;
use crate::extract::document::{Document, split_long_line};
use crate::extract::hits::find_hits;
use crate::extract::query::Query;
use crate::extract::ranking::{self, Ranking};
use crate::extract::selection::{MarkerDetail, Selection};
use crate::extract::{InputLimit, Span};
use crate::text;

const TABLE_EXTENSIONS: [&str; 2] = ["csv", "tsv"];

pub const PARSER: FormatParser = FormatParser {
    matches_file_name: |input| input.has_extension(&TABLE_EXTENSIONS),
    // Parsing the first values is the cheapest check.
    matches_content: |_| true,
    parse: parse_records,
};

/// JSON may follow a few lines of heading, such as an HTTP response's.
const MAX_HEADING_LINES: usize = 40;
const SHAPE_SUMMARY_BUDGET_RATIO: f32 = 0.25;
const ENVELOPE_BUDGET_RATIO: f32 = 0.12;
/// A longer value may be kept partially.
const SHORT_VALUE_BYTES: usize = 120;
/// A record that reaches this fraction of the highest score is considered an equally likely match.
const TOP_CANDIDATE_SCORE_RATIO: f32 = 0.6;

/// Parses the document of `input`. Returns `None` unless JSON or a table makes up most of it.
fn parse_records<'d>(input: &DetectionInput<'d>) -> ParseResult<'d> {
    let document = input.document;
    let (tree, is_table) = match parse_json_tree(document)? {
        Some(tree) => (tree, false),
        None if let Some((header, delimiter)) = table::detect_header(input, input.has_extension(&TABLE_EXTENSIONS)) => {
            (table::parse_tree(document, header, delimiter)?, true)
        }
        None => return Ok(None),
    };
    let layout = RecordLayout::from_tree(&tree, &document.plain);
    Ok(Some(Box::new(RecordDocument {
        document,
        is_label_field: views::find_label_fields(&layout),
        layout,
        tree,
        is_table,
    })))
}

fn parse_json_tree(document: &Document) -> Result<Option<ValueTree>, InputLimit> {
    let body = &document.frame.body;
    let find_json_start = |line: usize| {
        let content = text::take_prefix(document.get_line_content(line), 200);
        let bracket_offset = memchr::memchr2(b'{', b'[', content.as_bytes())?;
        let prefix = content[..bracket_offset].trim_ascii();
        (prefix.is_empty() || prefix.ends_with(':')).then(|| {
            if prefix.is_empty() {
                document.get_line_span(line).start
            } else {
                document.get_content_offset(line) + bracket_offset
            }
        })
    };
    for start in (0..document.line_count().min(MAX_HEADING_LINES)).filter_map(find_json_start).take(3) {
        let tree = scan::parse_tree(&document.plain, start..body.end)?;
        if tree.nodes[0].span().len() * 10 >= body.len() * 8 {
            return Ok(Some(tree));
        }
    }
    Ok(None)
}

impl RecordDocument<'_> {
    /// Keeps, in full, every record that `clauses` reference and the linked records, if they cover all clauses and fit.
    fn keep_referenced_records(
        &self,
        clauses: &[Clause],
        matches: &RecordMatches,
        selection: &mut Selection,
    ) -> Option<Completeness> {
        let referenced_records = matches.term_masks.as_ref()?.find_required_units(clauses)?;
        if !self.are_self_contained(&referenced_records) {
            return None;
        }
        let keep_records = |indices: &[usize], selection: &mut Selection| {
            indices.iter().all(|&index| self.keep_node(self.layout.records[index] as usize, selection))
        };
        let keep_all = |selection: &mut Selection| {
            keep_records(&referenced_records, selection)
                && self
                    .find_linked_records(&referenced_records)
                    .is_some_and(|linked_records| keep_records(&linked_records, selection))
                && matches.envelope_nodes.iter().all(|&node| self.keep_node(node as usize, selection))
        };
        selection.pin_spans(keep_all).then_some(Completeness::Matches(referenced_records.len()))
    }

    /// Returns whether the records at `indices` are interpretable without the others. A cell of one column among
    /// several is not, nor is a row without keys.
    fn are_self_contained(&self, indices: &[usize]) -> bool {
        let get_record_node = |index: usize| &self.tree.nodes[self.layout.records[index] as usize];
        let is_single_map = || {
            let is_member = |index: usize| get_record_node(index).parent == get_record_node(0).parent;
            !get_record_node(0).get_key(&self.document.plain).is_empty()
                && (0..self.layout.records.len()).all(is_member)
        };
        indices.iter().all(|&index| get_record_node(index).kind == ValueKind::Object) || is_single_map()
    }

    /// Keeps the records that best match `query`: first as summaries, so that many fit, and then in detail.
    fn keep_matching_records(&self, query: &Query, matches: &RecordMatches, selection: &mut Selection) {
        let groups = matches.group_by_record();
        let scores = matching::compute_record_scores(&groups, query, self.layout.records.len());
        let get_record_node_index = |group: &[TermMatch]| self.layout.records[group[0].record as usize] as usize;
        let keep_summary = |index: usize, selection: &mut Selection| {
            let is_matched =
                |node: usize| groups[index].binary_search_by_key(&node, |term_match| term_match.node as usize).is_ok();
            self.keep_record_summary(
                get_record_node_index(groups[index]),
                |node, field| is_matched(node) || self.is_requested_field(field, matches),
                selection,
            )
        };
        let max_score = ranking::get_max_score(&scores);
        let get_top_candidates = || ranking::rank_by_score(&scores, TOP_CANDIDATE_SCORE_RATIO * max_score);
        fill_selection(selection, get_top_candidates(), keep_summary);
        selection.run_with_budget_fraction(0.8, |selection| {
            get_top_candidates().all(|index| self.keep_record_details(get_record_node_index(groups[index]), selection))
        });
        selection.run_with_budget_fraction(0.6, |selection| {
            fill_selection(selection, ranking::rank_by_score(&scores, 0.2 * max_score), keep_summary)
        });
    }

    fn is_requested_field(&self, field: usize, matches: &RecordMatches) -> bool {
        matches.is_field_requested[field]
            && self.layout.fields[field].has_short_values()
            && self.layout.fields[field].depth <= 2
    }

    /// Keeps the records with each numeric field's minimum and maximum, then the labels of as many others as fit.
    fn keep_overview(&self, matches: &RecordMatches, selection: &mut Selection) {
        let fields = self.layout.fields.iter().enumerate();
        let mut ranges: Vec<_> =
            fields.filter_map(|(index, field)| Some((index, field, field.range.get_extremum_nodes()?))).collect();
        // Fields that the task mentions come first, and all maxima precede the minima.
        ranges.sort_by_key(|(index, field, _)| (!matches.is_field_requested[*index], field.depth));
        let max_nodes = ranges.iter().map(|&(.., [_, max_node])| max_node);
        let extremum_nodes = max_nodes.chain(ranges.iter().map(|&(.., [min_node, _])| min_node));
        selection.run_with_budget_fraction(0.7, |selection| {
            fill_selection(selection, extremum_nodes, |node, selection| self.keep_node(node, selection))
        });
        fill_selection(selection, &self.layout.records, |&record, selection| {
            self.keep_record_summary(record as usize, |_, field| self.is_requested_field(field, matches), selection)
        });
    }

    /// Ranks and keeps chunks of the text outside the records, such as a web page wrapped in JSON.
    fn keep_passages(&self, query: &Query, matches: &RecordMatches, selection: &mut Selection) {
        let nodes = &self.tree.nodes;
        let split_into_chunks = |&node: &u32| {
            let mut chunk_offsets = vec![nodes[node as usize].start];
            split_long_line(self.document.text, nodes[node as usize].span(), &mut chunk_offsets);
            chunk_offsets.push(nodes[node as usize].end);
            chunk_offsets.array_windows::<2>().flatten().copied().collect::<Vec<u32>>()
        };
        if matches.envelope_nodes.is_empty() && !self.layout.records.is_empty() {
            return;
        }
        // The start and end offset of each chunk. Every second ranking unit is the gap between two chunks.
        let chunk_boundaries: Vec<u32> = self.layout.envelope.iter().flat_map(split_into_chunks).collect();
        let mut ranking = Ranking::new(query, find_hits(self.document, query), chunk_boundaries.iter().copied());
        let mut scores: Vec<f32> =
            (0..chunk_boundaries.len() / 2).map(|chunk| ranking.score_range(2 * chunk..2 * chunk + 1)).collect();
        ranking::propagate_scores(&mut scores, 0.5, 0.5);
        fill_selection(
            selection,
            ranking::rank_by_score(&scores, 0.02 * ranking::get_max_score(&scores)),
            |chunk, selection| {
                self.keep_with_ancestors(
                    chunk_boundaries[2 * chunk] as usize..chunk_boundaries[2 * chunk + 1] as usize,
                    selection,
                )
            },
        );
    }
}

impl ParsedContent for RecordDocument<'_> {
    fn format(&self) -> ContentFormat {
        ContentFormat::Json
    }

    fn visit_ancestors(&self, span: &Span, visit: &mut dyn FnMut(Span)) {
        let nodes = &self.tree.nodes;
        for offset in [span.start, span.end - 1] {
            let last_node = nodes.partition_point(|node| node.start as usize <= offset).saturating_sub(1);
            let mut enclosing_nodes = [last_node].into_iter().chain(self.tree.iter_ancestors(last_node));
            let Some(index) = enclosing_nodes.find(|&node| node != 0 && offset < nodes[node].end as usize) else {
                continue;
            };
            let node = &nodes[index];
            match node.kind {
                ValueKind::Scalar if node.span().len() <= SHORT_VALUE_BYTES => visit(node.span()),
                ValueKind::Scalar => visit(node.start as usize..node.value_start as usize),
                _ => self.get_bracket_spans(index).into_iter().for_each(&mut *visit),
            }
            self.visit_node_ancestors(index, visit);
        }
    }

    fn keep_skeleton(&self, selection: &mut Selection) {
        let body = &self.document.frame.body;
        let root = self.tree.nodes[0].span();
        let summary_rows = self.find_summary_rows();
        let shape_summaries = if summary_rows.is_empty() { self.format_shape_summaries() } else { Vec::new() };
        selection.run_with_budget_fraction(SHAPE_SUMMARY_BUDGET_RATIO, |selection| {
            shape_summaries.into_iter().any(|shape_summaries| selection.add_note(shape_summaries))
        });
        selection.run_with_budget_fraction(if self.is_table { 0.6 } else { 0.2 }, |selection| {
            selection.keep_span(body.start..root.start)
        });
        // Short envelope values, such as the counts and pagination links of an API response.
        let is_short = |&node: &usize| self.tree.nodes[node].span().len() <= SHORT_VALUE_BYTES;
        let mut envelope: Vec<usize> =
            self.layout.envelope.iter().map(|&node| node as usize).filter(is_short).collect();
        envelope.sort_by_cached_key(|&node| self.tree.iter_ancestors(node).count());
        selection.run_with_budget_fraction(ENVELOPE_BUDGET_RATIO, |selection| {
            selection.keep_span(root.end..body.end);
            fill_selection(selection, summary_rows, |row, selection| self.keep_node(row, selection));
            fill_selection(selection, envelope, |node, selection| self.keep_node(node, selection));
        });
    }

    fn keep_relevant(&self, query: &Query, selection: &mut Selection) -> Completeness {
        let matches = self.find_matches(query);
        let clauses = clauses_of(query).unwrap_or_default();
        if let Some(completeness) = self.keep_referenced_records(&clauses, &matches, selection) {
            return completeness;
        }
        let is_lookup =
            !clauses.is_empty() && clauses.iter().all(|clause| clause.form != Form::Other && !clause.compares);
        let budget_ratio = if self.layout.records.is_empty() { 1.0 } else { 0.5 };
        selection.run_with_budget_fraction(budget_ratio, |selection| self.keep_passages(query, &matches, selection));
        selection.run_with_budget_fraction(if is_lookup { 1.0 } else { 0.5 }, |selection| {
            self.keep_matching_records(query, &matches, selection)
        });
        // If a lookup found the record that it references, the other records are irrelevant.
        if !(is_lookup && matches.term_masks.as_ref().is_some_and(|term_masks| term_masks.has_anchor(&clauses))) {
            self.keep_overview(&matches, selection);
        }
        Completeness::Guesses
    }

    fn describe_gap(&self, gap: &Span, _: MarkerDetail) -> Option<String> {
        let nodes = &self.tree.nodes;
        let records = &self.layout.records;
        let first_record = records.partition_point(|&record| (nodes[record as usize].start as usize) < gap.start);
        let omitted_count =
            records[first_record..].partition_point(|&record| nodes[record as usize].end as usize <= gap.end);
        // In a long array several scalars share one node, so records that are scalars cannot be counted.
        let are_containers = omitted_count > 0 && nodes[records[first_record] as usize].kind != ValueKind::Scalar;
        (are_containers && !self.is_table)
            .then(|| format!("{omitted_count} record{}", if omitted_count == 1 { "" } else { "s" }))
    }
}
