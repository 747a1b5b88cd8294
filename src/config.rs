//! The offload plugin's config keys that affect decisions. The TypeScript side validates them and applies the defaults.

use std::collections::HashMap;

use serde::Deserialize;

use crate::cost::PriceConfig;

/// The method that selects the lines to retain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// Uses native extraction if its confidence is high, and otherwise a worker if that is cost-effective.
    Auto,
    /// Always uses a worker.
    Worker,
    /// Never uses a worker.
    Extract,
}

/// The parsed config. Each field is the config key of the same name; see `docs/configuration.md`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub(crate) enabled: bool,
    pub(crate) strategy: Strategy,
    pub(crate) keep: f64,
    pub(crate) routing: RoutingConfig,
    pub(crate) workers: HashMap<String, WorkerConfig>,
    pub(crate) default_worker: String,
    pub(crate) context: ContextConfig,
    pub(crate) payload: PayloadConfig,
    pub(crate) validation: ValidationConfig,
    pub(crate) annotation: FeatureToggle,
    pub(crate) prompts: HashMap<String, String>,
    pub(crate) repeats: FeatureToggle,
    pub(crate) fold: FoldConfig,
    pub(crate) fallback: FallbackConfig,
    /// The configured token prices.
    pub prices: PriceConfig,
}

#[derive(Deserialize)]
pub(crate) struct RoutingConfig {
    pub mode: RoutingMode,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub thresholds: SizeThresholds,
    pub rules: Vec<RoutingRule>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RoutingMode {
    Allowlist,
    Denylist,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SizeThresholds {
    pub min_bytes: usize,
    pub min_estimated_tokens: usize,
}

#[derive(Deserialize)]
pub(crate) struct RoutingRule {
    pub id: Option<String>,
    #[serde(rename = "match")]
    pub matcher: RuleMatcher,
    pub action: RuleAction,
    pub strategy: Option<Strategy>,
    pub worker: Option<String>,
    pub prompt: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RuleMatcher {
    pub tools: Vec<String>,
    pub min_bytes: Option<usize>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RuleAction {
    Offload,
    Passthrough,
}

#[derive(Deserialize)]
pub(crate) struct WorkerConfig {
    pub provider: Option<String>,
    pub model: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ContextConfig {
    pub include_last_user_message: bool,
    pub max_parent_context_bytes: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PayloadConfig {
    pub max_bytes: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ValidationConfig {
    pub max_output_bytes: usize,
    pub require_reduction: bool,
    pub min_reduction_ratio: f64,
}

#[derive(Deserialize)]
pub(crate) struct FeatureToggle {
    pub enabled: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FoldConfig {
    pub enabled: bool,
    pub min_context_tokens: usize,
    pub keep_steps: u32,
    pub keep_tokens: usize,
}

#[derive(Deserialize)]
pub(crate) struct FallbackConfig {
    pub mode: FallbackMode,
}

/// The action taken on a result when its worker fails.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FallbackMode {
    /// Leaves the result unmodified.
    Original,
    /// Uses the native excerpt, regardless of its confidence.
    Extract,
    /// Retains the head and tail of the result.
    Truncate,
    /// Returns only the error message.
    Error,
}
