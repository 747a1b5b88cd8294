//! The state of the latest step: its pending calls, and whether the plugin caused its request.

use std::sync::Arc;

use crate::cost::SavingsCategory;
use crate::model::events::{ToolCall, ToolCallBlock};

/// The cost category and the responsible tool of a call that the plugin caused, such as a recall.
pub(super) type ExtraCall = (SavingsCategory, Arc<str>);

/// The calls of the latest step.
#[derive(Debug, Default, PartialEq)]
pub(super) struct StepState {
    /// The calls that have no result yet.
    pending_calls: Vec<ToolCallBlock>,
    /// The tool name and result token count of each call that requested omitted content again.
    repeated_calls: Vec<(Arc<str>, usize)>,
    /// The last call that the plugin caused.
    extra_call: Option<ExtraCall>,
    /// Whether the step made a call that the plugin did not cause. If so, its request is not an extra cost.
    has_regular_call: bool,
    /// Whether the cost meter has recorded the current pruning pass. One pass replaces many results but counts once.
    is_pruning_recorded: bool,
}

impl StepState {
    /// Starts a step whose assistant message makes `calls`.
    pub fn start_step(&mut self, calls: Vec<ToolCallBlock>) {
        self.pending_calls = calls;
        self.is_pruning_recorded = false;
        self.repeated_calls.clear();
    }

    /// Returns the calls that have no result yet.
    pub fn pending_calls(&self) -> &[ToolCallBlock] {
        &self.pending_calls
    }

    /// Removes and returns the pending call with `call_id`.
    pub fn take_pending_call(&mut self, call_id: &str) -> Option<ToolCall> {
        let index = self.pending_calls.iter().position(|block| block.id == call_id)?;
        Some(self.pending_calls.remove(index).call)
    }

    /// Records a call that the model would also have made without the plugin.
    pub fn record_regular_call(&mut self) {
        self.has_regular_call = true;
    }

    /// Records a call that the plugin caused.
    pub fn record_extra_call(&mut self, extra_call: ExtraCall) {
        self.extra_call = Some(extra_call);
    }

    /// Returns the last extra call if the step made no regular call, and clears the record of both.
    pub fn take_extra_request(&mut self) -> Option<ExtraCall> {
        let has_regular_call = std::mem::take(&mut self.has_regular_call);
        let extra_call = self.extra_call.take();
        if has_regular_call { None } else { extra_call }
    }

    /// Records a call of `tool` that requested omitted content again and returned `token_count` tokens.
    pub fn record_repeated_call(&mut self, tool: Arc<str>, token_count: usize) {
        self.repeated_calls.push((tool, token_count));
    }

    /// Removes and returns the tool name and result token count of each repeated call.
    pub fn take_repeated_calls(&mut self) -> Vec<(Arc<str>, usize)> {
        std::mem::take(&mut self.repeated_calls)
    }

    /// Records that a result was pruned. Returns `true` if it is the first one in this step.
    pub fn record_pruning(&mut self) -> bool {
        !std::mem::replace(&mut self.is_pruning_recorded, true)
    }
}
