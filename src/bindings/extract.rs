//! The native implementation of the public `extract`, which needs no conversation and stores nothing.

use napi::Result;
use napi_derive::napi;

use super::from_json;
use super::task::decode_utf8;
use crate::extract::excerpt::{self, ExcerptRequest};
use crate::markers::HeaderTemplate;
use crate::model::events::ToolCall;

/// The excerpt returned by `extract`.
#[napi(object, object_from_js = false)]
pub struct ExtractResult {
    /// The text for the model.
    pub text: String,
    /// The detected content format.
    pub kind: &'static str,
    /// Whether the excerpt is likely to contain the evidence for the task.
    pub confident: bool,
    /// The limit that the input exceeds, if any.
    pub limit: Option<String>,
}

/// The options of the public `extract`.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct ExtractOptions {
    call: ToolCall,
    task: String,
    intent: String,
    id: Option<String>,
}

/// Extracts an excerpt of `text` on the calling thread. `request` is [`ExtractOptions`] as JSON, and `keep_ratio` is
/// the fraction of bytes to keep.
#[napi(catch_unwind)]
pub fn extract(text: &[u8], request: String, keep_ratio: f64) -> Result<ExtractResult> {
    let text = decode_utf8(text, "text")?;
    let ExtractOptions { call, task, intent, id } = from_json(&request)?;
    let request = ExcerptRequest {
        call,
        task,
        intent,
        header: HeaderTemplate { id, ..HeaderTemplate::default() },
        visible_bytes: None,
    };
    Ok(match excerpt::extract_excerpt(text, &request, keep_ratio) {
        Ok(excerpt) => ExtractResult {
            text: excerpt.text,
            kind: excerpt.kind.into(),
            confident: excerpt.is_confident,
            limit: None,
        },
        Err(limit) => {
            ExtractResult { text: text.to_owned(), kind: "unread", confident: false, limit: Some(limit.to_string()) }
        }
    })
}
