//! A mock harness that writes a log, applies each event to a conversation, and passes results to the pipeline.

use dsh_tool_offload::conversation::Conversation;
use dsh_tool_offload::cost::RequestUsage;
use dsh_tool_offload::harness::compaction::build_checkpoint;
use dsh_tool_offload::harness::events::EventParser;
use dsh_tool_offload::model::events::ToolCall;
use dsh_tool_offload::offload::pipeline::{Pipeline, ResultDecision, WorkerResponse};
use dsh_tool_offload::offload::routing::ToolResultInput;
use serde_json::{Value, json};

/// Returns a pipeline with the default config and low fold thresholds.
pub fn create_pipeline() -> Pipeline {
    let mut config: Value = serde_json::from_str(include_str!("defaults.json")).unwrap();
    config["fold"] = json!({ "enabled": true, "minContextTokens": 500, "keepSteps": 2, "keepTokens": 100 });
    config["prices"] = json!({ "input": 1, "cachedInput": 0.5 });
    Pipeline::new(serde_json::from_value(config).unwrap()).unwrap()
}

pub fn format_read_output(path: &str, lines: &[String], first_line_number: usize) -> String {
    let rows: String =
        lines.iter().zip(first_line_number..).map(|(line, line_number)| format!("{line_number}: {line}\n")).collect();
    format!("<path>{path}</path>\n<type>file</type>\n<content>\n{rows}\n(End of file)\n</content>")
}

pub fn generate_code(name: &str, line_count: usize) -> Vec<String> {
    let generate_line = |index: usize| match index % 6 {
        0 => format!("function {name}Part{index}(state) {{"),
        5 => "}".to_owned(),
        _ => format!("  state.{name}[{index}] = combine(state.{name}[{index}], '错误')"),
    };
    (0..line_count).map(generate_line).collect()
}

pub struct MockSession {
    pub pipeline: Pipeline,
    pub conversation: Conversation,
    pub usages: Vec<RequestUsage>,
    pub log: Vec<Value>,
    /// The sequence number and text of each message in the context, as the harness would derive it.
    pub context_messages: Vec<(u64, String)>,
    log_format: u32,
}

impl MockSession {
    pub fn new(log_format: u32, working_directory: &str) -> Self {
        let mut session = Self {
            pipeline: create_pipeline(),
            conversation: Conversation::default(),
            usages: Vec::new(),
            log: Vec::new(),
            context_messages: Vec::new(),
            log_format,
        };
        session.apply_event(json!({ "type": "session", "version": log_format, "id": "one", "cwd": working_directory }));
        let header = json!({ "config": { "provider": "p", "model": "m" }, "tools": [{ "name": "offload_recall" }] });
        session.log_event("request/header", json!({ "header": header }), Value::Null);
        session
    }

    fn apply_event(&mut self, event: Value) {
        let mut line = event.to_string().into_bytes();
        if let Some(event) = EventParser::default().parse_line(&mut line).unwrap() {
            self.usages.extend(self.conversation.apply_event(event, &self.pipeline.settings.prices));
        }
        self.log.push(event);
    }

    pub fn log_event(&mut self, event_type: &str, data: Value, operation: Value) -> u64 {
        let seq = self.log.len() as u64 - 1;
        self.apply_event(
            json!({ "type": event_type, "seq": seq, "time": 1000 + seq, "data": data, "surfaceOp": operation }),
        );
        seq
    }

    fn append_message(&mut self, event_type: &str, data: Value, text: &str) {
        let seq = self.log_event(event_type, data, "append".into());
        self.context_messages.push((seq, text.to_owned()));
    }

    fn replace_messages(&mut self, message_range: std::ops::Range<usize>, event_type: &str, data: Value, text: &str) {
        let (first_seq, last_seq) =
            (self.context_messages[message_range.start].0, self.context_messages[message_range.end - 1].0);
        let operation = if self.log_format == 0 {
            json!({ "start": first_seq, "end": last_seq })
        } else {
            json!({ "startSeq": first_seq, "endSeq": last_seq })
        };
        let seq = self.log_event(event_type, data, operation);
        self.context_messages.splice(message_range, [(seq, text.to_owned())]);
    }

    pub fn add_user_message(&mut self, text: &str) {
        self.append_message(
            "user/message",
            json!({ "content": [{ "type": "text", "text": text }], "source": { "kind": "user" } }),
            "",
        );
    }

    fn build_result_data(&self, text: &str) -> Value {
        let result = json!({ "toolCallId": "call", "content": [{ "type": "text", "text": text }] });
        json!({ "message": if self.log_format == 0 { json!({ "content": [result] }) } else { result } })
    }

    /// Runs one step in which `tool` returns `text`. Returns the pipeline's decision for the result.
    pub fn run_step(&mut self, tool: &str, arguments: Value, text: &str) -> Option<ResultDecision> {
        let block = json!({ "type": "tool-call", "id": "call", "name": tool, "arguments": arguments.to_string() });
        let usage =
            json!({ "inputTokens": 100, "cacheReadTokens": 100 * self.context_messages.len(), "outputTokens": 9 });
        self.append_message("assistant/message", json!({ "message": { "content": [block] }, "usage": usage }), "");
        let input = ToolResultInput {
            call: ToolCall { tool: tool.to_owned(), arguments },
            visible_bytes: text.len(),
            ..ToolResultInput::default()
        };
        let job = self.pipeline.create_job(&self.conversation, input, text).ok();
        let decision =
            job.map(|mut job| job.decide_replacement(&self.pipeline.settings, text, |_| WorkerResponse::Cancelled));
        let result_text =
            if let Some(ResultDecision::Replace(replacement)) = &decision { &replacement.text } else { text };
        self.append_message("tool/result", self.build_result_data(result_text), result_text);
        self.log_event("step/end", json!({}), Value::Null);
        decision
    }

    pub fn compact_messages(&mut self, message_range: std::ops::Range<usize>, summary: &str) {
        let source = if self.log_format == 0 {
            json!({ "kind": "plugin", "plugin": "compact" })
        } else {
            json!({ "kind": "compact-checkpoint" })
        };
        let data = json!({ "content": [{ "type": "text", "text": build_checkpoint(summary) }], "source": source });
        self.replace_messages(message_range, "user/message", data, "");
    }

    pub fn apply_folds(&mut self) {
        for fold in dsh_tool_offload::offload::fold::plan_folds(&self.conversation, &self.pipeline.settings, 2000) {
            let find_index = |seq: u64| self.context_messages.iter().position(|message| message.0 == seq).unwrap();
            self.compact_messages(find_index(fold.first_seq)..find_index(fold.last_seq) + 1, &fold.record);
        }
    }

    pub fn prune_results(&mut self) {
        for index in 0..self.context_messages.len() {
            let text = &self.context_messages[index].1;
            if text.len() > 3000 {
                let (head, tail) =
                    (dsh_tool_offload::text::take_prefix(text, 1500), dsh_tool_offload::text::take_suffix(text, 500));
                let pruned = format!("{head}\n\n[... tool result middle pruned ...]\n\n{tail}");
                self.replace_messages(index..index + 1, "tool/result", self.build_result_data(&pruned), &pruned);
            }
        }
    }

    /// Returns the log in the harness's format: one frame per `batch_size` events, with streamed chunks between events.
    pub fn compress_log(&self, batch_size: usize) -> Vec<u8> {
        let compress_batch = |events: &[Value]| {
            let lines: String = events
                .iter()
                .map(|event| format!("{event}\n{}\n", json!({ "type": "text-chunks", "data": [] })))
                .collect();
            zstd::encode_all(lines.as_bytes(), 1).unwrap()
        };
        self.log.chunks(batch_size).flat_map(compress_batch).collect()
    }
}
