//! Records in the cost meter the tokens that the plugin saved on a tool result, and the extra calls that it caused.

use std::sync::Arc;

use super::step::ExtraCall;
use super::{Conversation, ToolResultInfo};
use crate::cost::{RequestUsage, SavingsCategory};
use crate::harness::compaction;
use crate::harness::tools::{self, ToolAction};
use crate::markers::{self, ExcerptHeader, is_guard_rejection};
use crate::model::events::ToolCall;
use crate::model::id::ContentId;

impl Conversation {
    /// Ends the current step and returns the usage of its request.
    pub(super) fn finalize_step(&mut self) -> Option<RequestUsage> {
        let extra_request = self.step_state.take_extra_request();
        self.cost_meter.finalize_request(extra_request.as_ref().map(|(category, tool)| (*category, &**tool)))
    }

    /// Returns the cost category and the responsible tool if the plugin caused `call`, or `None` if the model would
    /// have made the call anyway.
    pub(super) fn classify_extra_call(
        &self,
        call: &ToolCall,
        signature: u64,
        files: &[Arc<str>],
        text: &str,
        is_error: bool,
    ) -> Option<ExtraCall> {
        let get_source_tool =
            |id: ContentId| self.omitted.results.get(&id).map_or_else(|| "".into(), |result| result.tool.clone());
        let was_shortened_in_previous_step = |(step, result): (u32, &ToolResultInfo)| {
            step < self.step && result.signature == signature && result.excerpt_header.is_some()
        };
        let is_excerpted =
            |file: &Arc<str>| self.omitted.files.get(file).is_some_and(|omitted_file| omitted_file.is_fresh_excerpt);
        let is_repeated_request = match tools::classify_call(call) {
            ToolAction::Recall(id) => {
                return Some((SavingsCategory::Recalls, id.parse().map_or_else(|_| "".into(), get_source_tool)));
            }
            ToolAction::Lookup => return Some((SavingsCategory::Lookups, "".into())),
            _ if markers::is_refusal(text) => return Some((SavingsCategory::Lookups, "".into())),
            _ if is_error => is_guard_rejection(text),
            ToolAction::Read { .. } if files.iter().any(is_excerpted) => true,
            // Only a rerun in the very next step counts. A later one would probably have been made anyway.
            _ => {
                ExcerptHeader::from_text(text).is_none()
                    && self.get_recent_results(1).any(was_shortened_in_previous_step)
            }
        };
        is_repeated_request.then(|| (SavingsCategory::Recalls, call.tool.as_str().into()))
    }

    /// Records in the cost meter the token difference between the latest result and the baseline harness's result.
    pub(super) fn record_token_delta(
        &mut self,
        call: &ToolCall,
        text: &str,
        header: Option<ExcerptHeader>,
        extra_call: Option<ExtraCall>,
    ) {
        let token_count = self.cost_meter.messages().last().map_or(0, |message_cost| message_cost.token_count) as f64;
        if let Some((category, tool)) = extra_call {
            self.cost_meter.record_saving(category, &tool, -token_count);
            if category == SavingsCategory::Recalls && *tool == call.tool && !is_guard_rejection(text) {
                self.step_state.record_repeated_call(tool.clone(), token_count as usize);
            }
            self.step_state.record_extra_call((category, tool));
            return;
        }
        self.step_state.record_regular_call();
        if let Some(header) = header {
            let baseline_bytes =
                self.cost_meter.limits.spill.get_retained_bytes(&call.tool, header.byte_count).max(text.len());
            let baseline_tokens =
                header.token_count as f64 * (baseline_bytes as f64 / header.byte_count.max(1) as f64).min(1.0);
            self.cost_meter.record_saving(SavingsCategory::Results, &call.tool, baseline_tokens - token_count);
            self.cost_meter
                .set_prunable_tokens(compaction::estimate_prunable_tokens(baseline_tokens as usize, baseline_bytes));
        }
    }
}
