//! This plugin as the [`Policy`] of a replay. It makes its decisions with the same code as the live plugin.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::Policy;
use crate::config::Settings;
use crate::conversation::Conversation;
use crate::harness::tools::{LOOKUP_TOOL, RECALL_TOOL};
use crate::harness::{compaction, frame};
use crate::model::events::{Message, MessageContent, RequestHeader, Seq, ToolCall, ToolCallBlock};
use crate::offload::fold;
use crate::offload::pipeline::{Pipeline, ResultDecision, WorkerResponse};
use crate::offload::routing::ToolResultInput;
use crate::schemas;
use crate::schemas::ToolDefinition;
use crate::text::patterns::PatternError;

/// The config of both plugin entries.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReplayConfig {
    results: Settings,
    /// `None` if the `lean-mode` entry is disabled.
    lean: Option<schemas::LeanOptions>,
    /// The declaration of `offload_recall`.
    recall_tool: serde_json::Value,
}

/// A compiled [`ReplayConfig`].
pub struct ReplaySetup {
    /// The pipeline of the result plugin entry.
    pub pipeline: Pipeline,
    lean: Option<schemas::LeanOptions>,
    recall_tool: String,
}

/// An error in compiling a [`ReplayConfig`].
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub enum ReplaySetupError {
    /// The JSON does not match the structure that Node produces.
    Shape(#[from] serde_json::Error),
    /// A tool pattern is not a glob.
    Pattern(#[from] PatternError),
}

impl ReplaySetup {
    /// Compiles `{ results, lean, recallTool }`.
    pub fn new(json: &str) -> Result<Self, ReplaySetupError> {
        let ReplayConfig { results, lean, recall_tool } = serde_json::from_str(json)?;
        Ok(Self { pipeline: Pipeline::new(results)?, lean, recall_tool: recall_tool.to_string() })
    }
}

/// The plugin's policy for one conversation. No worker runs, so results that need a worker pass through unmodified.
pub struct PluginPolicy<'s> {
    setup: &'s ReplaySetup,
    lean: Option<schemas::LeanOptions>,
    /// The declaration of each deferred tool, by its name.
    deferred: FxHashMap<String, String>,
}

impl<'s> PluginPolicy<'s> {
    /// Creates the policy for `setup`.
    pub fn new(setup: &'s ReplaySetup) -> Self {
        Self { setup, lean: setup.lean.clone(), deferred: FxHashMap::default() }
    }

    /// Marks the tools in `names` as familiar: called so often that they stay declared.
    pub fn with_familiar(mut self, names: &[String]) -> Self {
        self.lean.iter_mut().for_each(|options| options.familiar = names.to_vec());
        self
    }

    fn project_header(&mut self, header: &RequestHeader) -> Option<RequestHeader> {
        let tools: Vec<ToolDefinition> = header.tools.iter().map(|(_, json)| ToolDefinition::new(json)).collect();
        let projection = schemas::shrink_tools(&tools, self.lean.as_ref()?).ok()?;
        let deferred: FxHashSet<&String> = projection.deferred_names.iter().collect();
        self.deferred = header.tools.iter().filter(|(name, _)| deferred.contains(name)).cloned().collect();
        Some(RequestHeader {
            model: header.model.clone(),
            system_prompt: header.system_prompt.clone() + &projection.catalog,
            tools: projection.tools.iter().map(|json| (ToolDefinition::new(json).name, json.to_string())).collect(),
        })
    }
}

impl Policy for PluginPolicy<'_> {
    fn transform_header(&mut self, header: &RequestHeader) -> RequestHeader {
        let mut header = self.project_header(header).unwrap_or_else(|| header.clone());
        header.tools.retain(|(name, _)| name != RECALL_TOOL);
        header.tools.push((RECALL_TOOL.to_owned(), self.setup.recall_tool.clone()));
        header
    }

    fn shrink_result(
        &mut self,
        conversation: &Conversation,
        call: &ToolCall,
        content: &MessageContent,
        is_error: bool,
    ) -> Option<String> {
        let pipeline = &self.setup.pipeline;
        let text = &*content.text;
        let input = ToolResultInput {
            call: call.clone(),
            visible_bytes: text.len(),
            is_error,
            was_truncated: frame::is_truncated_by_host(text),
            has_non_text_blocks: content.attachment_count > 0,
            ..ToolResultInput::default()
        };
        let mut job = pipeline.create_job(conversation, input, text).ok()?;
        if !pipeline.settings.enabled {
            return None;
        }
        match job.decide_replacement(&pipeline.settings, text, |_| WorkerResponse::Cancelled) {
            ResultDecision::Replace(replacement) => Some(replacement.text),
            _ => None,
        }
    }

    fn plan_replacements(&mut self, conversation: &Conversation, time_ms: u64) -> Vec<(Seq, Seq, Message<'static>)> {
        let folds = fold::plan_folds(conversation, &self.setup.pipeline.settings, time_ms).into_iter();
        folds
            .map(|fold| {
                (fold.first_seq, fold.last_seq, Message::Checkpoint(compaction::build_checkpoint(&fold.record).into()))
            })
            .collect()
    }

    fn get_prerequisite_call(
        &mut self,
        conversation: &Conversation,
        calls: &[ToolCallBlock],
    ) -> Option<(ToolCall, String)> {
        let deferred = calls.iter().filter_map(|call_block| self.deferred.get(&call_block.call.tool));
        let definitions = deferred.map(|json| schemas::format_definitions(&[ToolDefinition::new(json)]));
        let unread_definitions: BTreeSet<String> =
            definitions.filter(|definition| !conversation.is_text_visible(definition)).collect();
        let build_lookup_call = || ToolCall { tool: LOOKUP_TOOL.to_owned(), ..ToolCall::default() };
        (!unread_definitions.is_empty()).then(|| (build_lookup_call(), Vec::from_iter(unread_definitions).join("\n")))
    }
}
