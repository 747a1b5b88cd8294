//! Looks up the text for an id in the store or in a session log, and returns the requested part.

use super::fold::transcript::Transcript;
use super::recall::{RecallError, RecallRequest, recall_text};
use crate::conversation::FoldedSteps;
use crate::harness::tools::{self, ToolAction};
use crate::model::events::{Event, EventKind, Message};
use crate::model::id::ContentId;
use crate::store::{ContentStore, StoreError, StoredEntry};
use crate::text;

/// The reason why a recall failed. The message is returned to the model.
#[derive(Debug, thiserror::Error)]
pub enum RetrievalError {
    /// Nothing is stored under the id.
    #[error(
        "no original has the id {0:?}. Copy the id from the excerpt's first line; if it is right, the original was pruned, so call the tool again."
    )]
    UnknownId(String),
    /// The stored entry refers to a session log that has been deleted.
    #[error("the conversation that holds {0} has been deleted, so call the tool again.")]
    LogDeleted(ContentId),
    /// The stored file cannot be loaded.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The recall request is invalid.
    #[error(transparent)]
    Recall(#[from] RecallError),
}

/// The data that a session log contains for an id.
#[derive(Default)]
pub struct LoggedContent<'t> {
    /// The events listed by [`crate::conversation::OmittedContent::get_source_seqs`].
    pub events: Vec<Event<'t>>,
    /// The folded steps, if the id belongs to a record.
    pub folded_steps: Option<FoldedSteps>,
}

/// Returns the text for `request` and the name of the tool that produced it. The name is empty for folded steps.
pub fn serve_recall(
    store: &ContentStore,
    mut request: RecallRequest,
    logged: LoggedContent,
) -> Result<(String, String), RetrievalError> {
    let create_unknown_id_error = || RetrievalError::UnknownId(text::take_prefix(&request.id, 40).to_owned());
    let id = request.id.parse().map_err(|_| create_unknown_id_error())?;
    let messages = logged.events.into_iter().filter_map(|event| match event.kind {
        EventKind::MessageAdded(message) | EventKind::MessagesReplaced(.., message) => Some(message),
        _ => None,
    });
    if let Some(folded_steps) = logged.folded_steps {
        let Transcript { text, step_index: steps } =
            Transcript::from_messages(folded_steps.first_step as usize, messages);
        return Ok((recall_text(&text, Some(&steps), &request)?, String::new()));
    }
    let (header, stored) = store.load_entry(id)?.ok_or_else(create_unknown_id_error)?;
    let original = match stored {
        StoredEntry::Original(text) => Some(text),
        StoredEntry::Repeats(delta) => delta.reconstruct_original(
            &messages.collect::<Vec<_>>().iter().flat_map(get_repeatable_texts).collect::<Vec<_>>(),
        ),
        StoredEntry::Record => None,
    };
    request.call = header.call;
    Ok((recall_text(&original.ok_or(RetrievalError::LogDeleted(id))?, None, &request)?, request.call.tool))
}

/// Returns the texts in `message` that a later result can repeat.
fn get_repeatable_texts<'m>(message: &'m Message) -> Vec<&'m str> {
    let get_written_text = |action| if let ToolAction::Write { text, .. } = action { Some(text) } else { None };
    match message {
        Message::ToolResult { content, .. } => vec![&content.text],
        Message::Assistant(assistant_message) => assistant_message
            .calls
            .iter()
            .filter_map(|block| get_written_text(tools::classify_call(&block.call)))
            .collect(),
        _ => Vec::new(),
    }
}
