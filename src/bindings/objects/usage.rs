//! The JS objects for models, token counts and cost units.

use napi_derive::napi;

use crate::{cost, model};

/// A model identifier of the harness.
#[napi(object)]
pub struct Model {
    /// The provider name.
    pub provider: String,
    /// The provider's model id.
    pub name: String,
}

impl_from_core!(model::Model => Model { provider, name });

/// A value for each billing category: a token count, or a price per token.
#[napi(object, object_from_js = false)]
pub struct TokenCounts {
    /// Uncached input.
    pub input: f64,
    /// Input read from the cache.
    pub cached_input: f64,
    /// Input written to the cache, if the provider reports it separately.
    pub cache_write: f64,
    /// Output, including reasoning.
    pub output: f64,
    /// The input of worker requests.
    pub worker_input: f64,
    /// The output of worker requests.
    pub worker_output: f64,
}

impl_from_core!(model::TokenCounts => TokenCounts {
    input, cached_input, cache_write, output, worker_input, worker_output
});

/// The unit of the costs in a report.
#[napi(object, object_from_js = false, use_nullable = true)]
pub struct CostUnit {
    /// The currency, or null if costs are in uncached input tokens.
    pub currency: Option<String>,
    /// The date of DeepSeek's list prices, if they were used.
    pub list_date: Option<String>,
}

impl_from_core!(cost::CostUnit => CostUnit { currency, list_date });

/// The fields of a `model.request` event.
#[napi(object, object_from_js = false)]
pub struct RequestEvent {
    /// The model that served the request.
    pub model: Model,
    /// Uncached input tokens. The four token counts are the provider's, or estimates if it reported none.
    pub input_tokens: f64,
    /// Output tokens.
    pub output_tokens: f64,
    /// Cached input tokens.
    pub cache_read_tokens: f64,
    /// Input tokens written to the cache.
    pub cache_write_tokens: f64,
    /// Whether the request would not have been made without the plugin.
    pub is_detour: bool,
    /// The number of additional tokens that the request would have had without the plugin.
    pub context_saved: f64,
    /// The savings on this request, each as the item, the tool, input, cached input, cache writes and output.
    pub postings: Vec<(String, String, f64, f64, f64, f64)>,
}

impl From<cost::RequestUsage> for RequestEvent {
    fn from(request: cost::RequestUsage) -> Self {
        let usage = request.get_effective_usage();
        let to_tuple = |delta: &cost::TokenDelta| {
            let model::TokenCounts { input, cached_input, cache_write, output, .. } = delta.tokens;
            let item: &str = delta.category.into();
            (
                item.to_owned(),
                delta.tool.to_string(),
                input.round(),
                cached_input.round(),
                cache_write.round(),
                output.round(),
            )
        };
        Self {
            postings: request.deltas.iter().map(to_tuple).collect(),
            model: request.model.into(),
            input_tokens: usage.input,
            output_tokens: usage.output,
            cache_read_tokens: usage.cached_input,
            cache_write_tokens: usage.cache_write,
            is_detour: request.is_extra_request,
            context_saved: request.saved_context_tokens.round(),
        }
    }
}
