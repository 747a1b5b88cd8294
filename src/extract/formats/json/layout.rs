//! Finds the records in a tree, and the fields that they have in common.

use rustc_hash::FxHashMap;

use super::range::NumericRange;
use super::tree::{ValueKind, ValueTree};

/// Elements of a short array, such as coordinates, have different meanings, so each is a separate field.
const MAX_TUPLE_LEN: u32 = 4;
const MIN_RECORDS: u32 = 3;
/// An object with this many members is a map from names to records.
const MIN_MAP_LEN: u32 = 24;

/// The values at one path in the records of one collection.
pub struct RecordField<'t> {
    pub key: &'t str,
    /// 0 for the record itself.
    pub depth: usize,
    pub parent: Option<u32>,
    /// From 1 for the elements of a tuple, and otherwise 0.
    pub position: u8,
    /// The number of values at this path.
    pub node_count: usize,
    /// The number of scalar values at this path.
    pub scalar_count: usize,
    /// The total size of the scalar values.
    pub scalar_byte_count: usize,
    /// The minimum and maximum of the scalar values, if all non-null values are numbers.
    pub range: NumericRange,
}

impl<'t> RecordField<'t> {
    fn new(key: &'t str, depth: usize, parent: Option<u32>, position: u8) -> Self {
        Self {
            key,
            depth,
            parent,
            position,
            node_count: 0,
            scalar_count: 0,
            scalar_byte_count: 0,
            range: NumericRange::Unknown,
        }
    }

    /// Returns whether the field has scalar values that average at most 300 bytes.
    pub fn has_short_values(&self) -> bool {
        self.scalar_count > 0 && self.scalar_byte_count <= 300 * self.scalar_count
    }
}

pub struct RecordLayout<'t> {
    /// The record nodes in document order. Records are never nested.
    pub records: Vec<u32>,
    /// The scalars outside every record.
    pub envelope: Vec<u32>,
    pub fields: Vec<RecordField<'t>>,
    /// For each node inside a record, its index in `fields`.
    pub node_fields: Vec<u32>,
}

impl<'t> RecordLayout<'t> {
    pub fn from_tree(tree: &ValueTree, text: &'t str) -> Self {
        let mut layout = Self {
            records: Vec::new(),
            envelope: Vec::new(),
            fields: Vec::new(),
            node_fields: vec![0; tree.nodes.len()],
        };
        let mut paths = FieldPathIndex::default();
        let mut wrappers = vec![0];
        while let Some(wrapper) = wrappers.pop() {
            let node = &tree.nodes[wrapper];
            let min_child_count = if node.kind == ValueKind::Array { MIN_RECORDS } else { MIN_MAP_LEN };
            let has_records = node.child_count >= min_child_count;
            let root = layout.fields.len() as u32;
            if has_records {
                layout.fields.push(RecordField::new(node.get_key(text), 0, None, 0));
            }
            for child in tree.iter_children(wrapper) {
                let subtree_size = tree.nodes[child].subtree_end as usize - child;
                // A child that spans over a third of the tree is a wrapper around the actual records.
                let is_most_of_tree = subtree_size > 200 && 3 * subtree_size > tree.nodes.len();
                // A long top-level list of objects is also a wrapper: it is one page of several.
                let is_page = wrapper == 0
                    && tree.nodes[child].kind == ValueKind::Array
                    && tree.nodes[child].child_count >= MIN_MAP_LEN
                    && tree.nodes[child + 1].kind == ValueKind::Object;
                if has_records && !is_most_of_tree && !is_page {
                    layout.add_record(tree, text, child, root, &mut paths);
                } else if tree.nodes[child].kind == ValueKind::Scalar {
                    layout.envelope.push(child as u32);
                } else {
                    wrappers.push(child);
                }
            }
        }
        layout.records.sort_unstable();
        layout.envelope.sort_unstable();
        layout
    }

    fn add_record(
        &mut self,
        tree: &ValueTree,
        text: &'t str,
        record: usize,
        root: u32,
        paths: &mut FieldPathIndex<'t>,
    ) {
        self.records.push(record as u32);
        self.node_fields[record] = root;
        for index in record..tree.nodes[record].subtree_end as usize {
            let node = &tree.nodes[index];
            if index > record {
                let container = &tree.nodes[node.parent as usize];
                let is_tuple = container.kind == ValueKind::Array
                    && container.child_count <= MAX_TUPLE_LEN
                    && node.kind == ValueKind::Scalar;
                let position = if is_tuple { (index - node.parent as usize).min(255) as u8 } else { 0 };
                let path = (self.node_fields[node.parent as usize], node.get_key(text), position);
                self.node_fields[index] =
                    paths.get_or_insert_field(path, self.node_fields[index - 1], &mut self.fields);
            }
            let field = &mut self.fields[self.node_fields[index] as usize];
            field.node_count += 1;
            if node.kind == ValueKind::Scalar {
                field.scalar_count += 1;
                field.scalar_byte_count += (node.end - node.value_start) as usize;
                if !matches!(field.range, NumericRange::NotNumeric) {
                    field.range.add_value(node.get_value(text), index as u32);
                }
            }
        }
    }
}

/// The parent field, the key, and the position in a tuple.
type FieldPath<'t> = (u32, &'t str, u8);

/// Maps a path to its field index.
#[derive(Default)]
struct FieldPathIndex<'t> {
    fields: FxHashMap<FieldPath<'t>, u32>,
    /// For each field, the field that last followed it. Records repeat their field order, so this avoids most hashing.
    successors: Vec<Option<(FieldPath<'t>, u32)>>,
}

impl<'t> FieldPathIndex<'t> {
    fn get_or_insert_field(
        &mut self,
        path: FieldPath<'t>,
        previous_field: u32,
        fields: &mut Vec<RecordField<'t>>,
    ) -> u32 {
        if let Some(&Some((expected_path, field))) = self.successors.get(previous_field as usize)
            && expected_path == path
        {
            return field;
        }
        let field = *self.fields.entry(path).or_insert_with(|| {
            let parent = &fields[path.0 as usize];
            let key = if path.1.is_empty() { parent.key } else { path.1 };
            fields.push(RecordField::new(key, parent.depth + 1, Some(path.0), path.2));
            fields.len() as u32 - 1
        });
        self.successors.resize(fields.len(), None);
        self.successors[previous_field as usize] = Some((path, field));
        field
    }
}
