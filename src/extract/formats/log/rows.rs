//! A log split into rows. A row is a line, or a chunk of a long line.

use super::sections;
use crate::extract::Span;
use crate::extract::ancestors::AncestorIndex;
use crate::extract::document::Document;
use crate::extract::formats::detection::DetectionInput;

/// A document with its rows, and the ancestors of each line.
pub struct LogDocument<'d> {
    pub document: &'d Document<'d>,
    /// The start offset of each row, followed by the end offset of the last.
    pub row_offsets: Vec<u32>,
    pub ancestors: AncestorIndex,
    pub detection_input: DetectionInput<'d>,
}

impl<'d> LogDocument<'d> {
    pub fn new(detection_input: &DetectionInput<'d>) -> Self {
        let document = detection_input.document;
        Self {
            document,
            row_offsets: document.compute_row_offsets(),
            ancestors: sections::build_ancestors(document),
            detection_input: detection_input.clone(),
        }
    }

    pub fn row_count(&self) -> usize {
        self.row_offsets.len() - 1
    }

    pub fn get_rows_span(&self, rows: Span) -> Span {
        self.row_offsets[rows.start] as usize..self.row_offsets[rows.end] as usize
    }
}
