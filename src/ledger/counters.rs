//! Counts ledger events.

use std::collections::BTreeMap;

use super::entry::LedgerEvent;
use crate::harness::limits::SpillLimit;

/// Tool names and reasons are external input, so their number is limited. Further names are counted as "other".
const MAX_NAMES: usize = 128;
/// A smaller result adds little to the saving, so the report's advice ignores it.
const MIN_ADVICE_BYTES: f64 = 8000.0;

/// The counters of the result path. The manual documents the fields under `stats()`.
#[derive(Clone, Default)]
#[expect(missing_docs)]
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

/// The counters of the schema path.
#[derive(Clone, Default)]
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

/// The counters that the report's advice and notes are based on.
#[derive(Clone, Default)]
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

#[derive(Clone, Default)]
pub struct EventCounters {
    pub results: ResultCounters,
    pub lean: LeanCounters,
    pub advice: AdviceCounters,
}

fn increment_count(counts: &mut BTreeMap<String, f64>, name: &str) {
    if let Some(count) = counts.get_mut(name) {
        *count += 1.0;
        return;
    }
    let name = if counts.len() < MAX_NAMES { name } else { "other" };
    *counts.entry(name.to_owned()).or_default() += 1.0;
}

impl ResultCounters {
    fn add_candidate(&mut self, tool: &str) {
        self.candidates += 1.0;
        increment_count(&mut self.tools, tool);
    }

    fn add_passthrough(&mut self, reason: &str, duration_ms: f64) {
        self.passthrough += 1.0;
        self.duration_ms_total += duration_ms;
        increment_count(&mut self.reasons, reason);
    }

    fn add_failure(&mut self, reason: &str, duration_ms: f64) {
        self.failed += 1.0;
        self.duration_ms_total += duration_ms;
        increment_count(&mut self.reasons, reason);
    }
}

impl EventCounters {
    pub fn count_event(&mut self, event: &LedgerEvent) {
        let Self { results, lean, advice } = self;
        match *event {
            LedgerEvent::Skipped { tool, reason, bytes } => {
                if !matches!(reason, "no-parent-agent" | "worker-session") {
                    results.add_candidate(tool);
                }
                results.add_passthrough(reason, 0.0);
                advice.result_bytes += bytes;
                if matches!(reason, "tool-denied" | "tool-not-allowed") && bytes >= MIN_ADVICE_BYTES {
                    advice.unrouted_bytes += bytes;
                }
            }
            // Until an attempt completes, its output size equals its input size, so a failure saves nothing.
            LedgerEvent::Started { tool, input_bytes, estimated_tokens } => {
                results.add_candidate(tool);
                results.started += 1.0;
                results.input_bytes += input_bytes;
                results.output_bytes += input_bytes;
                results.estimated_input_tokens += estimated_tokens;
                results.estimated_output_tokens += estimated_tokens;
                advice.result_bytes += SpillLimit::default().get_retained_bytes(tool, input_bytes as usize) as f64;
            }
            LedgerEvent::Completed { kind, input_bytes, output_bytes, estimated_tokens_saved, duration_ms, .. } => {
                results.completed += 1.0;
                results.repeats += f64::from(kind == Some("repeat"));
                results.output_bytes -= input_bytes.zip(output_bytes).map_or(0.0, |(input, output)| input - output);
                results.estimated_output_tokens -= estimated_tokens_saved;
                results.duration_ms_total += duration_ms;
            }
            LedgerEvent::WorkerUsage { usage, on_parent_model, estimated, .. } => {
                results.worker_input_tokens += usage.to_worker_tokens().worker_input;
                results.worker_output_tokens += usage.to_worker_tokens().worker_output;
                advice.workers_on_own_model += f64::from(on_parent_model);
                advice.estimated_workers += f64::from(estimated);
            }
            LedgerEvent::KeptWhole { duration_ms, .. } => results.add_passthrough("worker-kept-all", duration_ms),
            // The user pressed Stop, which is not a worker failure.
            LedgerEvent::WorkerFailed { kind: "aborted", duration_ms, .. } => {
                results.add_passthrough("worker-aborted", duration_ms)
            }
            LedgerEvent::WorkerFailed { kind, duration_ms, .. } => {
                results.add_failure(&format!("worker-{kind}"), duration_ms)
            }
            LedgerEvent::Rejected { reason, duration_ms, .. } => results.add_failure(reason, duration_ms),
            LedgerEvent::PipelineFailed { .. } => results.add_failure("pipeline-failed", 0.0),
            LedgerEvent::FellBack { .. } => results.fallbacks += 1.0,
            LedgerEvent::Recalled { by, tokens, .. } => {
                results.recalls += 1.0;
                results.recalled_tokens += tokens;
                advice.whole_recalls += f64::from(matches!(by, Some("whole" | "repeat")));
            }
            LedgerEvent::WriteRefused { .. } => results.refused_writes += 1.0,
            LedgerEvent::Folded { steps } => {
                results.folds += 1.0;
                results.folded_steps += steps;
            }
            LedgerEvent::Projected { tokens_before, tokens_after } => {
                lean.requests += 1.0;
                lean.schema_tokens_before += tokens_before;
                lean.schema_tokens_after += tokens_after;
            }
            LedgerEvent::LookedUp { tokens } => {
                lean.lookups += 1.0;
                lean.lookup_tokens += tokens;
            }
            LedgerEvent::CallRefused { tokens } => {
                lean.refused_calls += 1.0;
                lean.lookup_tokens += tokens;
            }
            LedgerEvent::Request { .. } | LedgerEvent::Compacted | LedgerEvent::Other => {}
        }
    }
}
