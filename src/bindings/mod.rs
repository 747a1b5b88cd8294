//! The Node.js bindings. The core's return values are passed as plain objects with generated types. Data that the
//! harness already has as JSON is passed as JSON, which is faster than traversing JS objects.
//!
//! Every export sets `catch_unwind`, since a panic that reached Node would terminate the harness.
//! `__test__/unit/panics.test.js` checks that.

// The test build omits the registration code that calls the exports.
#![cfg_attr(test, allow(dead_code))]

mod conversation;
mod extract;
mod inspection;
mod metrics;
mod objects;
mod recall;
mod results;
mod schemas;
mod task;

use std::fmt::Display;

use napi::{Error, Result};
use napi_derive::napi;
use serde::de::DeserializeOwned;

use crate::text::patterns::ToolPatterns;
use crate::text::tokens;

/// Panics in a debug build if `OFFLOAD_TEST_PANIC` equals `injection_point`. Compiled out of release builds.
/// The injection points are `export`, in `decideResult`, and `background`, in every background task.
fn inject_test_panic(injection_point: &str) {
    debug_assert!(std::env::var("OFFLOAD_TEST_PANIC").as_deref() != Ok(injection_point), "a simulated panic");
}

fn to_js_error(error: impl Display) -> Error {
    Error::from_reason(error.to_string())
}

fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(to_js_error)
}

/// Disables Rust's default panic message, which might quote a tool result. The panic is reported to the user as a
/// JS error instead.
#[napi(module_exports, catch_unwind)]
pub fn silence_panics() -> Result<()> {
    std::panic::set_hook(Box::new(|_| {}));
    Ok(())
}

/// Returns whether `pattern` is a valid tool pattern.
#[napi(catch_unwind)]
pub fn is_tool_pattern(pattern: String) -> bool {
    ToolPatterns::is_valid(&pattern)
}

/// Estimates the token count of the UTF-8 `text`.
#[napi(catch_unwind)]
pub fn estimate_tokens(text: &[u8]) -> u32 {
    tokens::estimate_utf8_tokens(text) as u32
}
