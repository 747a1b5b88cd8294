//! Parses a worker's answer, and validates its ranges and its quotations against the result.

use super::payload::NumberedRows;
use super::ranges::{KeepList, parse_keep_list};
use crate::extract::Span;
use crate::extract::document::Document;
use crate::text;

const MAX_NOTE_BYTES: usize = 500;
const NOTE_LABEL: &str = "[worker's note, not tool output]";
const QUOTE_MARKS: [(char, char); 4] = [('"', '"'), ('`', '`'), ('“', '”'), ('「', '」')];

/// The reason that a worker's answer is rejected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum RejectionReason {
    /// The answer is blank.
    EmptyOutput,
    /// The answer exceeds `validation.maxOutputBytes`.
    OutputTooLarge,
    /// The answer keeps nearly all of the result.
    InsufficientReduction,
    /// The answer has no list of ranges; it is, for example, a refusal or a summary.
    InvalidAnswer,
    /// The answer references a range that contains no existing row.
    UnknownLines,
    /// The answer is only a note, which quotes or cites text that is not in the result.
    UnfaithfulNote,
}

/// A valid answer.
#[derive(Debug, PartialEq)]
pub enum WorkerAnswer {
    /// `KEEP: all`.
    All,
    /// Rows, a note, or both.
    Partial {
        /// The byte span of each row, best first, without duplicates.
        rows: Vec<Span>,
        /// The note, prefixed with a label that attributes it to the worker.
        note: Option<String>,
    },
}

impl WorkerAnswer {
    /// Parses `answer` against `document`. If `accepts_prose`, an answer without ranges is accepted as a note.
    pub fn parse(
        answer: &str,
        document: &Document,
        accepts_prose: bool,
        max_bytes: usize,
    ) -> Result<Self, RejectionReason> {
        let answer = strip_reasoning(answer);
        match answer.len() {
            0 => return Err(RejectionReason::EmptyOutput),
            length if length > max_bytes => return Err(RejectionReason::OutputTooLarge),
            _ => {}
        }
        let rows = NumberedRows::from_document(document);
        match parse_keep_list(answer, !accepts_prose) {
            Some(KeepList::All) => Ok(Self::All),
            Some(KeepList::Ranges(ranges)) => {
                let note = answer.lines().find_map(|line| parse_field(line, "note")).filter(|note| !note.is_empty());
                // The rows are verbatim tool output, so they remain valid even if the note is invalid.
                let note = note.and_then(|note| validate_note(note, document, &rows, MAX_NOTE_BYTES).ok());
                Ok(Self::Partial { rows: resolve_row_spans(&ranges, &rows)?, note })
            }
            None if accepts_prose => {
                let note = validate_note(parse_field(answer, "note").unwrap_or(answer), document, &rows, max_bytes)?;
                Ok(Self::Partial { rows: Vec::new(), note: Some(note) })
            }
            None => Err(RejectionReason::InvalidAnswer),
        }
    }
}

/// Returns `answer` without the reasoning block that some local models prepend. The opening tag may be missing, since
/// some chat templates write it themselves.
fn strip_reasoning(answer: &str) -> &str {
    let parts = ["</think>", "</thinking>"].into_iter().find_map(|tag| answer.rsplit_once(tag));
    match parts {
        Some((before, after)) if after.trim().is_empty() && !before.contains("<think") => before.trim(),
        Some((_, after)) => after.trim(),
        None => answer.trim(),
    }
}

/// Returns the value after `name:` at the start of `line`, ignoring surrounding Markdown.
fn parse_field<'l>(line: &'l str, name: &str) -> Option<&'l str> {
    let (label, remaining_text) = line.trim_start_matches([' ', '*', '`', '-', '#']).split_at_checked(name.len())?;
    let value = remaining_text.trim_start_matches(['*', ' ']).strip_prefix([':', '：'])?.trim_matches(['*', ' ', '\r']);
    label
        .eq_ignore_ascii_case(name)
        .then(|| if line.trim_start().starts_with('`') { value.trim_end_matches('`') } else { value })
}

/// Resolves `ranges` to spans of `rows`. A partly out-of-bounds range is clamped. A fully out-of-bounds range is an
/// error, since it shows that the worker hallucinated rows.
fn resolve_row_spans(ranges: &[(usize, usize)], rows: &NumberedRows) -> Result<Vec<Span>, RejectionReason> {
    let row_numbers = rows.get_number_range();
    let mut is_selected = vec![false; row_numbers.len()];
    let mut spans = Vec::new();
    for &(first, last) in ranges {
        if first > last {
            return Err(RejectionReason::InvalidAnswer);
        }
        let clamped = first.max(row_numbers.start)..last.saturating_add(1).min(row_numbers.end);
        if clamped.is_empty() {
            return Err(RejectionReason::UnknownLines);
        }
        let is_new = |number: &usize| !std::mem::replace(&mut is_selected[number - row_numbers.start], true);
        spans.extend(clamped.filter(is_new).map(|number| rows.get_row_span(number)));
    }
    if spans.is_empty() { Err(RejectionReason::InvalidAnswer) } else { Ok(spans) }
}

/// Returns `note` with its label. Fails if it quotes text or cites a line that is not in `document`.
fn validate_note(
    note: &str,
    document: &Document,
    rows: &NumberedRows,
    max_bytes: usize,
) -> Result<String, RejectionReason> {
    let has_valid_quotes = |(open, close): (char, char)| {
        let mut remaining_text = note;
        while let Some((quote, after)) = remaining_text.split_once(open).and_then(|(_, after)| after.split_once(close))
        {
            if !document.plain.contains(quote.trim()) && !document.text.contains(quote.trim()) {
                return false;
            }
            remaining_text = after;
        }
        true
    };
    // The rows of a search result contain the line numbers of the matched files.
    let line_exists =
        |number: usize| rows.get_number_range().contains(&number) || document.text.contains(&format!("Line {number}:"));
    if !QUOTE_MARKS.into_iter().all(has_valid_quotes) || !parse_cited_numbers(note).into_iter().all(line_exists) {
        return Err(RejectionReason::UnfaithfulNote);
    }
    let ellipsis = if note.len() > max_bytes { "…" } else { "" };
    // Each line is labelled, so that none can be mistaken for a row of the result.
    let lines: Vec<&str> =
        text::take_prefix(note, max_bytes).split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
    Ok(format!("{NOTE_LABEL} {}{ellipsis}", lines.join("\n[note] ")))
}

/// Returns the line numbers that `note` cites, as in "line 12", "rows 3-9 and 40", "L12" or "第12行".
fn parse_cited_numbers(note: &str) -> Vec<usize> {
    let mut row_numbers = Vec::new();
    let mut is_in_citation = false;
    text::words::for_each_word(&note.to_lowercase(), |_, word| match word.strip_prefix('l').unwrap_or(word).parse() {
        Ok(number) if is_in_citation || word.starts_with('l') => row_numbers.push(number),
        _ => {
            is_in_citation = matches!(word, "line" | "lines" | "row" | "rows")
                || word.ends_with('第')
                || (is_in_citation && matches!(word, "and" | "to"))
        }
    });
    row_numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE_TEXT: &str = "one\ntwo\nthree\nfour\n";

    fn parse_answer(answer: &str, accepts_prose: bool) -> Result<(String, Option<String>), RejectionReason> {
        Ok(match WorkerAnswer::parse(answer, &Document::new(SAMPLE_TEXT, SAMPLE_TEXT.len()), accepts_prose, 100)? {
            WorkerAnswer::All => (SAMPLE_TEXT.to_owned(), None),
            WorkerAnswer::Partial { rows, note } => (rows.into_iter().map(|row| &SAMPLE_TEXT[row]).collect(), note),
        })
    }

    #[test]
    fn range_syntax_variants_parse_in_order() {
        for answer in [
            "KEEP: 4, 1-2, 2",
            "**Keep:** L4，1–2.",
            "Sure!\n```\nKEEP: 4\nKEEP: 1 - 2\n```",
            "<think>KEEP: 3</think>`KEEP: [4, 1-2]`",
            "I could say\nKEEP: 3\nbut no.\n</think>\n\nKEEP: 4, 1-2",
            "KEEP: 4, 1-2\n</think>",
            "KEEP: Line 4, Lines 1-2",
            "KEEP: 4 and 1 to 2",
            "KEEP: rows 4, and 1 through 2",
            "KEEP: 4 1-2",
            "KEEP: **4**, **1-2**",
            "**KEEP: 4; 1..2**",
            "KEEP:\n4, 1-2\n\nThese show all 3 steps.",
            "## KEEP\n- 4\n- L1-L2",
            "KEEP:\n1. 4 (the end)\n2. 1-2: the start",
            "KEEP: 4 (utf8, line 3), 1-2 (parse_v3)",
            "KEEP: 4, 1-2 because 3 is noise",
            "KEEP lines 4, 1-2",
            "ＫＥＥＰ：４，１－２。",
            "KEEP: 第4行、第1-2行",
            "保留：第4行和第1行到第2行（开头）",
            r#"{"keep": ["4", "1-2"]}"#,
            "Lines 4 and 1-2",
            "Relevant lines: 4, 1-2",
            "KEEP: 4 and all of 1-2",
            "KEEP: all of line 4 and 1-2",
            "Lines to keep: 4 / 1 thru 2",
            "Keep these lines:\n```text\n4\n1-2\n```",
            "Here is my answer. KEEP -> 4, from 1 to 2",
            "<keep>#4 | `1`-`2`</keep>",
            "KEEP: 4 for the end and 1:2 for the start",
            "KEEP:\n- The end: line 4\n- The start: lines 1--2",
            "KEEP: 4, 1-2\n500 tests passed.",
            "KEEP: 4, 1-2\nDROP: 0, 3",
            r#"{"keep": [[4, 4], [1, 2]], "note": "1 failed, 9 passed"}"#,
            r#"{"note": "", "keep": [{"start": 4, "end": 4}, {"start": 1, "end": 2}]}"#,
            "需要保留的行：4 以及 1-2",
        ] {
            assert_eq!(parse_answer(answer, false), Ok(("four\none\ntwo\n".to_owned(), None)), "{answer}");
        }
        for answer in ["keep: ALL", "**KEEP:** all lines.", "KEEP:\nall", "KEEP：全部"] {
            assert_eq!(parse_answer(answer, false), Ok((SAMPLE_TEXT.to_owned(), None)), "{answer}");
        }
    }

    #[test]
    fn partly_out_of_bounds_range_is_clamped() {
        assert_eq!(parse_answer("KEEP: 4-5, 0-1", false), Ok(("four\none\n".to_owned(), None)));
    }

    #[test]
    fn unfaithful_note_is_dropped_with_ranges_and_rejected_without() {
        for note in ["it says \"five\"", "see lines 2 and 9", "见第9行"] {
            assert_eq!(
                parse_answer(&format!("KEEP: 1\nNOTE: {note}"), false),
                Ok(("one\n".to_owned(), None)),
                "{note}"
            );
            assert_eq!(parse_answer(note, true), Err(RejectionReason::UnfaithfulNote), "{note}");
        }
    }

    #[test]
    fn invalid_answers_return_their_rejection_reasons() {
        let cases = [
            (" \n", RejectionReason::EmptyOutput),
            (&"x".repeat(101), RejectionReason::OutputTooLarge),
            ("I cannot help with that.", RejectionReason::InvalidAnswer),
            ("Keep in mind that 3 rows matter.", RejectionReason::InvalidAnswer),
            ("<think>KEEP: 1</think>", RejectionReason::EmptyOutput),
            ("KEEP:", RejectionReason::InvalidAnswer),
            ("KEEP: 3-1", RejectionReason::InvalidAnswer),
            ("KEEP: 0", RejectionReason::UnknownLines),
            ("KEEP: 1, 5-9", RejectionReason::UnknownLines),
        ];
        for (answer, reason) in cases {
            assert_eq!(parse_answer(answer, false), Err(reason), "{answer}");
        }
    }

    #[test]
    fn prose_answer_to_custom_prompt_becomes_labelled_note() {
        let note = format!("{NOTE_LABEL} Line 3 is `three`.\n[note] 4: four");
        assert_eq!(parse_answer("Line 3 is `three`.\n4: four", true), Ok((String::new(), Some(note))));
    }
}
