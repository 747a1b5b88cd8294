//! Replays session logs under several policies, through the product's own conversation, decisions and meter.
//!
//! `bench/bill.js` writes the logs, and sends one [`RunConfig`] per line to stdin. For each run this prints one line:
//! an array with the [`LogTotals`] of each log.

use std::io::stdin;
use std::path::PathBuf;

use dsh_tool_offload::conversation::{Conversation, MessageNode};
use dsh_tool_offload::harness::logs;
use dsh_tool_offload::model::events::{Event, EventKind, Message, Seq};
use dsh_tool_offload::replay::{PluginPolicy, Policy, Replay, ReplaySetup};
use dsh_tool_offload::schemas::{self, ToolDefinition};
use serde::{Deserialize, Serialize};

const RETAINED_RESULT_COUNT: usize = 10;
/// The batch baseline clears old results once they total this many tokens.
const BATCH_TOKENS: usize = 40_000;
const STUB: &str = "[old result cleared]";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RunConfig {
    logs: PathBuf,
    setup: serde_json::Value,
    /// The baseline policy to use instead of the plugin: `last-10` or `batches`.
    baseline: Option<String>,
    requests_per_miss: u32,
    /// The token budget for the tools that are familiar from earlier logs.
    familiar_tokens: usize,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct LogTotals {
    requests: usize,
    extra_requests: u32,
    stock_cost: f64,
    cost: f64,
    stock_context: f64,
    context: f64,
    /// The recorded and replayed token count of each request.
    contexts: Vec<[f64; 2]>,
}

/// Replaces all but the latest results with a stub, once they total `batch_tokens`.
struct ClearingPolicy {
    batch_tokens: usize,
}

impl Policy for ClearingPolicy {
    fn plan_replacements(&mut self, conversation: &Conversation, _: u64) -> Vec<(Seq, Seq, Message<'static>)> {
        let is_result = |(node, _): &(&MessageNode, _)| node.as_tool_result().is_some();
        let results = conversation.nodes.iter().zip(conversation.cost_meter.messages()).filter(is_result);
        let old_results: Vec<_> = results
            .rev()
            .skip(RETAINED_RESULT_COUNT)
            .filter(|(node, part)| node.original_seq == part.seq && part.token_count > 50)
            .collect();
        let is_threshold_reached =
            old_results.iter().map(|(_, part)| part.token_count).sum::<usize>() >= self.batch_tokens;
        if !is_threshold_reached {
            return Vec::new();
        }
        let build_stub = || Message::ToolResult { call_id: "".into(), content: STUB.into(), is_error: false };
        old_results.iter().map(|(_, part)| (part.seq, part.seq, build_stub())).collect()
    }
}

/// The tool usage that the ledger would have recorded for the logs so far.
#[derive(Default)]
struct ToolUsageHistory {
    uses: Vec<Vec<String>>,
    familiar: Vec<String>,
}

impl ToolUsageHistory {
    fn record_conversation(&mut self, events: &[Event], budget_tokens: usize) {
        let mut tools = Vec::new();
        let mut called_tools = Vec::new();
        for event in events {
            match &event.kind {
                EventKind::RequestHeaderChanged(header) => {
                    tools = header.tools.iter().map(|(_, json)| ToolDefinition::new(json)).collect()
                }
                EventKind::MessageAdded(Message::Assistant(reply)) => {
                    called_tools.extend(reply.calls.iter().map(|call_block| call_block.call.tool.clone()))
                }
                _ => {}
            }
        }
        tools.retain(|tool| tool.split_mcp_name().is_some());
        self.uses.push(called_tools);
        self.familiar = schemas::select_familiar_tools(&self.uses, &tools, budget_tokens, &self.familiar);
    }
}

fn replay_log(events: &[Event], run: &RunConfig, setup: &ReplaySetup, familiar: &[String]) -> LogTotals {
    let prices = &setup.pipeline.settings.prices;
    let mut replay = Replay::new(events, prices);
    replay.requests_per_miss = run.requests_per_miss;
    let requests = match run.baseline.as_deref() {
        None => replay.run_policy(&mut PluginPolicy::new(setup).with_familiar(familiar)),
        Some(name) => {
            replay.run_policy(&mut ClearingPolicy { batch_tokens: if name == "batches" { BATCH_TOKENS } else { 0 } })
        }
    };
    let mut totals = LogTotals { requests: requests.len(), ..LogTotals::default() };
    for request in requests {
        let per_token = prices.get_prices(&request.model).per_token;
        totals.extra_requests += request.extra_request_count;
        totals.stock_cost += request.recorded.compute_cost(&per_token);
        totals.cost += request.replayed.compute_cost(&per_token);
        totals.stock_context += request.recorded.get_total_input();
        totals.context += request.replayed.get_total_input();
        totals.contexts.push([
            request.recorded.get_total_input(),
            request.replayed.get_total_input() / f64::from(1 + request.extra_request_count),
        ]);
    }
    totals
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for line in stdin().lines() {
        let run: RunConfig = serde_json::from_str(&line?)?;
        let setup = ReplaySetup::new(&run.setup.to_string())?;
        let mut log_totals = Vec::new();
        let mut text = Vec::new();
        let mut history = ToolUsageHistory::default();
        for path in logs::find_logs(&run.logs)? {
            logs::decompress_file(&path, &mut text)?;
            let events = logs::parse_session_events(&mut text)?;
            log_totals.push(replay_log(&events, &run, &setup, &history.familiar));
            history.record_conversation(&events, run.familiar_tokens);
        }
        println!("{}", serde_json::to_string(&log_totals)?);
    }
    Ok(())
}
