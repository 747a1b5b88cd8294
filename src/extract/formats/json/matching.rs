//! Finds the records that contain the query terms.

use super::records::RecordDocument;
use super::tree::ValueKind;
use crate::extract::confidence::TermMasks;
use crate::extract::hits::{MAX_HITS, find_hits};
use crate::extract::query::Query;

/// A longer value is prose, in which query terms occur by chance.
const LONG_VALUE_BYTES: usize = 240;

/// An occurrence of a query term in a record.
pub struct TermMatch {
    /// The index into the list of records.
    pub record: u32,
    /// The innermost node that contains the term.
    pub node: u32,
    pub term: u32,
    /// The match weight: highest if the task contains the entire value, lowest if the value is long.
    pub weight: f32,
}

pub struct RecordMatches {
    /// The matches in document order. A term in a key that most records have is not a match.
    pub term_matches: Vec<TermMatch>,
    /// `None` if there were too many hits to record, or some records could not be parsed.
    pub term_masks: Option<TermMasks>,
    /// The nodes outside any record that contain a term.
    pub envelope_nodes: Vec<u32>,
    /// For each field, whether its key contains a query term.
    pub is_field_requested: Vec<bool>,
}

impl RecordDocument<'_> {
    pub(super) fn find_matches(&self, query: &Query) -> RecordMatches {
        let nodes = &self.tree.nodes;
        let records = &self.layout.records;
        let text = &*self.document.plain;
        let hits = find_hits(self.document, query);
        let mut term_masks =
            TermMasks { unit_masks: vec![0; records.len()], label_mask: 0, anchor_mask: 0, are_records: true };
        let mut term_matches = Vec::new();
        let mut envelope_nodes = Vec::new();
        let mut is_field_requested = vec![false; self.layout.fields.len()];
        let mut node = 0;
        let mut record = 0;
        for hit in &hits {
            let bit = query.terms[hit.term as usize].bit;
            node += nodes[node + 1..].iter().take_while(|next_node| next_node.start <= hit.offset).count();
            record += records[record..]
                .iter()
                .take_while(|&&record_node| nodes[record_node as usize].subtree_end as usize <= node)
                .count();
            let Some(&record_node) = records.get(record).filter(|&&record_node| record_node as usize <= node) else {
                // The hit is outside every record. A hit in a key, a table header or a heading is a label.
                let is_label = node == 0 || hit.offset < nodes[node].value_start;
                if is_label {
                    term_masks.label_mask |= bit;
                }
                if node > 0 && nodes[node].kind == ValueKind::Scalar {
                    envelope_nodes.push(node as u32);
                }
                continue;
            };
            let field = self.layout.node_fields[node] as usize;
            let is_in_key = hit.offset < nodes[node].value_start;
            // A key that most records have is only a label. A rare key, or the key of the record itself, distinguishes
            // records, so it counts as a match.
            if is_in_key && node != record_node as usize {
                is_field_requested[field] = true;
                if 2 * self.layout.fields[field].node_count >= records.len() {
                    term_masks.label_mask |= bit;
                    continue;
                }
            }
            let matched_text = if is_in_key { nodes[node].get_key(text) } else { nodes[node].get_value(text) };
            let is_quoted_in_task = query.is_question() && contains_ignore_case(query.task, matched_text);
            if is_quoted_in_task && (!is_in_key || node == record_node as usize) {
                term_masks.anchor_mask |= bit;
            }
            term_masks.unit_masks[record] |= bit;
            let weight = if is_quoted_in_task {
                3.0
            } else if matched_text.len() > LONG_VALUE_BYTES {
                0.3
            } else {
                1.0
            };
            term_matches.push(TermMatch { record: record as u32, node: node as u32, term: hit.term, weight });
        }
        envelope_nodes.dedup();
        let are_all_hits_mapped = hits.len() < MAX_HITS && !self.has_unparsed_records();
        RecordMatches {
            term_matches,
            term_masks: are_all_hits_mapped.then_some(term_masks),
            envelope_nodes,
            is_field_requested,
        }
    }
}

/// Returns whether `task` contains `value_text`, ignoring ASCII case.
fn contains_ignore_case(task: &str, value_text: &str) -> bool {
    task.as_bytes().windows(value_text.len().max(1)).any(|window| window.eq_ignore_ascii_case(value_text.as_bytes()))
}

impl RecordMatches {
    /// Returns the matches grouped by record, omitting records without matches.
    pub fn group_by_record(&self) -> Vec<&[TermMatch]> {
        self.term_matches.chunk_by(|first, second| first.record == second.record).collect()
    }
}

/// Returns the score of each of `groups`. Each term counts once, with its highest match weight, scaled by its inverse
/// frequency among `record_count` records.
pub fn compute_record_scores(groups: &[&[TermMatch]], query: &Query, record_count: usize) -> Vec<f32> {
    // For each term: the number of records that contain it, and the last such record.
    let mut record_frequencies = vec![(0_usize, u32::MAX); query.terms.len()];
    for term_match in groups.iter().copied().flatten() {
        let (count, last_record) = &mut record_frequencies[term_match.term as usize];
        *count += usize::from(std::mem::replace(last_record, term_match.record) != term_match.record);
    }
    let compute_term_score = |(term, &(count, _)): (&crate::extract::query::QueryTerm, &(usize, u32))| {
        let inverse_frequency =
            if 2 * count > record_count { 0.0 } else { (record_count as f32 / (count as f32 + 0.5)).ln() };
        term.weight * inverse_frequency * if term.is_exact { 2.0 } else { 1.0 }
    };
    let term_scores: Vec<f32> = query.terms.iter().zip(&record_frequencies).map(compute_term_score).collect();
    // For each term: its highest weight so far in the current record, and that record.
    let mut max_weights = vec![(0.0_f32, u32::MAX); query.terms.len()];
    let mut compute_score_gain = |term_match: &TermMatch| {
        let (max_weight, record) = &mut max_weights[term_match.term as usize];
        let previous_weight =
            if std::mem::replace(record, term_match.record) == term_match.record { *max_weight } else { 0.0 };
        *max_weight = term_match.weight.max(previous_weight);
        term_scores[term_match.term as usize] * (*max_weight - previous_weight)
    };
    groups.iter().map(|group| group.iter().map(&mut compute_score_gain).sum()).collect()
}
