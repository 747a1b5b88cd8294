//! Infers a provider's token scale and cache support from its usage reports.

use crate::model::TokenCounts;

/// The weight in tokens of the prior that the provider's count equals the local estimate.
const PRIOR_TOKENS: f64 = 300.0;
/// No tokenizer differs from the local estimate by more than this factor, so the scale is clamped to it.
const MAX_SCALE: f64 = 2.5;

/// The estimated and the reported token count of one text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct TokenSample {
    estimated: f64,
    reported: f64,
}

impl TokenSample {
    fn get_scale(self) -> f64 {
        ((self.reported + PRIOR_TOKENS) / (self.estimated + PRIOR_TOKENS)).clamp(1.0 / MAX_SCALE, MAX_SCALE)
    }
}

/// The provider behaviour inferred from one conversation's usage reports.
#[derive(Debug, Default, PartialEq)]
pub struct ProviderCalibration {
    /// Whether the provider bills new input as cache writes.
    pub writes_cache: bool,
    /// The first request, which consists mostly of the system prompt and the tool declarations.
    first_sample: Option<TokenSample>,
    /// The last request, or `None` if the context has changed since other than by appending.
    last_sample: Option<TokenSample>,
    /// The total growth of the context, which consists mostly of tool results.
    growth: TokenSample,
    consecutive_cache_misses: u32,
}

impl ProviderCalibration {
    /// Records the reported `usage` of a request whose local estimate was `estimated_tokens`.
    pub fn record_usage(&mut self, estimated_tokens: f64, usage: Option<TokenCounts>) {
        let sample = usage.map(|usage| TokenSample { estimated: estimated_tokens, reported: usage.get_total_input() });
        if let (Some(current), Some(previous)) = (sample, self.last_sample)
            && current.reported > previous.reported
        {
            self.growth.estimated += current.estimated - previous.estimated;
            self.growth.reported += current.reported - previous.reported;
        }
        self.first_sample = self.first_sample.or(sample);
        self.last_sample = sample;
        self.writes_cache |= usage.is_some_and(|usage| usage.cache_write > 0.0);
        let is_uncached = usage.is_some_and(|usage| usage.cached_input == 0.0);
        self.consecutive_cache_misses = if is_uncached { self.consecutive_cache_misses + 1 } else { 0 };
    }

    /// Returns whether `usage` reports most of the last request's messages as cached. `header_tokens` are excluded,
    /// because other conversations keep the header cached. Returns `None` after a replacement in the context.
    pub fn has_cached_messages(&self, header_tokens: usize, usage: &TokenCounts) -> Option<bool> {
        let last_request_tokens = self.last_sample?.reported;
        let scaled_header_tokens = (header_tokens as f64 * self.get_header_scale()).min(last_request_tokens);
        Some(usage.cached_input >= scaled_header_tokens.midpoint(last_request_tokens))
    }

    /// Discards the last sample after a replacement, because the next request's size no longer measures growth.
    pub fn clear_last_sample(&mut self) {
        self.last_sample = None;
    }

    /// Returns the ratio of reported to estimated tokens for messages.
    pub fn get_message_scale(&self) -> f64 {
        self.growth.get_scale()
    }

    /// Returns the ratio of reported to estimated tokens for the request header, including tool declarations.
    pub fn get_header_scale(&self) -> f64 {
        self.first_sample.map_or(1.0, TokenSample::get_scale)
    }

    /// Returns whether the provider appears to have no cache. A single miss may only indicate a cold cache.
    pub fn has_no_cache(&self) -> bool {
        self.consecutive_cache_misses > 1
    }
}
