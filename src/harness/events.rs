//! Parses session events in log formats 0, 3 and 4. The events of a live session have the same schemas.

use std::borrow::Cow;

use simd_json::prelude::*;
use simd_json::tape::Value;
use simd_json::{Buffers, Tape};

use super::mcp_name::MCP_PREFIX;
use crate::model::events::{
    AssistantMessage, Event, EventKind, Message, MessageContent, RequestHeader, SessionHeader, ToolCall, ToolCallBlock,
};
use crate::model::{Model, TokenCounts};
use crate::text::{json, tokens};

/// The event types that affect the model's context. All other types are skipped without parsing.
pub const PARSED_EVENT_TYPES: [&str; 17] = [
    "session",
    "session/end-seed",
    "working-directory/change",
    "workspace-root/change",
    "request/header",
    "request/context",
    "command/run",
    "user/message",
    "system/message",
    "developer/message",
    "assistant/message",
    "tool/result",
    "tool/code-dispatch",
    "tool/ptc-dispatch",
    "compaction/summary",
    "step/end",
    "turn/end",
];
const SUPPORTED_FORMATS: [u64; 3] = [0, 3, 4];

/// The reason why a log line cannot be parsed.
#[derive(Debug, thiserror::Error)]
pub enum LineError {
    /// The line is not valid JSON.
    #[error("the log line is not valid JSON: {0}")]
    InvalidJson(#[from] simd_json::Error),
    /// The line is valid JSON, but not an event.
    #[error("the log line is not an event: its \"type\" field is missing or not a string")]
    MissingType,
    /// The session header specifies an unsupported log format.
    #[error("the log is in format {0}; the supported formats are {SUPPORTED_FORMATS:?}")]
    UnknownFormat(u64),
}

/// Parses log lines, reusing its buffers between lines.
#[derive(Default)]
pub struct EventParser {
    buffers: Buffers,
    checks_format: bool,
}

impl EventParser {
    /// Returns a parser that rejects unsupported log formats. Live sessions are parsed without this check, because it
    /// would disable the plugin on every later harness release.
    pub fn with_format_check() -> Self {
        Self { checks_format: true, ..Self::default() }
    }

    /// Parses `line` in place, overwriting its bytes. Returns `None` if the event type is irrelevant.
    pub fn parse_line<'t>(&mut self, line: &'t mut [u8]) -> Result<Option<Event<'t>>, LineError> {
        if is_skipped(line) {
            return Ok(None);
        }
        json::replace_lone_surrogates(line);
        let tape: Tape<'t> = simd_json::to_tape_with_buffers(line, &mut self.buffers)?;
        let event = tape.as_value();
        let event_type = get_string(event, &["type"]).ok_or(LineError::MissingType)?;
        let format = get_number(event, &["version"]);
        if event_type == "session" && self.checks_format && !SUPPORTED_FORMATS.contains(&format) {
            return Err(LineError::UnknownFormat(format));
        }
        let seq = get_number(event, &["seq"]);
        let timestamp_ms = get_number(event, &["time"]);
        Ok(parse_event_kind(event_type, event).map(|kind| Event { seq, timestamp_ms, kind }))
    }
}

/// Returns whether `line` is blank or starts with an irrelevant event type. Most log lines are streamed chunks, which
/// this check skips without parsing.
fn is_skipped(line: &[u8]) -> bool {
    let event_type = line.strip_prefix(b"{\"type\":\"").and_then(|rest| Some(&rest[..memchr::memchr(b'"', rest)?]));
    line.trim_ascii().is_empty()
        || event_type.is_some_and(|event_type| {
            !PARSED_EVENT_TYPES.iter().any(|parsed_type| parsed_type.as_bytes() == event_type)
        })
}

fn get_value<'v, 't>(value: Value<'v, 't>, path: &[&str]) -> Option<Value<'v, 't>> {
    path.iter().try_fold(value, |value, key| value.get(*key))
}

fn get_string<'t>(value: Value<'_, 't>, path: &[&str]) -> Option<&'t str> {
    get_value(value, path)?.into_string()
}

fn get_owned_string(value: Value, path: &[&str]) -> String {
    get_string(value, path).unwrap_or_default().to_owned()
}

fn get_number(value: Value, path: &[&str]) -> u64 {
    get_value(value, path).and_then(|number| number.as_u64()).unwrap_or(0)
}

fn is_true(value: Value, key: &str) -> bool {
    value.get(key).and_then(|flag| flag.as_bool()) == Some(true)
}

fn get_array<'v, 't>(value: Value<'v, 't>, key: &str) -> Vec<Value<'v, 't>> {
    value.get(key).and_then(|list| list.as_array()).map(|list| list.iter().collect()).unwrap_or_default()
}

fn parse_event_kind<'t>(event_type: &str, event: Value<'_, 't>) -> Option<EventKind<'t>> {
    if event_type == "session" {
        return Some(EventKind::SessionStarted(SessionHeader {
            id: get_owned_string(event, &["id"]),
            working_directory: get_owned_string(event, &["cwd"]),
            is_subagent: get_string(event, &["origin"]) == Some("subagent"),
            log_format: get_number(event, &["version"]),
            inherited_event_count: get_number(event, &["seedLength"]),
        }));
    }
    let data = event.get("data")?;
    let message = match event_type {
        "session/end-seed" => return is_true(data, "inherited").then_some(EventKind::Branched),
        "working-directory/change" | "workspace-root/change" => {
            // With a remote execution host selected, relative paths resolve against that host's directory.
            let directory = get_string(data, &["host", "cwd"]).or(get_string(data, &["cwd"]))?;
            return Some(EventKind::DirectoryChanged(directory.to_owned()));
        }
        "request/header" => return Some(EventKind::RequestHeaderChanged(parse_request_header(data.get("header")?))),
        "request/context" => {
            return Some(EventKind::ContextWindowChanged(get_number(data, &["contextWindow"]) as usize));
        }
        "command/run" => return parse_toggle_command(data),
        "step/end" | "turn/end" => return Some(EventKind::StepEnded),
        "compaction/summary" => return parse_usage(data).map(EventKind::SummaryGenerated),
        "tool/code-dispatch" | "tool/ptc-dispatch" => {
            let call = parse_call(get_string(data, &["name"])?, &data.get("arguments")?.encode());
            return Some(EventKind::NestedCall {
                call,
                text: parse_content(data).text,
                is_error: is_true(data, "isError"),
            });
        }
        "user/message" => parse_user_message(data),
        "system/message" | "developer/message" => Message::System(parse_content(data.get("message").unwrap_or(data))),
        "assistant/message" => Message::Assistant(parse_assistant_message(data)?),
        "tool/result" => parse_tool_result(data.get("message")?)?,
        _ => return None,
    };
    let get_boundary_seq =
        |names: [&str; 2]| names.iter().find_map(|name| get_value(event, &["surfaceOp", name])?.as_u64());
    Some(match get_boundary_seq(["startSeq", "start"]).zip(get_boundary_seq(["endSeq", "end"])) {
        Some((first_seq, last_seq)) => EventKind::MessagesReplaced(first_seq, last_seq, message),
        None => EventKind::MessageAdded(message),
    })
}

fn parse_toggle_command<'t>(command: Value) -> Option<EventKind<'t>> {
    if get_string(command, &["name"]) != Some("offload") {
        return None;
    }
    let argument = get_string(command, &["args"])?.trim().to_lowercase();
    matches!(argument.as_str(), "on" | "off").then(|| EventKind::PluginToggled { is_disabled: argument == "off" })
}

fn parse_request_header(header: Value) -> RequestHeader {
    RequestHeader {
        model: Model {
            provider: get_owned_string(header, &["config", "provider"]),
            name: get_owned_string(header, &["config", "model"]),
        },
        system_prompt: get_owned_string(header, &["system"]),
        tools: get_array(header, "tools")
            .into_iter()
            .map(|tool| (get_owned_string(tool, &["name"]), tool.encode()))
            .collect(),
    }
}

fn parse_usage(data: Value) -> Option<TokenCounts> {
    let get_count = |name: &str| get_number(data, &["usage", name]) as f64;
    let tokens = TokenCounts {
        input: get_count("inputTokens"),
        cached_input: get_count("cacheReadTokens"),
        cache_write: get_count("cacheWriteTokens"),
        output: get_count("outputTokens"),
        ..TokenCounts::default()
    };
    (tokens.get_total_input() > 0.0).then_some(tokens)
}

fn join_blocks<'t>(blocks: &[Value<'_, 't>], block_type: &str) -> Cow<'t, str> {
    let matching_blocks = blocks.iter().filter(|block| get_string(**block, &["type"]) == Some(block_type));
    match matching_blocks.filter_map(|block| get_string(*block, &["text"])).collect::<Vec<_>>().as_slice() {
        [single_text] => Cow::Borrowed(single_text),
        texts => Cow::Owned(texts.join("\n\n")),
    }
}

fn parse_content<'t>(message: Value<'_, 't>) -> MessageContent<'t> {
    let blocks = get_array(message, "content");
    MessageContent {
        text: join_blocks(&blocks, "text"),
        attachment_count: blocks.iter().filter(|block| block.get("attachment").is_some()).count(),
    }
}

/// Classifies a user-role `message` by its source, because injected text has the user role too. Format 0 uses
/// `source.plugin` where later formats use `source.kind`.
fn parse_user_message<'t>(message: Value<'_, 't>) -> Message<'t> {
    match get_string(message, &["source", "plugin"])
        .or_else(|| get_string(message, &["source", "kind"]))
        .unwrap_or_default()
    {
        "user" => Message::User(parse_content(message)),
        "agent-message" => {
            // The host writes the sender's name in the first block, and its own instructions in a third.
            let body =
                get_array(message, "content").into_iter().take(2).rev().find_map(|block| get_string(block, &["text"]));
            Message::Relayed { content: parse_content(message), body: body.unwrap_or_default().into() }
        }
        "compact" | "compact-checkpoint" => Message::Checkpoint(parse_content(message)),
        "time-context" | "repeat-tool-reminder" | "todo-reminder" => Message::Transient(parse_content(message)),
        _ => Message::Injected(parse_content(message)),
    }
}

fn parse_assistant_message<'t>(data: Value<'_, 't>) -> Option<AssistantMessage<'t>> {
    let blocks = get_array(data.get("message")?, "content");
    let parse_call_block = |block: &Value| {
        let (name, arguments) = (get_string(*block, &["name"])?, get_string(*block, &["arguments"])?);
        let token_count = tokens::estimate_tokens(name) + tokens::estimate_tokens(arguments);
        Some(ToolCallBlock { id: get_owned_string(*block, &["id"]), call: parse_call(name, arguments), token_count })
    };
    Some(AssistantMessage {
        text: join_blocks(&blocks, "text"),
        reasoning_tokens: tokens::estimate_tokens(&join_blocks(&blocks, "reasoning")),
        calls: blocks.iter().filter_map(parse_call_block).collect(),
        usage: parse_usage(data),
    })
}

/// Parses a tool result `message`. In format 0 the result is a block inside the message.
fn parse_tool_result<'t>(message: Value<'_, 't>) -> Option<Message<'t>> {
    let result = if message.get("toolCallId").is_some() { message } else { *get_array(message, "content").first()? };
    let call_id = get_string(result, &["toolCallId"])?.into();
    Some(Message::ToolResult { call_id, content: parse_content(result), is_error: is_true(result, "isError") })
}

/// Returns the call of the underlying tool, unwrapping `lean_call`. Invalid JSON in `arguments` is parsed as null.
fn parse_call(name: &str, arguments: &str) -> ToolCall {
    let parse_json = |json: &str| serde_json::from_str::<serde_json::Value>(json).unwrap_or_default();
    let arguments = parse_json(arguments);
    let target = if name == "lean_call" { arguments["name"].as_str() } else { None };
    let Some(target_name) = target else {
        return ToolCall { tool: name.to_owned(), arguments };
    };
    // The catalog allows the model to omit the prefix, and some models send the arguments as a string.
    let inner_arguments = &arguments["arguments"];
    ToolCall {
        tool: format!("{MCP_PREFIX}{}", target_name.trim_start_matches(MCP_PREFIX)),
        arguments: inner_arguments.as_str().map_or_else(|| inner_arguments.clone(), parse_json),
    }
}
