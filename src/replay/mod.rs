//! Replays a recorded conversation with a [`Policy`] applied, and prices both versions.
//!
//! The model's replies and calls are assumed to be unchanged. If a step references content that the policy has removed
//! from the context, [`misses`] charges a request to fetch it. [`estimate`] does this for a user's own logs.

mod cost_attribution;
pub mod estimate;
mod misses;
mod plugin;

use rustc_hash::FxHashMap;

pub use cost_attribution::{CostAttribution, SpendingCategory};
use misses::MissDetector;
pub use plugin::{PluginPolicy, ReplaySetup};

use crate::conversation::Conversation;
use crate::cost::PriceConfig;
use crate::model::events::{
    AssistantMessage, Event, EventKind, MAX_SEQ, Message, MessageContent, RequestHeader, Seq, ToolCall, ToolCallBlock,
};
use crate::model::{Model, TokenCounts};
use crate::text::Span;

/// The output tokens of a call that fetches content.
const FETCH_CALL_TOKENS: usize = 60;

/// A strategy for reducing the context size.
pub trait Policy {
    /// Returns the request header to send instead of `header`.
    fn transform_header(&mut self, header: &RequestHeader) -> RequestHeader {
        header.clone()
    }

    /// Returns the text that replaces a new result, or `None` to leave it unmodified.
    fn shrink_result(
        &mut self,
        _conversation: &Conversation,
        _call: &ToolCall,
        _content: &MessageContent,
        _is_error: bool,
    ) -> Option<String> {
        None
    }

    /// Returns the replacements to apply before a request at `_time_ms`, each as first seq, last seq and new message.
    fn plan_replacements(&mut self, _conversation: &Conversation, _time_ms: u64) -> Vec<(Seq, Seq, Message<'static>)> {
        Vec::new()
    }

    /// Returns a call that the model would have to make before `_calls`, and its result.
    fn get_prerequisite_call(
        &mut self,
        _conversation: &Conversation,
        _calls: &[ToolCallBlock],
    ) -> Option<(ToolCall, String)> {
        None
    }
}

/// One request of a replay.
#[derive(Clone, Debug)]
pub struct ReplayedRequest {
    /// The time in milliseconds since the Unix epoch.
    pub time_ms: u64,
    /// The model that served the request.
    pub model: Model,
    /// The recorded token usage.
    pub recorded: TokenCounts,
    /// The token usage under the policy, including the extra requests that the policy causes before this one.
    pub replayed: TokenCounts,
    /// The number of extra requests included in `replayed`.
    pub extra_request_count: u32,
}

/// A recorded conversation, paired with the same conversation under a policy.
pub struct Replay<'r, 't> {
    prices: &'r PriceConfig,
    /// The number of requests charged per miss. 1, except in a sensitivity analysis.
    pub requests_per_miss: u32,
    /// Meters the recorded conversation and attributes its cost to categories.
    pub cost_attribution: CostAttribution,
    replayed_conversation: Conversation,
    misses: MissDetector<'r, 't>,
    /// Maps each event that the policy has replaced to the event that replaces it in the context.
    replacement_seqs: FxHashMap<Seq, Seq>,
    next_seq: Seq,
    /// The token usage of each replayed request since the last recorded request.
    unpriced_usages: Vec<TokenCounts>,
    requests: Vec<ReplayedRequest>,
}

impl<'r, 't> Replay<'r, 't> {
    /// Creates a replay of `events`, priced by `prices`.
    pub fn new(events: &'r [Event<'t>], prices: &'r PriceConfig) -> Self {
        Self {
            prices,
            requests_per_miss: 1,
            cost_attribution: CostAttribution::default(),
            replayed_conversation: Conversation::default(),
            misses: MissDetector::from_events(events),
            replacement_seqs: FxHashMap::default(),
            next_seq: MAX_SEQ,
            unpriced_usages: Vec::new(),
            requests: Vec::new(),
        }
    }

    /// Replays the events under `policy`, and returns their requests, excluding those that a branch inherited.
    pub fn run_policy(&mut self, policy: &mut impl Policy) -> Vec<ReplayedRequest> {
        let events = self.misses.events;
        let first_local_index = find_first_local_index(events);
        self.replay_events(policy, 0..first_local_index);
        self.cost_attribution.costs.clear();
        self.requests.clear();
        self.replay_events(policy, first_local_index..events.len());
        std::mem::take(&mut self.requests)
    }

    fn replay_events(&mut self, policy: &mut impl Policy, index_range: Span) {
        for event_index in index_range {
            let event = &self.misses.events[event_index];
            if let EventKind::MessageAdded(Message::Assistant(reply)) = &event.kind {
                self.end_step(event.timestamp_ms);
                self.prepare_request(policy, event_index, reply, event.timestamp_ms);
            }
            if matches!(
                event.kind,
                EventKind::StepEnded | EventKind::MessagesReplaced(..) | EventKind::RequestHeaderChanged(_)
            ) {
                self.end_step(event.timestamp_ms);
            }
            self.cost_attribution.apply_event(event, self.prices);
            self.misses.apply_recorded_event(event_index);
            self.replay_event(policy, event);
        }
        self.end_step(0);
    }

    /// Applies the policy's replacements, and then the model's extra requests, before the recorded `reply`.
    fn prepare_request(
        &mut self,
        policy: &mut impl Policy,
        event_index: usize,
        reply: &AssistantMessage,
        time_ms: u64,
    ) {
        for (first_seq, last_seq, message) in policy.plan_replacements(&self.replayed_conversation, time_ms) {
            let seq = self.allocate_seq();
            self.apply_replacement(Event {
                seq,
                timestamp_ms: time_ms,
                kind: EventKind::MessagesReplaced(first_seq, last_seq, message),
            });
        }
        if let Some((call, text)) = policy.get_prerequisite_call(&self.replayed_conversation, &reply.calls) {
            self.add_extra_request(call, &text, time_ms);
        }
        for fetched in self.misses.predict_fetches(event_index, self.requests_per_miss) {
            self.add_extra_request(
                ToolCall { tool: crate::harness::tools::RECALL_TOOL.to_owned(), ..ToolCall::default() },
                &fetched,
                time_ms,
            );
        }
    }

    fn add_extra_request(&mut self, call: ToolCall, text: &str, time_ms: u64) {
        let calls = vec![ToolCallBlock { id: String::new(), call, token_count: FETCH_CALL_TOKENS }];
        let result = Message::ToolResult { call_id: "".into(), content: text.into(), is_error: false };
        for kind in [
            EventKind::MessageAdded(Message::Assistant(AssistantMessage { calls, ..AssistantMessage::default() })),
            EventKind::MessageAdded(result),
            EventKind::StepEnded,
        ] {
            let seq = self.allocate_seq();
            self.apply_event(Event { seq, timestamp_ms: time_ms, kind });
        }
    }

    /// Transforms the recorded `event` with `policy`, and applies it to the replayed conversation.
    fn replay_event(&mut self, policy: &mut impl Policy, event: &Event) {
        let kind = match &event.kind {
            EventKind::RequestHeaderChanged(header) => EventKind::RequestHeaderChanged(policy.transform_header(header)),
            EventKind::MessageAdded(Message::ToolResult { call_id, content, is_error }) => {
                let shrunk = self
                    .replayed_conversation
                    .find_pending_call(call_id)
                    .and_then(|call| policy.shrink_result(&self.replayed_conversation, call, content, *is_error));
                let content = shrunk.map_or_else(
                    || MessageContent { text: content.text.as_ref().into(), ..*content },
                    MessageContent::from,
                );
                EventKind::MessageAdded(Message::ToolResult { call_id: call_id.clone(), content, is_error: *is_error })
            }
            EventKind::MessagesReplaced(first_seq, last_seq, message) => {
                let (first_seq, last_seq) =
                    (self.resolve_replacement_seq(*first_seq), self.resolve_replacement_seq(*last_seq));
                // The recorded pruning would not happen to a result that the policy has already shrunk or folded.
                if matches!(message, Message::ToolResult { .. }) && self.is_shrunk_or_folded(first_seq) {
                    self.replacement_seqs.insert(event.seq, first_seq);
                    return;
                }
                return self.apply_replacement(Event {
                    kind: EventKind::MessagesReplaced(first_seq, last_seq, message.clone()),
                    ..*event
                });
            }
            kind => kind.clone(),
        };
        self.apply_event(Event { kind, ..*event });
    }

    fn resolve_replacement_seq(&self, seq: Seq) -> Seq {
        std::iter::successors(Some(seq), |seq| self.replacement_seqs.get(seq).copied()).last().unwrap_or(seq)
    }

    fn is_shrunk_or_folded(&self, seq: Seq) -> bool {
        let result_info = self
            .replayed_conversation
            .cost_meter
            .find_message_range(seq, seq)
            .and_then(|range| self.replayed_conversation.nodes[range.start].as_tool_result());
        result_info.is_none_or(|result_info| result_info.excerpt_header.is_some())
    }

    fn apply_replacement(&mut self, event: Event) {
        let EventKind::MessagesReplaced(first_seq, last_seq, _) = event.kind else { return };
        for part in &self.replayed_conversation.cost_meter.messages()
            [self.replayed_conversation.cost_meter.find_message_range(first_seq, last_seq).unwrap_or_default()]
        {
            self.replacement_seqs.insert(part.seq, event.seq);
            self.misses.remove_message(part.seq);
        }
        self.apply_event(event);
    }

    fn apply_event(&mut self, event: Event) {
        self.misses.apply_replayed_event(&event);
        if let Some(usage) = self.replayed_conversation.apply_event(event, self.prices) {
            self.unpriced_usages.push(usage.modelled);
        }
    }

    fn allocate_seq(&mut self) -> Seq {
        self.next_seq += 1;
        self.next_seq
    }

    /// Prices the step's request. The recorded usage is the provider's count, and only the difference of the replayed
    /// usage is estimated.
    fn end_step(&mut self, time_ms: u64) {
        self.apply_event(Event { seq: 0, timestamp_ms: time_ms, kind: EventKind::StepEnded });
        while let Some(usage) = self.cost_attribution.finalize_request(self.prices) {
            let recorded = usage.get_effective_usage();
            let mut replayed_usages = self.unpriced_usages.drain(..);
            let first_difference =
                (replayed_usages.next().unwrap_or_default() + usage.modelled * -1.0).reclassify_by_usage(&recorded);
            let time_ms = usage.timestamp_ms;
            let model = usage.model;
            let extra_request_count = replayed_usages.len() as u32;
            // Only the first request has the same cache state as the recorded one. It warms the cache for the others.
            let extra_usage = replayed_usages.fold(TokenCounts::default(), |sum, tokens| sum + tokens);
            let reference_usage =
                if self.cost_attribution.meter.has_no_cache() { recorded } else { recorded + extra_usage };
            let difference = (first_difference + extra_usage.reclassify_by_usage(&reference_usage)) * usage.scale;
            self.requests.push(ReplayedRequest {
                time_ms,
                model,
                recorded,
                replayed: recorded + difference,
                extra_request_count,
            });
        }
    }
}

/// Returns the index of the first of `events` that is not inherited from another conversation.
fn find_first_local_index(events: &[Event]) -> usize {
    let inherited_count = if let Some(Event { kind: EventKind::SessionStarted(session_header), .. }) = events.first() {
        session_header.inherited_event_count
    } else {
        0
    };
    events
        .iter()
        .rposition(|event| event.seq < inherited_count || matches!(event.kind, EventKind::Branched))
        .map_or(0, |last_index| last_index + 1)
}
