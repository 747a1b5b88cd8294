//! Aggregates the ledger. `/offload`, `stats()`, `report` and the web app all use this module, so their metrics agree.
//!
//! Each [`entry`] is counted in [`counters`]. A request entry also has `postings`: the token deltas that the plugin
//! caused on that request, by item and by tool. Those are added to [`totals`], which are priced by [`model_pairs`].

mod counters;
mod entry;
mod format1;
pub mod logged_tools;
mod model_pairs;
pub mod reader;
mod tailer;
mod totals;

use std::collections::BTreeMap;

pub use counters::{AdviceCounters, LeanCounters, ResultCounters};
use entry::{LedgerEntry, LedgerEvent};
use jiff::{Timestamp, tz::TimeZone};
use model_pairs::ModelPairTable;
use rustc_hash::FxHashMap;
pub use tailer::LedgerTailer;
pub use totals::{ActivityCounts, PricedTokens, UsageSummary};
use totals::{PricingTable, UsageTotals};

use crate::cost::{CostUnit, PriceConfig, SavingsCategory, TokenDelta};
use crate::model::{Model, TokenCounts};

/// The per-tool report lists tokens that belong to no tool's results under these two keys.
const SCHEMAS_REPORT_KEY: &str = "(tool schemas)";
const FOLDS_REPORT_KEY: &str = "(folded steps)";
/// Tool names are external input, so their number is limited. Further names are counted as "other".
const MAX_TOOLS: usize = 512;
const MAX_COSTLIEST_CONVERSATIONS: usize = 10;

/// The aggregated metrics of the ledger.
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

/// The totals by day, tool and conversation.
struct UsageBreakdown {
    time_zone: TimeZone,
    days: BTreeMap<jiff::civil::Date, UsageTotals>,
    tools: BTreeMap<String, UsageTotals>,
    conversations: FxHashMap<String, ConversationTotals>,
}

#[derive(Default)]
struct ConversationTotals {
    totals: UsageTotals,
    /// The token count of each request, with and without the plugin.
    context_sizes: Vec<[f64; 2]>,
}

/// Accumulates the totals of ledger entries.
pub struct LedgerAggregator {
    prices: PriceConfig,
    since_ms: u64,
    model_pairs: ModelPairTable,
    total: UsageTotals,
    breakdown: Option<UsageBreakdown>,
    format1_conversations: FxHashMap<String, format1::Format1Reducer>,
    unreadable_count: u32,
}

impl LedgerAggregator {
    /// Creates an aggregator that keeps only the overall totals, in constant memory.
    pub fn new(prices: PriceConfig) -> Self {
        Self {
            prices,
            since_ms: 0,
            model_pairs: ModelPairTable::default(),
            total: UsageTotals::default(),
            breakdown: None,
            format1_conversations: FxHashMap::default(),
            unreadable_count: 0,
        }
    }

    /// Creates an aggregator that also keeps totals by day, tool and conversation, for entries from `since_ms` on.
    pub fn with_breakdown(prices: PriceConfig, since_ms: u64) -> Self {
        let breakdown = UsageBreakdown {
            time_zone: TimeZone::system(),
            days: BTreeMap::new(),
            tools: BTreeMap::new(),
            conversations: FxHashMap::default(),
        };
        Self { since_ms, breakdown: Some(breakdown), ..Self::new(prices) }
    }

    /// Applies `prices` to all entries, including those already added.
    pub fn set_prices(&mut self, prices: PriceConfig) {
        self.prices = prices;
    }

    fn add_line(&mut self, line: &mut [u8], buffers: &mut simd_json::Buffers) {
        match entry::parse_entry(line, buffers) {
            Some(entry) => self.add_entry(&entry),
            None => self.unreadable_count += 1,
        }
    }

    fn add_entry(&mut self, entry: &LedgerEntry) {
        // This precedes the check of `since_ms`, because an earlier excerpt still saves tokens on later requests.
        let deltas = match (&entry.event, entry.v) {
            (LedgerEvent::WorkerUsage { tool, usage, .. }, _) => {
                vec![TokenDelta {
                    category: SavingsCategory::Workers,
                    tool: (*tool).into(),
                    tokens: usage.to_worker_tokens() * -1.0,
                }]
            }
            (_, 1) => self.format1_conversations.entry(entry.session.to_owned()).or_default().apply_event(&entry.event),
            (LedgerEvent::Request { postings, .. }, _) => postings.iter().map(TokenDelta::from).collect(),
            _ => Vec::new(),
        };
        if entry.time < self.since_ms || matches!(entry.event, LedgerEvent::Other) {
            return;
        }
        let origin = EntryOrigin { time: entry.time, session_id: entry.session };
        self.for_each_totals(origin, entry.event.get_report_key(), |totals| totals.count_entry(entry));
        // An entry without tokens gets no model pair: an unpriced model would switch the report to a non-currency unit.
        if deltas.is_empty() && !matches!(entry.event, LedgerEvent::Request { .. }) {
            return;
        }
        let model_pair_index = self.model_pairs.get_or_insert_index(&entry.event);
        for delta in &deltas {
            let tool = match delta.category {
                SavingsCategory::Schemas | SavingsCategory::Lookups | SavingsCategory::Overhead => SCHEMAS_REPORT_KEY,
                _ if delta.tool.is_empty() => FOLDS_REPORT_KEY,
                _ => &delta.tool,
            };
            self.for_each_totals(origin, Some(tool), |totals| totals.add_token_delta(delta, model_pair_index));
        }
        let LedgerEvent::Request { usage, context_saved, .. } = &entry.event else { return };
        let usage_tokens = usage.to_agent_tokens();
        self.for_each_totals(origin, None, |totals| totals.add_request(usage_tokens, *context_saved, model_pair_index));
        if let Some(breakdown) = &mut self.breakdown {
            let conversation = breakdown.conversations.entry(entry.session.to_owned()).or_default();
            conversation
                .context_sizes
                .push([usage_tokens.get_total_input(), usage_tokens.get_total_input() + context_saved]);
        }
    }

    fn for_each_totals(&mut self, origin: EntryOrigin, tool: Option<&str>, mut visit: impl FnMut(&mut UsageTotals)) {
        visit(&mut self.total);
        let Some(breakdown) = &mut self.breakdown else { return };
        let day =
            Timestamp::from_millisecond(origin.time as i64).map(|time| breakdown.time_zone.to_datetime(time).date());
        visit(breakdown.days.entry(day.unwrap_or_default()).or_default());
        if let Some(tool) = tool {
            let tool =
                if breakdown.tools.len() < MAX_TOOLS || breakdown.tools.contains_key(tool) { tool } else { "other" };
            visit(breakdown.tools.entry(tool.to_owned()).or_default());
        }
        if !origin.session_id.is_empty() {
            visit(&mut breakdown.conversations.entry(origin.session_id.to_owned()).or_default().totals);
        }
    }

    /// Returns the schema counters of `session_id`, if the aggregator keeps a breakdown that includes it.
    pub fn get_lean_counters(&self, session_id: &str) -> Option<&LeanCounters> {
        self.breakdown
            .as_ref()?
            .conversations
            .get(session_id)
            .map(|conversation| conversation.totals.get_lean_counters())
    }

    /// Returns the summary of the entries added so far.
    pub fn build_summary(&self) -> LedgerSummary {
        let prices = self.model_pairs.resolve_prices(&self.prices);
        let basis =
            prices.iter().map(|prices| prices.basis).max().unwrap_or(self.prices.get_prices(&Model::default()).basis);
        let pricing = PricingTable { prices, basis };
        let mut summary = LedgerSummary {
            unit: CostUnit::new(basis, &self.prices),
            conversations: 0,
            total: self.total.summarize("", &pricing),
            days: Vec::new(),
            tools: Vec::new(),
            costliest: Vec::new(),
            contexts: Vec::new(),
            unreadable: self.unreadable_count,
        };
        let Some(breakdown) = &self.breakdown else { return summary };

        summary.days =
            breakdown.days.iter().map(|(day, totals)| totals.summarize(&day.to_string(), &pricing)).collect();
        summary.tools = breakdown.tools.iter().map(|(tool, totals)| totals.summarize(tool, &pricing)).collect();
        summary.tools.sort_by(|first, second| {
            let by_effect = second.net.cost.abs().total_cmp(&first.net.cost.abs());
            by_effect.then(second.counts.left_whole.total_cmp(&first.counts.left_whole))
        });
        let mut conversations: Vec<_> = breakdown.conversations.iter().collect();
        conversations.sort_by(|(_, first), (_, second)| {
            second.totals.compute_billed(&pricing).cost.total_cmp(&first.totals.compute_billed(&pricing).cost)
        });
        summary.conversations = conversations.len() as u32;
        summary.costliest = conversations
            .iter()
            .take(MAX_COSTLIEST_CONVERSATIONS)
            .map(|(id, conversation)| conversation.totals.summarize(id, &pricing))
            .collect();
        if let Some((_, costliest)) = conversations.first() {
            summary.contexts = costliest.context_sizes.iter().map(|sizes| sizes.to_vec()).collect();
        }
        summary
    }
}

/// The timestamp and session of an entry.
#[derive(Clone, Copy)]
struct EntryOrigin<'e> {
    time: u64,
    session_id: &'e str,
}

impl From<&entry::TokenDeltaTuple<'_>> for TokenDelta {
    fn from(&(item, tool, input, cached_input, cache_write, output): &entry::TokenDeltaTuple) -> Self {
        Self {
            category: item,
            tool: tool.into(),
            tokens: TokenCounts { input, cached_input, cache_write, output, ..TokenCounts::default() },
        }
    }
}
