//! The exports of the result path. Text is passed as a buffer, which Rust reads without copying.

use std::sync::Arc;
use std::time::SystemTime;

use napi::bindgen_prelude::{Buffer, Either, Object};
use napi::{Env, Result};
use napi_derive::napi;

use super::conversation::Conversation;
use super::objects::usage::Model;
use super::recall::OriginalStoreHandle;
use super::task::{decode_utf8, run_in_background};
use super::{from_json, inject_test_panic, to_js_error};
use crate::model::events::ToolCall;
use crate::offload::fold;
use crate::offload::pipeline::decision_task::{DecisionTask, SuspendedTask, TaskProgress};
use crate::offload::pipeline::{Pipeline, Replacement, ResultDecision, WorkerResponse};
use crate::offload::routing::{self, Route};
use crate::offload::worker::prompts;
use crate::store::ContentStore;
use crate::text;
use crate::text::tokens;

/// Returns the names of the bundled prompt profiles.
#[napi(catch_unwind)]
pub fn list_bundled_prompts() -> Vec<&'static str> {
    prompts::BUNDLED_PROFILES.iter().map(|(name, _)| *name).collect()
}

/// A tool result that has not yet been sent to the model.
#[napi(object, object_to_js = false)]
pub struct ToolResultInput {
    /// `{ tool, arguments }` as JSON.
    pub call: String,
    /// The model-visible text, followed by the text that the tool withholds. Empty if it exceeds the size limit.
    pub original: Buffer,
    /// The byte length of the model-visible prefix of `original`.
    pub visible_bytes: u32,
    /// Whether the call failed.
    pub is_error: bool,
    /// Whether the result contains only text blocks.
    pub is_text: bool,
    /// Whether the agent has `offload_recall`.
    pub can_recall: bool,
    /// Whether the user has disabled the plugin for the conversation.
    pub is_switched_off: bool,
    /// The provider's flash model, if it has one.
    pub flash_model: Option<String>,
}

/// The decision for a tool result, or the worker request that must complete first.
#[napi(object, object_from_js = false)]
#[derive(Default)]
pub struct OffloadDecision {
    /// The reason code if the result passes through unmodified.
    pub reason: Option<&'static str>,
    /// The text that replaces the result. The original has been saved.
    pub replacement: Option<ReplacementText>,
    /// Whether the worker failed, so that `fallback.mode` applied.
    pub has_fallen_back: bool,
    /// The reason code if the worker's response was rejected.
    pub rejection: Option<&'static str>,
    /// The request to send to a worker.
    pub question: Option<WorkerRequest>,
    /// The id of the routing rule.
    pub rule: String,
    /// The byte length of the text that the harness would show without the plugin.
    pub stock_bytes: u32,
    /// The token count of that text. Not computed for a result that passes through synchronously.
    pub stock_tokens: u32,
}

/// The text that replaces a tool result.
#[napi(object, object_from_js = false)]
pub struct ReplacementText {
    /// The text sent to the model.
    pub text: String,
    /// The detected content format, or `repeat`.
    pub kind: &'static str,
    /// The token count of `text`.
    pub tokens: u32,
}

/// A request for a worker.
#[napi(object, object_from_js = false)]
pub struct WorkerRequest {
    /// The worker's name in the config.
    pub worker: String,
    /// The name of the prompt profile.
    pub profile: String,
    /// The worker's model.
    pub model: Model,
    /// The system prompt.
    pub system: String,
    /// The user prompt, which contains the task, the tool call and the result.
    pub prompt: String,
    /// The pending decision. Call its `submitResponse` with the worker's response.
    pub hearing: PendingDecision,
}

/// A decision that is waiting for a worker's response. If it is garbage-collected first, nothing is stored.
#[napi]
pub struct PendingDecision {
    /// `None` once a response has been submitted.
    task: Option<Box<SuspendedTask>>,
    metadata: DecisionMetadata,
}

#[napi]
impl PendingDecision {
    /// Submits the worker's `response` or `error_message`, and returns a promise of the decision. If both are null,
    /// the result passes through. A second call rejects.
    #[napi(catch_unwind, ts_return_type = "Promise<OffloadDecision>")]
    pub fn submit_response<'e>(
        &mut self,
        env: &'e Env,
        response: Option<String>,
        error_message: Option<String>,
    ) -> Result<Object<'e>> {
        let response = response
            .map(WorkerResponse::Answered)
            .or(error_message.map(WorkerResponse::Failed))
            .unwrap_or(WorkerResponse::Cancelled);
        let task = self.task.take();
        let metadata = self.metadata.clone();
        run_in_background(env, move || {
            let task = task.ok_or_else(|| to_js_error("submitResponse was already called on this PendingDecision"))?;
            Ok(metadata.convert_decision(task.submit_response(response).map_err(to_js_error)?))
        })
    }
}

/// A range of old steps, and the record that replaces it.
#[napi(object, object_from_js = false)]
pub struct PlannedFold {
    /// The event sequence number of the first message.
    pub first: f64,
    /// The event sequence number of the last message.
    pub last: f64,
    /// The number of folded steps.
    pub steps: u32,
    /// The id that `offload_recall` accepts for these steps.
    pub id: String,
    /// The text for the checkpoint.
    pub record: String,
}

/// Makes the decisions of one result plugin entry.
#[napi]
pub struct OffloadDecider {
    pipeline: Arc<Pipeline>,
    store: ContentStore,
}

#[napi]
impl OffloadDecider {
    /// Compiles `config_json`, the resolved config of the plugin entry.
    #[napi(constructor, catch_unwind)]
    pub fn new(config_json: String, originals: &OriginalStoreHandle) -> Result<Self> {
        let pipeline = Arc::new(Pipeline::new(from_json(&config_json)?).map_err(to_js_error)?);
        Ok(Self { pipeline, store: originals.0.clone() })
    }

    /// Returns the decision for the tool result `input`. Most results pass through synchronously, without a promise.
    #[napi(catch_unwind, ts_return_type = "OffloadDecision | Promise<OffloadDecision>")]
    pub fn decide_result<'e>(
        &self,
        env: &'e Env,
        conversation: &Conversation,
        input: ToolResultInput,
    ) -> Result<Either<OffloadDecision, Object<'e>>> {
        inject_test_panic("export");
        let ToolResultInput {
            call,
            original,
            visible_bytes,
            is_error,
            is_text,
            can_recall,
            is_switched_off,
            flash_model,
        } = input;
        let call: ToolCall = from_json(&call)?;
        let visible_bytes = visible_bytes as usize;
        let conversation = conversation.lock()?;
        let baseline_bytes = conversation.cost_meter.limits.spill.get_retained_bytes(&call.tool, visible_bytes);
        let input = routing::ToolResultInput {
            call,
            visible_bytes,
            is_error,
            was_truncated: false,
            has_non_text_blocks: !is_text,
            lacks_recall_tool: !can_recall,
            is_disabled: is_switched_off,
            flash_model,
        };
        let job = match self.pipeline.create_job(
            &conversation,
            input,
            text::take_prefix(decode_utf8(&original, "original")?, visible_bytes),
        ) {
            Ok(job) => job,
            Err(reason) => {
                return Ok(Either::A(OffloadDecision {
                    stock_bytes: baseline_bytes as u32,
                    reason: Some(reason.into()),
                    ..OffloadDecision::default()
                }));
            }
        };
        let route = job.route.clone();
        let task = DecisionTask {
            pipeline: self.pipeline.clone(),
            job,
            store: self.store.clone(),
            session_id: conversation.session_header.id.clone(),
        };
        let start_decision = move || {
            let original = decode_utf8(&original, "original")?;
            let baseline_token_count = tokens::estimate_tokens(text::take_prefix(original, baseline_bytes));
            let metadata = DecisionMetadata { route, baseline_bytes, baseline_token_count };
            Ok(metadata.convert_progress(task.start_decision(original).map_err(to_js_error)?))
        };
        run_in_background(env, start_decision).map(Either::B)
    }

    /// Returns the folds to apply to `conversation` before its next request, oldest first. Usually empty.
    #[napi(catch_unwind)]
    pub fn plan_folds(&self, conversation: &Conversation) -> Result<Vec<PlannedFold>> {
        let now_ms = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as u64);
        let folds = fold::plan_folds(&*conversation.lock()?, &self.pipeline.settings, now_ms).into_iter();
        Ok(folds
            .map(|fold| PlannedFold {
                first: fold.first_seq as f64,
                last: fold.last_seq as f64,
                steps: fold.step_count,
                id: fold.id.to_string(),
                record: fold.record,
            })
            .collect())
    }
}

impl From<Replacement> for ReplacementText {
    fn from(Replacement { text, kind, .. }: Replacement) -> Self {
        Self { tokens: tokens::estimate_tokens(&text) as u32, text, kind }
    }
}

/// The values that are the same in every [`OffloadDecision`] for one result.
#[derive(Clone)]
struct DecisionMetadata {
    route: Route,
    baseline_bytes: usize,
    baseline_token_count: usize,
}

impl DecisionMetadata {
    /// Returns a decision in which only the metadata fields are set.
    fn build_base_decision(&self) -> OffloadDecision {
        OffloadDecision {
            rule: self.route.rule.clone(),
            stock_bytes: self.baseline_bytes as u32,
            stock_tokens: self.baseline_token_count as u32,
            ..OffloadDecision::default()
        }
    }

    fn convert_progress(self, progress: TaskProgress) -> OffloadDecision {
        match progress {
            TaskProgress::Complete(decision) => self.convert_decision(decision),
            TaskProgress::NeedsWorker(request, task) => {
                let base = self.build_base_decision();
                let worker_request = WorkerRequest {
                    worker: self.route.worker.clone(),
                    profile: self.route.prompt.clone(),
                    model: request.model.into(),
                    system: request.payload.system,
                    prompt: request.payload.prompt,
                    hearing: PendingDecision { task: Some(task), metadata: self },
                };
                OffloadDecision { question: Some(worker_request), ..base }
            }
        }
    }

    fn convert_decision(&self, decision: ResultDecision) -> OffloadDecision {
        let base = self.build_base_decision();
        match decision {
            ResultDecision::Pass(reason) => OffloadDecision { reason: Some(reason.into()), ..base },
            ResultDecision::Replace(replacement) => OffloadDecision { replacement: Some(replacement.into()), ..base },
            ResultDecision::FallBack { rejection, replacement } => OffloadDecision {
                replacement: replacement.map(Into::into),
                has_fallen_back: true,
                rejection: rejection.map(Into::into),
                ..base
            },
        }
    }
}
