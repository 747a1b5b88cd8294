//! Decides whether to fold before the next request, and which step ranges.
//!
//! A fold reduces the cost of every later request. However, it invalidates the cache, so the next request pays the
//! uncached price for everything after the first folded range. The remaining length of a conversation is unknown, so
//! the fold is deferred until the accumulated cost of retaining the old steps equals the cost of that cache miss.

use rustc_hash::FxHashSet;

use super::record;
use crate::config::{self, Settings};
use crate::conversation::{CallSummary, Conversation, MessageNode, MessageRole};
use crate::cost::{CostEstimator, MessageCost};
use crate::harness::compaction::{CHECKPOINT_FRAME_CHARS, CHECKPOINT_FRAME_TOKENS};
use crate::model::events::Seq;
use crate::model::id::ContentId;
use crate::text::Span;

/// A fold must remove at least this fraction of the context, even if it causes no cache miss. This keeps folds rare.
const MIN_REDUCTION_RATIO: f64 = 0.2;
/// Scales the cache miss cost of a fold, to account for occasional recalls of folded steps.
const CACHE_MISS_COST_FACTOR: f64 = 1.5;
/// For this many steps, a repeat marker pins the step that it refers to. Afterwards that step may need a recall.
const REPEAT_RETENTION_STEPS: u32 = 10;
/// A range is folded only if its record is at most this fraction of its size.
const MAX_RECORD_RATIO: f64 = 0.7;

/// A message range and the record that replaces it.
#[derive(Debug)]
pub struct FoldOperation {
    /// The sequence number of the first message.
    pub first_seq: Seq,
    /// The sequence number of the last message.
    pub last_seq: Seq,
    /// The id that `offload_recall` accepts for the folded steps.
    pub id: ContentId,
    /// The number of folded steps.
    pub step_count: u32,
    /// The text for the checkpoint.
    pub record: String,
}

/// A message range that is eligible for folding.
struct FoldCandidate {
    message_range: Span,
    /// The number of tokens that the fold would remove from the context.
    saved_tokens: f64,
    /// The cost of retaining those tokens since they became eligible for folding.
    accumulated_cost: f64,
}

/// Returns the folds to apply before a request at `timestamp_ms`, oldest first. The result is usually empty.
pub fn plan_folds(conversation: &Conversation, settings: &Settings, timestamp_ms: u64) -> Vec<FoldOperation> {
    let cost_meter = &conversation.cost_meter;
    if !(settings.enabled && settings.fold.enabled) || cost_meter.context_tokens() <= settings.fold.min_context_tokens {
        return Vec::new();
    }
    let prices = settings.prices.get_prices(cost_meter.model());
    let estimator = cost_meter.create_estimator(&prices);
    let candidates = find_candidates(conversation, &settings.fold, &estimator);
    let Some(first_candidate_index) = find_best_start_index(
        conversation,
        &candidates,
        &estimator,
        cost_meter.get_cached_message_count(timestamp_ms, prices.cache_ttl_ms),
    ) else {
        return Vec::new();
    };
    let build_fold = |FoldCandidate { message_range, .. }: &FoldCandidate| {
        let (id, record) = record::build_record(conversation, message_range.clone());
        let step_count =
            conversation.nodes[message_range.end - 1].step - conversation.nodes[message_range.start].step + 1;
        FoldOperation {
            step_count,
            first_seq: cost_meter.messages()[message_range.start].seq,
            last_seq: cost_meter.messages()[message_range.end - 1].seq,
            id,
            record,
        }
    };
    candidates[first_candidate_index..].iter().map(build_fold).collect()
}

/// Returns the index of the first message retained by `config.keep_steps` and `config.keep_tokens`. It starts a step.
fn find_retention_index(conversation: &Conversation, config: &config::FoldConfig) -> usize {
    let mut token_count = 0;
    let is_retention_boundary = |(node, message_cost): (&MessageNode, &MessageCost)| {
        token_count += message_cost.token_count;
        matches!(node.role, MessageRole::Assistant(_))
            && token_count >= config.keep_tokens
            && conversation.step - node.step + 1 >= config.keep_steps
    };
    conversation.nodes.iter().zip(conversation.cost_meter.messages()).rposition(is_retention_boundary).unwrap_or(0)
}

/// Returns the steps that must not be folded regardless of age: those before `retention_index` that contain a user's
/// answer or a skill, and those that a recent repeat marker refers to.
fn find_pinned_steps(conversation: &Conversation, retention_index: usize) -> FxHashSet<u32> {
    let is_pinned = |node: &&MessageNode| node.get_summaries().contains(&CallSummary::Pinned);
    let referenced_steps =
        conversation.get_recent_results(REPEAT_RETENTION_STEPS).flat_map(|(_, result)| &result.referenced_steps);
    conversation.nodes[..retention_index]
        .iter()
        .filter(is_pinned)
        .map(|node| node.step)
        .chain(referenced_steps.copied())
        .collect()
}

fn find_candidates(
    conversation: &Conversation,
    config: &config::FoldConfig,
    estimator: &CostEstimator,
) -> Vec<FoldCandidate> {
    let (nodes, message_costs) = (&conversation.nodes, conversation.cost_meter.messages());
    let retention_index = find_retention_index(conversation, config);
    let pinned_steps = find_pinned_steps(conversation, retention_index);
    let is_foldable = |node: &MessageNode| {
        !matches!(node.role, MessageRole::Pinned | MessageRole::Checkpoint) && !pinned_steps.contains(&node.step)
    };
    let first_retained_step = nodes.get(retention_index).map_or(0, |node| node.step);

    let build_candidate = |message_range: Span| {
        let mut total_tokens = 0.0;
        let mut saved_tokens = -((CHECKPOINT_FRAME_TOKENS + record::HEADER_TOKENS) as f64);
        let mut accumulated_cost = 0.0;
        for (node, message_cost) in nodes[message_range.clone()].iter().zip(&message_costs[message_range.clone()]) {
            let dropped_tokens = message_cost.token_count as f64 - record::estimate_tokens(node);
            total_tokens += message_cost.token_count as f64;
            saved_tokens += dropped_tokens;
            accumulated_cost +=
                estimator.estimate_cached_cost(dropped_tokens, f64::from(first_retained_step - node.step));
        }
        let is_reduction_sufficient = saved_tokens > (1.0 - MAX_RECORD_RATIO) * total_tokens;
        (is_reduction_sufficient
            && reduces_character_count(&nodes[message_range.clone()], &message_costs[message_range.clone()]))
        .then_some(FoldCandidate { message_range, saved_tokens, accumulated_cost })
    };
    let mut start = 0;
    let runs =
        nodes[..retention_index].chunk_by(|first, second| is_foldable(first) == is_foldable(second)).map(|run| {
            start += run.len();
            start - run.len()..start
        });
    runs.filter(|run| is_foldable(&nodes[run.start]))
        .filter_map(|run| trim_to_complete_steps(nodes, run))
        .filter_map(build_candidate)
        .collect()
}

/// Returns whether the checkpoint would have fewer characters than `nodes`, which the harness requires. Chinese text
/// and images can have many tokens and few characters.
fn reduces_character_count(nodes: &[MessageNode], message_costs: &[MessageCost]) -> bool {
    let estimate_dropped_characters = |(node, message_cost): (&MessageNode, &MessageCost)| match node.as_tool_result() {
        Some(result) => result.character_count as f64 - record::estimate_bytes(node) as f64,
        // A token of reasoning or of a call has at least one character.
        None => message_cost.token_count as f64 - record::estimate_tokens(node),
    };
    nodes.iter().zip(message_costs).map(estimate_dropped_characters).sum::<f64>()
        > (CHECKPOINT_FRAME_CHARS + record::HEADER_CHARS) as f64
}

/// Returns the range of the complete steps in `run`. A run starts or ends inside a step if another message occurs
/// between two of the step's results.
fn trim_to_complete_steps(nodes: &[MessageNode], run: Span) -> Option<Span> {
    let is_assistant_message = |node: &MessageNode| matches!(node.role, MessageRole::Assistant(_));
    let start = run.start + nodes[run.clone()].iter().position(is_assistant_message)?;
    let is_last_step_incomplete = nodes[run.end..]
        .iter()
        .take_while(|node| !is_assistant_message(node))
        .any(|node| node.as_tool_result().is_some());
    let end =
        if is_last_step_incomplete { run.start + nodes[run].iter().rposition(is_assistant_message)? } else { run.end };
    (start < end).then_some(start..end)
}

/// Returns the index in `candidates` from which folding has the highest net saving, or `None` if no fold is
/// cost-effective. An earlier start removes more tokens but invalidates more of the cache.
fn find_best_start_index(
    conversation: &Conversation,
    candidates: &[FoldCandidate],
    estimator: &CostEstimator,
    cached_message_count: usize,
) -> Option<usize> {
    let message_costs = conversation.cost_meter.messages();
    let mut saved_tokens = 0.0;
    let mut accumulated_cost = 0.0;
    let mut invalidated_tokens = 0.0;
    let mut boundary_index = cached_message_count;
    let is_prefix_rewritten = conversation.cost_meter.is_prefix_rewritten_by_fold();
    let mut best = None;
    for (index, candidate) in candidates.iter().enumerate().rev() {
        let start = if is_prefix_rewritten { 0 } else { candidate.message_range.start.min(boundary_index) };
        invalidated_tokens += message_costs[start..boundary_index]
            .iter()
            .map(|message_cost| message_cost.token_count as f64)
            .sum::<f64>();
        boundary_index = start;
        saved_tokens += candidate.saved_tokens;
        accumulated_cost += candidate.accumulated_cost;
        let net_saving = accumulated_cost
            - CACHE_MISS_COST_FACTOR * estimator.estimate_cache_miss_cost((invalidated_tokens - saved_tokens).max(0.0));
        if saved_tokens >= MIN_REDUCTION_RATIO * estimator.context_tokens
            && net_saving >= best.map_or(0.0, |(net_saving, _)| net_saving)
        {
            best = Some((net_saving, index));
        }
    }
    best.map(|(_, index)| index)
}
