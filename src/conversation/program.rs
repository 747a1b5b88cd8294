//! Tracks the nested calls of the running Code Mode program.

use std::sync::Arc;

use super::call_summary::{CallSummary, CompletedCall};
use super::{Conversation, WrittenText};
use crate::harness::tools::{self, ToolAction};
use crate::model::events::ToolCall;

/// The effects of a Code Mode program's nested calls, which are merged into its result when it ends.
#[derive(Debug, Default, PartialEq)]
pub(super) struct ProgramState {
    /// The files that the nested calls have read.
    pub read_files: Vec<Arc<str>>,
    /// The summaries of the nested calls for a fold record.
    pub summaries: Vec<CallSummary>,
    /// The text that the model has written to files through the nested calls.
    pub written_texts: Vec<WrittenText>,
}

impl Conversation {
    /// Returns the files that the nested calls of the running program have read.
    pub fn get_program_read_files(&self) -> &[Arc<str>] {
        &self.program.read_files
    }

    /// Returns whether all of `text` occurs literally in the running program. Otherwise the program computed it.
    pub fn is_literal_in_program(&self, text: &str) -> bool {
        let get_program_code =
            |call| if let ToolAction::Program(code) = tools::classify_call(call) { Some(code) } else { None };
        let Some(code) = self.step_state.pending_calls().iter().find_map(|block| get_program_code(&block.call)) else {
            return true;
        };
        // A string literal may escape any of these characters.
        let mut segments = text.split(['\n', '\r', '\t', '\\', '"', '\'', '`', '$']);
        text.len() <= code.len() && segments.all(|segment| code.contains(segment))
    }

    /// Applies a program's nested `call`. Files that it reads count as omitted if the program's output is shortened.
    pub(super) fn apply_nested_call(&mut self, call: &ToolCall, text: &str, is_error: bool) {
        let action = tools::classify_call(call);
        let commands = self.parse_commands(call);
        let summary =
            CompletedCall { call, commands: &commands, working_directory: self.working_directory(), text, is_error }
                .summarize_call();
        let is_read_only = !is_error && self.get_modified_files(action, is_error).is_empty();
        // A program may read hundreds of files, so its description summarizes those calls.
        if !is_read_only || !matches!(summary, CallSummary::Inline { .. } | CallSummary::Skipped) {
            self.program.summaries.push(summary);
        }
        if is_read_only {
            self.program.read_files.extend(self.get_displayed_files(call, &commands, text));
        }
        let written_texts = self.apply_file_changes(call, &commands, is_error.then_some(text));
        self.program.written_texts.extend(written_texts);
    }
}
