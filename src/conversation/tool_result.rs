//! Applies a tool result to a conversation: updates the visible lines, the omitted content and the cost.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::call_summary::CompletedCall;
use super::files::resolve_file_key;
use super::visible_lines::{OriginKind, SourceOrigin, split_lines};
use super::{Conversation, MessageRole, OmittedFile, OmittedResult, ToolResultInfo};
use crate::harness::frame::{self, split_row};
use crate::harness::tools::{self, ToolAction};
use crate::markers::{self, ExcerptHeader, find_markers};
use crate::model::events::{Seq, ToolCall};
use crate::model::id::ContentId;
use crate::text::shell::ShellCommand;
use crate::text::truncate_to_line;

const MAX_LABEL_BYTES: usize = 48;

impl Conversation {
    /// Returns a hash that is equal for two executions of `call`.
    pub fn compute_signature(&self, call: &ToolCall) -> u64 {
        let normalized_arguments = match tools::classify_call(call) {
            // A script's description and timeout may differ, and different paths can refer to the same file.
            ToolAction::Shell(script, _) => script.to_owned(),
            ToolAction::Program(code) => code.to_owned(),
            ToolAction::Read { path, is_partial: false } => {
                resolve_file_key(self.working_directory(), path).to_string()
            }
            _ => call.arguments.to_string(),
        };
        // A deferred tool may be called with or without its server's name.
        xxh3_64(format!("{} {normalized_arguments}", tools::get_unqualified_name(call)).as_bytes())
    }

    /// Returns the files that `call` displays, given its `commands` and its result `text`.
    pub fn get_displayed_files(&self, call: &ToolCall, commands: &[ShellCommand], text: &str) -> Vec<Arc<str>> {
        if let Some(recalled_result) = markers::parse_recalled_id(text).and_then(|id| self.omitted.results.get(&id)) {
            return recalled_result.files.clone();
        }
        match tools::classify_call(call) {
            ToolAction::Read { path, .. } => vec![resolve_file_key(self.working_directory(), path)],
            ToolAction::Program(_) => self.program.read_files.clone(),
            ToolAction::Other => tools::get_read_paths(call)
                .into_iter()
                .map(|path| resolve_file_key(self.working_directory(), path))
                .collect(),
            _ => commands
                .iter()
                .flat_map(ShellCommand::list_printed_files)
                .map(|path| resolve_file_key("", &path))
                .collect(),
        }
    }

    /// Applies the result `text` of a `call` that the model made directly, and returns its metadata.
    pub(super) fn apply_tool_result(
        &mut self,
        seq: Seq,
        call: &ToolCall,
        text: &str,
        is_error: bool,
    ) -> ToolResultInfo {
        let action = tools::classify_call(call);
        let commands = self.parse_commands(call);
        let displayed_files = if is_error { Vec::new() } else { self.get_displayed_files(call, &commands, text) };
        let files: Vec<Arc<str>> =
            displayed_files.iter().cloned().chain(self.get_modified_files(action, is_error)).collect();
        let header = ExcerptHeader::from_text(text);
        let signature = self.compute_signature(call);
        self.record_token_delta(call, text, header, self.classify_extra_call(call, signature, &files, text, is_error));
        self.task_context.record_tool_result(self.step, action, &commands, text);
        let origin_kind = self.classify_origin(call, text);
        let program = std::mem::take(&mut self.program);
        let written_texts = self.apply_file_changes(call, &commands, is_error.then_some(text));
        let written_source = if is_error { None } else { self.index_written_text(action, &files) };
        // The content of a `write` is already indexed as a source.
        let written_texts = if written_source.is_some() { Vec::new() } else { written_texts };

        let origin = SourceOrigin { seq, step: self.step, kind: origin_kind, files: displayed_files };
        // A program may print other output before the recalled text.
        let get_recalled_id =
            if tools::is_recall_or_lookup(call) { markers::find_recalled_id } else { markers::parse_recalled_id };
        let content_id = header.map(|header| header.id).or_else(|| get_recalled_id(text));
        if let Some(id) = content_id {
            self.register_markers(id, text, origin.kind == OriginKind::Listing);
        }
        let repeat_distances = header.filter(|header| header.is_repeat).map(|_| markers::parse_repeat_distances(text));
        let referenced_steps: Vec<u32> = repeat_distances
            .into_iter()
            .flatten()
            .map(|step_distance| self.step.saturating_sub(step_distance))
            .collect();
        if let Some(header) = header {
            self.register_omitted_result(header, &call.tool, &origin.files, &referenced_steps);
        }
        let summary =
            CompletedCall { call, commands: &commands, working_directory: self.working_directory(), text, is_error }
                .summarize_call();
        ToolResultInfo {
            signature,
            excerpt_header: header,
            referenced_steps,
            character_count: text.chars().count(),
            summaries: [summary].into_iter().chain(program.summaries).collect(),
            written_texts: program.written_texts.into_iter().chain(written_texts).collect(),
            written_source,
            output_source: Some(self.visible_lines.add_source(text, origin, content_id.is_some())),
            files,
        }
    }

    /// Registers a shortened result of `tool` that displays `files` and repeats lines of `referenced_steps`.
    pub(super) fn register_omitted_result(
        &mut self,
        ExcerptHeader { id, is_repeat, .. }: ExcerptHeader,
        tool: &str,
        files: &[Arc<str>],
        referenced_steps: &[u32],
    ) {
        // Two files with the same text have one id.
        let earlier_files = self.omitted.results.remove(&id).into_iter().flat_map(|result| result.files);
        let all_files = files.iter().cloned().chain(earlier_files.filter(|file| !files.contains(file))).collect();
        self.omitted.results.insert(
            id,
            OmittedResult { tool: tool.into(), files: all_files, source_seqs: self.get_step_seqs(referenced_steps) },
        );
        for file in files {
            let omitted_file = OmittedFile { id, is_fresh_excerpt: !is_repeat };
            // An excerpt's id covers lines that the model has never received, so a repeat's id does not overwrite it.
            let existing_entry = self.omitted.files.entry(file.clone()).or_insert(omitted_file);
            if !is_repeat {
                *existing_entry = omitted_file;
            }
        }
    }

    /// Returns the sorted sequence numbers of the events that currently contain the messages of `steps`.
    fn get_step_seqs(&self, steps: &[u32]) -> Vec<Seq> {
        let get_node_range = |&step: &u32| {
            self.nodes.partition_point(|node| node.step < step)..self.nodes.partition_point(|node| node.step <= step)
        };
        let mut seqs: Vec<Seq> =
            steps.iter().flat_map(get_node_range).map(|index| self.cost_meter.messages()[index].seq).collect();
        seqs.sort_unstable();
        seqs.dedup();
        seqs
    }

    /// Returns the files that the file tool `action` modified or attempted to edit.
    pub(super) fn get_modified_files(&self, action: ToolAction, is_error: bool) -> Vec<Arc<str>> {
        let resolve_key = |path: &str| resolve_file_key(self.working_directory(), path);
        match action {
            ToolAction::Edit { path, .. } => vec![resolve_key(path)],
            ToolAction::Write { path, .. } if !is_error => vec![resolve_key(path)],
            ToolAction::Patch(patch) => {
                tools::parse_patch(patch).map(|patched_file| resolve_key(patched_file.path)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Returns whether `call` reads one file: directly, or as a program whose output `text` is its only `read`.
    pub fn is_file_read(&self, call: &ToolCall, text: &str) -> bool {
        match tools::classify_call(call) {
            ToolAction::Read { .. } => true,
            ToolAction::Program(_) => self.program.read_files.len() == 1 && frame::is_single_read(text),
            _ => false,
        }
    }

    fn classify_origin(&self, call: &ToolCall, text: &str) -> OriginKind {
        match markers::parse_recalled_id(text) {
            Some(id) if self.omitted.records.contains_key(&id) => OriginKind::RecalledSteps,
            Some(_) if frame::has_numbered_rows(text) => OriginKind::Listing,
            // A command may print text that resembles a listing.
            None if self.is_file_read(call, text) && frame::has_numbered_rows(text) => OriginKind::Listing,
            _ => OriginKind::Output(
                format!("{} {}", call.tool, truncate_to_line(tools::get_main_argument(call), MAX_LABEL_BYTES))
                    .trim()
                    .into(),
            ),
        }
    }

    /// Indexes the content of a `write` action, which remains in the context as part of the call.
    fn index_written_text(&mut self, action: ToolAction, files: &[Arc<str>]) -> Option<u32> {
        let ToolAction::Write { text, .. } = action else { return None };
        let assistant_node = self.nodes.iter().rev().find(|node| matches!(node.role, MessageRole::Assistant(_)))?;
        let origin = SourceOrigin {
            seq: assistant_node.original_seq,
            step: self.step,
            kind: OriginKind::Written,
            files: files.to_vec(),
        };
        Some(self.visible_lines.add_source(text, origin, false))
    }

    /// Registers the markers in `text` under `id`. If `has_rows` is true, numbered rows are skipped as file content.
    pub(super) fn register_markers(&mut self, id: ContentId, text: &str, has_rows: bool) {
        let unnumbered_lines = split_lines(text).filter(|line| !(has_rows && split_row(line).is_some()));
        self.omitted.add_markers(id, unnumbered_lines.flat_map(find_markers));
    }
}
