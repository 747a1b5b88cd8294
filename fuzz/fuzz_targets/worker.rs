//! Fuzzes the worker's payload and response, the fallback, and the recall arguments. The input is a worker response, a
//! NUL byte, and the text.

#![no_main]

use std::sync::LazyLock;

use dsh_tool_offload::conversation::Conversation;
use dsh_tool_offload::extract::task;
use dsh_tool_offload::markers;
use dsh_tool_offload::offload::pipeline::{Pipeline, ResultDecision, WorkerResponse};
use dsh_tool_offload::offload::recall::{RecallRequest, recall_text};
use dsh_tool_offload::offload::routing::ToolResultInput;
use serde_json::{Value, json};

const MAX_BYTES: usize = 1024;

/// A pipeline that routes every result to a worker with a custom prompt, whose response may be free-form text.
static PIPELINE: LazyLock<Pipeline> = LazyLock::new(|| {
    let mut settings: Value = serde_json::from_str(include_str!("../../tests/conversation/defaults.json")).unwrap();
    settings["routing"] = json!({
        "mode": "denylist", "allow": [], "deny": [], "thresholds": { "minBytes": 1, "minEstimatedTokens": 1 },
        "rules": [{ "match": { "tools": [] }, "action": "offload", "prompt": "own" }],
    });
    settings["prompts"] = json!({ "own": "x" });
    settings["context"]["maxParentContextBytes"] = 256.into();
    settings["payload"]["maxBytes"] = MAX_BYTES.into();
    settings["validation"] = json!({ "maxOutputBytes": MAX_BYTES, "requireReduction": false, "minReductionRatio": 0 });
    settings["annotation"]["enabled"] = true.into();
    settings["fallback"]["mode"] = "truncate".into();
    Pipeline::new(serde_json::from_value(settings).unwrap()).unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((response, text)) = input.split_once('\0') else { return };
    let _ = recall_text(text, None, &RecallRequest { lines: response.to_owned(), ..RecallRequest::default() });
    let _ = recall_text(
        text,
        None,
        &RecallRequest { pattern: response.chars().take(12).collect(), ..RecallRequest::default() },
    );
    task::needs_full_text(&task::find_task([response, text]));

    let result_input = ToolResultInput { visible_bytes: text.len(), ..ToolResultInput::default() };
    let Ok(mut job) = PIPELINE.create_job(&Conversation::default(), result_input, text) else { return };
    job.request.task = response.to_owned();
    let decision = job.decide_replacement(&PIPELINE.settings, text, |request| {
        assert!(request.payload.prompt.len() <= MAX_BYTES);
        assert_eq!(request.payload.prompt.to_ascii_uppercase().matches("</TOOL_RESULT").count(), 1);
        WorkerResponse::Answered(response.to_owned())
    });
    if let ResultDecision::Replace(replacement) | ResultDecision::FallBack { replacement: Some(replacement), .. } =
        decision
    {
        assert!(replacement.text.len() <= MAX_BYTES && markers::is_excerpt(&replacement.text));
    }
});
