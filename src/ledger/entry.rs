//! The ledger entry fields that aggregation reads. `plugin/runtime/telemetry/events.ts` declares all fields.

use serde::Deserialize;

use crate::cost::SavingsCategory;
use crate::model::{Model, TokenCounts};

/// The item, the tool, and the tokens: input, cached input, cache writes and output.
pub type TokenDeltaTuple<'e> = (SavingsCategory, &'e str, f64, f64, f64, f64);

/// One line of the ledger.
#[derive(Deserialize)]
pub struct LedgerEntry<'e> {
    pub v: u32,
    pub time: u64,
    #[serde(default)]
    pub session: &'e str,
    #[serde(flatten, borrow)]
    pub event: LedgerEvent<'e>,
}

/// The token usage that a provider reported.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProviderUsage {
    input_tokens: f64,
    output_tokens: f64,
    #[serde(default)]
    cache_read_tokens: f64,
    #[serde(default)]
    cache_write_tokens: f64,
}

impl ProviderUsage {
    /// Converts the usage to tokens of the agent's model.
    pub fn to_agent_tokens(self) -> TokenCounts {
        TokenCounts {
            cache_write: self.cache_write_tokens,
            output: self.output_tokens,
            ..TokenCounts::from_input(self.input_tokens, self.cache_read_tokens)
        }
    }

    /// Converts the usage to worker tokens.
    pub fn to_worker_tokens(self) -> TokenCounts {
        TokenCounts {
            worker_input: self.to_agent_tokens().get_total_input(),
            worker_output: self.output_tokens,
            ..TokenCounts::default()
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all_fields = "camelCase")]
pub enum LedgerEvent<'e> {
    #[serde(rename = "offload.skipped")]
    Skipped { tool: &'e str, reason: &'e str, bytes: f64 },
    #[serde(rename = "offload.started")]
    Started { tool: &'e str, input_bytes: f64, estimated_tokens: f64 },
    #[serde(rename = "offload.completed")]
    Completed {
        tool: &'e str,
        kind: Option<&'e str>,
        input_bytes: Option<f64>,
        output_bytes: Option<f64>,
        estimated_tokens_saved: f64,
        duration_ms: f64,
    },
    #[serde(rename = "offload.worker_usage")]
    WorkerUsage {
        tool: &'e str,
        #[serde(flatten)]
        usage: ProviderUsage,
        #[serde(default)]
        on_parent_model: bool,
        #[serde(default)]
        estimated: bool,
        model: Option<Model>,
        worker_model: Option<Model>,
    },
    #[serde(rename = "offload.kept_whole")]
    KeptWhole { tool: &'e str, duration_ms: f64 },
    #[serde(rename = "offload.worker_failed")]
    WorkerFailed { tool: &'e str, kind: &'e str, duration_ms: f64 },
    #[serde(rename = "offload.output_rejected")]
    Rejected { tool: &'e str, reason: &'e str, duration_ms: f64 },
    #[serde(rename = "offload.pipeline_failed")]
    PipelineFailed { tool: &'e str },
    #[serde(rename = "offload.fallback")]
    FellBack { tool: &'e str },
    #[serde(rename = "offload.recalled")]
    Recalled { tool: &'e str, by: Option<&'e str>, tokens: f64 },
    #[serde(rename = "offload.write_refused")]
    WriteRefused { tool: &'e str },
    #[serde(rename = "offload.folded")]
    Folded { steps: f64 },
    #[serde(rename = "lean.projected")]
    Projected { tokens_before: f64, tokens_after: f64 },
    #[serde(rename = "lean.lookup")]
    LookedUp { tokens: f64 },
    #[serde(rename = "lean.refused")]
    CallRefused { tokens: f64 },
    #[serde(rename = "model.request")]
    Request {
        #[serde(flatten)]
        usage: ProviderUsage,
        model: Option<Model>,
        #[serde(default)]
        context_saved: f64,
        #[serde(default, borrow)]
        postings: Vec<TokenDeltaTuple<'e>>,
    },
    #[serde(rename = "model.compacted")]
    Compacted,
    #[serde(other)]
    Other,
}

impl<'e> LedgerEvent<'e> {
    /// Returns the key under which the per-tool report counts this event.
    pub fn get_report_key(&self) -> Option<&'e str> {
        match *self {
            Self::Skipped { tool, .. }
            | Self::Started { tool, .. }
            | Self::Completed { tool, .. }
            | Self::WorkerUsage { tool, .. }
            | Self::KeptWhole { tool, .. }
            | Self::WorkerFailed { tool, .. }
            | Self::Rejected { tool, .. }
            | Self::PipelineFailed { tool }
            | Self::FellBack { tool }
            | Self::Recalled { tool, .. }
            | Self::WriteRefused { tool } => Some(if tool.is_empty() { super::FOLDS_REPORT_KEY } else { tool }),
            Self::Folded { .. } => Some(super::FOLDS_REPORT_KEY),
            Self::Projected { .. } | Self::LookedUp { .. } | Self::CallRefused { .. } => {
                Some(super::SCHEMAS_REPORT_KEY)
            }
            Self::Request { .. } | Self::Compacted | Self::Other => None,
        }
    }
}

/// Parses `line`. Returns `None` if it is incomplete, malformed, or in the format of a later release.
pub fn parse_entry<'e>(line: &'e mut [u8], buffers: &mut simd_json::Buffers) -> Option<LedgerEntry<'e>> {
    crate::text::json::replace_lone_surrogates(line);
    simd_json::serde::from_slice_with_buffers::<LedgerEntry>(line, buffers)
        .ok()
        .filter(|entry| super::reader::SUPPORTED_FORMATS.contains(&entry.v))
}
