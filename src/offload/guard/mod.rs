//! The write guard, which rejects calls that would destroy text that the plugin omitted from the model's context.
//!
//! [`writes`] determines the text that a call would write and the files that it would replace. A call is rejected if
//! that text contains one of the conversation's markers, or if [`visibility`] finds lines in a replaced file that are
//! not visible to the model.

mod file_system;
mod visibility;
mod writes;

pub use file_system::{FileSystem, LocalFileSystem};
use visibility::VisibleLines;
use writes::{ContentSource, FileReplacement, PlannedWrites};

use crate::conversation::visible_lines::{hash_line, split_lines};
use crate::conversation::{Conversation, FileAuthor};
use crate::harness::changes::FileContent;
use crate::harness::frame::{self, FrameFormat, ResultFrame};
use crate::harness::tools::RECALL_TOOL;
use crate::markers::{GapRange, Marker, MarkerKind, find_markers, format_guard_rejection};
use crate::model::events::ToolCall;
use crate::model::id::ContentId;
use crate::text::{self, paths};

const MAX_LISTED_RANGES: usize = 40;

/// The reason why a call must not run.
#[derive(Debug, PartialEq)]
pub struct WriteRejection {
    /// `gap-marker` or `unseen-lines`.
    pub reason: &'static str,
    /// The message for the model, including the call that retrieves the missing text.
    pub message: String,
}

/// Returns whether [`check_call`] could reject `call`. It performs no disk I/O, and is false for almost every call.
pub fn needs_check(conversation: &Conversation, call: &ToolCall) -> bool {
    !conversation.omitted.is_empty() && {
        let PlannedWrites { added_texts, replacements, .. } = PlannedWrites::from_call(conversation, call);
        !replacements.is_empty() || added_texts.iter().any(|text| find_markers(text).next().is_some())
    }
}

/// Returns a rejection if `call` would lose text. `is_nested` is true if a Code Mode program makes the call.
pub fn check_call(
    conversation: &Conversation,
    call: &ToolCall,
    is_nested: bool,
    file_system: &impl FileSystem,
) -> Option<WriteRejection> {
    let writes = PlannedWrites::from_call(conversation, call);
    let check_file = |replacement| check_replacement(conversation, replacement, is_nested, file_system);
    check_copied_markers(conversation, &writes, file_system).or_else(|| writes.replacements.iter().find_map(check_file))
}

fn check_copied_markers(
    conversation: &Conversation,
    writes: &PlannedWrites,
    file_system: &impl FileSystem,
) -> Option<WriteRejection> {
    let target_texts = std::cell::LazyCell::new(|| {
        writes.target_paths.iter().filter_map(|path| file_system.read_text(path)).collect::<Vec<_>>()
    });
    // A marker is legitimate if the target file already contains it, as this project's docs do, or a tool printed it.
    let is_quote = |text: &str, marker: &Marker| {
        let start = text[..marker.span.start].rfind('\n').map_or(0, |offset| offset + 1);
        let hash = hash_line(text[start..].split('\n').next().unwrap_or_default());
        let count_occurrences = |text: &str| find_markers(text).filter(|other| other.key == marker.key).count();
        target_texts.iter().any(|target_text| count_occurrences(target_text) >= count_occurrences(text))
            || conversation.visible_lines.sources().any(|source| source.has_line(hash))
    };
    let (text, marker, id) = writes.added_texts.iter().find_map(|text| {
        let mut known_markers =
            find_markers(text).filter_map(|marker| Some((conversation.omitted.find_marker_id(&marker)?, marker)));
        known_markers.find(|(_, marker)| !is_quote(text, marker)).map(|(id, marker)| (text, marker, id))
    })?;
    let (description, lines) = match marker.kind {
        MarkerKind::Gap(range) => ("a gap marker from an excerpt", range),
        MarkerKind::RecordLine(step_range) => ("from the record of folded steps", step_range),
        MarkerKind::Header => ("the header of an excerpt or a record", ""),
    };
    let (marker_text, recall_hint) = (&text[marker.span.clone()], format_recall_call(conversation, id, lines));
    let explanation = format!(
        "\"{marker_text}\" is {description}, and would replace the real text. Fetch that text with {recall_hint}, or use edit on lines that you have seen."
    );
    Some(WriteRejection { reason: "gap-marker", message: format_guard_rejection(&explanation) })
}

fn check_replacement(
    conversation: &Conversation,
    FileReplacement { path, new_content }: &FileReplacement,
    is_nested: bool,
    file_system: &impl FileSystem,
) -> Option<WriteRejection> {
    let omitted = &conversation.omitted;
    let path_key = paths::to_path_key(path);
    let is_alias = file_system.create_alias_matcher(&path_key);
    let is_target_file = |other_path: &str| is_alias(other_path) || paths::matches_glob(&path_key, other_path);
    let (_, omitted_file) = omitted
        .files
        .iter()
        .filter(|(file, _)| is_target_file(file))
        .max_by_key(|(_, omitted_file)| omitted_file.is_fresh_excerpt)?;
    let file_text = file_system.read_text(path)?;
    let visible_lines = VisibleLines::from_conversation(conversation, &is_target_file);
    let is_read_by_program = is_nested && conversation.get_program_read_files().iter().any(|file| is_target_file(file));
    // Lines that a program or a copy preserves are not lost, even if they are not visible to the model.
    let visible_lines = match new_content {
        // An earlier run's output may be replaced by that of the next.
        ContentSource::Call(FileContent::Output) | ContentSource::File(_)
            if omitted.authors.get(&*path_key) == Some(&FileAuthor::Program) =>
        {
            return None;
        }
        // A program that has read the file and does not reduce its line count performs an edit, like `sed -i`.
        ContentSource::Call(FileContent::Literal(text))
            if is_read_by_program && !conversation.is_literal_in_program(text) =>
        {
            if split_lines(text).count() >= split_lines(&file_text).count() {
                return None;
            }
            visible_lines.with_text(text)
        }
        ContentSource::Call(_) => visible_lines,
        // A source that does not exist yet is created by an earlier command in the script.
        ContentSource::File(source) => visible_lines.with_text(&file_system.read_text(source)?),
    };
    let missing_ranges = visible_lines.clone().find_missing_ranges(&file_text);
    let GapRange::Lines(first_missing_line, _) = *missing_ranges.first()? else { return None };

    // The file may be longer than the stored result, or may have changed since. A recall is then insufficient.
    let recall_hint = match file_system.load_original(omitted_file.id) {
        Some(original) if visible_lines.with_text(&original).find_missing_ranges(&file_text).is_empty() => {
            let lines = format_recall_ranges(&original, &file_text, &missing_ranges);
            format!(", or fetch the gaps with {}", format_recall_call(conversation, omitted_file.id, &lines))
        }
        Some(_) => format!(" to its end; {RECALL_TOOL} id={} does not have all of it", omitted_file.id),
        None => String::new(),
    };
    let visibility = if omitted_file.is_fresh_excerpt { "have seen only an excerpt" } else { "cannot see all" };
    let read_hint =
        if conversation.cost_meter.declares_recall() { "read it again" } else { "print the lines of tools.read" };
    let explanation = format!(
        "you {visibility} of {}, so replacing it would drop the rest. Use edit, or first {read_hint} with offset={first_missing_line}{recall_hint}.",
        text::take_suffix(path, 200)
    );
    Some(WriteRejection { reason: "unseen-lines", message: format_guard_rejection(&explanation) })
}

/// Formats `missing_ranges` as the `lines` argument of a recall. Returns an empty string, which requests everything,
/// unless `original` is a `read` result that has the same line numbers as `file_text`.
fn format_recall_ranges(original: &str, file_text: &str, missing_ranges: &[GapRange]) -> String {
    let ResultFrame { format, body } = ResultFrame::from_text(original);
    let mut rows = split_lines(&original[body]).map(frame::split_row);
    let is_unchanged = split_lines(file_text)
        .zip(1..)
        .all(|(line, line_number)| rows.next() == Some(Some((line_number, &frame::normalize_read_line(line)))));
    if format != FrameFormat::Read || !is_unchanged || missing_ranges.len() > MAX_LISTED_RANGES {
        return String::new();
    }
    missing_ranges.iter().map(GapRange::to_string).collect::<Vec<_>>().join(",")
}

/// Formats a call of `offload_recall` for the model. In Code Mode the program must print the result to make it visible.
fn format_recall_call(conversation: &Conversation, id: ContentId, lines: &str) -> String {
    match (conversation.cost_meter.declares_recall(), lines) {
        (true, "") => format!("{RECALL_TOOL} id={id}"),
        (true, _) => format!("{RECALL_TOOL} id={id} lines=\"{lines}\""),
        (false, "") => format!("console.log(await tools.{RECALL_TOOL}({{ id: \"{id}\" }}))"),
        (false, _) => format!("console.log(await tools.{RECALL_TOOL}({{ id: \"{id}\", lines: \"{lines}\" }}))"),
    }
}
