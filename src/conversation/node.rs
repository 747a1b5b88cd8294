//! The metadata retained for each message while it is in the context.

use std::sync::Arc;

use super::call_summary::CallSummary;
use super::visible_lines::SourceId;
use crate::markers::ExcerptHeader;
use crate::model::events::Seq;

/// The metadata of one message in the context.
#[derive(Debug, PartialEq)]
pub struct MessageNode {
    /// The sequence number of the event that first logged the message. A pruned result also has a later event.
    pub original_seq: Seq,
    /// The number of the message's step, or of the preceding step. Steps are numbered from 1.
    pub step: u32,
    /// The message type.
    pub role: MessageRole,
}

/// The type of a message, with its type-specific data.
#[derive(Debug, PartialEq)]
pub enum MessageRole {
    /// A user message or injected instructions, which must never be folded.
    Pinned,
    /// An injected message that a fold may drop.
    Transient,
    /// The message that a compaction or a fold inserted.
    Checkpoint,
    /// An assistant message, with its text.
    Assistant(Box<str>),
    /// The result of a tool call.
    ToolResult(Box<ToolResultInfo>),
}

/// The metadata of a tool call and its result.
#[derive(Debug, PartialEq)]
pub struct ToolResultInfo {
    /// A hash that is equal for two executions of the same call.
    pub signature: u64,
    /// The parsed header, if the plugin shortened the result.
    pub excerpt_header: Option<ExcerptHeader>,
    /// The steps that contain the lines which the result's repeat markers refer to.
    pub referenced_steps: Vec<u32>,
    /// The files that the call displayed, wrote or edited, as [`crate::text::paths`] keys.
    pub files: Vec<Arc<str>>,
    /// The text that the model wrote to files with the call. The content of a `write` is in `written_source`.
    pub written_texts: Vec<WrittenText>,
    /// The fold record's summaries of the call and, for a program, of its nested calls.
    pub summaries: Box<[CallSummary]>,
    /// The length of the result in characters.
    pub character_count: usize,
    /// The source that indexes the result's lines.
    pub output_source: Option<SourceId>,
    /// The source that indexes the lines of a file that the call wrote in full.
    pub written_source: Option<SourceId>,
}

/// Text that the model wrote to a file with an edit, a patch or a script. Its lines count as visible without a read.
#[derive(Debug, PartialEq)]
pub struct WrittenText {
    /// Every path that the file has had since the write, as [`crate::text::paths`] keys.
    pub files: Vec<Arc<str>>,
    /// The hashes of the text's lines.
    pub line_hashes: Box<[u64]>,
    /// Prefixes of an edit's first and last lines, each of which may be only a substring of a line in the file.
    pub fragments: Vec<Box<str>>,
    /// The old and the new text of a short edit within a line.
    pub substitution: Option<(Box<str>, Box<str>)>,
}

impl MessageNode {
    /// Returns the call summaries for a fold record. Empty unless the message is a tool result.
    pub fn get_summaries(&self) -> &[CallSummary] {
        self.as_tool_result().map_or(&[], |result| &result.summaries)
    }

    /// Returns the result metadata if the message is a tool result.
    pub fn as_tool_result(&self) -> Option<&ToolResultInfo> {
        if let MessageRole::ToolResult(result) = &self.role { Some(result) } else { None }
    }
}
