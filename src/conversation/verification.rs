//! Verifies that the host logged an excerpt or a fold as the plugin intended.
//!
//! If it did not, the model may still have received the text. The omission is then registered from the plugin's own
//! copy, so that the write guard and recall cover it for as long as this process runs.

use super::Conversation;
use crate::harness::compaction::CHECKPOINT_FRAME_TOKENS;
use crate::harness::frame;
use crate::markers::{ExcerptHeader, RecordLabel};
use crate::model::events::{Message, Seq, ToolCall};
use crate::text::tokens;

/// A checkpoint may exceed its planned size by this many tokens, which allows the host to reword its frame.
const CHECKPOINT_TOLERANCE_TOKENS: usize = 200;

/// A replacement that the plugin returned for a tool result in the current step.
#[derive(Debug, PartialEq)]
struct PendingExcerpt {
    call_id: String,
    call: ToolCall,
    text: String,
}

/// The excerpts that await verification, and the number that failed it.
#[derive(Debug, Default, PartialEq)]
pub(super) struct ExcerptVerification {
    pending_excerpts: Vec<PendingExcerpt>,
    /// The number of excerpts that the plugin returned to the host and that the log does not contain.
    unlogged_count: u32,
}

impl ExcerptVerification {
    /// Discards the pending excerpt of the call with `call_id`.
    pub fn discard_excerpt(&mut self, call_id: &str) {
        self.pending_excerpts.retain(|pending| pending.call_id != call_id);
    }
}

/// A difference between a planned fold and the checkpoint that the host logged.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FoldMismatch {
    /// No logged checkpoint holds the record.
    #[error("the session log has no checkpoint with the record of events {first_seq}-{last_seq}")]
    MissingRecord {
        /// The first event of the folded span.
        first_seq: Seq,
        /// The last event of the folded span.
        last_seq: Seq,
    },
    /// The host added its own text to the checkpoint.
    #[error("the harness wrote a checkpoint of {actual_tokens} tokens where {planned_tokens} were planned")]
    Oversized {
        /// The size of the logged checkpoint.
        actual_tokens: usize,
        /// The size of the record and the usual frame.
        planned_tokens: usize,
    },
}

impl Conversation {
    /// Registers `text` as the replacement for the result of the pending call `call_id`, to be verified at step end.
    pub fn expect_excerpt(&mut self, call_id: String, text: String) {
        if let Some(call) = self.find_pending_call(&call_id).cloned() {
            self.verification.pending_excerpts.push(PendingExcerpt { call_id, call, text });
        }
    }

    /// Counts and registers each pending excerpt that no logged result of the finished step contained.
    pub(super) fn verify_pending_excerpts(&mut self) {
        for PendingExcerpt { call, text, .. } in std::mem::take(&mut self.verification.pending_excerpts) {
            let Some(header) = ExcerptHeader::from_text(&text) else { continue };
            if self.omitted.results.contains_key(&header.id) {
                continue;
            }
            self.verification.unlogged_count += 1;
            let files = self.get_displayed_files(&call, &self.parse_commands(&call), &text);
            self.register_markers(header.id, &text, frame::has_numbered_rows(&text));
            self.register_omitted_result(header, &call.tool, &files, &[]);
        }
    }

    /// Returns the number of excerpts that were missing from the log since the previous call of this method.
    pub fn take_unlogged_excerpt_count(&mut self) -> u32 {
        std::mem::take(&mut self.verification.unlogged_count)
    }

    /// Checks that a checkpoint of about the size of `record` replaced the events from `first_seq` to `last_seq`.
    pub fn verify_fold(&mut self, first_seq: Seq, last_seq: Seq, record: &str) -> Result<(), FoldMismatch> {
        let folded_steps = RecordLabel::find_all(record).next().and_then(|label| self.omitted.records.get(&label.id));
        let Some(folded_steps) = folded_steps else {
            if let Some(message_range) = self.cost_meter.find_message_range(first_seq, last_seq) {
                self.replace_messages(message_range, last_seq, &Message::Checkpoint(record.into()));
            }
            return Err(FoldMismatch::MissingRecord { first_seq, last_seq });
        };
        let actual_tokens = folded_steps.checkpoint_tokens;
        let planned_tokens = tokens::estimate_tokens(record) + CHECKPOINT_FRAME_TOKENS;
        if actual_tokens > planned_tokens + CHECKPOINT_TOLERANCE_TOKENS {
            return Err(FoldMismatch::Oversized { actual_tokens, planned_tokens });
        }
        Ok(())
    }
}
