//! Tracks all content that the plugin has omitted in one conversation. The data persists across compactions.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::markers::Marker;
use crate::model::events::Seq;
use crate::model::id::ContentId;

/// The most recent omission of part of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OmittedFile {
    /// The id that `offload_recall` accepts for the omitted text.
    pub id: ContentId,
    /// Whether the file was displayed as an excerpt, and has since been neither modified nor removed by a compaction.
    pub is_fresh_excerpt: bool,
}

/// The origin of the content of a file that was written in full in this conversation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileAuthor {
    /// The model supplied the content in a tool call.
    Model,
    /// The content is program output, such as a log or a copy, so it can be regenerated.
    Program,
    /// The file was created by the model or a program, and has since been modified or moved.
    Mixed,
}

/// A tool result that the plugin shortened.
#[derive(Clone, Debug, PartialEq)]
pub struct OmittedResult {
    /// The tool that returned the result.
    pub tool: Arc<str>,
    /// The files that the result displayed.
    pub files: Vec<Arc<str>>,
    /// The events that contain the lines which its repeat markers refer to.
    pub source_seqs: Vec<Seq>,
}

/// The steps that a record replaces.
#[derive(Clone, Debug, PartialEq)]
pub struct FoldedSteps {
    /// The number of the first step.
    pub first_step: u32,
    /// The sequence numbers of the steps' original events.
    pub seqs: Vec<Seq>,
    /// The token count of the checkpoint that replaced the steps, including the host's frame.
    pub checkpoint_tokens: usize,
}

/// The markers that the model has received, and the content that they replace.
#[derive(Debug, Default, PartialEq)]
pub struct OmittedContent {
    /// The partly omitted files, by [`crate::text::paths`] key.
    pub files: FxHashMap<Arc<str>, OmittedFile>,
    /// The shortened results, by id.
    pub results: FxHashMap<ContentId, OmittedResult>,
    /// The steps of each fold, by record id.
    pub records: FxHashMap<ContentId, FoldedSteps>,
    /// The author of each file, by path key. A file that existed before the conversation has no entry.
    pub authors: FxHashMap<Arc<str>, FileAuthor>,
    /// Maps the hash of a marker's key to an index into `ids`.
    id_indices: FxHashMap<u32, u32>,
    ids: Vec<ContentId>,
}

fn hash_marker_key(marker: &Marker) -> u32 {
    xxh3_64(marker.key.as_bytes()) as u32
}

impl OmittedContent {
    /// Returns whether the model has never received a marker.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Registers `markers` as belonging to the plugin-generated text with `id`.
    pub fn add_markers<'t>(&mut self, id: ContentId, markers: impl Iterator<Item = Marker<'t>>) {
        self.id_indices.extend(markers.map(|marker| (hash_marker_key(&marker), self.ids.len() as u32)));
        self.ids.push(id);
    }

    /// Sets the author of `file` to [`FileAuthor::Mixed`] if it is currently `author`.
    pub fn mark_mixed_authorship(&mut self, file: &str, author: FileAuthor) {
        if let Some(current_author) = self.authors.get_mut(file).filter(|current_author| **current_author == author) {
            *current_author = FileAuthor::Mixed;
        }
    }

    /// Returns the sequence numbers of the events that a recall of `id` requires, or `None` if this conversation does
    /// not contain `id`.
    pub fn get_source_seqs(&self, id: ContentId) -> Option<&[Seq]> {
        let folded_steps = self.records.get(&id).map(|folded_steps| &*folded_steps.seqs);
        folded_steps.or_else(|| self.results.get(&id).map(|result| &*result.source_seqs))
    }

    /// Returns the id of the newest plugin-generated text that contained `marker`.
    pub fn find_marker_id(&self, marker: &Marker) -> Option<ContentId> {
        self.id_indices.get(&hash_marker_key(marker)).map(|&index| self.ids[index as usize])
    }
}
