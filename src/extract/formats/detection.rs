//! The input to format detection, and the interface of a format parser.

use super::content::ParsedContent;
use crate::extract::InputLimit;
use crate::extract::document::Document;
use crate::extract::line_prefix::get_timestamp_length;
use crate::harness::frame::{self, FrameFormat};
use crate::harness::tools;
use crate::model::events::ToolCall;
use crate::text;

const SAMPLE_LINE_COUNT: usize = 48;
const MAX_SAMPLE_BYTES: usize = 240;

/// A parsed document, or `None` if parsing shows that the document is not in the parser's format.
pub type ParseResult<'d> = Result<Option<Box<dyn ParsedContent + 'd>>, InputLimit>;

/// The detection predicates and the parse function of one format.
pub struct FormatParser {
    /// Returns whether the file name indicates this format.
    pub matches_file_name: fn(&DetectionInput) -> bool,
    /// Returns whether a fast heuristic check of the text indicates this format.
    pub matches_content: fn(&DetectionInput) -> bool,
    /// Parses the document. Called only if `matches_file_name` or `matches_content` returned true.
    pub parse: for<'d> fn(&DetectionInput<'d>) -> ParseResult<'d>,
}

#[derive(Clone)]
pub struct DetectionInput<'d> {
    pub document: &'d Document<'d>,
    /// The lowercase extension of the file path or URL.
    pub extension: String,
    /// Whether the document is a fetched web page. A URL that contains `raw` is assumed to serve a file instead.
    pub is_web_page: bool,
    /// The indices of non-blank lines, sampled across the entire document.
    pub sample_line_indices: Vec<usize>,
}

impl<'d> DetectionInput<'d> {
    pub fn new(document: &'d Document<'d>, call: &ToolCall) -> Self {
        let name =
            frame::parse_read_path(document.text).or_else(|| tools::get_fetched_location(call)).unwrap_or_default();
        let extension = name.rsplit(['/', '\\']).next().and_then(|name| name.rsplit_once('.')).map(|parts| parts.1);
        let line_count = document.line_count();
        let chunk_len = (line_count / SAMPLE_LINE_COUNT).max(1);
        // Sample one line per chunk, at a varying offset. With a fixed offset, periodic text might always be sampled at
        // the same line of its period.
        let find_non_blank_line = |(chunk_index, chunk_start): (usize, usize)| {
            (chunk_start + chunk_index * chunk_index % chunk_len..line_count.min(chunk_start + chunk_len))
                .find(|&line| !document.get_line_content(line).is_empty())
        };
        Self {
            document,
            extension: extension.unwrap_or_default().to_ascii_lowercase(),
            is_web_page: document.frame.format == FrameFormat::Web && !name.contains("raw"),
            sample_line_indices: (0..line_count)
                .step_by(chunk_len)
                .enumerate()
                .filter_map(find_non_blank_line)
                .collect(),
        }
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        extensions.contains(&self.extension.as_str())
    }

    /// Returns the first `MAX_SAMPLE_BYTES` bytes of each sampled line.
    pub fn iter_sample_lines(&self) -> impl Iterator<Item = &'d str> {
        self.sample_line_indices
            .iter()
            .map(|&line| text::take_prefix(self.document.get_line_content(line), MAX_SAMPLE_BYTES))
    }

    /// Returns the fraction of sampled lines that satisfy `predicate`.
    pub fn get_matching_ratio(&self, predicate: impl Fn(&str) -> bool) -> f32 {
        self.iter_sample_lines().filter(|line| predicate(line)).count() as f32
            / self.sample_line_indices.len().max(1) as f32
    }

    /// Returns whether at least 30% of the sampled lines start with a timestamp.
    pub fn has_timestamps(&self) -> bool {
        self.get_matching_ratio(|line| get_timestamp_length(line.as_bytes()) > 0) >= 0.3
    }

    /// Returns whether the first 200 lines contain at least two Markdown headings.
    pub fn has_headings(&self) -> bool {
        let get_line_content = |line: usize| self.document.get_line_content(line);
        let is_heading = |&line: &usize| {
            let is_underline = get_line_content(line).len() >= 3
                && b"=-"
                    .iter()
                    .any(|&underline_byte| get_line_content(line).bytes().all(|byte| byte == underline_byte));
            let is_underlined = is_underline && get_line_content(line - 1).starts_with(char::is_alphanumeric);
            let is_atx_heading = get_line_content(line).starts_with("##")
                && get_line_content(line).trim_start_matches('#').starts_with(' ');
            is_underlined || (is_atx_heading && get_line_content(line - 1).is_empty())
        };
        (1..self.document.line_count().min(200)).filter(is_heading).nth(1).is_some()
    }
}
