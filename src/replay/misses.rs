//! Predicts when the model would have had to fetch omitted content.
//!
//! A miss is a step whose calls reference something that an earlier call or result contained, and that is no longer in
//! the context: an identifier, or a line that an edit replaces. Only text that the model later wrote is detected, not
//! text that it only read, so the prediction is biased in favour of omission.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::harness::tools::{self, ToolAction};
use crate::model::events::{Event, EventKind, Message, Seq, ToolCall};
use crate::text;

const MIN_IDENTIFIER_BYTES: usize = 6;
const MIN_LINE_BYTES: usize = 20;
/// Fetches alternate between this many bytes around the missing reference and the full text.
const FETCHED_BYTES: usize = 3600;

/// An identifier or line that a call references, as an index into [`ReferenceTable::texts`].
type ReferenceId = u32;

/// All identifiers and lines that the calls of a conversation reference.
#[derive(Default)]
struct ReferenceTable<'r> {
    texts: Vec<&'r str>,
    identifiers: FxHashMap<&'r str, ReferenceId>,
    /// Keyed by suffix, since a result may prefix a line with a line number or a diff marker.
    lines: FxHashMap<&'r [u8], Vec<ReferenceId>>,
}

/// Calls `visit` with each word of `text` that has an underscore or an inner capital.
fn for_each_identifier<'t>(text: &'t str, mut visit: impl FnMut(&'t str)) {
    let bytes = text.as_bytes();
    let is_word_byte = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let is_identifier_marker =
        |previous: u8, byte: u8| (byte == b'_') | (byte.is_ascii_uppercase() & previous.is_ascii_lowercase());
    let mut word_end = 0;
    for block_start in (1..bytes.len()).step_by(16) {
        let block = &bytes[block_start - 1..bytes.len().min(block_start + 16)];
        // Branchless, so that it compiles to vector instructions. Most blocks contain no identifier marker.
        if !block
            .iter()
            .zip(&block[1..])
            .fold(false, |found, (&previous, &byte)| found | is_identifier_marker(previous, byte))
        {
            continue;
        }
        for offset in block_start..block_start + block.len() - 1 {
            if offset >= word_end && is_identifier_marker(bytes[offset - 1], bytes[offset]) {
                let word_start =
                    bytes[..offset].iter().rposition(|byte| !is_word_byte(byte)).map_or(0, |previous| previous + 1);
                word_end = offset + bytes[offset..].iter().take_while(|byte| is_word_byte(byte)).count();
                if word_end - word_start >= MIN_IDENTIFIER_BYTES {
                    visit(&text[word_start..word_end]);
                }
            }
        }
    }
}

fn get_line_suffix(line: &str) -> Option<&[u8]> {
    Some(line.as_bytes().last_chunk::<MIN_LINE_BYTES>()?)
}

fn get_replaced_lines(call: &ToolCall) -> Vec<&str> {
    match tools::classify_call(call) {
        ToolAction::Edit { old_text: old, .. } => old.lines().collect(),
        ToolAction::Patch(patch) => tools::parse_patch(patch).flat_map(|file| file.get_changed_lines('-')).collect(),
        _ => Vec::new(),
    }
}

impl<'r> ReferenceTable<'r> {
    /// Registers the references of `call`, and appends their ids to `used_references`.
    fn register_call(&mut self, call: &'r ToolCall, used_references: &mut Vec<ReferenceId>) {
        for line in get_replaced_lines(call).into_iter().map(str::trim) {
            let Some(bucket) = get_line_suffix(line).map(|suffix| self.lines.entry(suffix).or_default()) else {
                continue;
            };
            used_references.push(
                bucket.iter().copied().find(|&reference| self.texts[reference as usize] == line).unwrap_or_else(|| {
                    bucket.push(self.texts.len() as ReferenceId);
                    self.texts.push(line);
                    self.texts.len() as ReferenceId - 1
                }),
            );
        }
        for text in tools::collect_strings(&call.arguments) {
            for_each_identifier(text, |word| {
                used_references.push(*self.identifiers.entry(word).or_insert_with(|| {
                    self.texts.push(word);
                    self.texts.len() as ReferenceId - 1
                }));
            });
        }
    }

    /// Returns the ids of the references that `message` contains.
    fn find_in_message(&self, message: &Message) -> Vec<ReferenceId> {
        let mut contained = Vec::new();
        for text in get_message_texts(message) {
            for_each_identifier(text, |word| contained.extend(self.identifiers.get(word)));
            if self.lines.is_empty() {
                continue;
            }
            for line in crate::conversation::visible_lines::split_lines(text).map(str::trim_ascii_end) {
                let bucket = get_line_suffix(line).and_then(|suffix| self.lines.get(suffix)).into_iter().flatten();
                contained.extend(bucket.filter(|&&reference| line.ends_with(self.texts[reference as usize])));
            }
        }
        contained
    }
}

fn get_message_texts<'m>(message: &'m Message) -> Vec<&'m str> {
    match message {
        Message::Assistant(reply) => reply
            .calls
            .iter()
            .flat_map(|call_block| tools::collect_strings(&call_block.call.arguments))
            .chain([&*reply.text])
            .collect(),
        Message::User(content)
        | Message::Relayed { content, .. }
        | Message::System(content)
        | Message::Injected(content)
        | Message::Transient(content)
        | Message::Checkpoint(content)
        | Message::ToolResult { content, .. } => vec![&content.text],
    }
}

/// Tracks which references the recorded context contained, and which the replayed context contains.
pub struct MissDetector<'r, 't> {
    /// The recorded conversation.
    pub events: &'r [Event<'t>],
    references: ReferenceTable<'r>,
    /// The references of each reply's calls, keyed by the reply's event index.
    used_references: FxHashMap<usize, Vec<ReferenceId>>,
    /// For each reference, the index of the latest recorded event that contains it.
    source_event_indices: Vec<Option<usize>>,
    /// Events before this one were compacted out of the recorded context, so the model did not depend on them.
    compacted_before: Seq,
    /// The references in the latest recorded message, cached because the replayed message is usually identical.
    latest_recorded: Option<(Seq, usize, Vec<ReferenceId>)>,
    visible_references: FxHashMap<Seq, Vec<ReferenceId>>,
    /// For each reference, its number of occurrences in the replayed context.
    occurrence_counts: Vec<u32>,
    miss_count: usize,
}

fn get_message<'e, 't>(event: &'e Event<'t>) -> Option<&'e Message<'t>> {
    if let EventKind::MessageAdded(message) | EventKind::MessagesReplaced(.., message) = &event.kind {
        Some(message)
    } else {
        None
    }
}

fn get_result_bytes(message: &Message) -> usize {
    if let Message::ToolResult { content, .. } = message { content.text.len() } else { 0 }
}

impl<'r, 't> MissDetector<'r, 't> {
    pub fn from_events(events: &'r [Event<'t>]) -> Self {
        let mut references = ReferenceTable::default();
        let mut used_references = FxHashMap::<usize, Vec<ReferenceId>>::default();
        for (event_index, event) in events.iter().enumerate() {
            if let Some(Message::Assistant(reply)) = get_message(event) {
                reply.calls.iter().for_each(|call_block| {
                    references.register_call(&call_block.call, used_references.entry(event_index).or_default())
                });
            }
        }
        let source_event_indices = vec![None; references.texts.len()];
        let occurrence_counts = vec![0; references.texts.len()];
        Self {
            events,
            references,
            used_references,
            source_event_indices,
            compacted_before: 0,
            latest_recorded: None,
            visible_references: FxHashMap::default(),
            occurrence_counts,
            miss_count: 0,
        }
    }

    /// Applies the recorded event at `event_index`.
    pub fn apply_recorded_event(&mut self, event_index: usize) {
        let event = &self.events[event_index];
        if let EventKind::MessagesReplaced(_, last, Message::Checkpoint(_)) = event.kind {
            self.compacted_before = self.compacted_before.max(last + 1);
        }
        let Some(message) = get_message(event) else { return };
        let contained = self.references.find_in_message(message);
        contained.iter().for_each(|&reference| self.source_event_indices[reference as usize] = Some(event_index));
        self.latest_recorded = Some((event.seq, get_result_bytes(message), contained));
    }

    /// Applies `event` of the replayed conversation.
    pub fn apply_replayed_event(&mut self, event: &Event) {
        let Some(message) = get_message(event) else { return };
        let unchanged =
            self.latest_recorded.take_if(|(seq, size, _)| (*seq, *size) == (event.seq, get_result_bytes(message)));
        let contained = unchanged.map_or_else(|| self.references.find_in_message(message), |(.., contained)| contained);
        contained.iter().for_each(|&reference| self.occurrence_counts[reference as usize] += 1);
        self.visible_references.insert(event.seq, contained);
    }

    /// Removes the message `seq` from the replayed context.
    pub fn remove_message(&mut self, seq: Seq) {
        self.visible_references
            .remove(&seq)
            .into_iter()
            .flatten()
            .for_each(|reference| self.occurrence_counts[reference as usize] -= 1);
    }

    /// Returns the texts that the model would fetch, in `request_count` requests, before the reply at `event_index`.
    /// Usually empty.
    pub fn predict_fetches(&mut self, event_index: usize, request_count: u32) -> Vec<Cow<'r, str>> {
        let missed = self.used_references.get(&event_index).into_iter().flatten().find_map(|&reference| {
            if self.occurrence_counts[reference as usize] != 0 {
                return None;
            }
            let source_event = &self.events[self.source_event_indices[reference as usize]?];
            let reference = self.references.texts[reference as usize];
            let text =
                get_message_texts(get_message(source_event)?).into_iter().find(|text| text.contains(reference))?;
            (source_event.seq >= self.compacted_before).then_some((reference, text))
        });
        let Some((reference, text)) = missed else { return Vec::new() };
        let block_start =
            text::take_prefix(text, text.find(reference).unwrap_or(0).saturating_sub(FETCHED_BYTES / 2)).len();
        let alternatives = [text::take_prefix(&text[block_start..], FETCHED_BYTES), text];
        self.miss_count += 1;
        (0..request_count as usize)
            .map(|request_index| alternatives[(self.miss_count + request_index + 1) % 2].into())
            .collect()
    }
}
