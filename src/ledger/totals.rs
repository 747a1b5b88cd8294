//! The usage totals of one day, one tool, one conversation, or the entire ledger.

use std::collections::BTreeMap;

use super::counters::{AdviceCounters, EventCounters, LeanCounters, ResultCounters};
use super::entry::LedgerEntry;
use crate::cost::{CostAmount, ModelPrices, PriceBasis, SavingsCategory, TokenDelta};
use crate::model::TokenCounts;

/// Token counts and their cost.
#[derive(Clone, Copy, Default)]
pub struct PricedTokens {
    /// The token counts by billing category.
    pub tokens: TokenCounts,
    /// The cost in the report's unit.
    pub cost: f64,
}

/// The number of events of each kind.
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

/// The priced summary of a [`UsageTotals`].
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

/// The prices that convert token totals to costs.
pub struct PricingTable {
    /// The prices, by model pair index.
    pub prices: Vec<ModelPrices>,
    /// The least certain basis among `prices`.
    pub basis: PriceBasis,
}

/// The token totals of one model pair.
#[derive(Default)]
struct TokenTotals {
    /// The tokens saved by each [`Item`], indexed by its discriminant. A cost is negative.
    saved: [TokenCounts; 7],
    billed: TokenCounts,
}

#[derive(Default)]
pub struct UsageTotals {
    start_ms: Option<u64>,
    counters: EventCounters,
    by_model_pair: BTreeMap<usize, TokenTotals>,
    request_count: f64,
    /// The token count of the latest request. The next field is the same count without the plugin.
    context_tokens: f64,
    baseline_context_tokens: f64,
}

impl UsageTotals {
    /// Adds `entry` to the event counters.
    pub fn count_entry(&mut self, entry: &LedgerEntry) {
        self.start_ms.get_or_insert(entry.time);
        self.counters.count_event(&entry.event);
    }

    /// Adds a request's `usage` to the billed tokens of `model_pair_index`.
    pub fn add_request(&mut self, usage: TokenCounts, saved_context_tokens: f64, model_pair_index: usize) {
        self.by_model_pair.entry(model_pair_index).or_default().billed += usage;
        self.request_count += 1.0;
        self.context_tokens = usage.get_total_input();
        self.baseline_context_tokens = usage.get_total_input() + saved_context_tokens;
    }

    /// Adds `delta`, a saving or a cost of the plugin, to the totals of `model_pair_index`.
    pub fn add_token_delta(&mut self, delta: &TokenDelta, model_pair_index: usize) {
        self.by_model_pair.entry(model_pair_index).or_default().saved[delta.category as usize] += delta.tokens;
    }

    pub fn get_lean_counters(&self) -> &LeanCounters {
        &self.counters.lean
    }

    pub fn compute_billed(&self, pricing: &PricingTable) -> PricedTokens {
        self.price_tokens(pricing, |totals| totals.billed)
    }

    fn price_tokens(
        &self,
        pricing: &PricingTable,
        select_tokens: impl Fn(&TokenTotals) -> TokenCounts,
    ) -> PricedTokens {
        self.by_model_pair.iter().fold(PricedTokens::default(), |total, (&model_pair_index, totals)| {
            let tokens = select_tokens(totals);
            let cost =
                CostAmount::from_tokens(&tokens, &pricing.prices[model_pair_index].per_token).get_value(pricing.basis);
            PricedTokens { tokens: total.tokens + tokens, cost: total.cost + cost }
        })
    }

    pub fn summarize(&self, name: &str, pricing: &PricingTable) -> UsageSummary {
        let sum_items = |items: &[SavingsCategory], sign: f64| {
            self.price_tokens(pricing, |totals| {
                items.iter().fold(TokenCounts::default(), |total, &item| total + totals.saved[item as usize] * sign)
            })
        };
        let billed = self.compute_billed(pricing);
        let savings = [SavingsCategory::Results, SavingsCategory::Folds, SavingsCategory::Schemas];
        let costs =
            [SavingsCategory::Workers, SavingsCategory::Recalls, SavingsCategory::Lookups, SavingsCategory::Overhead];
        let [results, folds, schemas] = savings.map(|item| sum_items(&[item], 1.0));
        let [workers, recalls, lookups, overhead] = costs.map(|item| sum_items(&[item], -1.0));
        let net = sum_items(&[&savings[..], &costs[..]].concat(), 1.0);
        let baseline_cost = billed.cost + workers.cost + net.cost;
        let EventCounters { results: runtime, lean, advice: signs } = self.counters.clone();
        UsageSummary {
            name: name.to_owned(),
            start: self.start_ms.unwrap_or(0) as f64,
            gross: sum_items(&savings, 1.0),
            billed,
            share_saved: if billed.cost > 0.0 && baseline_cost > 0.0 { net.cost / baseline_cost } else { 0.0 },
            counts: ActivityCounts {
                requests: self.request_count,
                shrunk: runtime.completed,
                failed: runtime.failed,
                left_whole: runtime.passthrough,
                folded_steps: runtime.folded_steps,
                recalls: runtime.recalls,
                refused_writes: runtime.refused_writes,
                lookups: lean.lookups,
                refused_calls: lean.refused_calls,
            },
            waiting_ms: runtime.duration_ms_total,
            reasons: runtime.reasons.clone(),
            context_tokens: self.context_tokens,
            stock_context_tokens: self.baseline_context_tokens,
            results,
            folds,
            schemas,
            workers,
            recalls,
            lookups,
            overhead,
            net,
            runtime,
            lean,
            signs,
        }
    }
}
