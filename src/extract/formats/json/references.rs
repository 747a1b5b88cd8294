//! Finds records that reference each other, as an order references its customer. The requested data about a record is
//! often in a record that it references, or in the records that reference it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::records::RecordDocument;
use super::tree::ValueKind;
use crate::extract::Span;

/// A field nested deeper in its record is not treated as a reference.
const MAX_DEPTH: usize = 3;
/// A longer value is treated as text, not as a reference.
const MAX_KEY_BYTES: u32 = 80;
/// Bounds the work on a document with many duplicate values.
const MAX_CANDIDATES: usize = 10_000;

/// A record that shares a value with a source record, and the two fields with that value. One of them may be a key.
struct ReferenceCandidate {
    record: usize,
    key_field: u32,
    referencing_field: u32,
}

impl RecordDocument<'_> {
    /// Returns the indices of the records linked to `referenced_records`, plus those one more link away in another
    /// collection (customer, orders, products). Returns `None` if the links cannot be resolved.
    pub(super) fn find_linked_records(&self, referenced_records: &[usize]) -> Option<Vec<usize>> {
        // A `$ref` contains a path, which may point anywhere inside or outside the document.
        let is_json_pointer = |node: usize| self.tree.nodes[node].get_key(&self.document.plain) == "$ref";
        if referenced_records.iter().any(|&record| self.get_node_range(record).any(is_json_pointer)) {
            return None;
        }
        let get_collection = |&record: &usize| self.layout.node_fields[self.layout.records[record] as usize];
        let mut linked_records = self.find_adjacent_records(referenced_records)?;
        let visited: FxHashSet<u32> = referenced_records.iter().chain(&linked_records).map(get_collection).collect();
        let transitive_records = self.find_adjacent_records(&linked_records)?;
        linked_records
            .extend(transitive_records.into_iter().filter(|record| !visited.contains(&get_collection(record))));
        Some(linked_records)
    }

    /// Returns the records that reference, or are referenced by, one of `records`.
    fn find_adjacent_records(&self, records: &[usize]) -> Option<Vec<usize>> {
        let candidates = if records.is_empty() { Vec::new() } else { self.find_reference_candidates(records)? };
        if candidates.is_empty() {
            return Some(Vec::new());
        }
        let fields = candidates.iter().flat_map(|candidate| [candidate.key_field, candidate.referencing_field]);
        let mut values: FxHashMap<u32, FxHashSet<&str>> = fields.map(|field| (field, FxHashSet::default())).collect();
        for (node, field) in self.layout.node_fields.iter().enumerate() {
            values.get_mut(field).into_iter().for_each(|values| values.extend(self.get_key_value(node)));
        }
        // Two values may be equal by chance. A field references a key only if the key is unique in nearly every record,
        // and at least half of the field's values are key values.
        let mut is_reference_cache = FxHashMap::default();
        let is_reference = |candidate: &&ReferenceCandidate| {
            *is_reference_cache.entry((candidate.key_field, candidate.referencing_field)).or_insert_with(|| {
                let keys = &values[&candidate.key_field];
                let referencing_values = &values[&candidate.referencing_field];
                10 * keys.len() >= 9 * self.layout.fields[candidate.key_field as usize].scalar_count
                    && 2 * keys.intersection(referencing_values).count() >= referencing_values.len()
            })
        };
        let mut linked_records: Vec<usize> =
            candidates.iter().filter(is_reference).map(|candidate| candidate.record).collect();
        linked_records.dedup();
        Some(linked_records)
    }

    fn find_reference_candidates(&self, records: &[usize]) -> Option<Vec<ReferenceCandidate>> {
        let node_fields = &self.layout.node_fields;
        let mut source_fields = FxHashMap::<&str, FxHashSet<u32>>::default();
        for node in records.iter().flat_map(|&record| self.get_node_range(record)) {
            if let Some(value) = self.get_key_value(node) {
                source_fields.entry(value).or_default().insert(node_fields[node]);
            }
        }
        // Reading every value is slow. A non-key value is relevant only if its first byte matches that of a source key.
        let is_key: Vec<bool> = (0..self.layout.fields.len()).map(|field| self.may_be_key(field)).collect();
        let source_keys = source_fields.iter().filter(|(_, fields)| fields.iter().any(|&field| is_key[field as usize]));
        let mut is_key_first_byte = [false; 256];
        source_keys.for_each(|(key, _)| is_key_first_byte[usize::from(key.as_bytes()[0])] = true);
        let may_match = |&node: &usize| {
            let value = &self.document.plain.as_bytes()[self.tree.nodes[node].value_start as usize..];
            let first_byte = value.iter().find(|byte| !matches!(byte, b'"' | b' '));
            is_key[node_fields[node] as usize]
                || first_byte.is_some_and(|&first_byte| is_key_first_byte[usize::from(first_byte)])
        };
        let mut candidates = Vec::new();
        for record in 0..self.layout.records.len() {
            for node in self.get_node_range(record).filter(may_match) {
                let Some(fields) = self.get_key_value(node).and_then(|value| source_fields.get(value)) else {
                    continue;
                };
                let pairs = fields
                    .iter()
                    .flat_map(|&source_field| [(source_field, node_fields[node]), (node_fields[node], source_field)]);
                let pairs = pairs.filter(|&(key, other)| key != other && is_key[key as usize]);
                candidates.extend(pairs.map(|(key_field, referencing_field)| ReferenceCandidate {
                    record,
                    key_field,
                    referencing_field,
                }));
                if candidates.len() > MAX_CANDIDATES {
                    return None;
                }
            }
        }
        Some(candidates)
    }

    /// Returns whether `field` is a record's id, name or first field.
    fn may_be_key(&self, field: usize) -> bool {
        let is_first_field =
            field.checked_sub(1).is_some_and(|previous_field| self.layout.fields[previous_field].depth == 0);
        self.is_label_field[field] || is_first_field
    }

    fn get_node_range(&self, record: usize) -> Span {
        let first_node = self.layout.records[record] as usize;
        first_node..self.tree.nodes[first_node].subtree_end as usize
    }

    /// Returns the value of the node at `index`, if it could identify a record.
    fn get_key_value(&self, index: usize) -> Option<&str> {
        let node = &self.tree.nodes[index];
        let field = &self.layout.fields[self.layout.node_fields[index] as usize];
        let is_short = node.kind == ValueKind::Scalar && node.end - node.value_start <= MAX_KEY_BYTES;
        if !is_short || !(1..=MAX_DEPTH).contains(&field.depth) {
            return None;
        }
        let value = node.get_value(&self.document.plain);
        (!matches!(value, "" | "null" | "true" | "false")).then_some(value)
    }
}
