//! Reads a ledger in format 1, whose request entries do not record the plugin's savings. These are derived from the
//! events before each request: new text is uncached once, and then cached until a compaction.

use super::entry::LedgerEvent;
use crate::cost::{SavingsCategory, TokenDelta};
use crate::model::TokenCounts;

/// The size of the declaration of `offload_recall` in the release that wrote format 1.
const RECALL_TOOL_TOKENS: f64 = 70.0;

/// The state, built from one conversation's events, that determines the savings on its next request.
#[derive(Default)]
pub struct Format1Reducer {
    /// The tokens that every later request saves on omitted text, or costs for added text. They count as uncached
    /// until they have been sent in one request.
    recurring_deltas: Vec<TokenDelta>,
    last_schema_saving: Option<f64>,
    has_requests: bool,
    /// The usage of the last request, until it is charged to a recall or a lookup.
    uncharged_request: Option<TokenCounts>,
}

fn build_delta(item: SavingsCategory, tool: &str, tokens: TokenCounts) -> TokenDelta {
    TokenDelta { category: item, tool: tool.into(), tokens }
}

fn build_input_tokens(token_count: f64, is_cached: bool) -> TokenCounts {
    if is_cached { TokenCounts::from_input(0.0, token_count) } else { TokenCounts::from_input(token_count, 0.0) }
}

impl Format1Reducer {
    /// Applies `event`, and returns its savings and costs.
    pub fn apply_event(&mut self, event: &LedgerEvent) -> Vec<TokenDelta> {
        match *event {
            LedgerEvent::Request { usage, .. } => {
                let overhead = build_input_tokens(-RECALL_TOOL_TOKENS, self.has_requests);
                self.has_requests = true;
                self.uncharged_request = Some(usage.to_agent_tokens());
                self.finalize_request(build_delta(SavingsCategory::Overhead, "", overhead))
            }
            LedgerEvent::Projected { tokens_before, tokens_after } => {
                let saving = tokens_before - tokens_after;
                let is_unchanged = self.last_schema_saving == Some(saving);
                self.last_schema_saving = Some(saving);
                let schema_delta = build_delta(SavingsCategory::Schemas, "", build_input_tokens(saving, is_unchanged));
                // Only the result plugin entry recorded requests. Without it, each projection counts as one request.
                if self.has_requests { vec![schema_delta] } else { self.finalize_request(schema_delta) }
            }
            LedgerEvent::Compacted => {
                self.recurring_deltas.iter_mut().for_each(|delta| delta.tokens.cached_input = 0.0);
                Vec::new()
            }
            LedgerEvent::Completed { tool, estimated_tokens_saved, .. } => {
                self.add_recurring_delta(SavingsCategory::Results, tool, estimated_tokens_saved);
                Vec::new()
            }
            LedgerEvent::Recalled { tool, tokens, .. } => {
                self.charge_extra_request(SavingsCategory::Recalls, tool, tokens)
            }
            LedgerEvent::WriteRefused { tool } => self.charge_extra_request(SavingsCategory::Recalls, tool, 0.0),
            LedgerEvent::LookedUp { tokens } | LedgerEvent::CallRefused { tokens } => {
                self.charge_extra_request(SavingsCategory::Lookups, "", tokens)
            }
            _ => Vec::new(),
        }
    }

    fn add_recurring_delta(&mut self, item: SavingsCategory, tool: &str, token_count: f64) {
        match self.recurring_deltas.iter_mut().find(|delta| delta.category == item && *delta.tool == *tool) {
            Some(delta) => delta.tokens.input += token_count,
            None => self.recurring_deltas.push(build_delta(item, tool, build_input_tokens(token_count, false))),
        }
    }

    /// Returns the recurring deltas and `declaration_delta` for one request, and marks the recurring deltas as cached.
    fn finalize_request(&mut self, declaration_delta: TokenDelta) -> Vec<TokenDelta> {
        let deltas = self.recurring_deltas.iter().cloned().chain([declaration_delta]).collect();
        self.recurring_deltas
            .iter_mut()
            .for_each(|delta| delta.tokens = build_input_tokens(delta.tokens.get_total_input(), true));
        deltas
    }

    /// Charges `item` for a request that only fetched `fetched_tokens`, once regardless of its number of calls. Its
    /// input is priced as cached, since the next request would have paid for the new text anyway.
    fn charge_extra_request(&mut self, item: SavingsCategory, tool: &str, fetched_tokens: f64) -> Vec<TokenDelta> {
        self.add_recurring_delta(item, tool, -fetched_tokens);
        let to_cost_delta = |request: TokenCounts| {
            build_delta(
                item,
                tool,
                TokenCounts { output: request.output, ..build_input_tokens(request.get_total_input(), true) } * -1.0,
            )
        };
        self.uncharged_request.take().map(to_cost_delta).into_iter().collect()
    }
}
