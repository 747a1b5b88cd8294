//! Decides whether and how one tool result is replaced.
//!
//! [`Pipeline::create_job`] is fast: it copies the required state from the conversation and passes most results
//! through. [`ResultJob::start_decision`] and, after a worker request, [`ResultJob::resume_decision`] do not access
//! the conversation, so they may run on any thread. [`decision_task`] also saves the original.

pub mod decision_task;

use super::excerpt_builder::{AnswerResult, ExcerptBuilder};
use super::repeats::{self, BodyLines, Repeat};
use super::routing::{RECENT_STEPS, Route, Router, SkipReason, ToolResultInput};
use super::worker::answer::RejectionReason;
use super::worker::payload::WorkerPayload;
use crate::config::{Settings, Strategy};
use crate::conversation::Conversation;
use crate::cost::CostEstimator;
use crate::extract::excerpt::{ExcerptRequest, ParsedResult, with_parsed_result};
use crate::extract::formats::ContentFormat;
use crate::extract::task;
use crate::harness::frame::ResultFrame;
use crate::harness::limits::SpillLimit;
use crate::harness::tools::{self, ToolAction};
use crate::markers::{HeaderTemplate, REPEAT_DESCRIPTION};
use crate::model::Model;
use crate::model::id::ContentId;
use crate::store::Delta;
use crate::text::patterns::PatternError;
use crate::text::{self, tokens};

// The probability that the model recalls omitted text, for each way of shrinking a result.
const RECALL_PROBABILITY_REPEATS: f64 = 0.03;
const RECALL_PROBABILITY_CONFIDENT: f64 = 0.1;
const RECALL_PROBABILITY_WORKER: f64 = 0.2;
const RECALL_PROBABILITY_GUESSES: f64 = 0.4;

/// The assumed price of a configured worker with unknown prices, as a fraction of the price of the agent's model.
const UNPRICED_WORKER_PRICE_RATIO: f64 = 0.1;

/// The compiled config of one plugin entry.
pub struct Pipeline {
    /// The config of the plugin entry.
    pub settings: Settings,
    router: Router,
}

/// A result that may be shrunk, with the conversation state that the decision requires.
pub struct ResultJob {
    /// The call, the task and the assistant's intent.
    pub request: ExcerptRequest,
    /// The matched rule, with its strategy, worker and prompt.
    pub route: Route,
    /// The reason that rules out an excerpt, if any. Omitting repeats and a spill replacement remain possible.
    excerpt_skip_reason: Option<SkipReason>,
    repeats: Vec<Repeat>,
    /// The id of the previous result of the same call, if that result was shrunk.
    previous_result_id: Option<ContentId>,
    /// Whether the baseline harness would truncate the result to its head and tail.
    would_be_truncated: bool,
    spill_limit: SpillLimit,
    cost_estimator: CostEstimator,
    worker: Option<SelectedWorker>,
}

/// The model that would select the lines.
#[derive(Clone)]
struct SelectedWorker {
    model: Model,
    /// Whether the config specifies the worker's provider or model.
    is_configured: bool,
}

/// A request to a worker to select lines.
pub struct WorkerRequest {
    /// The worker's model.
    pub model: Model,
    /// The system prompt and the user message.
    pub payload: WorkerPayload,
}

/// The result of a [`WorkerRequest`].
pub enum WorkerResponse {
    /// The worker responded with this text.
    Answered(String),
    /// The request failed with this error message.
    Failed(String),
    /// The request was not sent.
    Cancelled,
}

/// The text that replaces a result.
#[derive(Debug)]
pub struct Replacement {
    /// The text that the model receives.
    pub text: String,
    /// The content kind of the result, or `repeat`.
    pub kind: &'static str,
    /// The id in the header of `text`.
    pub id: ContentId,
    /// The delta to store instead of the original, if only repeats are omitted.
    pub delta: Option<Delta>,
}

/// The action to take on a result.
#[derive(Debug)]
pub enum ResultDecision {
    /// The result is passed through unmodified.
    Pass(SkipReason),
    /// The result is replaced by a smaller text.
    Replace(Replacement),
    /// The worker failed, and `fallback.mode` applies.
    FallBack {
        /// The reason for rejecting the worker's answer, if it answered.
        rejection: Option<RejectionReason>,
        /// The fallback text, or `None` to keep the original.
        replacement: Option<Replacement>,
    },
}

/// The result of [`ResultJob::start_decision`].
pub enum DecisionProgress {
    /// No worker is needed.
    Complete(ResultDecision),
    /// The decision depends on the response to this request.
    NeedsWorker(WorkerRequest, SuspendedDecision),
}

/// The state that [`ResultJob::resume_decision`] requires.
pub struct SuspendedDecision {
    /// The id under which the original must be stored.
    id: ContentId,
    /// The replacement that omits only repeats. It applies if the result would otherwise pass through.
    repeats: Option<Replacement>,
}

/// The outcome of the choice between a native excerpt and a worker.
enum ExcerptPlan<'j> {
    Native(ResultDecision),
    Worker(&'j SelectedWorker),
}

impl Replacement {
    fn from_excerpt(text: String, parsed_result: &ParsedResult, id: ContentId) -> Self {
        Self { text, kind: parsed_result.content.format().into(), id, delta: None }
    }
}

impl ResultDecision {
    /// Returns `self`, or a replacement by `repeats` if `self` passes the result through.
    fn or_repeats(self, repeats: Option<Replacement>) -> Self {
        match (self, repeats) {
            (Self::Pass(_), Some(repeats)) => Self::Replace(repeats),
            (decision, _) => decision,
        }
    }
}

impl Pipeline {
    /// Compiles `settings`. Fails if a tool pattern is not a valid glob.
    pub fn new(settings: Settings) -> Result<Self, PatternError> {
        Ok(Self { router: Router::new(&settings)?, settings })
    }

    /// Returns the job for the result `input` with the visible text `text`, or the reason to pass it through.
    pub fn create_job(
        &self,
        conversation: &Conversation,
        input: ToolResultInput,
        text: &str,
    ) -> Result<ResultJob, SkipReason> {
        let settings = &self.settings;
        let excerpt_skip_reason = self.router.check_eligibility(settings, conversation, &input, text)?;
        let spill_limit = conversation.cost_meter.limits.spill;
        let would_be_truncated = input.was_truncated || spill_limit.is_exceeded_by(&input.call.tool, text);
        let may_repeat = settings.repeats.enabled && text.len() >= repeats::MIN_RUN_BYTES;
        let repeats = if may_repeat { repeats::find_repeats(conversation, &input.call, text) } else { Vec::new() };
        if let Some(reason) = excerpt_skip_reason
            && repeats.is_empty()
            && !would_be_truncated
        {
            return Err(reason);
        }

        let signature = conversation.compute_signature(&input.call);
        let previous_call =
            conversation.get_recent_results(RECENT_STEPS).find(|(_, result_info)| result_info.signature == signature);
        let route = self.router.resolve_route(settings, &input);
        let (worker, cost_estimator) = self.select_worker(conversation, &route, input.flash_model);
        let task = conversation.task_context.get_task();
        let intent = conversation.task_context.get_intent();
        let header =
            HeaderTemplate { is_code_mode: !conversation.cost_meter.declares_recall(), ..HeaderTemplate::default() };
        Ok(ResultJob {
            request: ExcerptRequest { call: input.call, task, intent, header, visible_bytes: Some(text.len()) },
            previous_result_id: previous_call
                .and_then(|(_, result_info)| result_info.excerpt_header)
                .map(|shrunk| shrunk.id),
            route,
            excerpt_skip_reason,
            repeats,
            would_be_truncated,
            spill_limit,
            cost_estimator,
            worker,
        })
    }

    /// Returns the worker that `route` may use, if any, and a cost estimator with that worker's prices.
    fn select_worker(
        &self,
        conversation: &Conversation,
        route: &Route,
        flash_model: Option<String>,
    ) -> (Option<SelectedWorker>, CostEstimator) {
        let price_list = &self.settings.prices;
        let agent_model = conversation.cost_meter.model();
        let worker_config = self.settings.workers.get(&route.worker);
        let (provider, name) =
            worker_config.map_or((None, None), |worker| (worker.provider.clone(), worker.model.clone()));
        let is_configured = provider.is_some() || name.is_some();
        let name = if !is_configured && route.strategy == Strategy::Auto { flash_model } else { name };
        let model = Model {
            provider: provider.unwrap_or_else(|| agent_model.provider.clone()),
            name: name.unwrap_or_else(|| agent_model.name.clone()),
        };

        let prices = price_list.get_prices_with_worker(agent_model, &model).unwrap_or_else(|| {
            let mut prices = price_list.get_prices(agent_model);
            let price_ratio = if is_configured { UNPRICED_WORKER_PRICE_RATIO } else { 1.0 };
            prices.per_token.worker_input = price_ratio * prices.per_token.input;
            prices.per_token.worker_output = price_ratio * prices.per_token.output;
            prices
        });
        let is_allowed = match route.strategy {
            Strategy::Worker => true,
            Strategy::Auto => prices.per_token.worker_input < prices.per_token.input,
            Strategy::Extract => false,
        };
        let is_allowed = is_allowed && !conversation.session_header.is_subagent;
        (
            is_allowed.then_some(SelectedWorker { model, is_configured }),
            conversation.cost_meter.create_estimator(&prices),
        )
    }
}

impl ResultJob {
    /// Runs both phases of the decision for `original` on the calling thread, and saves nothing. `request_worker` is
    /// called at most once.
    pub fn decide_replacement(
        &mut self,
        settings: &Settings,
        original: &str,
        request_worker: impl FnOnce(WorkerRequest) -> WorkerResponse,
    ) -> ResultDecision {
        match self.start_decision(settings, original) {
            DecisionProgress::Complete(decision) => decision,
            DecisionProgress::NeedsWorker(request, suspended) => {
                self.resume_decision(settings, original, suspended, request_worker(request))
            }
        }
    }

    /// Returns the decision for `original`, or the worker request that it depends on.
    pub fn start_decision(&mut self, settings: &Settings, original: &str) -> DecisionProgress {
        let visible_text = text::take_prefix(original, self.request.visible_bytes.unwrap_or(original.len()));
        let (output, trailer) = original.split_at(ResultFrame::from_text(visible_text).body.end);
        let id = match tools::classify_call(&self.request.call) {
            ToolAction::Search(_) => {
                ContentId::new(&normalize_matches(output, &original[visible_text.len()..]), original.as_bytes())
            }
            _ => ContentId::new(output, trailer.as_bytes()),
        };
        if self.previous_result_id.is_some_and(|previous_id| previous_id.has_same_output(id)) {
            return DecisionProgress::Complete(ResultDecision::Pass(SkipReason::RepeatedCall));
        }
        let token_count = tokens::estimate_tokens(visible_text);
        self.request.header.id = Some(id.to_string());
        self.request.header.token_count = Some(token_count);
        let decide_parsed = |parsed_result: &ParsedResult| {
            let parsed_job =
                ParsedJob { job: self, builder: ExcerptBuilder { settings, parsed_result }, id, token_count };
            match parsed_job.omit_repeats() {
                // Omitting repeats loses no information, so it is preferred unless most of the result is new.
                Some(repeats) if 2 * repeats.text.len() <= visible_text.len() => {
                    DecisionProgress::Complete(ResultDecision::Replace(repeats))
                }
                repeats => match parsed_job.plan_excerpt() {
                    ExcerptPlan::Native(decision) => DecisionProgress::Complete(decision.or_repeats(repeats)),
                    ExcerptPlan::Worker(worker) => DecisionProgress::NeedsWorker(
                        parsed_job.build_worker_request(worker),
                        SuspendedDecision { id, repeats },
                    ),
                },
            }
        };
        with_parsed_result(original, &self.request, decide_parsed)
            .unwrap_or_else(|limit| DecisionProgress::Complete(ResultDecision::Pass(limit.into())))
    }

    /// Completes `suspended` with the worker's `response`. `original` must be the text passed to
    /// [`Self::start_decision`]. It is parsed again, since a [`ParsedResult`] borrows its input.
    pub fn resume_decision(
        &self,
        settings: &Settings,
        original: &str,
        suspended: SuspendedDecision,
        response: WorkerResponse,
    ) -> ResultDecision {
        let SuspendedDecision { id, repeats } = suspended;
        let answer = match response {
            WorkerResponse::Answered(answer) => Ok(answer),
            WorkerResponse::Failed(error_message) => Err(error_message),
            WorkerResponse::Cancelled => return ResultDecision::Pass(SkipReason::WorkerKeptAll).or_repeats(repeats),
        };
        let apply_answer = |parsed_result: &ParsedResult| {
            let builder = ExcerptBuilder { settings, parsed_result };
            let to_replacement = |text| Replacement::from_excerpt(text, parsed_result, id);
            let fall_back = |error_message: &str, rejection| ResultDecision::FallBack {
                rejection,
                replacement: builder.build_fallback(error_message).map(to_replacement),
            };
            match answer.map(|answer| builder.build_from_answer(&answer, &self.route.prompt)) {
                Ok(Ok(AnswerResult::KeepAll)) => ResultDecision::Pass(SkipReason::WorkerKeptAll),
                Ok(Ok(AnswerResult::Excerpt(text))) => ResultDecision::Replace(to_replacement(text)),
                Ok(Err(rejection)) => fall_back(rejection.into(), Some(rejection)),
                Err(error_message) => fall_back(&error_message, None),
            }
        };
        with_parsed_result(original, &self.request, apply_answer)
            .unwrap_or_else(|limit| ResultDecision::Pass(limit.into()))
            .or_repeats(repeats)
    }
}

/// Returns the sorted, deduplicated lines of `listed_matches` and `overflow`, which are equal for two runs of a search.
/// The harness lists the files in a different order on each run, so the matches in `overflow` differ too.
fn normalize_matches(listed_matches: &str, overflow: &str) -> String {
    let mut lines: Vec<&str> = listed_matches.lines().chain(overflow.lines()).collect();
    lines.sort_unstable();
    lines.dedup();
    lines.join("\n")
}

/// A job with its result parsed.
struct ParsedJob<'c> {
    job: &'c ResultJob,
    builder: ExcerptBuilder<'c>,
    id: ContentId,
    /// The estimated token count of the visible result.
    token_count: usize,
}

impl ParsedJob<'_> {
    fn result_text(&self) -> &str {
        self.builder.parsed_result.document.text
    }

    /// Returns how many bytes of `text` the host's spill policy would retain.
    fn get_retained_bytes(&self, text: &str) -> usize {
        self.job.spill_limit.get_retained_bytes(&self.job.request.call.tool, text.len())
    }

    /// Returns the token count that the baseline harness would show, which is the upper bound of the saving.
    fn estimate_baseline_tokens(&self) -> f64 {
        let baseline_bytes = if self.job.would_be_truncated {
            self.get_retained_bytes(self.result_text())
        } else {
            self.result_text().len()
        };
        self.token_count as f64 * baseline_bytes as f64 / self.result_text().len().max(1) as f64
    }

    fn is_cost_effective(&self, replacement: &Replacement, recall_probability: f64) -> bool {
        self.job.cost_estimator.estimate_net_saving(
            self.estimate_baseline_tokens() - tokens::estimate_tokens(&replacement.text) as f64,
            recall_probability,
        ) > 0.0
    }

    fn omit_repeats(&self) -> Option<Replacement> {
        if self.job.repeats.is_empty() || !self.builder.parsed_result.document.overflow.is_empty() {
            return None;
        }
        let lines = BodyLines::from_text(self.result_text());
        let (body, delta) = repeats::render_with_markers(
            &lines,
            &repeats::narrow_repeats(&self.job.repeats, &lines, self.builder.parsed_result),
        );
        let id = self.id.with_detail(&serde_json::to_vec(&delta).expect("strings and numbers"));
        let header = HeaderTemplate { id: Some(id.to_string()), ..self.job.request.header };
        let text = header.format_line(body.len(), self.result_text().len(), REPEAT_DESCRIPTION) + &body;
        let replacement = Replacement { text, kind: "repeat", id, delta: Some(delta) };
        let is_within_spill_limit = self.get_retained_bytes(&replacement.text) == replacement.text.len();
        (is_within_spill_limit && self.is_cost_effective(&replacement, RECALL_PROBABILITY_REPEATS))
            .then_some(replacement)
    }

    /// Decides between a native excerpt, a worker's excerpt, a spill replacement and the unmodified result.
    fn plan_excerpt(&self) -> ExcerptPlan<'_> {
        let job = self.job;
        let kind = self.builder.parsed_result.content.format();
        if let Some(worker) = &job.worker
            && job.route.strategy == Strategy::Worker
            && job.excerpt_skip_reason.is_none()
        {
            return ExcerptPlan::Worker(worker);
        }
        if kind != ContentFormat::Search && task::needs_full_text(&job.request.task) {
            return ExcerptPlan::Native(ResultDecision::Pass(
                job.excerpt_skip_reason.unwrap_or(SkipReason::NeedsWholeText),
            ));
        }
        let skip_reason = self.find_skip_reason();
        if let Some(reason) = skip_reason
            && !job.would_be_truncated
        {
            return ExcerptPlan::Native(ResultDecision::Pass(reason));
        }
        let Some(native_excerpt) = self.builder.build_native_excerpt() else {
            return ExcerptPlan::Native(ResultDecision::Pass(SkipReason::NotSmaller));
        };

        // A code excerpt has an outline and a search excerpt lists every file. Both help even if the ranking is wrong.
        let has_outline = matches!(kind, ContentFormat::Code | ContentFormat::Search);
        let should_use_worker = |worker: &&SelectedWorker| {
            skip_reason.is_none()
                && !native_excerpt.is_confident
                && (worker.is_configured || !has_outline)
                && self.is_worker_cost_effective()
        };
        if let Some(worker) = job.worker.as_ref().filter(should_use_worker) {
            return ExcerptPlan::Worker(worker);
        }
        let replacement = Replacement::from_excerpt(native_excerpt.text, self.builder.parsed_result, self.id);
        let recall_probability =
            if native_excerpt.is_confident { RECALL_PROBABILITY_CONFIDENT } else { RECALL_PROBABILITY_GUESSES };
        let decision = if job.would_be_truncated {
            // Spill replacement: any excerpt is better than the harness's truncation to head and tail.
            ResultDecision::Replace(replacement)
        } else if !native_excerpt.is_confident && !has_outline {
            ResultDecision::Pass(SkipReason::NotConfident)
        } else if self.is_cost_effective(&replacement, recall_probability) {
            ResultDecision::Replace(replacement)
        } else {
            ResultDecision::Pass(SkipReason::WouldNotPay)
        };
        ExcerptPlan::Native(decision)
    }

    /// Returns the reason not to excerpt the result. It does not apply if the harness would truncate the result.
    fn find_skip_reason(&self) -> Option<SkipReason> {
        let job = self.job;
        let request = &job.request;
        let is_command = matches!(tools::classify_call(&request.call), ToolAction::Shell(..) | ToolAction::Poll);
        if job.excerpt_skip_reason.is_some() {
            job.excerpt_skip_reason
        } else if job.route.strategy == Strategy::Auto && !request.is_substantive() {
            Some(SkipReason::NoTask)
        } else if is_command && !self.builder.parsed_result.content.is_log() {
            Some(SkipReason::NotALog)
        } else {
            None
        }
    }

    fn is_worker_cost_effective(&self) -> bool {
        let kept_token_count =
            self.token_count as f64 * self.builder.get_budget() as f64 / self.result_text().len() as f64;
        let sent_token_count = self.token_count as f64
            * (self.builder.settings.payload.max_bytes as f64 / self.result_text().len() as f64).min(1.0);
        self.job
            .cost_estimator
            .estimate_net_saving(self.estimate_baseline_tokens() - kept_token_count, RECALL_PROBABILITY_WORKER)
            > self.job.cost_estimator.estimate_worker_cost(sent_token_count)
    }

    fn build_worker_request(&self, worker: &SelectedWorker) -> WorkerRequest {
        let builder = &self.builder;
        let payload =
            WorkerPayload::new(builder.parsed_result, builder.settings, &self.job.route.prompt, builder.get_budget());
        WorkerRequest { model: worker.model.clone(), payload }
    }
}
