//! The exports that implement `offload_recall`.

use std::path::Path;

use napi::bindgen_prelude::{Buffer, Object};
use napi::{Env, Result};
use napi_derive::napi;

use super::conversation::Conversation;
use super::task::run_in_background;
use super::to_js_error;
use crate::harness::events::EventParser;
use crate::harness::logs;
use crate::model::events::ToolCall;
use crate::offload::originals::{self, LoggedContent};
use crate::offload::recall::RecallRequest;
use crate::store::{ContentStore, StoredEntry};
use crate::text::tokens;

/// The arguments of `offload_recall`. An empty string means that the argument was omitted.
#[napi(object, object_to_js = false)]
pub struct RecallArguments {
    /// The id of the excerpt or the fold record.
    pub id: String,
    /// The line ranges to return.
    pub lines: String,
    /// A regular expression.
    pub pattern: String,
    /// The search terms to rank by.
    pub query: String,
}

/// The result of `offload_recall`.
#[napi(object, object_from_js = false)]
pub struct RecallResult {
    /// The text returned to the model.
    pub text: String,
    /// The token count of `text`.
    pub tokens: u32,
    /// The name of the tool that produced the original. Empty for folded steps.
    pub tool: String,
}

/// The on-disk store of omitted content.
#[napi]
pub struct OriginalStoreHandle(pub(super) ContentStore);

#[napi]
impl OriginalStoreHandle {
    /// Creates a handle for `store_directory` without accessing the disk.
    #[napi(constructor, catch_unwind)]
    pub fn new(store_directory: String) -> Self {
        Self(ContentStore::new(Path::new(&store_directory)))
    }

    /// Returns the id of the session whose log is needed to recall `id`, or null if no log is needed.
    #[napi(catch_unwind, ts_return_type = "Promise<string | null>")]
    pub fn find_session_id<'e>(&self, env: &'e Env, id: String) -> Result<Object<'e>> {
        let store = self.0.clone();
        run_in_background(env, move || Ok(id.parse().ok().and_then(|id| store.read_header(id)?.session)))
    }

    /// Stores that `session_id` contains the steps of fold record `id`, so that other conversations can recall it.
    #[napi(catch_unwind, ts_return_type = "Promise<void>")]
    pub fn add_record<'e>(&self, env: &'e Env, id: String, session_id: String) -> Result<Object<'e>> {
        let store = self.0.clone();
        let id = id.parse().map_err(to_js_error)?;
        run_in_background(env, move || {
            store
                .write_entry(id, &ToolCall::default(), &session_id, StoredEntry::Record)
                .and_then(|file| file.commit())
                .map_err(to_js_error)
        })
    }

    /// Serves the recall `request`. `events` are the source events of its id in `conversation`, as JSON Lines.
    #[napi(catch_unwind, ts_return_type = "Promise<RecallResult>")]
    pub fn serve_recall<'e>(
        &self,
        env: &'e Env,
        request: RecallArguments,
        conversation: Option<&Conversation>,
        mut events: Buffer,
    ) -> Result<Object<'e>> {
        let RecallArguments { id, lines, pattern, query } = request;
        let folded_record = match (conversation, id.parse()) {
            (Some(conversation), Ok(id)) => conversation.lock()?.omitted.records.get(&id).cloned(),
            _ => None,
        };
        let store = self.0.clone();
        let request = RecallRequest { id, lines, pattern, query, call: ToolCall::default() };
        run_in_background(env, move || {
            let events = logs::parse_events(&mut events, &mut EventParser::default()).map_err(to_js_error)?;
            let (text, tool) =
                originals::serve_recall(&store, request, LoggedContent { events, folded_steps: folded_record })
                    .map_err(to_js_error)?;
            Ok(RecallResult { tokens: tokens::estimate_tokens(&text) as u32, text, tool })
        })
    }
}
