//! Tracks the user's task and the assistant's recent intent, which form the query for ranking an excerpt's lines.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::Regex;

use crate::extract::task;
use crate::harness::tools::ToolAction;
use crate::text;
use crate::text::shell::ShellCommand;

/// Large enough to retain the task after several follow-up messages such as "continue".
const MAX_USER_MESSAGES: usize = 8;
const MAX_USER_MESSAGE_BYTES: usize = 12_000;
const HINT_RETENTION_STEPS: u32 = 4;
const MAX_HINT_BYTES: usize = 2_000;
const MAX_LOCATION_LINES: usize = 12;
/// The size of the retained suffix of a command's output, which is where a stack trace occurs.
const MAX_TRACE_BYTES: usize = 4_000;

/// Matches `parser.rs:12`, or Python's `parser.py", line 12`.
static SOURCE_LOCATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)\.[a-z]{1,4}(?::|", line )[0-9]"#).expect("SOURCE_LOCATION should be a valid regex")
});

/// The latest user messages, and hints from the last few steps about what the assistant is searching for.
#[derive(Debug, Default, PartialEq)]
pub struct TaskContext {
    /// The user messages, newest first. They persist across compactions, because the task does.
    user_messages: VecDeque<Box<str>>,
    /// Assistant text, search patterns and command output suffixes, each with its step number, oldest first.
    hints: VecDeque<(u32, IntentHint)>,
}

#[derive(Debug, PartialEq)]
enum IntentHint {
    Text(Box<str>),
    Output(Box<str>),
}

impl TaskContext {
    pub(super) fn record_user_message(&mut self, text: &str) {
        self.user_messages.truncate(MAX_USER_MESSAGES - 1);
        self.user_messages.push_front(text::take_prefix(text, MAX_USER_MESSAGE_BYTES).into());
        self.hints.clear();
    }

    pub(super) fn record_assistant_message(&mut self, step: u32, assistant_text: &str) {
        self.hints.retain(|(hint_step, _)| hint_step + HINT_RETENTION_STEPS > step);
        self.hints.push_back((step, IntentHint::Text(text::take_suffix(assistant_text, MAX_HINT_BYTES).into())));
    }

    pub(super) fn record_tool_result(
        &mut self,
        step: u32,
        action: ToolAction,
        commands: &[ShellCommand],
        output: &str,
    ) {
        let is_search = |command: &&ShellCommand| matches!(command.program.as_str(), "grep" | "rg" | "select-string");
        let command_patterns = commands.iter().filter(is_search).filter_map(|command| command.operands().next());
        let patterns =
            command_patterns.chain(if let ToolAction::Search(pattern) = action { Some(pattern) } else { None });
        let previous_hint_count = self.hints.len();
        self.hints.extend(
            patterns.map(|pattern| (step, IntentHint::Text(text::take_prefix(pattern, MAX_HINT_BYTES).into()))),
        );
        if self.hints.len() == previous_hint_count
            && matches!(action, ToolAction::Shell(..) | ToolAction::Poll | ToolAction::Program(_))
        {
            self.hints.push_back((step, IntentHint::Output(text::take_suffix(output, MAX_TRACE_BYTES).into())));
        }
    }

    /// Returns the task description derived from the user messages.
    pub fn get_task(&self) -> String {
        task::find_task(self.user_messages.iter().map(|message| &**message))
    }

    /// Returns the recent assistant text, search patterns and stack trace locations, one per line, oldest first.
    pub fn get_intent(&self) -> String {
        let mut lines = Vec::new();
        for (_, hint) in &self.hints {
            match hint {
                IntentHint::Text(hint_text) => lines.push(&**hint_text),
                IntentHint::Output(output) => {
                    let location_lines = output.lines().filter(|line| SOURCE_LOCATION.is_match(line));
                    lines.extend(location_lines.take(MAX_LOCATION_LINES).map(|line| text::take_prefix(line, 200)));
                }
            }
        }
        lines.retain(|line| !line.is_empty());
        lines.join("\n")
    }
}
