//! Tracks a context across requests: its messages, its cached prefix, and its difference from the baseline context,
//! which the harness would have had without the plugin.
//!
//! The *header* of a request is its system prompt and tool declarations. An *extra request* is a step that the model
//! performed only because of the plugin, such as a recall or a lookup.

use std::hash::BuildHasher;
use std::mem::take;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::provider::ProviderCalibration;
use super::{CostEstimator, ModelPrices, RequestUsage, SavingsCategory, TokenDelta};
use crate::harness::compaction;
use crate::harness::limits::HostLimits;
use crate::harness::tools::RECALL_TOOL;
use crate::model::events::{Message, MessageContent, RequestHeader, Seq};
use crate::model::{Model, TokenCounts};
use crate::text::{Span, tokens};

/// The approximate token count of an image.
const ATTACHMENT_TOKENS: usize = 800;

/// The token accounting of one message in the context.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MessageCost {
    /// The sequence number of the message's event.
    pub seq: Seq,
    /// The size of the message.
    pub token_count: usize,
    /// The number of tokens that the harness's pruner would remove from the baseline message.
    prunable_tokens: usize,
    /// The hash of the text, if this is a system message.
    system_digest: Option<u64>,
    /// The additional tokens of the baseline message, each with its index in [`CostMeter::buckets`].
    savings: Vec<(usize, f64)>,
}

impl MessageCost {
    /// Returns the accounting of `message` with no savings relative to the baseline.
    pub fn from_message(seq: Seq, message: &Message) -> Self {
        let count_tokens = |content: &MessageContent| {
            tokens::estimate_tokens(&content.text) + content.attachment_count * ATTACHMENT_TOKENS
        };
        let (token_count, prunable_tokens) = match message {
            Message::User(content)
            | Message::Relayed { content, .. }
            | Message::System(content)
            | Message::Injected(content)
            | Message::Transient(content)
            | Message::Checkpoint(content) => (count_tokens(content), 0),
            Message::Assistant(assistant_message) => {
                let call_tokens: usize = assistant_message.calls.iter().map(|block| block.token_count).sum();
                (tokens::estimate_tokens(&assistant_message.text) + assistant_message.reasoning_tokens + call_tokens, 0)
            }
            Message::ToolResult { content, .. } => {
                let token_count = count_tokens(content);
                (token_count, compaction::estimate_prunable_tokens(token_count, content.text.len()))
            }
        };
        let system_digest = match message {
            Message::System(content) => Some(FxBuildHasher.hash_one(&content.text)),
            _ => None,
        };
        Self { seq, token_count, prunable_tokens, system_digest, savings: Vec::new() }
    }
}

/// The total savings of the context's messages for one category and one tool.
#[derive(Debug, PartialEq)]
struct SavingsBucket {
    category: SavingsCategory,
    tool: Arc<str>,
    /// The current reduction of the context in tokens.
    saved_tokens: f64,
}

/// A request whose step has not ended, and which may therefore still be classified as an extra request.
#[derive(Debug, PartialEq)]
struct PendingRequest {
    timestamp_ms: u64,
    usage: Option<TokenCounts>,
    /// The number of messages sent, which is also the index of the response.
    message_count: usize,
}

/// The token and cache accounting of one conversation.
#[derive(Debug, Default, PartialEq)]
pub struct CostMeter {
    /// The limits at which the host would truncate or compact the baseline context.
    pub limits: HostLimits,
    messages: Vec<MessageCost>,
    message_tokens: usize,
    buckets: Vec<SavingsBucket>,
    model: Model,
    header_tokens: usize,
    header_digest: u64,
    recall_tool_tokens: usize,
    schema_tokens_saved: f64,
    /// Whether a system message follows the first message. After a fold the host merges it into the leading prompt.
    has_system_update: bool,
    /// Whether the plugin has folded since the last request.
    has_unsent_fold: bool,
    /// The number of leading messages in the cache, or `None` if the header is not cached either.
    cached_count: Option<usize>,
    /// The value of `cached_count` for the baseline, which has no folds and no extra requests.
    baseline_cached_count: Option<usize>,
    pending_request: Option<PendingRequest>,
    last_request_ms: u64,
    calibration: ProviderCalibration,
}

impl CostMeter {
    /// Returns the messages of the context, in order.
    pub fn messages(&self) -> &[MessageCost] {
        &self.messages
    }

    /// Returns the model of the last request.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Returns the token count of the next request.
    pub fn context_tokens(&self) -> usize {
        self.header_tokens + self.message_tokens
    }

    /// Returns whether the requests declare `offload_recall`.
    pub fn declares_recall(&self) -> bool {
        self.recall_tool_tokens > 0
    }

    /// Returns whether the provider appears to have no cache.
    pub fn has_no_cache(&self) -> bool {
        self.calibration.has_no_cache()
    }

    /// Returns an estimator for the current context at `prices`.
    pub fn create_estimator(&self, prices: &ModelPrices) -> CostEstimator {
        CostEstimator {
            per_token: prices.per_token,
            context_tokens: self.context_tokens() as f64,
            writes_cache: self.calibration.writes_cache,
        }
    }

    /// Returns the number of leading messages that will be cached for a request at `timestamp_ms`.
    pub fn get_cached_message_count(&self, timestamp_ms: u64, cache_ttl_ms: u64) -> usize {
        if timestamp_ms.saturating_sub(self.last_request_ms) < cache_ttl_ms {
            self.cached_count.unwrap_or(0)
        } else {
            0
        }
    }

    /// Returns whether a fold invalidates the cache from the first message on, and not only from its own span on.
    pub fn is_prefix_rewritten_by_fold(&self) -> bool {
        self.has_system_update
    }

    /// Returns the index range of the messages from `first_seq` to `last_seq` inclusive, if it exists and is not empty.
    pub fn find_message_range(&self, first_seq: Seq, last_seq: Seq) -> Option<Span> {
        let find_index = |seq: Seq| self.messages.iter().rposition(|message| message.seq == seq);
        Some(find_index(first_seq)?..find_index(last_seq)? + 1).filter(|message_range| !message_range.is_empty())
    }

    /// Sets the model, system prompt and tools of subsequent requests. Any change to `header` invalidates the cache.
    pub fn set_header(&mut self, header: &RequestHeader) {
        let digest = FxBuildHasher.hash_one((&header.model, &header.system_prompt, &header.tools));
        if digest == std::mem::replace(&mut self.header_digest, digest) {
            return;
        }
        let count_tokens = |(_, json): &(String, String)| tokens::estimate_tokens(json);
        self.model = header.model.clone();
        self.header_tokens =
            tokens::estimate_tokens(&header.system_prompt) + header.tools.iter().map(count_tokens).sum::<usize>();
        self.recall_tool_tokens = header.tools.iter().find(|(name, _)| name == RECALL_TOOL).map_or(0, count_tokens);
        self.cached_count = None;
        self.baseline_cached_count = None;
        self.calibration.clear_last_sample();
    }

    /// Sets the `token_count` saved on the next request's tool declarations, which the log does not record.
    pub fn set_schema_saving(&mut self, token_count: f64) {
        self.schema_tokens_saved = token_count;
    }

    /// Appends `message` to the context.
    pub fn add_message(&mut self, message: MessageCost) {
        self.has_system_update |= message.system_digest.is_some() && !self.messages.is_empty();
        self.message_tokens += message.token_count;
        self.messages.push(message);
    }

    /// Records that the baseline of the latest message has `token_count` more tokens, or fewer if it is negative.
    pub fn record_saving(&mut self, category: SavingsCategory, tool: &str, token_count: f64) {
        self.record_saving_at(self.messages.len() - 1, category, tool, token_count);
    }

    /// Sets the `token_count` that the pruner would remove from the baseline of the latest message.
    pub fn set_prunable_tokens(&mut self, token_count: usize) {
        if let Some(message) = self.messages.last_mut() {
            message.prunable_tokens = token_count;
        }
    }

    fn record_saving_at(&mut self, index: usize, category: SavingsCategory, tool: &str, token_count: f64) {
        let existing_index =
            self.buckets.iter().position(|bucket| bucket.category == category && *bucket.tool == *tool);
        let bucket_index = existing_index.unwrap_or_else(|| {
            self.buckets.push(SavingsBucket { category, tool: tool.into(), saved_tokens: 0.0 });
            self.buckets.len() - 1
        });
        self.buckets[bucket_index].saved_tokens += token_count;
        self.messages[index].savings.push((bucket_index, token_count));
    }

    fn splice_messages(&mut self, message_range: Span, message: MessageCost) -> Vec<MessageCost> {
        self.message_tokens += message.token_count;
        let removed: Vec<MessageCost> = self.messages.splice(message_range.clone(), [message]).collect();
        self.message_tokens -= removed.iter().map(|message| message.token_count).sum::<usize>();
        self.cached_count = self.cached_count.map(|cached_count| cached_count.min(message_range.start));
        self.calibration.clear_last_sample();
        removed
    }

    /// Replaces `message_range` with `message` for a pruning or a compaction. The baseline has the same replacement, so
    /// the savings of the removed messages end.
    pub fn replace_messages(&mut self, message_range: Span, message: MessageCost) {
        // After every compaction the host logs its system prompt again. Identical text leaves the cache intact.
        let is_system_message = message.system_digest.is_some();
        if let [replaced] = &mut self.messages[message_range.clone()]
            && is_system_message
            && replaced.system_digest == message.system_digest
        {
            replaced.seq = message.seq;
            return;
        }
        self.has_system_update &= !is_system_message;
        let is_caused_by_fold = is_system_message && self.has_unsent_fold;
        if !is_caused_by_fold {
            self.baseline_cached_count =
                self.baseline_cached_count.map(|cached_count| cached_count.min(message_range.start));
        }
        for (bucket_index, token_count) in
            self.splice_messages(message_range, message).iter().flat_map(|message| &message.savings)
        {
            self.buckets[*bucket_index].saved_tokens -= token_count;
        }
    }

    /// Replaces `message_range` with the fold's `record`. The baseline retains the messages.
    pub fn fold_messages(&mut self, message_range: Span, record: MessageCost) {
        let index = message_range.start;
        let record_tokens = record.token_count;
        let shift_count = |cached_count: usize| {
            if cached_count > index {
                (cached_count + 1).saturating_sub(message_range.len()).max(index + 1)
            } else {
                cached_count
            }
        };
        self.baseline_cached_count = self.baseline_cached_count.map(shift_count);
        let folded = self.splice_messages(message_range, record);
        self.has_unsent_fold = true;
        if take(&mut self.has_system_update) {
            self.cached_count = self.cached_count.map(|_| 0);
        }
        let mut savings = vec![0.0; self.buckets.len()];
        folded
            .iter()
            .flat_map(|message| &message.savings)
            .for_each(|&(bucket_index, token_count)| savings[bucket_index] += token_count);
        self.messages[index].savings =
            savings.into_iter().enumerate().filter(|(_, token_count)| *token_count != 0.0).collect();
        self.messages[index].prunable_tokens = folded.iter().map(|message| message.prunable_tokens).sum();
        let folded_tokens: usize = folded.iter().map(|message| message.token_count).sum();
        self.record_saving_at(index, SavingsCategory::Folds, "", folded_tokens as f64 - record_tokens as f64);
    }

    /// Reduces the savings for a run of the harness's pruner, which would truncate every long baseline result.
    pub fn prune_baseline(&mut self) {
        self.reduce_savings(|message, saved_tokens| {
            (1.0 - take(&mut message.prunable_tokens) as f64 / saved_tokens).max(0.0)
        });
    }

    /// Multiplies each message's savings by `get_fraction`, which receives the message and its total savings.
    fn reduce_savings(&mut self, get_fraction: impl Fn(&mut MessageCost, f64) -> f64) {
        for message in &mut self.messages {
            let saved_tokens: f64 = message.savings.iter().map(|(_, token_count)| token_count).sum();
            let retained_fraction = if saved_tokens > 0.0 { get_fraction(message, saved_tokens) } else { 1.0 };
            for (bucket_index, token_count) in &mut message.savings {
                self.buckets[*bucket_index].saved_tokens -= *token_count * (1.0 - retained_fraction);
                *token_count *= retained_fraction;
            }
        }
    }

    /// Records that the context was sent at `timestamp_ms`. The caller then adds the response, and calls
    /// [`Self::finalize_request`] when the step ends.
    pub fn record_request(&mut self, timestamp_ms: u64, usage: Option<TokenCounts>, cache_ttl_ms: u64) {
        let is_cache_expired = timestamp_ms.saturating_sub(self.last_request_ms) >= cache_ttl_ms;
        if is_cache_expired {
            self.cached_count = None;
        }
        // The TTL is only an estimate of whether the cache expired, so the provider's report takes precedence.
        self.baseline_cached_count =
            match usage.and_then(|usage| self.calibration.has_cached_messages(self.header_tokens, &usage)) {
                Some(true) => self.baseline_cached_count,
                Some(false) => self.baseline_cached_count.map(|_| 0),
                None if is_cache_expired => None,
                None => self.baseline_cached_count,
            };
        self.last_request_ms = timestamp_ms;
        self.has_unsent_fold = false;
        self.calibration.record_usage(self.context_tokens() as f64, usage);
        // The host would have pruned or compacted a nearly full baseline context, which bounds the savings.
        if self.limits.compaction.prunes_first && self.exceeds_baseline_threshold() {
            self.prune_baseline();
        }
        if self.exceeds_baseline_threshold() {
            self.reduce_savings(|_, _| 0.0);
        }
        self.pending_request = Some(PendingRequest { timestamp_ms, usage, message_count: self.messages.len() });
    }

    fn exceeds_baseline_threshold(&self) -> bool {
        let saved_tokens: f64 = self.buckets.iter().map(|bucket| bucket.saved_tokens).sum();
        let baseline_tokens = self.context_tokens() as f64 + saved_tokens;
        saved_tokens >= 1.0
            && self.limits.get_compaction_threshold().is_some_and(|threshold| baseline_tokens >= threshold)
    }

    /// Returns the usage of the pending request, if any. `extra_request` is the category and tool that caused the
    /// request, if the plugin caused it.
    pub fn finalize_request(&mut self, extra_request: Option<(SavingsCategory, &str)>) -> Option<RequestUsage> {
        let PendingRequest { timestamp_ms, usage, message_count: sent_count } = self.pending_request.take()?;
        let count_tokens = |message_range: Span| {
            self.messages[message_range].iter().map(|message| message.token_count as f64).sum::<f64>()
        };
        let context_tokens = self.context_tokens() as f64 - count_tokens(sent_count..self.messages.len());
        let response_tokens = count_tokens(sent_count..self.messages.len().min(sent_count + 1));
        let new_tokens =
            self.cached_count.map_or(context_tokens, |cached_count| count_tokens(cached_count..sent_count));
        let invalidated_tokens = self
            .cached_count
            .zip(self.baseline_cached_count)
            .map_or(0.0, |(actual_count, baseline_count)| count_tokens(actual_count..baseline_count.max(actual_count)));

        let modelled =
            TokenCounts { output: response_tokens, ..TokenCounts::from_input(new_tokens, context_tokens - new_tokens) };
        let mut deltas = self.compute_deltas(sent_count);
        self.schema_tokens_saved = 0.0;
        let saved_context_tokens = deltas.iter().map(|delta| delta.tokens.get_total_input()).sum();
        let effective_usage = usage.unwrap_or(modelled);
        if let Some((category, tool)) = extra_request {
            // The new input of an extra request is not an additional cost, because the next request would have sent it.
            let (input, cached_input) = if self.calibration.has_no_cache() {
                (effective_usage.get_total_input(), 0.0)
            } else {
                (0.0, effective_usage.get_total_input())
            };
            let delta_tokens =
                TokenCounts { output: effective_usage.output, ..TokenCounts::from_input(input, cached_input) } * -1.0;
            deltas = vec![TokenDelta { category, tool: tool.into(), tokens: delta_tokens }];
            self.record_saving_at(sent_count, category, tool, -response_tokens);
            if effective_usage.cached_input == 0.0 {
                self.baseline_cached_count = None;
            }
        } else {
            deltas.iter_mut().for_each(|delta| delta.tokens = delta.tokens.reclassify_by_usage(&effective_usage));
            self.baseline_cached_count = Some(sent_count);
        }
        self.cached_count = Some(sent_count);
        let cache_miss_tokens =
            TokenCounts::from_input(-invalidated_tokens, invalidated_tokens) * self.calibration.get_message_scale();
        deltas.push(TokenDelta {
            category: SavingsCategory::Folds,
            tool: "".into(),
            tokens: cache_miss_tokens.reclassify_by_usage(&effective_usage),
        });
        deltas.retain(|delta| delta.tokens != TokenCounts::default());
        Some(RequestUsage {
            timestamp_ms,
            model: self.model.clone(),
            reported: usage,
            modelled,
            scale: self.calibration.get_message_scale(),
            is_extra_request: extra_request.is_some(),
            saved_context_tokens,
            deltas,
        })
    }

    /// Returns the baseline's additional uncached and cached tokens for the first `sent_count` messages.
    fn compute_deltas(&self, sent_count: usize) -> Vec<TokenDelta> {
        let mut bucket_tokens: Vec<TokenCounts> =
            self.buckets.iter().map(|bucket| TokenCounts::from_input(0.0, bucket.saved_tokens)).collect();
        for (index, message) in self.messages.iter().enumerate().skip(self.baseline_cached_count.unwrap_or(0)) {
            for &(bucket_index, delta_tokens) in &message.savings {
                bucket_tokens[bucket_index] +=
                    TokenCounts::from_input(if index < sent_count { delta_tokens } else { 0.0 }, -delta_tokens);
            }
        }
        let header_deltas = [
            (SavingsCategory::Schemas, self.schema_tokens_saved),
            (SavingsCategory::Overhead, -(self.recall_tool_tokens as f64)),
        ]
        .map(|(category, estimated_tokens)| {
            let scaled_tokens = estimated_tokens * self.calibration.get_header_scale();
            let delta_tokens = if self.baseline_cached_count.is_some() {
                TokenCounts::from_input(0.0, scaled_tokens)
            } else {
                TokenCounts::from_input(scaled_tokens, 0.0)
            };
            TokenDelta { category, tool: "".into(), tokens: delta_tokens }
        });
        let build_delta = |(bucket, delta_tokens): (&SavingsBucket, TokenCounts)| TokenDelta {
            category: bucket.category,
            tool: bucket.tool.clone(),
            tokens: delta_tokens * self.calibration.get_message_scale(),
        };
        self.buckets.iter().zip(bucket_tokens).map(build_delta).chain(header_deltas).collect()
    }

    /// Returns the usage of a compaction's summary request, which the baseline would also have made.
    pub fn build_summary_usage(&self, timestamp_ms: u64, usage: TokenCounts) -> RequestUsage {
        let scale = self.calibration.get_message_scale();
        let mut deltas = self.compute_deltas(self.messages.len());
        deltas.iter_mut().for_each(|delta| delta.tokens = delta.tokens.reclassify_by_usage(&usage));
        let saved_context_tokens = deltas.iter().map(|delta| delta.tokens.get_total_input()).sum();
        RequestUsage {
            timestamp_ms,
            model: self.model.clone(),
            reported: Some(usage),
            modelled: usage,
            scale,
            is_extra_request: false,
            saved_context_tokens,
            deltas,
        }
    }
}
