//! The harness-independent event model of a conversation.
//!
//! [`crate::harness`] parses session events into these types, and a [`crate::conversation::Conversation`] applies them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Model, TokenCounts};

/// The sequence number of an event in its session log.
pub type Seq = u64;
/// An upper bound on logged sequence numbers. Synthetic events of a replay are numbered from this value.
pub const MAX_SEQ: Seq = 1 << 48;

/// A session event.
#[derive(Clone, Debug)]
pub struct Event<'t> {
    /// The sequence number.
    pub seq: Seq,
    /// The Unix time in milliseconds.
    pub timestamp_ms: u64,
    /// The event type and its payload.
    pub kind: EventKind<'t>,
}

/// The type and payload of an [`Event`].
#[derive(Clone, Debug)]
pub enum EventKind<'t> {
    /// The session started.
    SessionStarted(SessionHeader),
    /// The preceding events were copied from the parent conversation of this branch.
    Branched,
    /// The working directory changed.
    DirectoryChanged(String),
    /// Subsequent requests use this model, system prompt and tool list.
    RequestHeaderChanged(RequestHeader),
    /// The model's context window is this number of tokens.
    ContextWindowChanged(usize),
    /// The user enabled or disabled the plugin for this conversation.
    PluginToggled {
        /// Whether the plugin is now disabled.
        is_disabled: bool,
    },
    /// A message was appended to the model's context.
    MessageAdded(Message<'t>),
    /// A message replaced the messages in an inclusive range of sequence numbers.
    MessagesReplaced(Seq, Seq, Message<'t>),
    /// A Code Mode program called a tool. Neither the call nor its result is in the model's context.
    NestedCall {
        /// The call of the underlying tool.
        call: ToolCall,
        /// The result text that a direct call would have returned to the model.
        text: Cow<'t, str>,
        /// Whether the call failed.
        is_error: bool,
    },
    /// A model generated a compaction summary with this token usage.
    SummaryGenerated(TokenCounts),
    /// The last tool result of a step has been logged.
    StepEnded,
}

/// The metadata at the start of a session log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SessionHeader {
    /// The session's id.
    pub id: String,
    /// The working directory.
    pub working_directory: String,
    /// Whether another agent started the session.
    pub is_subagent: bool,
    /// The version of the session log's format.
    pub log_format: u64,
    /// The number of leading events copied from a parent conversation, or 0 if the header does not specify it.
    pub inherited_event_count: u64,
}

/// The data that every request sends before the messages.
#[derive(Clone, Debug, Default)]
pub struct RequestHeader {
    /// The model that receives the request.
    pub model: Model,
    /// The system prompt. Empty if the harness logs it as a message.
    pub system_prompt: String,
    /// Each tool's name and its declaration as JSON.
    pub tools: Vec<(String, String)>,
}

impl RequestHeader {
    /// Returns whether the header declares a tool named `tool_name`.
    pub fn declares_tool(&self, tool_name: &str) -> bool {
        self.tools.iter().any(|(name, _)| name == tool_name)
    }
}

/// A message in the model's context.
#[derive(Clone, Debug)]
pub enum Message<'t> {
    /// A message written by the user.
    User(MessageContent<'t>),
    /// A message from another agent. On harness 0.4, a subagent receives its brief in this form.
    Relayed {
        /// The message with the host's introduction and instructions.
        content: MessageContent<'t>,
        /// The sender's own text.
        body: Cow<'t, str>,
    },
    /// The system prompt, or a later update of the prompt or the tool list.
    System(MessageContent<'t>),
    /// Instructions or a notification added by the harness or a plugin.
    Injected(MessageContent<'t>),
    /// An injected message that is relevant only briefly, such as the current time or a reminder.
    Transient(MessageContent<'t>),
    /// The message that a compaction or a fold inserted.
    Checkpoint(MessageContent<'t>),
    /// The model's response to one request.
    Assistant(AssistantMessage<'t>),
    /// The result of a tool call.
    ToolResult {
        /// The id of the tool call.
        call_id: Cow<'t, str>,
        /// The content that the model received.
        content: MessageContent<'t>,
        /// Whether the call failed.
        is_error: bool,
    },
}

impl<'t> Message<'t> {
    /// Returns the content of a message that is neither an assistant reply nor a tool result.
    pub fn get_input_content(&self) -> Option<&MessageContent<'t>> {
        match self {
            Self::User(content)
            | Self::Relayed { content, .. }
            | Self::System(content)
            | Self::Injected(content)
            | Self::Transient(content)
            | Self::Checkpoint(content) => Some(content),
            Self::Assistant(_) | Self::ToolResult { .. } => None,
        }
    }
}

/// The text and attachment count of a message.
#[derive(Clone, Debug, Default)]
pub struct MessageContent<'t> {
    /// The concatenated text blocks.
    pub text: Cow<'t, str>,
    /// The number of images and other attachments.
    pub attachment_count: usize,
}

impl<'t, Text: Into<Cow<'t, str>>> From<Text> for MessageContent<'t> {
    fn from(text: Text) -> Self {
        Self { text: text.into(), attachment_count: 0 }
    }
}

/// The model's response to one request.
#[derive(Clone, Debug, Default)]
pub struct AssistantMessage<'t> {
    /// The visible text.
    pub text: Cow<'t, str>,
    /// The token count of the reasoning, which later requests also include.
    pub reasoning_tokens: usize,
    /// The tool calls in the response.
    pub calls: Vec<ToolCallBlock>,
    /// The token usage of the request, if the provider reported it.
    pub usage: Option<TokenCounts>,
}

/// A tool name and its arguments.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct ToolCall {
    /// The name of the underlying tool.
    pub tool: String,
    /// The unvalidated arguments that the model passed.
    #[serde(default)]
    pub arguments: Value,
}

/// A tool call in an assistant message.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolCallBlock {
    /// The call id, which the tool result refers to.
    pub id: String,
    /// The call of the underlying tool. A `lean_call` wrapper is removed.
    pub call: ToolCall,
    /// The token count of the call in the context.
    pub token_count: usize,
}
