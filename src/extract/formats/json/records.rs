//! A document parsed as records. The sibling modules implement its methods.

use super::layout::RecordLayout;
use super::tree::ValueTree;
use crate::extract::document::Document;

/// A document with its value tree and record layout.
pub struct RecordDocument<'d> {
    pub document: &'d Document<'d>,
    pub tree: ValueTree,
    pub layout: RecordLayout<'d>,
    /// For each field, whether its value identifies the record.
    pub is_label_field: Vec<bool>,
    pub is_table: bool,
}

impl RecordDocument<'_> {
    /// Returns whether more objects follow the offset where parsing stopped, for example at a malformed line.
    pub fn has_unparsed_records(&self) -> bool {
        self.document.plain[self.tree.nodes[0].end as usize..self.document.frame.body.end].contains('{')
    }
}
