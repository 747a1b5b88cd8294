//! Replays a user's logs under a config, on all CPU cores, and totals the recorded and the replayed cost.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::runtime::Handle;
use tokio::task::JoinError;

use super::{PluginPolicy, Replay, ReplaySetup, SpendingCategory};
use crate::cost::{CostAmount, CostUnit, PriceBasis, PriceConfig};
use crate::harness::logs::{self, LogError};
use crate::harness::tools::{LOOKUP_TOOL, RECALL_TOOL};
use crate::model::Model;
use crate::model::events::{Event, EventKind};

/// Variant configs are replayed only on a sample of about this many bytes, to limit the added run time.
const SAMPLE_BYTES: usize = 4 << 20;
/// The maximum number of skipped logs that are listed individually.
const MAX_LISTED_SKIPPED_LOGS: usize = 50;
/// The approximate ratio of a log's decompressed size to its compressed size.
const COMPRESSION_RATIO: usize = 5;

/// The logs to replay, shared between threads.
pub struct EstimateJob {
    /// The user's config.
    setup: ReplaySetup,
    /// Configs that might save more.
    variants: Vec<ReplaySetup>,
    since_ms: u64,
    /// The path of each log, and whether it is in the sample on which the variants are replayed.
    logs: Vec<(PathBuf, bool)>,
    next_log_index: AtomicUsize,
}

/// The totals of a set of replayed logs.
#[derive(Default)]
struct ReplayTotals {
    basis: Option<PriceBasis>,
    conversation_count: u32,
    with_plugin_count: u32,
    request_count: u32,
    extra_request_count: u32,
    text_bytes: usize,
    /// The recorded cost and the replayed cost.
    costs: [CostAmount; 2],
    context_tokens: [f64; 2],
    costs_by_category: BTreeMap<SpendingCategory, CostAmount>,
    /// The cost of the sample under the user's config, followed by its cost under each variant.
    sample_costs: Vec<CostAmount>,
    /// The recorded and replayed token count of each request of the conversation with the most requests.
    longest_context_sizes: Vec<[f64; 2]>,
    skipped: Vec<SkippedLog>,
    skipped_count: u32,
}

/// A log that could not be read.
pub struct SkippedLog {
    /// The path of the log.
    pub file: String,
    /// The error message.
    pub reason: String,
}

/// The metrics of one scenario of an estimate: recorded or replayed.
pub struct ScenarioMetrics {
    /// The total cost, in the estimate's unit.
    pub cost: f64,
    /// The mean token count of a request.
    pub mean_context_tokens: f64,
}

/// One category's share of the recorded cost.
pub struct CostShare {
    /// `declarations`, `results`, `output` or `messages`.
    pub purpose: &'static str,
    /// The name of the server or the tool.
    pub name: String,
    /// The cost, in the estimate's unit.
    pub cost: f64,
}

/// A user's recorded cost, and the estimated cost with the plugin.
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

impl EstimateJob {
    /// Creates a job for the logs in `sessions_directory` that were modified at or after `since_ms`.
    pub fn new(
        sessions_directory: &Path,
        since_ms: u64,
        setup: ReplaySetup,
        variants: Vec<ReplaySetup>,
    ) -> std::io::Result<Self> {
        let mut logs = Vec::new();
        let mut sampled_bytes = 0;
        for path in logs::find_logs(sessions_directory)? {
            let metadata = path.metadata().ok();
            let modified_time = metadata
                .as_ref()
                .and_then(|metadata| metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok());
            if modified_time.is_none_or(|modified_time| modified_time.as_millis() >= since_ms.into()) {
                logs.push((path, metadata.map_or(0, |metadata| metadata.len() as usize)));
            }
        }
        // Sessions have random names, so sorting by hash gives an unbiased sample of all projects.
        logs.sort_by_cached_key(|(path, _)| xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes()));
        let mark_sampled = |(path, size): (PathBuf, usize)| {
            let is_sampled = sampled_bytes < SAMPLE_BYTES;
            sampled_bytes += size
                * if path.extension().is_some_and(|extension| extension == "zstd") { COMPRESSION_RATIO } else { 1 };
            (path, is_sampled)
        };
        Ok(Self {
            setup,
            variants,
            since_ms,
            logs: logs.into_iter().map(mark_sampled).collect(),
            next_log_index: AtomicUsize::new(0),
        })
    }

    /// Returns the number of logs started and the total number of logs.
    pub fn get_progress(&self) -> [usize; 2] {
        [self.next_log_index.load(Ordering::Relaxed).min(self.logs.len()), self.logs.len()]
    }

    /// Replays all logs on the blocking pool of `runtime`, with one task per CPU core. Blocks until they finish.
    pub fn run_replay(self: &Arc<Self>, runtime: &Handle) -> Result<SavingsEstimate, JoinError> {
        let core_count = std::thread::available_parallelism().map_or(1, usize::from);
        let tasks: Vec<_> = std::iter::repeat_n(self.clone(), core_count)
            .map(|job| runtime.spawn_blocking(move || job.replay_pending_logs()))
            .collect();
        let partial_totals = tasks.into_iter().map(|task| runtime.block_on(task)).collect::<Result<_, _>>()?;
        Ok(self.build_estimate(partial_totals))
    }

    /// Replays logs until none remain. Each thread calls this once, and keeps one log in memory at a time.
    fn replay_pending_logs(&self) -> ReplayTotals {
        let mut totals = ReplayTotals::default();
        let mut text = Vec::new();
        while let Some((path, is_sampled)) = self.logs.get(self.next_log_index.fetch_add(1, Ordering::Relaxed)) {
            let replay = || {
                logs::decompress_file(path, &mut text)
                    .and_then(|()| self.replay_log(&mut text, *is_sampled))
                    .map_err(|error| error.to_string())
            };
            let result = catch_unwind(AssertUnwindSafe(replay))
                .unwrap_or_else(|_| Err("the native replay of this session log panicked".to_owned()));
            let to_skipped_totals = |reason| ReplayTotals {
                skipped: vec![SkippedLog { file: path.display().to_string(), reason }],
                skipped_count: 1,
                ..ReplayTotals::default()
            };
            totals.merge_totals(result.unwrap_or_else(to_skipped_totals));
        }
        totals
    }

    fn get_prices(&self) -> &PriceConfig {
        &self.setup.pipeline.settings.prices
    }

    fn replay_log(&self, text: &mut [u8], is_sampled: bool) -> Result<ReplayTotals, LogError> {
        let text_bytes = text.len();
        let events = logs::parse_session_events(text)?;
        let replay_with_setup = |setup: &ReplaySetup| {
            let mut replay = Replay::new(&events, self.get_prices());
            replay.cost_attribution.since_ms = self.since_ms;
            let mut totals = ReplayTotals { text_bytes, ..ReplayTotals::default() };
            for request in replay
                .run_policy(&mut PluginPolicy::new(setup))
                .iter()
                .filter(|request| request.time_ms >= self.since_ms)
            {
                let prices = self.get_prices().get_prices(&request.model);
                let sizes = [
                    request.recorded.get_total_input(),
                    request.replayed.get_total_input() / f64::from(1 + request.extra_request_count),
                ];
                for (scenario_index, tokens) in [request.recorded, request.replayed].iter().enumerate() {
                    totals.costs[scenario_index] += CostAmount::from_tokens(tokens, &prices.per_token);
                    totals.context_tokens[scenario_index] += sizes[scenario_index];
                }
                totals.longest_context_sizes.push(sizes);
                totals.basis = totals.basis.max(Some(prices.basis));
                totals.conversation_count = 1;
                totals.request_count += 1;
                totals.extra_request_count += request.extra_request_count;
            }
            ReplayTotals { costs_by_category: replay.cost_attribution.costs, ..totals }
        };
        let mut totals = replay_with_setup(&self.setup);
        totals.with_plugin_count = if events.iter().any(declares_plugin_tools) { totals.conversation_count } else { 0 };
        if is_sampled {
            totals.sample_costs = [totals.costs[1]]
                .into_iter()
                .chain(self.variants.iter().map(|variant| replay_with_setup(variant).costs[1]))
                .collect();
        }
        Ok(totals)
    }

    /// Merges `partial_totals`, one per thread, into the estimate.
    fn build_estimate(&self, partial_totals: Vec<ReplayTotals>) -> SavingsEstimate {
        let mut totals = ReplayTotals::default();
        partial_totals.into_iter().for_each(|partial| totals.merge_totals(partial));
        let basis = totals.basis.unwrap_or(self.get_prices().get_prices(&Model::default()).basis);
        let [baseline, with_plugin] = [0, 1].map(|scenario_index| ScenarioMetrics {
            cost: totals.costs[scenario_index].get_value(basis),
            mean_context_tokens: totals.context_tokens[scenario_index] / f64::from(totals.request_count.max(1)),
        });
        let to_cost_share = |(purpose, cost): (SpendingCategory, CostAmount)| {
            let (purpose, name) = match purpose {
                SpendingCategory::Declarations(server) => ("declarations", server),
                SpendingCategory::Results(tool) => ("results", tool),
                SpendingCategory::Output => ("output", String::new()),
                SpendingCategory::Messages => ("messages", String::new()),
            };
            CostShare { purpose, name, cost: cost.get_value(basis) }
        };
        let mut spent_on: Vec<CostShare> = totals.costs_by_category.into_iter().map(to_cost_share).collect();
        spent_on.sort_by(|first, second| second.cost.total_cmp(&first.cost));
        let compute_extra_saving = |cost: &CostAmount| {
            1.0 - cost.get_value(basis) / totals.sample_costs[0].get_value(basis).max(f64::MIN_POSITIVE)
        };
        let has_sample_cost = totals.sample_costs.first().is_some_and(|cost| cost.get_value(basis) > 0.0);
        let variants = if has_sample_cost {
            totals.sample_costs.iter().skip(1).map(compute_extra_saving).collect()
        } else {
            Vec::new()
        };
        totals.skipped.sort_by(|first, second| first.file.cmp(&second.file));
        SavingsEstimate {
            unit: CostUnit::new(basis, self.get_prices()),
            conversations: totals.conversation_count,
            had_plugin: totals.with_plugin_count,
            requests: totals.request_count,
            extra_requests: totals.extra_request_count,
            text_bytes: totals.text_bytes as f64,
            stock: baseline,
            with_plugin,
            spent_on,
            variants,
            contexts: totals.longest_context_sizes.iter().map(|sizes| sizes.to_vec()).collect(),
            skipped: totals.skipped,
            skipped_count: totals.skipped_count,
        }
    }
}

fn declares_plugin_tools(event: &Event) -> bool {
    matches!(&event.kind, EventKind::RequestHeaderChanged(head) if head.declares_tool(RECALL_TOOL) || head.declares_tool(LOOKUP_TOOL))
}

impl ReplayTotals {
    fn merge_totals(&mut self, other: Self) {
        self.basis = self.basis.max(other.basis);
        self.conversation_count += other.conversation_count;
        self.with_plugin_count += other.with_plugin_count;
        self.request_count += other.request_count;
        self.extra_request_count += other.extra_request_count;
        self.text_bytes += other.text_bytes;
        for scenario_index in [0, 1] {
            self.costs[scenario_index] += other.costs[scenario_index];
            self.context_tokens[scenario_index] += other.context_tokens[scenario_index];
        }
        other
            .costs_by_category
            .into_iter()
            .for_each(|(purpose, cost)| *self.costs_by_category.entry(purpose).or_default() += cost);
        self.sample_costs.resize(self.sample_costs.len().max(other.sample_costs.len()), CostAmount::default());
        self.sample_costs.iter_mut().zip(other.sample_costs).for_each(|(sum, cost)| *sum += cost);
        if other.longest_context_sizes.len() > self.longest_context_sizes.len() {
            self.longest_context_sizes = other.longest_context_sizes;
        }
        self.skipped.extend(other.skipped.into_iter().take(MAX_LISTED_SKIPPED_LOGS.saturating_sub(self.skipped.len())));
        self.skipped_count += other.skipped_count;
    }
}
