//! The stored form of a repeat: its new text, and references to lines in the session log.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::conversation::visible_lines::split_lines;
use crate::harness::frame::split_row;

/// The data needed to reconstruct an original from texts in the session log.
#[derive(Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Delta(pub(crate) Vec<DeltaSegment>);

#[derive(Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum DeltaSegment {
    Text(String),
    /// Lines of the text with this digest.
    #[serde(rename = "lines")]
    SourceLines {
        digest: u64,
        from: usize,
        count: usize,
        has_rows: bool,
        first_number: Option<usize>,
    },
}

impl Delta {
    /// Reconstructs the original, or returns `None` if `texts` lacks a text that the delta references.
    pub fn reconstruct_original(&self, texts: &[&str]) -> Option<String> {
        let digests: Vec<u64> = texts.iter().map(|text| xxh3_64(text.as_bytes())).collect();
        let mut original = String::new();
        for segment in &self.0 {
            match segment {
                DeltaSegment::Text(text) => original.push_str(text),
                &DeltaSegment::SourceLines { digest, from, count, has_rows, first_number } => {
                    let source = texts[digests.iter().position(|&candidate_digest| candidate_digest == digest)?];
                    for (index, line) in split_lines(source).skip(from).take(count).enumerate() {
                        if let Some(first_number) = first_number {
                            let _ = write!(original, "{}: ", first_number + index);
                        }
                        original.extend([if has_rows { split_row(line)?.1 } else { line }, "\n"]);
                    }
                }
            }
        }
        Some(original)
    }
}
