//! Tracks the file changes of tool calls: each file's author, its moves, and the lines that the model wrote to it.

use std::sync::Arc;

use super::visible_lines::{hash_line, split_lines};
use super::{Conversation, FileAuthor, MessageNode, MessageRole, WrittenText};
use crate::harness::changes::{self, FileChange, FileContent};
use crate::harness::tools::{self, ToolAction};
use crate::markers::is_guard_rejection;
use crate::model::events::ToolCall;
use crate::text::shell::ShellCommand;
use crate::text::{self, paths};

const MAX_FRAGMENT_BYTES: usize = 80;

/// Resolves `path` against `working_directory` and returns the key that identifies the file in a conversation.
pub fn resolve_file_key(working_directory: &str, path: &str) -> Arc<str> {
    paths::to_path_key(&paths::resolve_path(working_directory, path)).into()
}

impl WrittenText {
    fn from_text(file: Arc<str>, text: &str) -> Self {
        Self {
            files: vec![file],
            line_hashes: split_lines(text).map(hash_line).collect(),
            fragments: Vec::new(),
            substitution: None,
        }
    }

    fn from_edit(file: Arc<str>, old_text: &str, new_text: &str) -> Self {
        let mut lines = split_lines(new_text);
        let boundary_lines = [lines.next(), lines.last()].into_iter().flatten().filter(|line| !line.trim().is_empty());
        let is_short = |text: &str| (1..=MAX_FRAGMENT_BYTES).contains(&text.len()) && !text.contains('\n');
        Self {
            fragments: boundary_lines.map(|line| text::take_prefix(line, MAX_FRAGMENT_BYTES).into()).collect(),
            substitution: (is_short(old_text) && is_short(new_text)).then(|| (old_text.into(), new_text.into())),
            ..Self::from_text(file, new_text)
        }
    }
}

impl Conversation {
    /// Returns the commands of `call`, or an empty vector if it is not a shell call.
    pub fn parse_commands(&self, call: &ToolCall) -> Vec<ShellCommand> {
        tools::parse_commands(call, self.directories.shell_directory())
    }

    /// Returns the texts that the model has written to files with calls that are in the context, newest first.
    pub fn get_written_texts(&self) -> impl Iterator<Item = &WrittenText> {
        let completed_texts =
            self.nodes.iter().filter_map(MessageNode::as_tool_result).flat_map(|result| &result.written_texts);
        completed_texts.chain(&self.program.written_texts).rev()
    }

    /// Returns whether `call` displays a file whose last edit failed, or whose last write was rejected, within the last
    /// `step_count` steps.
    pub fn follows_failed_change(&self, call: &ToolCall, step_count: u32) -> bool {
        let is_recent = |step: &u32| step + step_count >= self.step;
        if !self.failed_changes.values().any(is_recent) {
            return false;
        }
        let displayed_files = self.get_displayed_files(call, &self.parse_commands(call), "");
        displayed_files.iter().any(|file| self.failed_changes.get(file).is_some_and(is_recent))
    }

    /// Applies the file changes of the completed `call`, and returns the texts that the model wrote with it.
    pub(super) fn apply_file_changes(
        &mut self,
        call: &ToolCall,
        commands: &[ShellCommand],
        error: Option<&str>,
    ) -> Vec<WrittenText> {
        let changes = changes::get_file_changes(call, commands, self.working_directory());
        let files = changes.iter().map(|change| resolve_file_key("", change.get_target_path()));
        if let Some(error) = error {
            if is_guard_rejection(error)
                || matches!(tools::classify_call(call), ToolAction::Edit { .. } | ToolAction::Patch(_))
            {
                self.failed_changes.extend(files.map(|file| (file, self.step)));
            }
            return Vec::new();
        }
        for file in files {
            self.failed_changes.remove(&file);
            self.omitted.files.entry(file).and_modify(|omitted_file| omitted_file.is_fresh_excerpt = false);
        }
        self.directories.apply_call(call);
        changes.into_iter().filter_map(|change| self.apply_file_change(change)).collect()
    }

    fn apply_file_change(&mut self, change: FileChange) -> Option<WrittenText> {
        let file = resolve_file_key("", change.get_target_path());
        match change {
            // The program wrote text that the model may never have received, so the omission remains registered.
            FileChange::Replace(_, FileContent::Literal(text))
                if !self.program.read_files.is_empty() && !self.is_literal_in_program(&text) =>
            {
                self.omitted.authors.insert(file, FileAuthor::Mixed);
                None
            }
            FileChange::Replace(_, FileContent::Literal(text)) => {
                self.omitted.files.remove(&file);
                self.omitted.authors.insert(file.clone(), FileAuthor::Model);
                Some(WrittenText::from_text(file, &text))
            }
            FileChange::Replace(_, FileContent::Output) => {
                self.omitted.authors.insert(file, FileAuthor::Program);
                None
            }
            FileChange::Append(_, FileContent::Output) => {
                self.omitted.mark_mixed_authorship(&file, FileAuthor::Model);
                None
            }
            FileChange::Append(_, FileContent::Literal(text)) => Some(WrittenText::from_text(file, &text)),
            FileChange::Edit { old_text, new_text, .. } => {
                self.omitted.mark_mixed_authorship(&file, FileAuthor::Program);
                Some(WrittenText::from_edit(file, old_text, &new_text))
            }
            FileChange::Copy { from, is_move, .. } => {
                // A restored backup counts as the user's file, and the backup may be deleted soon.
                let from = paths::to_path_key(&from);
                let is_reproducible = !is_move && !self.omitted.authors.contains_key(&*from);
                self.omitted
                    .authors
                    .insert(file.clone(), if is_reproducible { FileAuthor::Program } else { FileAuthor::Mixed });
                if is_move {
                    self.apply_file_move(&from, &file);
                }
                None
            }
        }
    }

    /// Adds the paths under `to` to every entry for a file at or under `from`. The old paths are retained, because a
    /// script's output does not indicate whether its `mv` succeeded.
    fn apply_file_move(&mut self, from: &str, to: &str) {
        let get_moved_path = |file: &str| paths::apply_rename(file, from, to).map(Arc::<str>::from);
        let add_moved_paths = |files: &mut Vec<Arc<str>>| {
            let moved_paths: Vec<_> = files
                .iter()
                .filter_map(|file| get_moved_path(file))
                .filter(|moved_path| !files.contains(moved_path))
                .collect();
            files.extend(moved_paths);
        };
        let moved_entries =
            self.omitted.files.iter().filter_map(|(file, omitted_file)| Some((get_moved_path(file)?, *omitted_file)));
        self.omitted.files.extend(moved_entries.collect::<Vec<_>>());
        self.omitted.results.values_mut().for_each(|omitted_result| add_moved_paths(&mut omitted_result.files));
        self.visible_lines.origins_mut().for_each(|origin| add_moved_paths(&mut origin.files));
        for node in &mut self.nodes {
            let MessageRole::ToolResult(result) = &mut node.role else { continue };
            add_moved_paths(&mut result.files);
            result.written_texts.iter_mut().for_each(|written_text| add_moved_paths(&mut written_text.files));
        }
    }
}
