//! The JS objects for a conversation's omissions and for the tools found in session logs.

use napi_derive::napi;

use super::convert_option;
use super::summary::LeanCounters;
use crate::conversation::omissions;
use crate::ledger::logged_tools;

/// A replacement text that the model received for a tool result or for a range of steps.
#[napi(object, object_from_js = false)]
pub struct Omission {
    /// `excerpt`, `repeat` (only lines already visible to the model are omitted) or `fold`.
    pub kind: &'static str,
    /// The id that `offload_recall` accepts for the omitted text.
    pub id: String,
    /// The sequence number of the event that contains the replacement.
    pub seq: f64,
    /// The token count of the replacement.
    pub shown_tokens: u32,
    /// The token count of the full result, or 0 for a fold.
    pub whole_tokens: u32,
    /// The id of the tool call. Empty for a fold.
    pub call_id: String,
    /// The name of the underlying tool. Empty for a fold.
    pub tool: String,
    /// The call's main argument. Empty for a fold.
    pub subject: String,
    /// The first and last step numbers.
    pub steps: Vec<u32>,
}

impl_from_core!(omissions::Omission => Omission {
    kind, id, seq, shown_tokens, whole_tokens, call_id, tool, subject, steps
});

/// The result of searching the session logs for tool declarations.
#[napi(object, object_from_js = false)]
pub struct LoggedToolsSearch {
    /// The newest unmodified tool list, if any log contains one.
    pub full: Option<LoggedTools>,
    /// The number of newer logs in which all tool lists were, or may have been, shortened.
    pub shortened_logs: u32,
    /// The ledger's statistics for the newest shortened log, if any.
    pub shortened: Option<LeanCounters>,
}

impl_from_core!(logged_tools::LoggedToolsSearch => LoggedToolsSearch {
    full: convert_option, shortened_logs, shortened: convert_option
});

/// The tool declarations of one logged request.
#[napi(object, object_from_js = false)]
pub struct LoggedTools {
    /// The log's path.
    pub file: String,
    /// The Unix time of the request header in milliseconds.
    pub time: f64,
    /// The declarations as a JSON array.
    pub json: String,
}

impl_from_core!(logged_tools::LoggedTools => LoggedTools { file, time, json });
