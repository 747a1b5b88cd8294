//! Estimates the future cost of a decision in a conversation.

use crate::model::TokenCounts;

/// The expected number of later requests that include new text, before the conversation ends or the text is folded.
const EXPECTED_FUTURE_REQUESTS: f64 = 30.0;
/// The output tokens of a recall call, including reasoning.
const RECALL_OUTPUT_TOKENS: f64 = 150.0;
/// The average fraction of the omitted text that a recall retrieves.
const RECALLED_FRACTION: f64 = 0.5;
/// The token count of a worker's instructions and task.
const WORKER_PROMPT_TOKENS: f64 = 400.0;
/// The token count of a worker's response.
const WORKER_RESPONSE_TOKENS: f64 = 40.0;

/// The prices and the size of one conversation's next request.
#[derive(Clone, Copy, Debug)]
pub struct CostEstimator {
    /// The price per token in each billing category.
    pub per_token: TokenCounts,
    /// The token count of the context.
    pub context_tokens: f64,
    /// Whether the provider bills new input as cache writes.
    pub writes_cache: bool,
}

impl CostEstimator {
    fn get_new_input_price(&self) -> f64 {
        if self.writes_cache { self.per_token.cache_write } else { self.per_token.input }
    }

    /// Returns the cost of reading `token_count` tokens from the cache in `request_count` requests.
    pub fn estimate_cached_cost(&self, token_count: f64, request_count: f64) -> f64 {
        token_count * request_count * self.per_token.cached_input
    }

    /// Returns the additional cost of resending `token_count` previously cached tokens as new input.
    pub fn estimate_cache_miss_cost(&self, token_count: f64) -> f64 {
        token_count * (self.get_new_input_price() - self.per_token.cached_input)
    }

    /// Returns the cost saved by omitting `token_count` tokens, minus the expected cost of a recall.
    pub fn estimate_net_saving(&self, token_count: f64, recall_probability: f64) -> f64 {
        let estimate_lifetime_cost = |token_count: f64| {
            token_count * self.get_new_input_price() + self.estimate_cached_cost(token_count, EXPECTED_FUTURE_REQUESTS)
        };
        let extra_request_cost =
            self.estimate_cached_cost(self.context_tokens, 1.0) + RECALL_OUTPUT_TOKENS * self.per_token.output;
        estimate_lifetime_cost(token_count)
            - recall_probability
                * (extra_request_cost + estimate_lifetime_cost(RECALL_OUTPUT_TOKENS + RECALLED_FRACTION * token_count))
    }

    /// Returns the cost of a worker request for a result of `token_count` tokens.
    pub fn estimate_worker_cost(&self, token_count: f64) -> f64 {
        (token_count + WORKER_PROMPT_TOKENS) * self.per_token.worker_input
            + WORKER_RESPONSE_TOKENS * self.per_token.worker_output
    }
}
