//! Formats the text that the plugin inserts into a conversation, and detects it in results, in records and in text
//! that the model is about to write.
//!
//! A conversation is rebuilt from its log alone, so the markers contain all required state of an excerpt or a fold.
//! Each string has one writer and one parser, both in this module. Stored conversations contain these strings, so they
//! must be stable across releases.

mod gap;
mod header;
mod recall;
mod record;
mod refusal;
mod rejection;
mod repeat;
mod scan;

pub use gap::{GapMarker, GapRange, ParseGapRangeError, find_gap_ranges, get_max_gap_marker_bytes};
pub use header::{ANNOTATION, ExcerptHeader, HeaderTemplate, REPEAT_DESCRIPTION, is_excerpt};
pub use recall::{find_recalled_id, format_recall_header, get_recall_name, parse_recalled_id};
pub use record::{RecordLabel, RecordLineKind, format_record_line_label, format_step_range};
pub use refusal::{RefusalHeader, is_refusal};
pub use rejection::{format_guard_rejection, is_guard_rejection};
pub use repeat::{format_repeat_marker, parse_repeat_distances};
pub use scan::{Marker, MarkerKind, find_markers};
