//! Lists the excerpts, repeats and folds that replaced original text in the model's context, for display to the user.
//!
//! The list is derived only from the conversation's events, so it is the same after a restart and in a branch. It
//! stores no text: each [`Omission`] refers to the event that contains it.

use rustc_hash::FxHashMap;

use crate::harness::tools;
use crate::markers::{ExcerptHeader, RecordLabel};
use crate::model::events::{Event, EventKind, Message, Seq, ToolCallBlock};
use crate::model::id::ContentId;
use crate::text::{tokens, truncate_to_line};

const MAX_SUBJECT_BYTES: usize = 200;

/// A replacement text that the model received for a tool result or for a range of steps.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Omission {
    /// `excerpt`, `repeat` (only lines already visible to the model are omitted) or `fold`.
    pub kind: &'static str,
    /// The id that `offload_recall` accepts for the omitted text.
    pub id: String,
    /// The sequence number of the event that contains the replacement.
    pub seq: f64,
    /// The token count of the replacement.
    pub shown_tokens: u32,
    /// The token count of the full result, or 0 for a fold.
    pub whole_tokens: u32,
    /// The id of the tool call. Empty for a fold.
    pub call_id: String,
    /// The name of the underlying tool. Empty for a fold.
    pub tool: String,
    /// The call's main argument. Empty for a fold.
    pub subject: String,
    /// The first and last step numbers.
    pub steps: Vec<u32>,
}

/// The omissions of one conversation, and whether the user has disabled the plugin in it.
#[derive(Default)]
pub struct OmissionIndex {
    /// The omissions, oldest first.
    pub omissions: Vec<Omission>,
    /// The state set by the last `/offload` command, or `None` if there was none.
    pub is_disabled: Option<bool>,
    /// The sequence number of the assistant message that starts each step.
    assistant_seqs: Vec<Seq>,
    /// The tool calls of the latest step.
    calls: Vec<ToolCallBlock>,
    /// Maps the sequence number of a result rewritten by the harness's pruner to that of the original event.
    original_seqs: FxHashMap<Seq, Seq>,
}

impl OmissionIndex {
    /// Updates the index with the next event.
    pub fn apply_event(&mut self, Event { seq, kind, .. }: Event) {
        match kind {
            EventKind::PluginToggled { is_disabled } => self.is_disabled = Some(is_disabled),
            EventKind::MessageAdded(Message::Assistant(assistant_message)) => {
                self.assistant_seqs.push(seq);
                self.calls = assistant_message.calls;
            }
            EventKind::MessageAdded(Message::ToolResult { call_id, content, .. }) => {
                self.add_result(seq, &call_id, &content.text)
            }
            EventKind::MessagesReplaced(replaced_seq, _, Message::ToolResult { content, .. }) => {
                self.apply_pruning(replaced_seq, seq, &content.text)
            }
            EventKind::MessagesReplaced(first_seq, last_seq, ref message)
                if let Some(content) = message.get_input_content() =>
            {
                self.add_checkpoint([first_seq, last_seq], seq, &content.text)
            }
            _ => {}
        }
    }

    fn add_result(&mut self, seq: Seq, call_id: &str, text: &str) {
        let Some(ExcerptHeader { id, is_repeat, token_count, .. }) = ExcerptHeader::from_text(text) else { return };
        let call = self.calls.iter().find(|block| block.id == call_id).map(|block| &block.call);
        self.omissions.push(Omission {
            whole_tokens: token_count as u32,
            call_id: call_id.to_owned(),
            tool: call.map(|call| call.tool.clone()).unwrap_or_default(),
            subject: call
                .map(|call| truncate_to_line(tools::get_main_argument(call), MAX_SUBJECT_BYTES))
                .unwrap_or_default(),
            steps: vec![self.get_step_number(seq); 2],
            ..Omission::new(if is_repeat { "repeat" } else { "excerpt" }, id, seq, text)
        });
    }

    /// Points the omission at `replaced_seq` to the pruned `text` at `seq`, if the model had not yet received it.
    /// The harness's pruner can truncate an unread result when the context is nearly full.
    fn apply_pruning(&mut self, replaced_seq: Seq, seq: Seq, text: &str) {
        let original_seq = self.get_original_seq(replaced_seq);
        self.original_seqs.insert(seq, original_seq);
        let is_unread = self.assistant_seqs.last().is_some_and(|&assistant_seq| assistant_seq < original_seq);
        if let Some(omission) =
            self.omissions.iter_mut().rfind(|omission| is_unread && omission.seq == replaced_seq as f64)
        {
            omission.seq = seq as f64;
            omission.shown_tokens = tokens::estimate_tokens(text) as u32;
        }
    }

    fn add_checkpoint(&mut self, boundary_seqs: [Seq; 2], seq: Seq, text: &str) {
        let steps = boundary_seqs.map(|boundary_seq| self.get_step_number(self.get_original_seq(boundary_seq)));
        let is_listed = |id: ContentId| self.omissions.iter().any(|omission| omission.id == id.to_string());
        let Some(id) = RecordLabel::find_new_id(text, steps, is_listed) else { return };
        self.omissions.push(Omission { steps: steps.to_vec(), ..Omission::new("fold", id, seq, text) });
    }

    fn get_original_seq(&self, seq: Seq) -> Seq {
        self.original_seqs.get(&seq).copied().unwrap_or(seq)
    }

    fn get_step_number(&self, seq: Seq) -> u32 {
        self.assistant_seqs.partition_point(|&assistant_seq| assistant_seq <= seq) as u32
    }
}

impl Omission {
    fn new(kind: &'static str, id: ContentId, seq: Seq, text: &str) -> Self {
        let shown_tokens = tokens::estimate_tokens(text) as u32;
        Self { kind, id: id.to_string(), seq: seq as f64, shown_tokens, ..Self::default() }
    }
}
