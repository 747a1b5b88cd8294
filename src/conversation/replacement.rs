//! Applies the events that replace messages in the context: prunings, compactions and folds.

use super::visible_lines::SourceOrigin;
use super::{Conversation, FoldedSteps, MessageNode, MessageRole, OmittedFile};
use crate::cost::MessageCost;
use crate::markers::{self, RecordLabel, find_markers};
use crate::model::events::{Message, Seq};
use crate::model::id::ContentId;
use crate::text::Span;

impl Conversation {
    /// Replaces the nodes in `message_range` with `message`, for a pruning, a compaction or a fold.
    pub(super) fn replace_messages(&mut self, message_range: Span, seq: Seq, message: &Message) {
        let message_cost = MessageCost::from_message(seq, message);
        if let Message::ToolResult { content, .. } = message
            && message_range.len() == 1
        {
            if self.step_state.record_pruning() {
                self.cost_meter.prune_baseline();
            }
            self.cost_meter.replace_messages(message_range.clone(), message_cost);
            return self.apply_pruning(message_range.start, seq, &content.text);
        }
        let replaced_steps = [self.nodes[message_range.start].step, self.nodes[message_range.end - 1].step];
        let record = message.get_input_content().and_then(|content| {
            let is_known = |id| self.omitted.records.contains_key(&id);
            Some((RecordLabel::find_new_id(&content.text, replaced_steps, is_known)?, content))
        });
        let is_checkpoint = record.is_some() || matches!(message, Message::Checkpoint(_));
        let role = if is_checkpoint { MessageRole::Checkpoint } else { MessageRole::Pinned };
        let node = MessageNode { original_seq: seq, step: self.nodes[message_range.end - 1].step, role };
        let removed_nodes: Vec<MessageNode> = self.nodes.splice(message_range.clone(), [node]).collect();
        for source_id in removed_nodes
            .iter()
            .filter_map(MessageNode::as_tool_result)
            .flat_map(|result| [result.output_source, result.written_source])
            .flatten()
        {
            self.visible_lines.remove_source(source_id);
        }
        match record {
            Some((id, content)) => {
                self.apply_fold(id, &content.text, message_cost.token_count, &removed_nodes);
                self.cost_meter.fold_messages(message_range, message_cost);
            }
            None => {
                self.cost_meter.replace_messages(message_range, message_cost);
                self.apply_compaction(&removed_nodes);
            }
        }
        self.visible_lines.remove_stale_anchors();
    }

    /// Clears `is_fresh_excerpt` for the files excerpted in `removed_nodes`. The baseline would also have removed those
    /// results, so reading such a file again does not count as a recall.
    fn apply_compaction(&mut self, removed_nodes: &[MessageNode]) {
        for result in removed_nodes.iter().filter_map(MessageNode::as_tool_result) {
            for file in &result.files {
                if let Some(omitted_file) = self.omitted.files.get_mut(file)
                    && result.excerpt_header.is_some_and(|header| header.id == omitted_file.id)
                {
                    omitted_file.is_fresh_excerpt = false;
                }
            }
        }
    }

    /// Registers the steps in `folded_nodes`, and the files that they displayed or wrote, as omitted under `id`.
    fn apply_fold(&mut self, id: ContentId, record: &str, checkpoint_tokens: usize, folded_nodes: &[MessageNode]) {
        self.omitted.add_markers(id, find_markers(record));
        for result in folded_nodes.iter().filter_map(MessageNode::as_tool_result) {
            // A command that wrote only one line is visible in the record itself.
            let written_files = result
                .written_texts
                .iter()
                .filter(|written_text| written_text.line_hashes.len() > 1)
                .flat_map(|written_text| &written_text.files);
            let omitted_file = OmittedFile { id, is_fresh_excerpt: false };
            self.omitted
                .files
                .extend(result.files.iter().chain(written_files).map(|file| (file.clone(), omitted_file)));
        }
        let iterate_step_nodes = || folded_nodes.iter().filter(|node| node.role != MessageRole::Transient);
        let first_step = iterate_step_nodes().next().map_or(0, |node| node.step);
        let seqs = iterate_step_nodes().map(|node| node.original_seq).collect();
        self.omitted.records.insert(id, FoldedSteps { first_step, seqs, checkpoint_tokens });
    }

    /// Re-indexes the result at `index`, which the pruner has truncated to `text`.
    fn apply_pruning(&mut self, index: usize, seq: Seq, text: &str) {
        let MessageRole::ToolResult(result) = &mut self.nodes[index].role else { return };
        let origin = result
            .output_source
            .and_then(|id| self.visible_lines.remove_source(id))
            .map(|source| SourceOrigin { seq, ..source.origin });
        result.character_count = text.chars().count();
        let has_markers = result.excerpt_header.is_some() || markers::parse_recalled_id(text).is_some();
        result.output_source = origin.map(|origin| self.visible_lines.add_source(text, origin, has_markers));
    }
}
