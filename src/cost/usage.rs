//! The token usage of one request, and the plugin's effect on it.

use std::sync::Arc;

use serde::Deserialize;

use crate::model::{Model, TokenCounts};

/// The cause of a saving or a cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SavingsCategory {
    /// Excerpts and repeats.
    Results,
    /// Folded steps, minus the cache misses that the folds cause.
    Folds,
    /// Shortened tool declarations.
    Schemas,
    /// Worker requests.
    Workers,
    /// Retrievals of omitted content, and rejected writes.
    Recalls,
    /// Lookups of deferred tools.
    Lookups,
    /// The declaration of `offload_recall`.
    Overhead,
}

/// The tokens that the plugin saved in one category. Negative values are additional tokens.
#[derive(Clone, Debug, PartialEq)]
pub struct TokenDelta {
    /// The cause of the difference.
    pub category: SavingsCategory,
    /// The tool whose results are affected. Empty if no tool applies.
    pub tool: Arc<str>,
    /// The saved tokens in each billing category.
    pub tokens: TokenCounts,
}

/// The token usage of one request.
#[derive(Clone, Debug, PartialEq)]
pub struct RequestUsage {
    /// The Unix time in milliseconds.
    pub timestamp_ms: u64,
    /// The model that served the request.
    pub model: Model,
    /// The usage that the provider reported, if any.
    pub reported: Option<TokenCounts>,
    /// The local estimate, which assumes that the longest unchanged prefix of a request is cached.
    pub modelled: TokenCounts,
    /// The ratio of the provider's token count to the local estimate.
    pub scale: f64,
    /// Whether the request would not have been made without the plugin.
    pub is_extra_request: bool,
    /// The additional input that the request would have had without the plugin, in the provider's tokens.
    pub saved_context_tokens: f64,
    /// The plugin's savings and costs on the request, in the provider's tokens.
    pub deltas: Vec<TokenDelta>,
}

impl RequestUsage {
    /// Returns the reported usage, or the local estimate if the provider reported none.
    pub fn get_effective_usage(&self) -> TokenCounts {
        self.reported.unwrap_or(self.modelled)
    }
}
