//! The state of a conversation, and the single source of truth for which text is visible to the model.
//!
//! A [`Conversation`] applies [`Event`]s in order, with the same result for live events and for events from a log. It
//! holds a [`MessageNode`] for each message in the context, a [`VisibleLineIndex`] of their lines, the
//! [`OmittedContent`] and the [`CostMeter`]. It does not store the text of tool results.

mod call_effects;
mod call_summary;
mod directories;
mod files;
mod node;
pub mod omissions;
mod omitted;
mod program;
mod replacement;
mod savings;
mod step;
mod task_context;
mod tool_result;
mod verification;
pub(crate) mod visible_lines;

use std::sync::Arc;

pub use call_summary::{CallSummary, SummaryLabel};
use directories::WorkingDirectories;
pub use node::{MessageNode, MessageRole, ToolResultInfo, WrittenText};
pub use omitted::{FileAuthor, FoldedSteps, OmittedContent, OmittedFile, OmittedResult};
use program::ProgramState;
use rustc_hash::FxHashMap;
use step::StepState;
use task_context::TaskContext;
use verification::ExcerptVerification;
pub use verification::FoldMismatch;
use visible_lines::VisibleLineIndex;

use crate::cost::{CostMeter, MessageCost, PriceConfig, RequestUsage};
use crate::harness::frame;
use crate::harness::limits::SpillLimit;
use crate::model::events::{AssistantMessage, Event, EventKind, Message, Seq, SessionHeader, ToolCall};

/// The visible and omitted content of a conversation, and the cost of its requests.
#[derive(Debug, Default, PartialEq)]
pub struct Conversation {
    /// The header of the session log.
    pub(crate) session_header: SessionHeader,
    /// The state set by the last `/offload` command, or `None` if there was none.
    pub(crate) is_disabled: Option<bool>,
    /// The number of the latest step.
    pub(crate) step: u32,
    /// The messages in the context, in the order of [`CostMeter::messages`].
    pub nodes: Vec<MessageNode>,
    /// The index of the lines in those messages.
    pub visible_lines: VisibleLineIndex,
    /// The content that the plugin has omitted from the context.
    pub omitted: OmittedContent,
    /// The token and cache accounting of the requests.
    pub cost_meter: CostMeter,
    /// The recent user messages and assistant activity, used to rank excerpts.
    pub(crate) task_context: TaskContext,
    directories: WorkingDirectories,
    step_state: StepState,
    program: ProgramState,
    verification: ExcerptVerification,
    /// The files whose last edit failed or whose last write was rejected, each with the step of that call.
    failed_changes: FxHashMap<Arc<str>, u32>,
}

impl Conversation {
    /// Applies the next event. Returns the usage of a request if the event ends its step.
    pub fn apply_event(
        &mut self,
        Event { seq, timestamp_ms, kind }: Event,
        prices: &PriceConfig,
    ) -> Option<RequestUsage> {
        let ends_step = matches!(
            kind,
            EventKind::StepEnded
                | EventKind::MessagesReplaced(..)
                | EventKind::MessageAdded(Message::Assistant(_))
                | EventKind::RequestHeaderChanged(_)
        );
        let request_usage = if ends_step { self.finalize_step() } else { None };
        if matches!(kind, EventKind::StepEnded | EventKind::MessageAdded(Message::Assistant(_))) {
            self.verify_pending_excerpts();
        }
        match kind {
            EventKind::SessionStarted(session_header) => {
                self.cost_meter.limits.spill = SpillLimit::from_log_format(session_header.log_format);
                self.directories.set_session_directory(session_header.working_directory.clone());
                self.session_header = session_header;
            }
            EventKind::DirectoryChanged(directory) => self.set_working_directory(directory),
            EventKind::RequestHeaderChanged(header) => {
                self.directories.apply_request_header(&header);
                self.cost_meter.set_header(&header);
            }
            EventKind::ContextWindowChanged(token_count) => self.cost_meter.limits.window_tokens = token_count,
            EventKind::PluginToggled { is_disabled } => self.is_disabled = Some(is_disabled),
            EventKind::MessageAdded(message) => {
                if let Message::Assistant(AssistantMessage { usage, .. }) = message {
                    self.cost_meter.record_request(
                        timestamp_ms,
                        usage,
                        prices.get_prices(self.cost_meter.model()).cache_ttl_ms,
                    );
                }
                self.add_message(seq, message);
            }
            EventKind::MessagesReplaced(first_seq, last_seq, message) => {
                if let Some(message_range) = self.cost_meter.find_message_range(first_seq, last_seq) {
                    self.replace_messages(message_range, seq, &message);
                }
            }
            EventKind::NestedCall { call, text, is_error } => self.apply_nested_call(&call, &text, is_error),
            EventKind::SummaryGenerated(usage) => {
                return Some(self.cost_meter.build_summary_usage(timestamp_ms, usage));
            }
            EventKind::Branched | EventKind::StepEnded => {}
        }
        request_usage
    }

    /// Returns the directory against which relative paths are resolved.
    pub fn working_directory(&self) -> &str {
        self.directories.session_directory()
    }

    /// Sets the directory against which relative paths and the next shell command are resolved.
    pub fn set_working_directory(&mut self, directory: String) {
        self.directories.change_directory(directory);
    }

    fn add_message(&mut self, seq: Seq, message: Message) {
        self.cost_meter.add_message(MessageCost::from_message(seq, &message));
        let role = match message {
            Message::User(content) => {
                self.task_context.record_user_message(frame::strip_parent_notice(&content.text));
                MessageRole::Pinned
            }
            Message::Relayed { body, .. } if self.session_header.is_subagent => {
                self.task_context.record_user_message(&body);
                MessageRole::Pinned
            }
            Message::Relayed { .. } | Message::System(_) | Message::Injected(_) => MessageRole::Pinned,
            Message::Transient(_) => MessageRole::Transient,
            Message::Checkpoint(_) => MessageRole::Checkpoint,
            Message::Assistant(AssistantMessage { text, calls, .. }) => {
                self.step += 1;
                self.step_state.start_step(calls);
                self.task_context.record_assistant_message(self.step, &text);
                MessageRole::Assistant(text.into())
            }
            Message::ToolResult { call_id, content, is_error } => {
                if is_error {
                    // A call that was blocked or cancelled after the plugin's hook has no excerpt to verify.
                    self.verification.discard_excerpt(&call_id);
                }
                let call = self.step_state.take_pending_call(&call_id).unwrap_or_default();
                MessageRole::ToolResult(Box::new(self.apply_tool_result(seq, &call, &content.text, is_error)))
            }
        };
        self.nodes.push(MessageNode { original_seq: seq, step: self.step, role });
    }

    /// Returns the call of the latest step that has `call_id` and no result yet.
    pub fn find_pending_call(&self, call_id: &str) -> Option<&ToolCall> {
        self.step_state.pending_calls().iter().find(|block| block.id == call_id).map(|block| &block.call)
    }

    /// Removes and returns the tool name and result token count of each call in the latest step that requested omitted
    /// content again.
    pub fn take_repeated_calls(&mut self) -> Vec<(Arc<str>, usize)> {
        self.step_state.take_repeated_calls()
    }

    /// Returns the tool results of the last `step_count` steps that are still in the context, each with its step
    /// number, newest first.
    pub fn get_recent_results(&self, step_count: u32) -> impl Iterator<Item = (u32, &ToolResultInfo)> {
        let recent_nodes = self.nodes.iter().rev().take_while(move |node| node.step + step_count >= self.step);
        recent_nodes.filter_map(|node| Some((node.step, node.as_tool_result()?)))
    }

    /// Returns whether a single source that the model received before the latest step contains every line of `text`.
    pub fn is_text_visible(&self, text: &str) -> bool {
        let hashes: Vec<u64> = visible_lines::split_lines(text).map(visible_lines::hash_line).collect();
        // If the log's assistant messages are in an unknown format, `step` stays 0 and every source counts as received.
        let is_received = |step: u32| step < self.step || self.step == 0;
        let mut earlier_sources = self.visible_lines.sources().filter(|source| is_received(source.origin.step));
        earlier_sources.any(|source| hashes.iter().all(|&hash| source.has_line(hash)))
    }
}
