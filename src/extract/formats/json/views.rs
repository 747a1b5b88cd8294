//! Selects a record as a summary or in detail. A kept value includes the enclosing keys and brackets, which form its
//! path, and the fields that identify its record.

use super::layout::{RecordField, RecordLayout};
use super::records::RecordDocument;
use super::tree::ValueKind;
use crate::extract::Span;
use crate::extract::document::MAX_ROW_BYTES;
use crate::extract::formats::content::fill_selection;
use crate::extract::selection::Selection;

const MAX_DETAILED_VALUES: usize = 2000;
const MAX_SUMMARY_VALUES: usize = 8;
/// Omitting fields from a smaller record saves less than the markers cost.
const SMALL_RECORD_BYTES: usize = 160;
/// The number of a record's leading nodes that are searched for labels.
const MAX_LABEL_DISTANCE: usize = 400;
/// Keys that identify a record, most descriptive first.
const LABEL_KEYS: [&str; 11] =
    ["title", "full_name", "name", "subject", "filename", "path", "message", "msg", "summary", "label", "key"];
const ID_KEYS: [&str; 3] = ["number", "id", "sha"];

/// Returns, for each field of `layout`, whether it identifies its record: a label and an id, or else the first field.
pub fn find_label_fields(layout: &RecordLayout) -> Vec<bool> {
    let fields = &layout.fields;
    let mut is_label = vec![false; fields.len()];
    let indices: Vec<usize> = (0..fields.len()).collect();
    for collection in indices.split(|&index| fields[index].depth == 0) {
        let find_top_field = |get_rank: &dyn Fn(&RecordField) -> Option<usize>| {
            let short_fields = collection.iter().filter(|&&index| fields[index].has_short_values());
            short_fields.filter_map(|&index| Some((get_rank(&fields[index])?, index))).min().map(|(_, index)| index)
        };
        let find_key_index =
            |keys: &[&str], field: &RecordField| keys.iter().position(|key| field.key.eq_ignore_ascii_case(key));
        let label =
            find_top_field(&|field| find_key_index(&LABEL_KEYS, field).map(|key_index| key_index + 8 * field.depth));
        let id = find_top_field(&|field| if field.depth == 1 { find_key_index(&ID_KEYS, field) } else { None });
        let first_field =
            if label.is_none() && id.is_none() { find_top_field(&|field| Some(field.depth)) } else { None };
        for index in [label, id, first_field].into_iter().flatten() {
            is_label[index] = true;
        }
    }
    is_label
}

impl RecordDocument<'_> {
    /// Returns the spans of the opening and closing brackets of `container`.
    pub(super) fn get_bracket_spans(&self, container: usize) -> [Span; 2] {
        let nodes = &self.tree.nodes;
        let node = &self.tree.nodes[container];
        if self.is_table || node.child_count == 0 {
            return [node.span(), 0..0];
        }
        let last_child = self
            .tree
            .iter_ancestors(node.subtree_end as usize - 1)
            .take_while(|&ancestor| ancestor != container)
            .last();
        let last_child = &nodes[last_child.unwrap_or(node.subtree_end as usize - 1)];
        [node.start as usize..nodes[container + 1].start as usize, last_child.end as usize..node.end as usize]
    }

    /// Calls `visit` with the brackets that enclose `node`.
    fn visit_enclosing_brackets(&self, node: usize, visit: &mut dyn FnMut(Span)) {
        self.tree.iter_ancestors(node).flat_map(|container| self.get_bracket_spans(container)).for_each(visit);
    }

    /// Calls `visit` with the brackets that enclose `node`, and the labels of its record. A table row is kept in full,
    /// with the header, since its cells have no inline keys.
    pub(super) fn visit_node_ancestors(&self, node: usize, visit: &mut dyn FnMut(Span)) {
        let nodes = &self.tree.nodes;
        let records = &self.layout.records;
        self.visit_enclosing_brackets(node, visit);
        if self.is_table {
            return visit(self.document.frame.body.start..nodes[0].start as usize);
        }
        let record = records[..records.partition_point(|&record| record as usize <= node)].last();
        let Some(&record) = record.filter(|&&record| node < nodes[record as usize].subtree_end as usize) else {
            return;
        };
        let labels = self
            .iter_scalars(record as usize)
            .take(MAX_LABEL_DISTANCE)
            .filter(|&(_, field)| self.is_label_field[field]);
        for (label, _) in labels.take(2).filter(|&(label, _)| nodes[label].span().len() <= MAX_ROW_BYTES) {
            visit(nodes[label].span());
            self.visit_enclosing_brackets(label, visit);
        }
    }

    /// Adds `node` and its ancestors to `selection`.
    pub(super) fn keep_node(&self, node: usize, selection: &mut Selection) -> bool {
        let span = self.tree.nodes[node].span();
        span.len() <= selection.capacity()
            && selection.keep_emitted_spans(|visit| {
                visit(span);
                self.visit_node_ancestors(node, visit);
            })
    }

    /// Returns the node index and field index of each scalar in `record`.
    fn iter_scalars(&self, record: usize) -> impl Iterator<Item = (usize, usize)> {
        let is_scalar = |&node: &usize| self.tree.nodes[node].kind == ValueKind::Scalar;
        (record..self.tree.nodes[record].subtree_end as usize)
            .filter(is_scalar)
            .map(|node| (node, self.layout.node_fields[node] as usize))
    }

    /// Keeps the labels of `record`, and its first few short values that satisfy `should_keep`.
    pub(super) fn keep_record_summary(
        &self,
        record: usize,
        should_keep: impl Fn(usize, usize) -> bool,
        selection: &mut Selection,
    ) -> bool {
        let nodes = &self.tree.nodes;
        if self.is_table || nodes[record].span().len() <= SMALL_RECORD_BYTES {
            return self.keep_node(record, selection);
        }
        let selected_scalars = self
            .iter_scalars(record)
            .filter(|&(node, field)| should_keep(node, field) && nodes[node].span().len() <= 2 * MAX_ROW_BYTES);
        selection.keep_emitted_spans(|visit| {
            for (node, _) in selected_scalars.take(MAX_SUMMARY_VALUES) {
                visit(nodes[node].span());
                self.visit_enclosing_brackets(node, visit);
            }
            if nodes[record].kind != ValueKind::Scalar {
                self.get_bracket_spans(record).into_iter().for_each(&mut *visit);
            }
            self.visit_node_ancestors(record, visit);
        })
    }

    /// Keeps `record` in full and returns true. If it does not fit, keeps it field by field and returns false: shallow
    /// fields first, URLs and long text last.
    pub(super) fn keep_record_details(&self, record: usize, selection: &mut Selection) -> bool {
        let nodes = &self.tree.nodes;
        let text = &*self.document.plain;
        let get_rank = |(node, field): (usize, usize)| {
            let is_long_or_url = nodes[node].span().len() > 200 || nodes[node].get_value(text).starts_with("http");
            (self.layout.fields[field].depth + 2 * usize::from(is_long_or_url), node)
        };
        if self.keep_node(record, selection) {
            return true;
        }
        let mut values: Vec<_> = self.iter_scalars(record).take(MAX_DETAILED_VALUES).map(get_rank).collect();
        values.sort_unstable();
        fill_selection(selection, values, |(_, node), selection| self.keep_node(node, selection));
        false
    }
}
