//! Summarizes one tool call for a fold record. The summary is built when the result arrives, so that the result text
//! does not have to be retained.

use super::call_effects::{find_commits, has_external_side_effect, is_output_trusted};
use crate::extract::formats::find_failure_line;
use crate::harness::frame::{self, ResultFrame};
use crate::harness::tools::{self, ToolAction};
use crate::model::events::ToolCall;
use crate::text::shell::ShellCommand;
use crate::text::{paths, truncate_to_line};

/// Larger than the record's limit for a call, because the record makes paths relative before it truncates.
const MAX_SUBJECT_BYTES: usize = 320;
const MAX_QUOTE_BYTES: usize = 160;
const MAX_REPORT_BYTES: usize = 600;

/// The representation of one call in a fold record.
#[derive(Clone, Debug, PartialEq)]
pub enum CallSummary {
    /// The step must not be folded, because it contains user input or instructions.
    Pinned,
    /// The call is irrelevant later, such as a poll, and is not listed.
    Skipped,
    /// A short entry that shares a line with adjacent calls.
    Inline {
        /// The tool name, or an empty string for a shell call.
        tool_name: Box<str>,
        /// The call's file paths, pattern or command.
        subjects: Vec<Box<str>>,
    },
    /// An entry on a separate line.
    Line {
        /// The reason for the separate line.
        label: SummaryLabel,
        /// The tool name and main argument.
        call: Box<str>,
        /// The description of the result.
        result_text: Box<str>,
    },
    /// The todo list that the call set. A record includes only the latest list.
    Todos(Box<str>),
}

/// The reason why a call has a separate line in a record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SummaryLabel {
    /// The call failed.
    Failed,
    /// The call created a commit or had a side effect other than a file write.
    SideEffect,
    /// The call returned a subagent's report.
    Report,
}

/// A tool call and its result.
pub struct CompletedCall<'f> {
    /// The tool call.
    pub call: &'f ToolCall,
    /// The parsed commands, if it is a shell call.
    pub commands: &'f [ShellCommand],
    /// The working directory.
    pub working_directory: &'f str,
    /// The result text that the model received.
    pub text: &'f str,
    /// Whether the harness flagged the result as an error.
    pub is_error: bool,
}

impl CompletedCall<'_> {
    /// Returns the summary of the call for a fold record.
    pub fn summarize_call(&self) -> CallSummary {
        let action = tools::classify_call(self.call);
        let build_inline_summary = |subjects: Vec<String>| CallSummary::Inline {
            tool_name: if self.commands.is_empty() { self.call.tool.as_str().into() } else { "".into() },
            subjects: subjects.into_iter().map(Into::into).collect(),
        };
        if matches!(action, ToolAction::AskUser | ToolAction::Skill)
            || (tools::reads_instructions(self.call) && matches!(action, ToolAction::Read { .. }))
        {
            return CallSummary::Pinned;
        }
        if let Some(failure) = self.describe_failure() {
            // In `git commit && npm test`, the commit persists even if the call fails.
            let result_text = self.describe_commits().into_iter().chain([failure]).collect::<Vec<_>>().join("; then ");
            return self.build_line_summary(SummaryLabel::Failed, result_text);
        }
        if let Some(commits) = self.describe_commits() {
            return self.build_line_summary(SummaryLabel::SideEffect, commits);
        }
        match action {
            ToolAction::Poll | ToolAction::Recall(_) | ToolAction::Lookup => CallSummary::Skipped,
            ToolAction::Todos(list) => CallSummary::Todos(format_todo_list(list).into()),
            ToolAction::Delegate if frame::is_delegation_acknowledgement(self.text) => {
                self.build_line_summary(SummaryLabel::SideEffect, truncate_to_line(self.text, MAX_QUOTE_BYTES))
            }
            ToolAction::Delegate => self.build_line_summary(
                SummaryLabel::Report,
                format!("the subagent's report opens: \"{}\"", truncate_to_line(self.text, MAX_REPORT_BYTES)),
            ),
            _ if has_external_side_effect(self.call, self.commands) => {
                self.build_line_summary(SummaryLabel::SideEffect, String::new())
            }
            ToolAction::Read { path, .. } | ToolAction::Write { path, .. } | ToolAction::Edit { path, .. } => {
                build_inline_summary(vec![paths::resolve_path(self.working_directory, path)])
            }
            ToolAction::Patch(patch) => build_inline_summary(
                tools::parse_patch(patch).map(|file| paths::resolve_path(self.working_directory, file.path)).collect(),
            ),
            _ => build_inline_summary(vec![truncate_to_line(&self.format_subject(), MAX_SUBJECT_BYTES)]),
        }
    }

    /// Returns the call's main argument, prefixed with a `cd` if the call specifies a `workdir`.
    fn format_subject(&self) -> String {
        let subject = tools::get_main_argument(self.call);
        let workdir = tools::get_workdir(self.call);
        if workdir.is_empty() { subject.to_owned() } else { format!("cd {workdir} && {subject}") }
    }

    fn build_line_summary(&self, label: SummaryLabel, result_text: String) -> CallSummary {
        let subject = match tools::classify_call(self.call) {
            ToolAction::Patch(patch) => tools::parse_patch(patch).map(|file| file.path).collect::<Vec<_>>().join(" "),
            _ if tools::is_mcp(self.call) => self.call.arguments.to_string(),
            _ => self.format_subject(),
        };
        let tool_name = if self.commands.is_empty() { &self.call.tool } else { "$" };
        CallSummary::Line {
            label,
            call: format!("{tool_name} {}", truncate_to_line(&subject, MAX_SUBJECT_BYTES)).into(),
            result_text: result_text.into(),
        }
    }

    /// Returns the failure status and a quoted output line, or `None` if the call succeeded.
    fn describe_failure(&self) -> Option<String> {
        let has_status = matches!(tools::classify_call(self.call), ToolAction::Shell(..) | ToolAction::Poll);
        if !self.is_error && !has_status {
            return None;
        }
        let status = if self.is_error { "" } else { frame::find_failure_status(self.text)? };
        let is_trusted = is_output_trusted(self.call, self.commands);
        // Downloaded content may end in a line that imitates a status line.
        let status = if is_trusted || frame::is_standard_status(status) { status } else { "" };
        let output = &self.text[ResultFrame::from_text(self.text).body];
        let line = Some(if self.is_error { output } else { find_failure_line(output) })
            .filter(|line| is_trusted && !line.trim().is_empty());
        let quote =
            line.map(|line| format!("it printed \"{}\"", truncate_to_line(line, MAX_QUOTE_BYTES))).unwrap_or_default();
        Some([status, &quote].join(" ").trim().to_owned())
    }

    /// Returns the branch and hash of each commit that the call created, or `None` if there are none.
    fn describe_commits(&self) -> Option<String> {
        let commits = find_commits(self.commands, self.text);
        (!commits.is_empty()).then(|| format!("committed as {}", commits.join(", ")))
    }
}

fn format_todo_list(list: &serde_json::Value) -> String {
    let items = list.as_array().into_iter().flatten();
    let get_field = |item: &serde_json::Value, name: &str| item[name].as_str().unwrap_or_default().to_owned();
    items.map(|item| format!("\n- {}: {}", get_field(item, "status"), get_field(item, "content"))).collect()
}
