//! Determines a result's eligibility and route from the config and the call, without parsing the result's lines.

use crate::config::{RoutingMode, RoutingRule, RuleAction, Settings, Strategy};
use crate::conversation::Conversation;
use crate::extract::{InputLimit, MAX_RESULT_BYTES};
use crate::harness::tools::{self, ToolAction};
use crate::markers;
use crate::model::events::ToolCall;
use crate::text::patterns::{PatternError, ToolPatterns};
use crate::text::tokens;

/// For this many steps, a call counts as the model's reaction to a shrunk result or a failed edit.
pub const RECENT_STEPS: u32 = 20;

/// The reason that a result is passed through unmodified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum SkipReason {
    /// The call failed.
    ToolError,
    /// The result is a recall, a tool lookup, or already an excerpt.
    Recall,
    /// The tool is in `routing.deny`.
    ToolDenied,
    /// The tool is not in `routing.allow`.
    ToolNotAllowed,
    /// The result has an image or another non-text block, or no blocks.
    NonTextResult,
    /// The result exceeds 64 MiB or another size limit.
    PayloadTooLarge,
    /// The result is JSON with a nesting depth over 128.
    NestingTooDeep,
    /// The result is below both size thresholds.
    BelowThreshold,
    /// The user has disabled the plugin for the conversation.
    SwitchedOff,
    /// The model requested a line range of a file.
    WindowedRead,
    /// The model repeated a call whose result was shrunk, and the output is identical.
    RepeatedCall,
    /// The model reads a file that it has just failed to edit, or was not allowed to replace.
    FailedEdit,
    /// The result comes from a spill file or from the plugin's store.
    SpillFile,
    /// The result contains instructions, which must be read in full.
    InstructionFile,
    /// The agent could not recall omitted text.
    NoRecallTool,
    /// The matching rule has the action `passthrough`.
    RulePassthrough,
    /// Neither the task nor the assistant's intent is substantive.
    NoTask,
    /// The task needs all of the text.
    NeedsWholeText,
    /// The result is the output of a command, and not a log.
    NotALog,
    /// The native excerpt is not confident, and no worker is allowed or cost-effective.
    NotConfident,
    /// No excerpt within the limits achieves the required reduction.
    NotSmaller,
    /// The expected cost of a recall exceeds the excerpt's saving.
    WouldNotPay,
    /// The worker did not start, or answered that the task requires the full text.
    WorkerKeptAll,
}

impl From<InputLimit> for SkipReason {
    fn from(limit: InputLimit) -> Self {
        match limit {
            InputLimit::Size | InputLimit::Lines | InputLimit::Values => Self::PayloadTooLarge,
            InputLimit::Nesting => Self::NestingTooDeep,
        }
    }
}

impl SkipReason {
    /// Returns whether the reason rules out only an excerpt, and still allows omitting repeats and a spill replacement.
    fn blocks_only_excerpts(self) -> bool {
        matches!(self, Self::ToolNotAllowed | Self::BelowThreshold | Self::WindowedRead)
    }
}

/// The metadata of a tool result that has not yet been sent to the model.
#[derive(Default)]
pub struct ToolResultInput {
    /// The call of the underlying tool.
    pub call: ToolCall,
    /// The size of the text that the model would receive. The original may continue with text that the tool withholds.
    pub visible_bytes: usize,
    /// Whether the call failed.
    pub is_error: bool,
    /// Whether the harness has already truncated the result to its head and tail, which happens only in a replay.
    pub was_truncated: bool,
    /// Whether the result has a block that is not text.
    pub has_non_text_blocks: bool,
    /// Whether the agent lacks `offload_recall`.
    pub lacks_recall_tool: bool,
    /// Whether the user has disabled the plugin for the conversation.
    pub is_disabled: bool,
    /// The provider's flash model, if it has one.
    pub flash_model: Option<String>,
}

/// How a result is to be shrunk.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// The id of the rule that matched.
    pub rule: String,
    /// Whether native ranking or a worker selects the lines.
    pub strategy: Strategy,
    /// The name of the worker.
    pub worker: String,
    /// The name of the worker's prompt.
    pub prompt: String,
}

/// The compiled patterns of [`Settings`].
pub struct Router {
    allow: ToolPatterns,
    deny: ToolPatterns,
    rule_patterns: Vec<ToolPatterns>,
}

impl Router {
    /// Compiles the tool patterns of `settings`. Fails if a pattern is not a valid glob.
    pub fn new(settings: &Settings) -> Result<Self, PatternError> {
        let routing = &settings.routing;
        let rule_patterns =
            routing.rules.iter().map(|rule| ToolPatterns::new(&rule.matcher.tools)).collect::<Result<_, _>>()?;
        Ok(Self { allow: ToolPatterns::new(&routing.allow)?, deny: ToolPatterns::new(&routing.deny)?, rule_patterns })
    }

    /// Returns the first reason not to shrink `text`. `Ok(Some(_))` rules out only an excerpt; `Err(_)` rules out every
    /// replacement.
    pub fn check_eligibility(
        &self,
        settings: &Settings,
        conversation: &Conversation,
        input: &ToolResultInput,
        text: &str,
    ) -> Result<Option<SkipReason>, SkipReason> {
        let call = &input.call;
        let routing = &settings.routing;
        let min_token_count = routing.thresholds.min_estimated_tokens;
        let is_large = text.len() >= routing.thresholds.min_bytes
            || (text.len() >= min_token_count && tokens::estimate_tokens(text) >= min_token_count);
        let is_passthrough_rule =
            self.find_rule(settings, input).is_some_and(|(_, rule)| rule.action == RuleAction::Passthrough);
        let skip_conditions = [
            (input.is_error, SkipReason::ToolError),
            (
                tools::is_recall_or_lookup(call) || markers::is_excerpt(text) || markers::is_refusal(text),
                SkipReason::Recall,
            ),
            (self.deny.matches(&call.tool), SkipReason::ToolDenied),
            (routing.mode == RoutingMode::Allowlist && !self.allow.matches(&call.tool), SkipReason::ToolNotAllowed),
            (input.has_non_text_blocks, SkipReason::NonTextResult),
            (input.visible_bytes > MAX_RESULT_BYTES, SkipReason::PayloadTooLarge),
            (!is_large, SkipReason::BelowThreshold),
            (input.is_disabled, SkipReason::SwitchedOff),
            (matches!(tools::classify_call(call), ToolAction::Read { is_partial: true, .. }), SkipReason::WindowedRead),
            // After a failed edit or a rejected write, the model needs the full text of the file.
            (conversation.follows_failed_change(call, RECENT_STEPS), SkipReason::FailedEdit),
            (tools::reads_spill(call), SkipReason::SpillFile),
            (tools::reads_instructions(call), SkipReason::InstructionFile),
            (input.lacks_recall_tool, SkipReason::NoRecallTool),
            (is_passthrough_rule, SkipReason::RulePassthrough),
        ];
        let mut applicable_reasons =
            skip_conditions.into_iter().filter_map(|(applies, reason)| applies.then_some(reason)).peekable();
        match applicable_reasons.peek().copied() {
            Some(first_reason) if !applicable_reasons.all(SkipReason::blocks_only_excerpts) => Err(first_reason),
            first_reason => Ok(first_reason),
        }
    }

    fn find_rule<'s>(&self, settings: &'s Settings, input: &ToolResultInput) -> Option<(usize, &'s RoutingRule)> {
        settings.routing.rules.iter().enumerate().find(|&(index, rule)| {
            (rule.matcher.tools.is_empty() || self.rule_patterns[index].matches(&input.call.tool))
                && input.visible_bytes >= rule.matcher.min_bytes.unwrap_or(0)
        })
    }

    /// Returns the strategy, the worker and the prompt that `settings` specifies for `input`.
    pub fn resolve_route(&self, settings: &Settings, input: &ToolResultInput) -> Route {
        let prompt = tools::get_default_prompt(&input.call.tool);
        let Some((index, rule)) = self.find_rule(settings, input) else {
            let rule = if prompt == "generic" { "default".to_owned() } else { format!("built-in:{prompt}") };
            return Route {
                rule,
                strategy: settings.strategy,
                worker: settings.default_worker.clone(),
                prompt: prompt.to_owned(),
            };
        };
        let strategy = match rule.strategy.unwrap_or(settings.strategy) {
            Strategy::Auto if rule.worker.is_some() || rule.prompt.is_some() => Strategy::Worker,
            strategy => strategy,
        };
        Route {
            rule: rule.id.clone().unwrap_or_else(|| format!("rule-{}", index + 1)),
            strategy,
            worker: rule.worker.as_ref().unwrap_or(&settings.default_worker).clone(),
            prompt: rule.prompt.as_deref().unwrap_or(prompt).to_owned(),
        }
    }
}
