//! Fuzzes the log reader and the consumers of its events: the conversation, offload decisions, folds, the cost meter
//! and the guard. The input is a plain or compressed log. Session logs are the best seeds.

#![no_main]

use std::sync::LazyLock;

use dsh_tool_offload::conversation::Conversation;
use dsh_tool_offload::harness::logs;
use dsh_tool_offload::model::events::{EventKind, Message};
use dsh_tool_offload::offload::guard::{self, FileSystem};
use dsh_tool_offload::replay::{PluginPolicy, Replay, ReplaySetup};
use serde_json::{Value, json};

/// The default config, with thresholds low enough for a short log to reach.
static SETUP: LazyLock<ReplaySetup> = LazyLock::new(|| {
    let mut results: Value = serde_json::from_str(include_str!("../../tests/conversation/defaults.json")).unwrap();
    results["fold"] = json!({ "enabled": true, "minContextTokens": 50, "keepSteps": 1, "keepTokens": 1 });
    results["routing"]["thresholds"]["minBytes"] = 1500.into();
    results["prices"] = json!({ "input": 1, "cachedInput": 0.9 });
    let config = json!({ "results": results, "lean": { "level": "deferred" }, "recallTool": {} });
    ReplaySetup::new(&config.to_string()).unwrap()
});

/// A stub file system in which every path refers to the same file.
struct SingleFileSystem;

impl FileSystem for SingleFileSystem {
    fn read_text(&self, _: &str) -> Option<String> {
        Some("first\n\nthird\r\n".to_owned())
    }

    fn create_alias_matcher(&self, _: &str) -> impl Fn(&str) -> bool {
        |_| true
    }
}

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let mut text = Vec::new();
    let Ok(events) = logs::decompress_log(log, &mut text).and_then(|()| logs::parse_session_events(&mut text)) else {
        return;
    };
    let prices = &SETUP.pipeline.settings.prices;
    Replay::new(&events, prices).run_policy(&mut PluginPolicy::new(&SETUP));

    let mut conversation = Conversation::default();
    for event in events {
        if let EventKind::MessageAdded(Message::Assistant(reply)) = &event.kind {
            for call_block in &reply.calls {
                let refusal = guard::check_call(&conversation, &call_block.call, false, &SingleFileSystem);
                assert!(refusal.is_none() || guard::needs_check(&conversation, &call_block.call));
            }
        }
        conversation.apply_event(event, prices);
        assert_eq!(conversation.nodes.len(), conversation.cost_meter.messages().len());
    }
});
