//! The JS objects of a savings estimate.

use napi_derive::napi;

use super::convert_vec;
use super::usage::CostUnit;
use crate::replay::estimate;

/// A user's recorded cost, and the estimated cost with the plugin.
#[napi(object, object_from_js = false)]
pub struct SavingsEstimate {
    /// The unit of all costs.
    pub unit: CostUnit,
    /// The number of conversations with at least one request, including those of subagents.
    pub conversations: u32,
    /// The number of conversations that were recorded with the plugin.
    pub had_plugin: u32,
    /// The total number of recorded requests.
    pub requests: u32,
    /// The number of requests that the plugin would have added.
    pub extra_requests: u32,
    /// The total decompressed size of the logs.
    pub text_bytes: f64,
    /// The recorded metrics.
    pub stock: ScenarioMetrics,
    /// The replayed metrics.
    pub with_plugin: ScenarioMetrics,
    /// The recorded cost by category, largest first.
    pub spent_on: Vec<CostShare>,
    /// For each variant, the additional fraction of the replayed cost that it would save.
    pub variants: Vec<f64>,
    /// The recorded and replayed token count of each request of the longest conversation.
    pub contexts: Vec<Vec<f64>>,
    /// The first logs that could not be read.
    pub skipped: Vec<SkippedLog>,
    /// The total number of logs that could not be read.
    pub skipped_count: u32,
}

impl_from_core!(estimate::SavingsEstimate => SavingsEstimate {
    unit, conversations, had_plugin, requests, extra_requests, text_bytes, stock, with_plugin, spent_on: convert_vec,
    variants, contexts, skipped: convert_vec, skipped_count
});

/// The metrics of one scenario of an estimate: recorded or replayed.
#[napi(object, object_from_js = false)]
pub struct ScenarioMetrics {
    /// The total cost, in the estimate's unit.
    pub cost: f64,
    /// The mean token count of a request.
    pub mean_context_tokens: f64,
}

impl_from_core!(estimate::ScenarioMetrics => ScenarioMetrics { cost, mean_context_tokens });

/// One category's share of the recorded cost.
#[napi(object, object_from_js = false)]
pub struct CostShare {
    /// `declarations`, `results`, `output` or `messages`.
    pub purpose: &'static str,
    /// The name of the server or the tool.
    pub name: String,
    /// The cost, in the estimate's unit.
    pub cost: f64,
}

impl_from_core!(estimate::CostShare => CostShare { purpose, name, cost });

/// A log that could not be read.
#[napi(object, object_from_js = false)]
pub struct SkippedLog {
    /// The path of the log.
    pub file: String,
    /// The error message.
    pub reason: String,
}

impl_from_core!(estimate::SkippedLog => SkippedLog { file, reason });
