//! The request to a worker: the task, the call and the numbered rows, each inside delimiter tags.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use super::prompts;
use super::secrets::{MaskedText, mask_secrets};
use crate::config::Settings;
use crate::extract::Span;
use crate::extract::document::Document;
use crate::extract::excerpt::ParsedResult;
use crate::extract::selection::Selection;
use crate::text;

const MAX_ARGUMENTS_BYTES: usize = 4096;
const MAX_INTENT_BYTES: usize = 1000;
/// A shorter run of duplicate rows saves too little to be replaced by a summary line.
const MIN_COLLAPSED_ROWS: usize = 4;

/// Matches any text that a model might interpret as one of the delimiter tags.
static DELIMITER_TAG_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)<([\s/]*(?:PARENT_TASK|TOOL_CALL|TOOL_RESULT))").expect("a valid pattern"));

/// A worker's two messages.
pub struct WorkerPayload {
    /// The system prompt.
    pub system: String,
    /// The user message, at most `payload.maxBytes` long.
    pub prompt: String,
}

/// The rows that a worker references. A `read` keeps the file's line numbers; in other results each chunk of a long
/// line has its own number.
pub struct NumberedRows {
    row_offsets: Vec<u32>,
    first_number: usize,
}

impl NumberedRows {
    /// Splits `document` into numbered rows.
    pub fn from_document(document: &Document) -> Self {
        Self { row_offsets: document.compute_row_offsets(), first_number: document.get_line_number(0) }
    }

    /// Returns the range of valid row numbers.
    pub fn get_number_range(&self) -> Span {
        self.first_number..self.first_number + self.row_offsets.len() - 1
    }

    /// Returns the byte span of the row with `number`.
    pub fn get_row_span(&self, number: usize) -> Span {
        self.row_offsets[number - self.first_number] as usize..self.row_offsets[number - self.first_number + 1] as usize
    }
}

impl WorkerPayload {
    /// Builds the request for `parsed_result` with the prompt profile `profile`, for an excerpt of `budget` bytes.
    pub fn new(parsed_result: &ParsedResult, settings: &Settings, profile: &str, budget: usize) -> Self {
        let bundled_job = prompts::BUNDLED_PROFILES.iter().find(|(name, _)| *name == profile).map(|(_, job)| *job);
        let job = settings.prompts.get(profile).map(String::as_str).or(bundled_job).unwrap_or_default();
        let rows = NumberedRows::from_document(parsed_result.document);
        let max_row_count = rows.get_number_range().len() * budget / parsed_result.document.text.len().max(1) * 2 / 3;

        let max_bytes = settings.payload.max_bytes;
        let call = &parsed_result.request.call;
        let arguments =
            sanitize_text(&format!("{} {}", call.tool, call.arguments), MAX_ARGUMENTS_BYTES.min(max_bytes / 8));
        let task = format_task(parsed_result, settings, max_bytes / 4);
        let prefix =
            format!("<PARENT_TASK>\n{task}\n</PARENT_TASK>\n<TOOL_CALL>\n{arguments}\n</TOOL_CALL>\n<TOOL_RESULT>\n");
        let suffix = "</TOOL_RESULT>";
        let formatted_rows =
            format_rows_within_limit(parsed_result, &rows, max_bytes.saturating_sub(prefix.len() + suffix.len()));
        Self {
            system: prompts::build_system_prompt(job, max_row_count.max(5)),
            prompt: prefix + &formatted_rows + suffix,
        }
    }
}

fn format_task(parsed_result: &ParsedResult, settings: &Settings, max_bytes: usize) -> String {
    let request = parsed_result.request;
    let max_bytes = max_bytes.min(settings.context.max_parent_context_bytes);
    let intent = sanitize_text(&request.intent, MAX_INTENT_BYTES.min(max_bytes / 4));
    let intent = if intent.is_empty() { intent } else { format!("\n\nThe agent, just before the call: {intent}") };
    let task = sanitize_text(&request.task, max_bytes.saturating_sub(intent.len())) + &intent;
    if task.is_empty() || !settings.context.include_last_user_message { "(not available)".to_owned() } else { task }
}

/// Returns `data` with credentials masked and delimiter tags escaped, in at most `max_bytes`. Masking precedes
/// truncation, since a truncated secret would not be recognised.
fn sanitize_text(data: &str, max_bytes: usize) -> String {
    let sanitized = escape_delimiter_tags(&mask_secrets(text::take_prefix(data.trim(), 2 * max_bytes + 4096)));
    if sanitized.len() <= max_bytes {
        sanitized
    } else {
        format!("{}…", text::take_prefix(&sanitized, max_bytes.saturating_sub('…'.len_utf8())))
    }
}

fn escape_delimiter_tags(data: &str) -> String {
    DELIMITER_TAG_PATTERN.replace_all(data, "&lt;$1").into_owned()
}

/// Formats all `rows` if they fit in `max_bytes`, and otherwise as many as fit, selected by native ranking.
fn format_rows_within_limit(parsed_result: &ParsedResult, rows: &NumberedRows, max_bytes: usize) -> String {
    let document = parsed_result.document;
    let masked_text = MaskedText::new(&document.plain);
    let mut text = format_rows(document, rows, &masked_text, max_bytes, |_| true);
    let mut budget = max_bytes;
    while text.len() > max_bytes && budget > 0 {
        let mut selection = Selection::new(document, budget);
        parsed_result.select_native_spans(&mut selection);
        // A worker is used because native ranking may be wrong, so the remaining budget is filled with other rows.
        parsed_result.select_head_and_tail(&mut selection);
        text = format_rows(document, rows, &masked_text, usize::MAX, |row| selection.is_any_shown(row));
        // Row numbers and full rows use more bytes than the selection counted.
        budget = budget.min(budget * max_bytes / text.len().max(1)) * 97 / 100;
    }
    text::take_prefix(&text, max_bytes).to_owned()
}

/// Formats the `rows` that `is_sent` accepts, collapsing duplicates. Stops once the output exceeds `max_bytes`.
fn format_rows(
    document: &Document,
    rows: &NumberedRows,
    masked_text: &MaskedText,
    max_bytes: usize,
    is_sent: impl Fn(Span) -> bool,
) -> String {
    let get_row_text = |number: usize| document.plain[rows.get_row_span(number)].trim_ascii();
    let mut output = String::new();
    let (mut number, end) = (rows.get_number_range().start, rows.get_number_range().end);
    while number < end && output.len() <= max_bytes {
        let unsent_count = (number..end).take_while(|&next_number| !is_sent(rows.get_row_span(next_number))).count();
        if unsent_count > 0 {
            let _ = writeln!(output, "({number}-{} not sent)", number + unsent_count - 1);
            number += unsent_count;
            continue;
        }
        let row = rows.get_row_span(number);
        let start = row.start.max(document.get_content_offset(document.find_line_index(row.start)));
        let _ = write!(output, "{number}: ");
        masked_text
            .write_masked_span(start..start + document.plain[start..row.end].trim_ascii_end().len(), &mut output);
        output.push('\n');
        let duplicate_count =
            (number + 1..end).take_while(|&next_number| get_row_text(next_number) == get_row_text(number)).count();
        if duplicate_count >= MIN_COLLAPSED_ROWS {
            let _ = writeln!(output, "({}-{} repeat that row)", number + 1, number + duplicate_count);
            number += duplicate_count;
        }
        number += 1;
    }
    escape_delimiter_tags(&output)
}
