//! The JS objects of a ledger summary.

use std::collections::BTreeMap;

use napi_derive::napi;

use super::convert_vec;
use super::usage::{CostUnit, TokenCounts};
use crate::ledger;

/// The aggregated metrics of the ledger.
#[napi(object, object_from_js = false)]
pub struct LedgerSummary {
    /// The unit of all costs.
    pub unit: CostUnit,
    /// The number of conversations. 0 unless the aggregator keeps a breakdown.
    pub conversations: u32,
    /// The totals of all entries.
    pub total: UsageSummary,
    /// The totals by local day, in order. Like `tools` and `costliest`, empty unless the aggregator keeps a breakdown.
    pub days: Vec<UsageSummary>,
    /// The totals by tool, largest absolute net saving first.
    pub tools: Vec<UsageSummary>,
    /// The conversations with the highest cost.
    pub costliest: Vec<UsageSummary>,
    /// The token count of each request of the costliest conversation, with and without the plugin.
    pub contexts: Vec<Vec<f64>>,
    /// The number of lines that could not be parsed.
    pub unreadable: u32,
}

impl_from_core!(ledger::LedgerSummary => LedgerSummary {
    unit, conversations, total, days: convert_vec, tools: convert_vec, costliest: convert_vec, contexts, unreadable
});

/// The priced summary of a [`UsageTotals`].
#[napi(object, object_from_js = false)]
pub struct UsageSummary {
    /// The day, the tool or the conversation's id.
    pub name: String,
    /// The time of the first entry, in milliseconds since the Unix epoch.
    pub start: f64,
    /// Saved by excerpts and repeats.
    pub results: PricedTokens,
    /// Saved by folds, minus the cost of the cache misses that they caused.
    pub folds: PricedTokens,
    /// Saved on tool declarations.
    pub schemas: PricedTokens,
    /// The sum of `results`, `folds` and `schemas`.
    pub gross: PricedTokens,
    /// Spent on workers.
    pub workers: PricedTokens,
    /// Spent on recalling omitted content.
    pub recalls: PricedTokens,
    /// Spent on looking up tools.
    pub lookups: PricedTokens,
    /// Spent on declaring `offload_recall`.
    pub overhead: PricedTokens,
    /// `gross` minus `workers`, `recalls`, `lookups` and `overhead`.
    pub net: PricedTokens,
    /// The agent's own requests, as the provider counted them.
    pub billed: PricedTokens,
    /// The net saving as a fraction of the cost without the plugin. Negative for a loss.
    pub share_saved: f64,
    /// The number of events of each kind.
    pub counts: ActivityCounts,
    /// The total time that the agent waited for the plugin.
    pub waiting_ms: f64,
    /// The number of passed-through or failed results, by reason code.
    pub reasons: BTreeMap<String, f64>,
    /// The counters of results.
    pub runtime: ResultCounters,
    /// The counters of schemas.
    pub lean: LeanCounters,
    /// The counters that the report's advice is based on.
    pub signs: AdviceCounters,
    /// The token count of the latest request.
    pub context_tokens: f64,
    /// The token count that the latest request would have had without the plugin.
    pub stock_context_tokens: f64,
}

impl_from_core!(ledger::UsageSummary => UsageSummary {
    name, start, results, folds, schemas, gross, workers, recalls, lookups, overhead, net, billed, share_saved, counts,
    waiting_ms, reasons, runtime, lean, signs, context_tokens, stock_context_tokens
});

/// Token counts and their cost.
#[napi(object, object_from_js = false)]
pub struct PricedTokens {
    /// The token counts by billing category.
    pub tokens: TokenCounts,
    /// The cost in the report's unit.
    pub cost: f64,
}

impl_from_core!(ledger::PricedTokens => PricedTokens { tokens, cost });

/// The number of events of each kind.
#[napi(object, object_from_js = false)]
pub struct ActivityCounts {
    /// The agent's own requests.
    pub requests: f64,
    /// Results that were replaced with an excerpt or had their repeats removed.
    pub shrunk: f64,
    /// Attempts that failed.
    pub failed: f64,
    /// Results that passed through unmodified.
    pub left_whole: f64,
    /// Steps that were folded.
    pub folded_steps: f64,
    /// Recalls of omitted content by the model.
    pub recalls: f64,
    /// Writes that the guard refused.
    pub refused_writes: f64,
    /// Lookups of deferred tools.
    pub lookups: f64,
    /// Calls that returned a tool definition instead of a result.
    pub refused_calls: f64,
}

impl_from_core!(ledger::ActivityCounts => ActivityCounts {
    requests, shrunk, failed, left_whole, folded_steps, recalls, refused_writes, lookups, refused_calls
});

/// The counters of the result path. The manual documents the fields under `stats()`.
#[napi(object, object_from_js = false)]
pub struct ResultCounters {
    pub candidates: f64,
    pub started: f64,
    pub completed: f64,
    pub repeats: f64,
    pub failed: f64,
    pub passthrough: f64,
    pub fallbacks: f64,
    pub folds: f64,
    pub folded_steps: f64,
    pub input_bytes: f64,
    pub output_bytes: f64,
    pub estimated_input_tokens: f64,
    pub estimated_output_tokens: f64,
    pub duration_ms_total: f64,
    pub worker_input_tokens: f64,
    pub worker_output_tokens: f64,
    pub recalls: f64,
    pub recalled_tokens: f64,
    pub refused_writes: f64,
    pub reasons: BTreeMap<String, f64>,
    pub tools: BTreeMap<String, f64>,
}

impl_from_core!(ledger::ResultCounters => ResultCounters {
    candidates, started, completed, repeats, failed, passthrough, fallbacks, folds, folded_steps, input_bytes,
    output_bytes, estimated_input_tokens, estimated_output_tokens, duration_ms_total, worker_input_tokens,
    worker_output_tokens, recalls, recalled_tokens, refused_writes, reasons, tools
});

/// The counters of the schema path.
#[napi(object, object_from_js = false)]
pub struct LeanCounters {
    /// The number of requests whose tool list was projected.
    pub requests: f64,
    /// The total token count of their tool declarations before projection.
    pub schema_tokens_before: f64,
    /// The total token count of their tool declarations as sent.
    pub schema_tokens_after: f64,
    /// Calls of `lean_search`.
    pub lookups: f64,
    /// The token count of the definitions returned.
    pub lookup_tokens: f64,
    /// Calls that returned a tool definition instead of a result.
    pub refused_calls: f64,
}

impl_from_core!(ledger::LeanCounters => LeanCounters {
    requests, schema_tokens_before, schema_tokens_after, lookups, lookup_tokens, refused_calls
});

/// The counters that the report's advice and notes are based on.
#[napi(object, object_from_js = false)]
pub struct AdviceCounters {
    /// The total bytes of all results as the harness would show them without the plugin.
    pub result_bytes: f64,
    /// The part of `result_bytes` in large results of tools that routing excludes.
    pub unrouted_bytes: f64,
    /// The number of times that the model fetched a full original.
    pub whole_recalls: f64,
    /// The number of workers that ran on the agent's own model.
    pub workers_on_own_model: f64,
    /// The number of workers for which the provider reported no usage.
    pub estimated_workers: f64,
}

impl_from_core!(ledger::AdviceCounters => AdviceCounters {
    result_bytes, unrouted_bytes, whole_recalls, workers_on_own_model, estimated_workers
});
