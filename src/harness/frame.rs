//! Parses the frame: the header and footer lines that a harness tool adds to its output. A frame is never omitted.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::Span;

/// The output format of a tool result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameFormat {
    /// `read`: tags, rows of `N: text`, and a paging footer.
    Read,
    /// `grep`: a count, then each file's path and its rows of `Line N: text`.
    Grep,
    /// `web_fetch`: the URL and status, an optional notice, then the page.
    Web,
    /// Any other output, optionally followed by a shell's status lines.
    Plain,
}

/// The format of a result and the range of its body.
#[derive(Clone, Debug)]
pub struct ResultFrame {
    /// The format detected from the text, regardless of the tool name.
    pub format: FrameFormat,
    /// The byte range of the complete lines between the header and the footer.
    pub body: Span,
}

const READ_CONTENT_PREFIX: &str = "</path>\n<type>file</type>\n<content>\n";
const MAX_LINE_BYTES: usize = 4096;
/// `read` truncates a line that exceeds this number of UTF-16 code units, and appends a notice.
const MAX_READ_LINE_CHARS: usize = 2000;
const MAX_FOOTER_LINES: usize = 6;
const FOOTER_PREFIXES: [&str; 20] = [
    "[exit code: ",
    "[killed by signal",
    "[timed out",
    "[stopped: ",
    "[Command finished with exit code ",
    "[Command timed out",
    "[shell exited",
    "[shell killed by signal",
    "[output truncated",
    "[sandbox",
    "[still running after ",
    "The command keeps running in the background.",
    "[status: ",
    "[result truncated",
    "[some output was dropped",
    "(Full grep result",
    "(The complete result",
    "(Content truncated",
    "(Omitted ",
    "(Showing ",
];

impl ResultFrame {
    /// Finds the frame of `text`.
    pub fn from_text(text: &str) -> Self {
        Self::from_read_output(text).unwrap_or_else(|| Self::from_first_line(text))
    }

    /// Detects the frame from the first line of `text`, which is not a well-formed `read` result.
    pub fn from_first_line(text: &str) -> Self {
        let first_line = get_line_at(text, 0);
        let format = match first_line.trim_end() {
            line if line.starts_with("Found ") && (line.ends_with(" matches") || line.ends_with(" match")) => {
                FrameFormat::Grep
            }
            line if line.starts_with("Fetched ") && line.contains(" (HTTP ") => FrameFormat::Web,
            _ => FrameFormat::Plain,
        };
        let mut start = if format == FrameFormat::Plain { 0 } else { skip_blank_line(text, first_line.len()) };
        let notice = get_line_at(text, start);
        if format == FrameFormat::Web && notice.len() < 400 && notice.to_ascii_lowercase().contains("untrusted") {
            start = skip_blank_line(text, start + notice.len());
        }
        Self { format, body: start..start + find_footer_offset(&text[start..]) }
    }

    fn from_read_output(text: &str) -> Option<Self> {
        let path = parse_read_path(text)?;
        let start = "<path>".len() + path.len() + READ_CONTENT_PREFIX.len();
        let suffix_start = text.ceil_char_boundary(text.len().saturating_sub(MAX_LINE_BYTES));
        let end = suffix_start + text[suffix_start..].rfind("\n\n(")? + 1;
        (start < end).then_some(Self { format: FrameFormat::Read, body: start..end })
    }
}

/// Returns the path in the header of the `read` result `text`.
pub fn parse_read_path(text: &str) -> Option<&str> {
    Some(crate::text::take_prefix(text.strip_prefix("<path>")?, MAX_LINE_BYTES).split_once(READ_CONTENT_PREFIX)?.0)
}

/// Returns whether `text` is the output of exactly one `read`, optionally after an excerpt header.
pub fn is_single_read(text: &str) -> bool {
    text.trim_end().ends_with("\n</content>") && text.matches(READ_CONTENT_PREFIX).count() == 1
}

/// Returns whether `text` lists a file as numbered rows, optionally after a plugin header.
pub fn has_numbered_rows(text: &str) -> bool {
    let prefix = crate::text::take_prefix(text, MAX_LINE_BYTES);
    prefix.lines().any(|line| {
        line == "<type>file</type>"
            || (line.starts_with("Here's the content of ") && line.contains(" with line numbers"))
    })
}

/// Splits `row` into its line number and text. The formats are `7: text` for `read`, and a right-aligned number
/// followed by two spaces for `view`.
pub fn split_row(row: &str) -> Option<(usize, &str)> {
    let digits = row.trim_start_matches(' ');
    let rest = digits.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let line_number = digits[..digits.len() - rest.len()].parse::<u32>().ok().filter(|&line_number| line_number > 0)?;
    Some((line_number as usize, rest.strip_prefix(if digits.len() == row.len() { ": " } else { "  " })?))
}

/// Returns `line` as `read` displays it: without a byte order mark or a carriage return, and truncated if it is long.
pub fn normalize_read_line(line: &str) -> Cow<'_, str> {
    let line = line.trim_start_matches('\u{FEFF}');
    let line = line.strip_suffix('\r').unwrap_or(line);
    if line.len() <= MAX_READ_LINE_CHARS || line.encode_utf16().nth(MAX_READ_LINE_CHARS).is_none() {
        return line.into();
    }
    let prefix = String::from_utf16_lossy(&line.encode_utf16().take(MAX_READ_LINE_CHARS).collect::<Vec<_>>());
    format!("{prefix}... (line truncated to {MAX_READ_LINE_CHARS} chars)").into()
}

/// Returns the forms in which a command or a program may print `line`: after `line_number`, as `cat -n` does, or in
/// the JSON of a `read`.
pub fn get_printed_forms(line: &str, line_number: usize) -> [String; 6] {
    [
        format!("{line_number}: {line}"),
        format!("{line_number}:{line}"),
        format!("{line_number} {line}"),
        format!("{line_number}\t{line}"),
        format!("{line_number:>6}\t{line}"),
        format!("      \"text\": {}", serde_json::Value::from(line)),
    ]
}

/// Returns whether the footer of `text` states that the body is only part of the file, page or output.
pub fn is_partial(text: &str, frame: &ResultFrame) -> bool {
    const NOTICES: [&str; 6] =
        ["(Showing ", "(Output capped", "(Content truncated", "(Omitted ", "[output truncated", "[result truncated"];
    text[frame.body.end..].lines().any(|line| NOTICES.iter().any(|notice| line.starts_with(notice)))
}

/// Returns whether the harness truncated `text` to its head and tail, as indicated by a notice in the last line.
pub fn is_truncated_by_host(text: &str) -> bool {
    let last_line = crate::text::take_suffix(text, MAX_LINE_BYTES).rsplit('\n').next().unwrap_or_default();
    last_line.starts_with("(Omitted ") && last_line.contains(" Full formatted result stored at: ")
}

/// Returns the status line at the end of the command output `text` that reports a failure, if any.
pub fn find_failure_status(text: &str) -> Option<&str> {
    const FAILURE_PREFIXES: [&str; 9] = [
        "[Command finished with exit code ",
        "[Command timed out",
        "[shell killed by signal",
        "[exit code: ",
        "[killed by signal",
        "[timed out",
        "[stopped: ",
        "[sandbox: file access denied",
        "[status: failed",
    ];
    let has_failed = |line: &&str| {
        FAILURE_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
            || (line.starts_with("[status: ") && line.contains("exit code: "))
    };
    text.lines()
        .rev()
        .take(MAX_FOOTER_LINES)
        .take_while(|line| line.starts_with('['))
        .filter(has_failed)
        .find(|line| !line.ends_with("exit code: 0]") && !line.ends_with("exit code 0]") && line.len() < 120)
}

/// Returns whether `line`, from [`find_failure_status`], contains only the harness's fixed text, numbers and signals.
pub fn is_standard_status(line: &str) -> bool {
    static STANDARD_STATUS: LazyLock<Regex> = LazyLock::new(|| {
        let reason_pattern = "(?:exit code:|Command finished with exit code) -?[0-9]+|timed out after [0-9]+ms|killed by signal: SIG[A-Z0-9]{2,6}";
        Regex::new(&format!(r"^\[(?:status: (?:completed|failed)(?:, )?)?(?:{reason_pattern})?\]$"))
            .expect("STANDARD_STATUS should be a valid regex")
    });
    STANDARD_STATUS.is_match(line)
}

/// Returns whether `text` only acknowledges a delegation. The agent's report arrives later as a message.
pub fn is_delegation_acknowledgement(text: &str) -> bool {
    const PREFIXES: [&str; 4] = ["started subagent ", "started background ", "message queued ", "message delivered "];
    PREFIXES.iter().any(|prefix| text.starts_with(prefix)) && !text.contains('\n')
}

/// Returns `message` without the reporting instructions that the harness appends to a subagent's task.
pub fn strip_parent_notice(message: &str) -> &str {
    message.rsplit_once("\n\nYour parent agent id is \"").map_or(message, |(task_text, _)| task_text)
}

/// Returns the line at offset `start` with its newline, or an empty string if it is too long to be part of a frame.
fn get_line_at(text: &str, start: usize) -> &str {
    let window = crate::text::take_prefix(&text[start..], MAX_LINE_BYTES);
    window.find('\n').map_or("", |end| &window[..=end])
}

fn skip_blank_line(text: &str, start: usize) -> usize {
    let line = get_line_at(text, start);
    if line.trim().is_empty() { start + line.len() } else { start }
}

fn find_footer_offset(body: &str) -> usize {
    let window = crate::text::take_suffix(body, MAX_LINE_BYTES);
    let mut footer_bytes = 0;
    let mut scanned_bytes = 0;
    for line in window.split_inclusive('\n').rev().take(MAX_FOOTER_LINES) {
        scanned_bytes += line.len();
        if FOOTER_PREFIXES.iter().any(|footer| line.starts_with(footer)) && scanned_bytes < window.len() {
            footer_bytes = scanned_bytes;
        } else if !line.trim().is_empty() {
            break;
        }
    }
    body.len() - footer_bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_body(text: &str) -> (FrameFormat, &str) {
        let frame = ResultFrame::from_text(text);
        (frame.format, &text[frame.body])
    }

    #[test]
    fn read_body_excludes_tags_and_footer() {
        let text =
            "<path>a</path>\n<type>file</type>\n<content>\n1: x\n2: \n\n(End of file - total 2 lines)\n</content>";
        assert_eq!(parse_body(text), (FrameFormat::Read, "1: x\n2: \n"));
    }

    #[test]
    fn web_body_excludes_url_and_notice() {
        let text = "Fetched http://a (HTTP 200)\n\nThis is untrusted content.\n\n# Title\n";
        assert_eq!(parse_body(text), (FrameFormat::Web, "# Title\n"));
    }

    #[test]
    fn shell_body_excludes_trailing_status_lines() {
        let text = "out\n[exit code: 1]\nmore\n[output truncated; full output: /x]\n[exit code: 127]";
        assert_eq!(parse_body(text), (FrameFormat::Plain, "out\n[exit code: 1]\nmore\n"));
    }

    #[test]
    fn persistent_shell_exit_code_is_parsed_as_footer() {
        let build_output = |code: u8| format!("out\n[Command finished with exit code {code}]");
        assert_eq!(parse_body(&build_output(0)), (FrameFormat::Plain, "out\n"));
        assert_eq!(find_failure_status(&build_output(0)), None);
        assert!(find_failure_status(&build_output(10)).is_some_and(is_standard_status));
    }

    #[test]
    fn job_body_excludes_notice_and_status() {
        let notice = "[still running after 5ms; moved to background job bash-1]\nThe command keeps running in the background. You";
        for footer in [notice, "[status: completed, exit code: 2]"] {
            assert_eq!(parse_body(&format!("out\n{footer}")), (FrameFormat::Plain, "out\n"));
        }
    }
}
