//! The binding of a conversation's state, and the queries that hooks run against it.

use std::sync::{Arc, Mutex, MutexGuard};

use napi::bindgen_prelude::{Buffer, Object};
use napi::{Env, Result};
use napi_derive::napi;

use super::objects::usage::RequestEvent;
use super::recall::OriginalStoreHandle;
use super::task::run_in_background;
use super::{from_json, to_js_error};
use crate::cost::PriceConfig;
use crate::harness::events::{EventParser, PARSED_EVENT_TYPES};
use crate::harness::logs;
use crate::offload::guard::{self, LocalFileSystem};

/// Returns the session event types that must be passed to [`Conversation::apply_events`].
#[napi(catch_unwind)]
pub fn get_event_types() -> Vec<&'static str> {
    PARSED_EVENT_TYPES.to_vec()
}

/// The write guard's refusal of a tool call.
#[napi(object, object_from_js = false)]
pub struct WriteRefusal {
    /// The reason code recorded in the ledger.
    #[napi(ts_type = "'gap-marker' | 'unseen-lines'")]
    pub reason: &'static str,
    /// The error message returned to the model.
    pub message: String,
}

/// A tool call that fetched content which the plugin had omitted.
#[napi(object, object_from_js = false)]
pub struct RepeatedCall {
    /// The tool name.
    pub tool: String,
    /// The token count of the call's result.
    pub tokens: u32,
}

/// The data to record in the ledger for a batch of applied session events.
#[napi(object, object_from_js = false)]
#[derive(Default)]
pub struct AppliedEvents {
    /// The model requests that the events complete.
    pub requests: Vec<RequestEvent>,
    /// The tool calls in the batch that count as recalls.
    pub rereads: Vec<RepeatedCall>,
    /// The number of excerpts, announced by `expectExcerpt`, that the finished steps do not contain.
    pub unlogged_excerpt_count: u32,
}

/// The price list parsed from the config.
#[napi]
pub struct ConfiguredPrices(pub(super) Arc<PriceConfig>);

#[napi]
impl ConfiguredPrices {
    /// Parses `prices_json`, the `prices` value of a resolved config.
    #[napi(constructor, catch_unwind)]
    pub fn new(prices_json: String) -> Result<Self> {
        from_json(&prices_json).map(Arc::new).map(Self)
    }
}

/// The state of one conversation, built from its session events.
#[napi]
#[derive(Clone, Default)]
pub struct Conversation(Arc<Mutex<crate::conversation::Conversation>>);

#[napi]
impl Conversation {
    /// Creates a conversation with no events.
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Locks the state. Fails if the mutex is poisoned: the state may be inconsistent after a panic.
    pub(super) fn lock(&self) -> Result<MutexGuard<'_, crate::conversation::Conversation>> {
        self.0.lock().map_err(|_| to_js_error("conversation state is unavailable: mutex poisoned by an earlier panic"))
    }

    /// Applies the session events in `json_lines`, and returns the data to record in the ledger.
    #[napi(catch_unwind)]
    pub fn apply_events(&self, mut json_lines: Buffer, prices: &ConfiguredPrices) -> Result<AppliedEvents> {
        let events = logs::parse_events(&mut json_lines, &mut EventParser::default()).map_err(to_js_error)?;
        let mut conversation = self.lock()?;
        let mut applied = AppliedEvents::default();
        for event in events {
            applied.requests.extend(conversation.apply_event(event, &prices.0).map(Into::into));
            for (tool, token_count) in conversation.take_repeated_calls() {
                applied.rereads.push(RepeatedCall { tool: tool.to_string(), tokens: token_count as u32 });
            }
        }
        applied.unlogged_excerpt_count = conversation.take_unlogged_excerpt_count();
        Ok(applied)
    }

    /// Applies the limits that the running host reports. `limits_json` is `{ compaction?, spill? }`.
    #[napi(catch_unwind)]
    pub fn set_host_limits(&self, limits_json: String) -> Result<()> {
        self.lock()?.cost_meter.limits.apply_report(&from_json(&limits_json)?);
        Ok(())
    }

    /// Sets the working directory to `directory`, which the host reports, if the session log has not recorded it.
    #[napi(catch_unwind)]
    pub fn sync_working_directory(&self, directory: String) -> Result<()> {
        let mut conversation = self.lock()?;
        if conversation.working_directory() != directory {
            conversation.set_working_directory(directory);
        }
        Ok(())
    }

    /// Returns whether the model made the call `call_id` in the current step, and its result is not yet logged.
    #[napi(catch_unwind)]
    pub fn has_open_call(&self, call_id: String) -> Result<bool> {
        Ok(self.lock()?.find_pending_call(&call_id).is_some())
    }

    /// Registers `text` as the replacement for the result of `call_id`. `apply_events` reports a different logged text.
    #[napi(catch_unwind)]
    pub fn expect_excerpt(&self, call_id: String, text: String) -> Result<()> {
        self.lock()?.expect_excerpt(call_id, text);
        Ok(())
    }

    /// Compares the fold of `first_seq..=last_seq` and its `record` with the logged checkpoint. Returns a description
    /// of the mismatch, or null.
    #[napi(catch_unwind)]
    pub fn verify_fold(&self, first_seq: f64, last_seq: f64, record: String) -> Result<Option<String>> {
        let verification = self.lock()?.verify_fold(first_seq as u64, last_seq as u64, &record);
        Ok(verification.err().map(|mismatch| mismatch.to_string()))
    }

    /// Frees the state immediately. V8 does not track Rust allocations, so garbage collection may be long delayed.
    #[napi(catch_unwind)]
    pub fn close(&self) -> Result<()> {
        *self.lock()? = Default::default();
        Ok(())
    }

    /// Sets the number of tokens saved on the tool declarations of the next request to `token_count`.
    #[napi(catch_unwind)]
    pub fn set_schema_saving(&self, token_count: f64) -> Result<()> {
        self.lock()?.cost_meter.set_schema_saving(token_count);
        Ok(())
    }

    /// Returns whether the user's last `/offload` command disabled the plugin, or null if there was none.
    #[napi(catch_unwind)]
    pub fn is_switched_off(&self) -> Result<Option<bool>> {
        Ok(self.lock()?.is_disabled)
    }

    /// Returns whether every line of `text` is in one result that the model had read before its latest step.
    #[napi(catch_unwind)]
    pub fn is_text_visible(&self, text: String) -> Result<bool> {
        Ok(self.lock()?.is_text_visible(&text))
    }

    /// Returns whether the plugin has omitted any content in this conversation.
    #[napi(catch_unwind)]
    pub fn has_omissions(&self) -> Result<bool> {
        Ok(!self.lock()?.omitted.is_empty())
    }

    /// Returns the sequence numbers of the log events needed to recall `id`, or null if `id` is not from this
    /// conversation.
    #[napi(catch_unwind)]
    pub fn get_source_event_seqs(&self, id: String) -> Result<Option<Vec<f64>>> {
        let conversation = self.lock()?;
        let seqs = id.parse().ok().and_then(|id| conversation.omitted.get_source_seqs(id));
        Ok(seqs.map(|seqs| seqs.iter().map(|&seq| seq as f64).collect()))
    }

    /// Runs the write guard on `call`, which is `{ tool, arguments }` as JSON. Returns null if no check is needed, or
    /// else a promise of the refusal or null.
    #[napi(catch_unwind, ts_return_type = "Promise<WriteRefusal | null> | null")]
    pub fn check_write<'e>(
        &self,
        env: &'e Env,
        call: String,
        is_nested: bool,
        store: &OriginalStoreHandle,
    ) -> Result<Option<Object<'e>>> {
        let call = from_json(&call)?;
        let conversation = self.clone();
        let disk = LocalFileSystem(store.0.clone());
        if !guard::needs_check(&*self.lock()?, &call) {
            return Ok(None);
        }
        let run_check = move || {
            let refusal = guard::check_call(&*conversation.lock()?, &call, is_nested, &disk);
            Ok(refusal.map(|refusal| WriteRefusal { reason: refusal.reason, message: refusal.message }))
        };
        run_in_background(env, run_check).map(Some)
    }
}
