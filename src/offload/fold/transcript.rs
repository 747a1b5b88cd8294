//! Renders folded steps as one text for `offload_recall`. They are read from the session log, which retains them.

use std::fmt::Write;

use crate::model::events::{Message, ToolCallBlock};
use crate::text::Span;

/// The full text of a range of steps.
#[derive(Default)]
pub struct Transcript {
    /// For each step, a numbered title, the assistant text, and each call with its result.
    pub text: String,
    /// The positions of the steps in `text`.
    pub step_index: StepIndex,
}

/// The positions of the steps in a transcript.
#[derive(Default)]
pub struct StepIndex {
    /// The number of the first step.
    pub first_step: usize,
    /// The byte offset of each step, followed by the length of the text.
    pub start_offsets: Vec<usize>,
    /// The byte ranges of the title lines of steps and calls, in order. Each other line belongs to the preceding title.
    pub title_ranges: Vec<Span>,
}

impl Transcript {
    /// Builds the transcript of `messages`, which start with the assistant message of step `first_step`.
    pub fn from_messages<'t>(first_step: usize, messages: impl IntoIterator<Item = Message<'t>>) -> Self {
        let mut transcript = Self { step_index: StepIndex { first_step, ..StepIndex::default() }, ..Self::default() };
        let mut calls: Vec<ToolCallBlock> = Vec::new();
        let mut step = first_step;
        for message in messages {
            match message {
                Message::Assistant(assistant_message) => {
                    step = first_step + transcript.step_index.start_offsets.len();
                    transcript.step_index.start_offsets.push(transcript.text.len());
                    transcript.append_section(&format!("step {step}"), &assistant_message.text);
                    calls = assistant_message.calls;
                }
                Message::ToolResult { call_id, content, .. } => {
                    let Some(index) = calls.iter().position(|block| block.id == call_id) else { continue };
                    let call = calls.remove(index).call;
                    transcript.append_section(&format!("step {step} calls {}", call.tool), &call.arguments.to_string());
                    let attachment_notice =
                        if content.attachment_count > 0 { ", with an image that a recall cannot show" } else { "" };
                    transcript.append_section(
                        &format!("step {step} gets from {}{attachment_notice}", call.tool),
                        &content.text,
                    );
                }
                _ => {}
            }
        }
        transcript.step_index.start_offsets.push(transcript.text.len());
        transcript
    }

    fn append_section(&mut self, title: &str, text: &str) {
        let start = self.text.len();
        let _ = writeln!(self.text, "=== {title} ===");
        self.step_index.title_ranges.push(start..self.text.len());
        self.text.extend([text, if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }]);
    }
}
