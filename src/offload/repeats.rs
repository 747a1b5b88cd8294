//! Replaces the lines of a result that are still visible to the model with a marker that references them.
//!
//! No copy of those lines is stored. A [`Delta`] references their source texts, which the session log retains.

use crate::conversation::Conversation;
use crate::conversation::visible_lines::{self, LineMatch, OriginKind, SourceOrigin, hash_line};
use crate::extract::Span;
use crate::extract::excerpt::ParsedResult;
use crate::harness::frame::{FrameFormat, ResultFrame, split_row};
use crate::markers::{GapRange, format_repeat_marker};
use crate::model::events::ToolCall;
use crate::store::{Delta, DeltaSegment};
use crate::text::paths;

/// A shorter run is shown: a marker would save few tokens and fragment the text.
pub const MIN_RUN_BYTES: usize = 300;
/// A larger result is not searched, since the search runs on the harness's main thread.
const MAX_SEARCHED_BYTES: usize = 512 << 10;

/// The lines of a result's body.
pub struct BodyLines<'t> {
    text: &'t str,
    /// The start offset of each line, followed by the end offset of the last line.
    line_offsets: Vec<usize>,
    /// The line number that the model sees for the first line.
    first_number: usize,
    is_numbered: bool,
}

impl<'t> BodyLines<'t> {
    /// Splits `text`. A last line without a newline is not counted, so it is always shown.
    pub fn from_text(text: &'t str) -> Self {
        let ResultFrame { format, body } = ResultFrame::from_text(text);
        let line_ends = memchr::memchr_iter(b'\n', text[body.clone()].as_bytes()).map(|offset| body.start + offset + 1);
        let line_offsets: Vec<usize> = [body.start].into_iter().chain(line_ends).collect();
        let first_row_number =
            if format == FrameFormat::Read { split_row(&text[body.clone()]).map(|(number, _)| number) } else { None };
        let first_number = first_row_number.unwrap_or_else(|| 1 + text[..body.start].matches('\n').count());
        Self { text, line_offsets, first_number, is_numbered: first_row_number.is_some() }
    }

    /// Returns the number of lines.
    pub fn line_count(&self) -> usize {
        self.line_offsets.len() - 1
    }

    /// Returns the byte span of the line range `lines`.
    pub fn get_span(&self, lines: &Span) -> Span {
        self.line_offsets[lines.start]..self.line_offsets[lines.end]
    }

    /// Returns the range of lines that overlap the byte span `span`.
    fn find_overlapping_lines(&self, span: &Span) -> Span {
        let end = self.line_offsets.partition_point(|&start| start < span.end).min(self.line_count());
        self.line_offsets.partition_point(|&start| start <= span.start).saturating_sub(1).min(end)..end
    }

    /// Returns the line at `index` without its number prefix, or `None` if the prefix is not the expected number.
    fn get_line_content(&self, index: usize) -> Option<&'t str> {
        let line = &self.text[self.line_offsets[index]..self.line_offsets[index + 1] - 1];
        if !self.is_numbered {
            return Some(line);
        }
        if line.starts_with([' ', '0']) {
            return None;
        }
        let (number, content) = split_row(line)?;
        (number == self.first_number + index).then_some(content)
    }
}

/// A run of lines that is visible to the model in an earlier text.
#[derive(Clone)]
pub struct Repeat {
    /// The index range of the run in the result's [`BodyLines`].
    pub lines: Span,
    origin: SourceOrigin,
    age_in_steps: u32,
    /// The hash of the earlier text that contains the run.
    digest: u64,
    /// The index of the run's first line in the earlier text.
    source_index: usize,
    /// The line number of the run's first line in the earlier text, if that text is numbered.
    source_line_number: Option<usize>,
    /// Whether the run reaches the start or the end of the result, and the earlier output has more lines there.
    is_partial: bool,
}

impl Repeat {
    /// Returns this repeat restricted to the subrange `lines`.
    fn slice_lines(&self, lines: Span) -> Self {
        let skipped_count = lines.start - self.lines.start;
        Self {
            lines,
            source_index: self.source_index + skipped_count,
            source_line_number: self.source_line_number.map(|number| number + skipped_count),
            ..self.clone()
        }
    }

    fn format_marker(&self, first_number: usize, is_numbered: bool) -> String {
        let get_address = |first: usize| GapRange::Lines(first, first + self.lines.len() - 1);
        let line_number = first_number + self.lines.start;
        let source_description = match (&self.origin.kind, self.source_line_number) {
            (OriginKind::Written, _) => format!("lines {} of your write", get_address(self.source_index + 1)),
            (OriginKind::Output(call), _) if self.is_partial => format!("only a part of the output of {call},"),
            (OriginKind::Output(call), _) => format!("in the output of {call},"),
            (_, Some(number)) if is_numbered && number == line_number => "you read".to_owned(),
            (_, Some(number)) if is_numbered => format!("lines {} that you read", get_address(number)),
            (_, number) => {
                let file = self.origin.files.first().map_or("a file", |file| paths::get_file_name(file));
                format!("lines {} of {file} that you read", get_address(number.unwrap_or(1)))
            }
        };
        format_repeat_marker(get_address(line_number), &source_description, self.age_in_steps)
    }
}

/// Returns the runs of `text`, the result of `call`, that are currently visible to the model in `conversation`.
pub fn find_repeats(conversation: &Conversation, call: &ToolCall, text: &str) -> Vec<Repeat> {
    if text.len() > MAX_SEARCHED_BYTES {
        return Vec::new();
    }
    let lines = BodyLines::from_text(text);
    let Some(hashes) =
        (0..lines.line_count()).map(|index| lines.get_line_content(index).map(hash_line)).collect::<Option<Vec<_>>>()
    else {
        return Vec::new();
    };
    // A file is compared only with itself: the model may edit it, and cannot use another file's lines for that.
    let read_files = conversation.is_file_read(call, text).then(|| conversation.get_displayed_files(call, &[], text));
    let is_eligible_origin = |origin: &SourceOrigin| {
        origin.kind != OriginKind::RecalledSteps
            && read_files.as_ref().is_none_or(|files| files.iter().any(|file| origin.files.contains(file)))
    };
    // A command's output may lack leading or trailing lines that the earlier output had. It has no line numbers that
    // would reveal this, so the marker must state it.
    let header_text = &text[..lines.line_offsets[0]];
    let footer_text = &text[lines.line_offsets[lines.line_count()]..];
    let is_partial = |run: &Span, source: &visible_lines::VisibleSource, source_index: usize| {
        let is_start_truncated = run.start == 0 && source_index > header_text.lines().count();
        let is_end_truncated = run.end == lines.line_count()
            && source.line_count() - source_index - run.len() > footer_text.lines().count();
        matches!(source.origin.kind, OriginKind::Output(_)) && (is_start_truncated || is_end_truncated)
    };
    let build_repeat = |LineMatch { line_range: lines, source, source_start_index: source_index }: LineMatch| Repeat {
        is_partial: is_partial(&lines, source, source_index),
        lines,
        origin: source.origin.clone(),
        age_in_steps: conversation.step - source.origin.step,
        digest: source.digest,
        source_index,
        source_line_number: source.get_line_number(source_index),
    };
    conversation
        .visible_lines
        .find_matches(&hashes, is_eligible_origin, |run| lines.get_span(run).len() >= MIN_RUN_BYTES)
        .into_iter()
        .map(build_repeat)
        .collect()
}

/// Returns the parts of `repeats` that may be omitted from `lines`. A change keeps one context line on either side and
/// its ancestors in `source`, such as its function's signature. A log keeps its failures and its summary.
pub fn narrow_repeats(repeats: &[Repeat], lines: &BodyLines, source: &ParsedResult) -> Vec<Repeat> {
    let mut is_shown = vec![true; lines.line_count()];
    for repeat in repeats {
        let start = repeat.lines.start + usize::from(repeat.lines.start > 0 || repeat.is_partial);
        let end = repeat.lines.end - usize::from(repeat.lines.end < lines.line_count() || repeat.is_partial);
        is_shown[start..end.max(start)].fill(false);
    }
    for status_line in source.content.get_status_lines() {
        is_shown[lines.find_overlapping_lines(&status_line)].fill(true);
    }
    let lines_after_gaps: Vec<usize> =
        (1..lines.line_count()).filter(|&line| is_shown[line] && !is_shown[line - 1]).collect();
    for line in lines_after_gaps {
        source.content.visit_ancestors(&lines.get_span(&(line..line + 1)), &mut |ancestor| {
            is_shown[lines.find_overlapping_lines(&ancestor)].fill(true)
        });
    }

    let mut narrowed_repeats = Vec::new();
    for repeat in repeats {
        let omitted_lines: Vec<usize> = repeat.lines.clone().filter(|&line| !is_shown[line]).collect();
        let runs = omitted_lines.chunk_by(|line, next| line + 1 == *next).map(|run| run[0]..run[run.len() - 1] + 1);
        narrowed_repeats.extend(
            runs.filter(|run| 2 * lines.get_span(run).len() >= MIN_RUN_BYTES).map(|run| repeat.slice_lines(run)),
        );
    }
    narrowed_repeats
}

/// Returns the text of `lines` with each of `repeats` replaced by a marker, and the delta of the original.
pub fn render_with_markers(lines: &BodyLines, repeats: &[Repeat]) -> (String, Delta) {
    let mut output = String::new();
    let mut segments = Vec::new();
    let mut previous_end = 0;
    for repeat in repeats {
        let span = lines.get_span(&repeat.lines);
        output.extend([
            &lines.text[previous_end..span.start],
            &repeat.format_marker(lines.first_number, lines.is_numbered),
        ]);
        segments.push(DeltaSegment::Text(lines.text[previous_end..span.start].to_owned()));
        segments.push(DeltaSegment::SourceLines {
            digest: repeat.digest,
            from: repeat.source_index,
            count: repeat.lines.len(),
            has_rows: repeat.source_line_number.is_some(),
            first_number: lines.is_numbered.then_some(lines.first_number + repeat.lines.start),
        });
        previous_end = span.end;
    }
    segments.push(DeltaSegment::Text(lines.text[previous_end..].to_owned()));
    (output + &lines.text[previous_end..], Delta(segments))
}
