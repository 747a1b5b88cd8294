//! The `[shape: …]` line below the header. It reports what the kept records cannot: the record count, whether the tool
//! truncated the collection, and the range of each numeric field.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::records::RecordDocument;
use super::tree::ValueKind;
use crate::harness::frame::is_partial;
use crate::text;

const MAX_KEYS_BYTES: usize = 240;
const MAX_RANGES_BYTES: usize = 400;

impl RecordDocument<'_> {
    /// Returns the summary line of the largest collection in three lengths, longest first. Omits any statement that may
    /// be false.
    pub(super) fn format_shape_summaries(&self) -> Vec<String> {
        let nodes = &self.tree.nodes;
        let fields = &self.layout.fields;
        let text = &*self.document.plain;
        let collections = self
            .layout
            .records
            .chunk_by(|&first, &second| nodes[first as usize].parent == nodes[second as usize].parent);
        let list_count =
            collections.clone().filter(|records| nodes[records[0] as usize].kind != ValueKind::Scalar).count();
        let Some(records) = collections.max_by_key(|records| records.len()) else { return Vec::new() };
        let root = self.layout.node_fields[records[0] as usize];
        let name = text::take_prefix(fields[root as usize].key, 60);
        let iter_collection_fields = || fields.iter().skip(root as usize + 1).take_while(|field| field.depth > 0);
        // A table with a number among its column names may have no header, so that its first line is a record.
        let may_lack_header = self.is_table && iter_collection_fields().any(|field| field.key.parse::<f64>().is_ok());
        if self.has_unparsed_records() || may_lack_header {
            return Vec::new();
        }
        let record_count = self.count_records(records);
        let mut location = if name.is_empty() { String::new() } else { format!(" in \"{name}\"") };
        if list_count > 1 {
            let _ = write!(location, " (the longest of {list_count} lists)");
        }
        let is_truncated = self.tree.is_truncated || is_partial(self.document.text, &self.document.frame);
        let size_text = if is_truncated {
            format!("partial: the tool cut the text off, and this part has {record_count} records{location}")
        } else {
            format!("{record_count} records{location}")
        };

        let keys = iter_collection_fields()
            .filter(|field| field.depth == 1 && !self.is_table)
            .map(|field| field.key.to_owned());
        // A row with more cells than the header has some of them in the wrong column.
        let has_shifted_columns =
            self.is_table && iter_collection_fields().last().is_some_and(|field| field.key.is_empty());
        // Elements of short arrays and of long arrays are different fields, so neither is complete if both occur.
        let collect_parents = |is_tuple: bool| -> FxHashSet<_> {
            iter_collection_fields()
                .filter(|field| (field.position > 0) == is_tuple)
                .map(|field| field.parent)
                .collect()
        };
        let mixed_parents = &collect_parents(true) & &collect_parents(false);
        let complete_fields = iter_collection_fields().filter(|field| {
            !self.tree.has_truncated_lines && !has_shifted_columns && !mixed_parents.contains(&field.parent)
        });
        let mut numeric_fields: Vec<_> =
            complete_fields.filter_map(|field| Some((field, field.range.get_extremum_nodes()?))).collect();
        numeric_fields.sort_by_key(|(field, _)| field.depth);
        let ranges = numeric_fields.into_iter().map(|(field, extremum_nodes)| {
            let [min, max] = extremum_nodes.map(|node| nodes[node].get_value(text));
            format!("{} {min} to {max}", self.format_field_path(field))
        });
        let keys = format_list(", with keys ", keys, MAX_KEYS_BYTES);
        let ranges =
            format_list(if is_truncated { "; ranges in this part: " } else { "; ranges: " }, ranges, MAX_RANGES_BYTES);
        vec![
            format!("[shape: {size_text}{keys}{ranges}]"),
            format!("[shape: {size_text}{ranges}]"),
            format!("[shape: {size_text}]"),
        ]
    }

    /// Returns the size of the collection that contains `records`. In a table, blank rows and footers are excluded.
    fn count_records(&self, records: &[u32]) -> usize {
        let nodes = &self.tree.nodes;
        if self.is_table {
            records.iter().filter(|&&row| self.is_data_row(row as usize)).count()
        } else {
            nodes[nodes[records[0] as usize].parent as usize].child_count as usize
        }
    }

    /// Formats the path of `field` from the record root, such as `owner.id`, with its index if it is in a tuple.
    fn format_field_path(&self, field: &super::layout::RecordField) -> String {
        let fields = &self.layout.fields;
        let ancestors = std::iter::successors(Some(field), |field| field.parent.map(|parent| &fields[parent as usize]));
        let segments = ancestors.take_while(|field| field.depth > 0).map(|field| match field.position {
            0 => text::take_prefix(field.key, 40).to_owned(),
            position => (position - 1).to_string(),
        });
        let mut segments: Vec<String> = segments.collect();
        segments.reverse();
        segments.dedup();
        segments.join(".")
    }
}

/// Joins `prefix` and the `items` that fit in `max_bytes`, with an ellipsis if truncated. Empty if `items` is empty.
fn format_list(prefix: &str, items: impl Iterator<Item = String>, max_bytes: usize) -> String {
    let mut list = String::new();
    for item in items {
        let separator = if list.is_empty() { prefix } else { ", " };
        if list.len() + item.len() > max_bytes {
            return list + separator + "…";
        }
        let _ = write!(list, "{separator}{}", item.replace(['\n', '\r'], " "));
    }
    list
}
