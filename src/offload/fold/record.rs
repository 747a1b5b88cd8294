//! Builds the record of a step range: all assistant text, and a short summary of each call.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use crate::conversation::{CallSummary, Conversation, MessageNode, MessageRole, SummaryLabel};
use crate::harness::compaction::FRAMING_TAGS;
use crate::harness::tools::PROGRAM_TOOL;
use crate::markers::{RecordLabel, RecordLineKind, format_record_line_label, format_step_range, get_recall_name};
use crate::model::id::ContentId;
use crate::text::{Span, truncate_to_line};

/// The approximate token count of a record's first line.
pub const HEADER_TOKENS: usize = 65;
/// The usual maximum length of the first line in characters.
pub const HEADER_CHARS: usize = 300;
/// The size limit of a command in an inline entry.
const MAX_INLINE_BYTES: usize = 70;
/// The size limit of a command on a separate line.
const MAX_LINE_BYTES: usize = 160;
/// The bytes that a label and a separator add to each entry.
const ENTRY_OVERHEAD_BYTES: usize = 12;
const BYTES_PER_TOKEN: f64 = 3.8;
/// The characters that can precede or follow a path in a command.
const PATH_DELIMITERS: [char; 6] = [' ', '"', '\'', '=', ';', ')'];

static FRAMING_TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("(?i)<( */? *(?:{}))", FRAMING_TAGS.join("|"))).expect("FRAMING_TAG should be a valid regex")
});

/// Estimates the token count of `node` in a record.
pub fn estimate_tokens(node: &MessageNode) -> f64 {
    match &node.role {
        MessageRole::Assistant(assistant_text) => crate::text::tokens::estimate_tokens(assistant_text) as f64,
        _ => estimate_bytes(node) as f64 / BYTES_PER_TOKEN,
    }
}

/// Estimates the byte count of the call summaries of `node` in a record.
pub fn estimate_bytes(node: &MessageNode) -> usize {
    let estimate_summary_bytes = |summary: &CallSummary| match summary {
        CallSummary::Inline { subjects, .. } => {
            ENTRY_OVERHEAD_BYTES + subjects.iter().map(|subject| subject.len().min(MAX_INLINE_BYTES)).sum::<usize>()
        }
        CallSummary::Line { call, result_text, .. } => {
            ENTRY_OVERHEAD_BYTES + call.len().min(MAX_LINE_BYTES) + result_text.len()
        }
        _ => 0,
    };
    node.get_summaries().iter().map(estimate_summary_bytes).sum()
}

/// Returns the id and the text of the record for the messages in `message_range`.
pub fn build_record(conversation: &Conversation, message_range: Span) -> (ContentId, String) {
    let latest_todos = conversation
        .nodes
        .iter()
        .flat_map(MessageNode::get_summaries)
        .rfind(|summary| matches!(summary, CallSummary::Todos(_)));
    let is_latest_todos = |summary: &CallSummary| latest_todos.is_some_and(|latest| std::ptr::eq(latest, summary));
    let nodes = &conversation.nodes[message_range];
    let mut writer = RecordWriter {
        base_directory: find_base_directory(&conversation.session_header.working_directory, nodes),
        ..RecordWriter::default()
    };
    for node in nodes {
        if let MessageRole::Assistant(assistant_text) = &node.role
            && !assistant_text.trim().is_empty()
        {
            writer.write_line(node.step, RecordLineKind::AssistantText, assistant_text);
        }
        for summary in node.get_summaries() {
            match summary {
                CallSummary::Inline { tool_name, subjects } => writer.add_inline_entry(node.step, tool_name, subjects),
                CallSummary::Line { label, call, result_text } => {
                    writer.write_call(node.step, *label, call, result_text)
                }
                CallSummary::Todos(list) if is_latest_todos(summary) => {
                    writer.write_line(node.step, RecordLineKind::Todos, list)
                }
                _ => {}
            }
        }
    }
    writer.flush_entries();

    // Escape tags that close the checkpoint or open another frame: text after them could imitate the user or harness.
    let body = FRAMING_TAG.replace_all(&writer.output, "&lt;$1");
    let first_step = nodes[0].step;
    let last_step = nodes[nodes.len() - 1].step;
    let step_range = format_step_range(first_step, last_step);
    let id = ContentId::new(&format!("{} {step_range} {body}", conversation.session_header.id), &[]);
    let recall_tool_name = get_recall_name(conversation.cost_meter.declares_recall());
    let is_base_different = !writer.base_directory.is_empty()
        && writer.base_directory.trim_end_matches(['/', '\\']) != conversation.working_directory();
    let base_notice =
        if is_base_different { format!(" Paths start at {}", writer.base_directory) } else { String::new() };
    let label = RecordLabel { id, steps: [first_step, last_step] };
    let header = format!(
        "{label} not the user's words. {recall_tool_name} gives any step whole (lines = its number). Read a file again before you edit it.{base_notice}]"
    );
    (id, header + &body)
}

/// Returns the base directory for relative paths, with a trailing separator: `project_directory`, or the common
/// ancestor of the paths in `nodes`.
fn find_base_directory(project_directory: &str, nodes: &[MessageNode]) -> String {
    let file_results = nodes.iter().filter_map(MessageNode::as_tool_result).filter(|result| !result.files.is_empty());
    let paths = file_results.flat_map(|result| match &*result.summaries {
        [CallSummary::Inline { tool_name, subjects }] if !matches!(&**tool_name, "" | PROGRAM_TOOL) => {
            subjects.as_slice()
        }
        _ => &[],
    });
    let mut paths: Vec<&str> = paths.map(|path| &**path).collect();
    let project_directory = format!("{project_directory}{}", if project_directory.contains('\\') { '\\' } else { '/' });
    if project_directory.len() > 1
        && (paths.is_empty() || paths.iter().any(|path| path.starts_with(&project_directory)))
    {
        return project_directory;
    }
    // An outlier, such as a path in the temporary directory, must not shorten the common prefix.
    paths.sort_unstable();
    let Some((first_path, last_path)) = paths.get(paths.len() / 8).zip(paths.iter().nth_back(paths.len() / 8)) else {
        return String::new();
    };
    let common_prefix = first_path.char_indices().zip(last_path.chars()).take_while(|((_, left), right)| left == right);
    let end = common_prefix
        .filter(|(_, character)| matches!(character, '/' | '\\'))
        .last()
        .map_or(0, |((offset, _), _)| offset + 1);
    if end > 1 { first_path[..end].to_owned() } else { String::new() }
}

#[derive(Default)]
struct RecordWriter<'n> {
    base_directory: String,
    output: String,
    /// The inline calls since the last written line, grouped by tool name.
    pending_entries: Vec<(&'n str, Vec<String>)>,
    /// The first and last step numbers of `pending_entries`.
    pending_step_range: (u32, u32),
}

impl<'n> RecordWriter<'n> {
    /// Makes the paths in `text` relative to the base directory, and truncates the result to `max_bytes`.
    fn shorten_subject(&self, text: &str, max_bytes: usize) -> String {
        let cd_prefix = format!("cd {} && ", self.base_directory.trim_end_matches(['/', '\\']));
        let text = text.replacen(&cd_prefix, "", usize::from(text.trim_start_matches("$ ").starts_with(&cd_prefix)));
        // After a `cd`, a relative path would refer to a different file.
        if self.base_directory.is_empty() || text.split([' ', '(', ';']).any(|word| matches!(word, "cd" | "pushd")) {
            return truncate_to_line(&text, max_bytes);
        }
        let is_path_prefix = |(offset, base_directory): &(usize, &str)| {
            let (before, after) = (&text[..*offset], &text[offset + base_directory.len()..]);
            (before.is_empty() || before.ends_with(PATH_DELIMITERS))
                && !after.is_empty()
                && !after.starts_with(PATH_DELIMITERS)
        };
        let mut relative = String::new();
        let mut copied_offset = 0;
        for (offset, base_directory) in text.match_indices(&self.base_directory).filter(is_path_prefix) {
            relative.push_str(&text[copied_offset..offset]);
            copied_offset = offset + base_directory.len();
        }
        truncate_to_line(&(relative + &text[copied_offset..]), max_bytes)
    }

    fn write_line(&mut self, step: u32, kind: RecordLineKind, text: &str) {
        self.flush_entries();
        let _ = write!(self.output, "\n{} {text}", format_record_line_label(step, step, kind));
    }

    fn write_call(&mut self, step: u32, label: SummaryLabel, call: &str, result_text: &str) {
        let call = self.shorten_subject(call, MAX_LINE_BYTES);
        let kind = match label {
            SummaryLabel::Failed => RecordLineKind::Failure,
            SummaryLabel::SideEffect => RecordLineKind::SideEffect,
            SummaryLabel::Report => RecordLineKind::Report,
        };
        self.write_line(step, kind, &if result_text.is_empty() { call } else { format!("{call} → {result_text}") });
    }

    fn add_inline_entry(&mut self, step: u32, tool_name: &'n str, subjects: &[Box<str>]) {
        self.pending_step_range =
            (if self.pending_entries.is_empty() { step } else { self.pending_step_range.0 }, step);
        if self
            .pending_entries
            .last()
            .is_none_or(|(last_tool_name, _)| *last_tool_name != tool_name || tool_name.is_empty())
        {
            self.pending_entries.push((tool_name, Vec::new()));
        }
        // A subject without a space is probably a path. It is not truncated, because its suffix is the file name.
        let shorten_path_or_command = |subject: &str| {
            self.shorten_subject(subject, if subject.contains(' ') { MAX_INLINE_BYTES } else { usize::MAX })
        };
        let short_subjects: Vec<String> = subjects.iter().map(|subject| shorten_path_or_command(subject)).collect();
        let listed_subjects =
            &mut self.pending_entries.last_mut().expect("pending_entries should end with an entry for tool_name").1;
        for subject in short_subjects {
            if !listed_subjects.contains(&subject) {
                listed_subjects.push(subject);
            }
        }
    }

    fn flush_entries(&mut self) {
        if self.pending_entries.is_empty() {
            return;
        }
        let format_entry = |(tool_name, subjects): (&str, Vec<String>)| {
            format!("{} {}", if tool_name.is_empty() { "$" } else { tool_name }, subjects.join(", "))
        };
        let entries: Vec<String> = self.pending_entries.drain(..).map(format_entry).collect();
        let (first_step, last_step) = self.pending_step_range;
        let label = format_record_line_label(first_step, last_step, RecordLineKind::InlineCalls);
        let _ = write!(self.output, "\n{label} {}", entries.join(" · "));
    }
}
