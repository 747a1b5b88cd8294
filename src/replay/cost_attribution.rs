//! Meters a recorded conversation, and attributes its cost to categories.

use std::collections::BTreeMap;

use crate::cost::{CostAmount, CostMeter, MessageCost, PriceConfig, RequestUsage, SavingsCategory};
use crate::harness::mcp_name;
use crate::model::TokenCounts;
use crate::model::events::{Event, EventKind, Message, ToolCallBlock};
use crate::text::tokens;

/// The meter's buckets are keyed by tool name. These two keys start with a byte that no tool name contains.
const ASSISTANT_BUCKET: &str = "\0assistant";
const MESSAGES_BUCKET: &str = "\0messages";
/// The server name used for the harness's built-in tools.
pub const BUILT_IN_SERVER: &str = "(built in)";

/// The category to which a cost is attributed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SpendingCategory {
    /// The declarations of this server's tools.
    Declarations(String),
    /// The results of this tool.
    Results(String),
    /// The assistant's text and reasoning, both as output and as input to later requests.
    Output,
    /// The system prompt, user messages and injected instructions.
    Messages,
}

/// The recorded conversation's meter.
#[derive(Default)]
pub struct CostAttribution {
    /// Requests before this time are not counted.
    pub since_ms: u64,
    /// The cost of each category.
    pub costs: BTreeMap<SpendingCategory, CostAmount>,
    pub(super) meter: CostMeter,
    /// The id and the tool name of each call of the latest reply.
    calls: Vec<(String, String)>,
    /// The tokens of the system prompt, and of each server's declarations.
    header_tokens: Vec<(SpendingCategory, f64)>,
    /// The usage of a compaction request, until it is finalized.
    compaction_usage: Option<RequestUsage>,
}

impl CostAttribution {
    pub(super) fn apply_event(&mut self, event: &Event, prices: &PriceConfig) {
        match &event.kind {
            EventKind::RequestHeaderChanged(header) => {
                let estimate_size = |text: &str| tokens::estimate_tokens(text) as f64;
                let get_server_name =
                    |name: &str| mcp_name::split_name(name).map_or(BUILT_IN_SERVER, |(prefix, _)| prefix).to_owned();
                let mut sizes = BTreeMap::from([(SpendingCategory::Messages, estimate_size(&header.system_prompt))]);
                header.tools.iter().for_each(|(name, json)| {
                    *sizes.entry(SpendingCategory::Declarations(get_server_name(name))).or_default() +=
                        estimate_size(json)
                });
                self.header_tokens = sizes.into_iter().collect();
                self.meter.set_header(header);
            }
            EventKind::MessageAdded(message) => {
                if let Message::Assistant(reply) = message {
                    self.meter.record_request(
                        event.timestamp_ms,
                        reply.usage,
                        prices.get_prices(self.meter.model()).cache_ttl_ms,
                    );
                    self.calls = reply
                        .calls
                        .iter()
                        .map(|ToolCallBlock { id, call, .. }| (id.clone(), call.tool.clone()))
                        .collect();
                }
                let part = MessageCost::from_message(event.seq, message);
                let tokens = part.token_count as f64;
                self.meter.add_message(part);
                // The meter computes the saving from omitting a message, which equals the message's cost. So each
                // message is credited in full to the bucket of its category.
                let find_tool_name = |id: &str| self.calls.iter().find(|call| call.0 == id).map_or("", |call| &call.1);
                let bucket = match message {
                    Message::ToolResult { call_id, .. } => find_tool_name(call_id),
                    Message::Assistant(_) => ASSISTANT_BUCKET,
                    _ => MESSAGES_BUCKET,
                };
                self.meter.record_saving(SavingsCategory::Results, bucket, tokens);
            }
            EventKind::MessagesReplaced(first_seq, last_seq, message) => {
                if let Some(range) = self.meter.find_message_range(*first_seq, *last_seq) {
                    self.meter.replace_messages(range, MessageCost::from_message(event.seq, message));
                }
            }
            EventKind::SummaryGenerated(usage) => {
                self.compaction_usage = Some(self.meter.build_summary_usage(event.timestamp_ms, *usage))
            }
            _ => {}
        }
    }

    /// Returns the usage of a completed request, once. Its cost is split in proportion to each category's input.
    pub(super) fn finalize_request(&mut self, prices: &PriceConfig) -> Option<RequestUsage> {
        let request_usage = self.meter.finalize_request(None).or_else(|| self.compaction_usage.take())?;
        let used_tokens = request_usage.get_effective_usage();
        let prices = prices.get_prices(&request_usage.model).per_token;
        let get_category = |bucket: &str| match bucket {
            ASSISTANT_BUCKET => SpendingCategory::Output,
            MESSAGES_BUCKET => SpendingCategory::Messages,
            tool => SpendingCategory::Results(tool.to_owned()),
        };
        let is_cached = request_usage.modelled.cached_input > 0.0;
        let to_header_usage = |tokens: f64| {
            if is_cached { TokenCounts::from_input(0.0, tokens) } else { TokenCounts::from_input(tokens, 0.0) }
                .reclassify_by_usage(&used_tokens)
        };
        let message_usages = request_usage
            .deltas
            .iter()
            .filter(|delta| delta.category == SavingsCategory::Results)
            .map(|delta| (get_category(&delta.tool), delta.tokens));
        let weights: Vec<(SpendingCategory, f64)> =
            (self.header_tokens.iter().map(|(category, tokens)| (category.clone(), to_header_usage(*tokens))))
                .chain(message_usages)
                .map(|(category, tokens)| (category, tokens.compute_cost(&prices)))
                .collect();
        let total_weight: f64 = weights.iter().map(|(_, weight)| weight).sum();
        let output_cost = used_tokens.output * prices.output;
        let cost_per_weight = (used_tokens.compute_cost(&prices) - output_cost) / total_weight.max(f64::MIN_POSITIVE);
        let costs = weights
            .into_iter()
            .map(|(category, weight)| (category, weight * cost_per_weight))
            .chain([(SpendingCategory::Output, output_cost)]);
        if request_usage.timestamp_ms >= self.since_ms {
            for (category, cost) in costs {
                *self.costs.entry(category).or_default() += CostAmount::new(cost, &prices);
            }
        }
        Some(request_usage)
    }
}
