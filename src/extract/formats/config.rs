//! Configuration files: YAML, TOML, INI, XML and similar formats. The selection unit is the setting. Its ancestors are
//! the enclosing blocks and the lines that name those blocks.

use rustc_hash::FxHashMap;

use super::content::{ContentFormat, ParsedContent, fill_selection, keep_relevant_rows};
use super::detection::{DetectionInput, FormatParser};
use crate::extract::Span;
use crate::extract::ancestors::{AncestorIndex, get_indent_width};
use crate::extract::confidence::Completeness;
use crate::extract::document::Document;
use crate::extract::hits::find_hits;
use crate::extract::query::Query;
use crate::extract::ranking::{self, Ranking};
use crate::extract::selection::Selection;

#[rustfmt::skip]
const EXTENSIONS: [&str; 13] =
    ["yml", "yaml", "toml", "ini", "cfg", "conf", "env", "properties", "lock", "tf", "xml", "plist", "csproj"];

pub const PARSER: FormatParser = FormatParser {
    matches_file_name: |input| input.has_extension(&EXTENSIONS),
    matches_content: is_likely_yaml,
    parse: |input| Ok(Some(Box::new(ConfigDocument::parse(input.document)))),
};

/// The keys whose value identifies a block.
const NAME_KEYS: [&str; 6] = ["name", "kind", "id", "namespace", "key", "artifactId"];
const MAX_NAME_LINES: usize = 4;
/// A block of at most this many lines is kept in full when one of its lines is selected.
const SMALL_BLOCK_LINES: usize = 8;
const SKELETON_BUDGET_RATIO: f32 = 0.2;
/// The fraction of its block's score that a line inherits.
const SCORE_INHERITANCE_FACTOR: f32 = 0.8;
/// A line that scores below this fraction of the highest score is omitted.
const MIN_SCORE_RATIO: f32 = 0.2;

pub struct ConfigDocument<'d> {
    document: &'d Document<'d>,
    ancestors: AncestorIndex,
    /// Maps a block's first line to the lines that name it, such as its `name:`. The key `None` is the top level.
    name_lines: FxHashMap<Option<usize>, Vec<usize>>,
}

fn is_likely_yaml(input: &DetectionInput) -> bool {
    let is_entry = |line: &str| {
        let entry = line.trim_ascii_start();
        let key = entry.trim_start_matches("- ").split(' ').next().unwrap_or_default();
        (key.ends_with(':') || entry.starts_with("- ") && line.starts_with(' ') || line == "---")
            && !line.ends_with([',', ';'])
    };
    input.get_matching_ratio(is_entry) > 0.75
        && input.get_matching_ratio(|line| line.starts_with("  ")) > 0.4
        && !input.has_headings()
}

/// Returns the nesting depth of `line`: 0 for a YAML document's `---`, 1 for a `[section]`, and more for settings.
/// Returns `None` for a blank line or a comment.
fn get_line_depth(line: &str) -> Option<usize> {
    let text = line.trim_ascii_start();
    match text.as_bytes() {
        [] | [b'#' | b';', ..] => None,
        _ if line == "---" || line.starts_with("--- ") => Some(0),
        [b'[', .., b']'] if text.len() == line.len() => Some(1),
        // A list item may have the same indentation as its key, and a closing bracket or tag the same as the opening
        // one. Both get one extra level, so that they become children of that line.
        [b'-', b' ', ..] | [b'}' | b']', ..] | [b'<', b'/', ..] => Some(3 + 2 * get_indent_width(line)),
        _ => Some(2 + 2 * get_indent_width(line)),
    }
}

fn parse_key(line: &str) -> &str {
    let entry = line.trim_start_matches([' ', '\t', '-', '<', '"']);
    entry
        .split(|character: char| !character.is_ascii_alphanumeric() && character != '_' && character != '-')
        .next()
        .unwrap_or_default()
}

impl<'d> ConfigDocument<'d> {
    fn parse(document: &'d Document<'d>) -> Self {
        let lines = 0..document.line_count();
        let ancestors =
            AncestorIndex::from_depths(lines.clone().map(|line| get_line_depth(document.get_line_content(line))));
        let mut name_lines: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for line in lines.filter(|&line| NAME_KEYS.contains(&parse_key(document.get_line_content(line)))) {
            // A list item that starts with its name is already an ancestor.
            if document.get_line_content(line).trim_ascii_start().starts_with('-') {
                continue;
            }
            let block = ancestors.get_parent(line);
            // Kubernetes nests a document's name under `metadata`.
            let metadata = block.filter(|&block| parse_key(document.get_line_content(block)) == "metadata");
            let block_name_lines =
                name_lines.entry(metadata.map_or(block, |metadata| ancestors.get_parent(metadata))).or_default();
            if block_name_lines.len() < MAX_NAME_LINES {
                block_name_lines.push(line);
            }
        }
        Self { document, ancestors, name_lines }
    }

    /// Returns the lines that name the blocks enclosing `line`. Top-level names apply only before the first `---` or
    /// `[section]`.
    fn find_ancestor_name_lines(&self, line: usize) -> impl Iterator<Item = usize> {
        let outermost = self.ancestors.iter_ancestors(line).last().unwrap_or(line);
        let is_in_first_section =
            get_line_depth(self.document.get_line_content(outermost)).is_none_or(|depth| depth > 1);
        let blocks = self.ancestors.iter_ancestors(line).map(Some).chain(is_in_first_section.then_some(None));
        blocks.filter_map(|block| self.name_lines.get(&block)).flatten().copied()
    }

    /// Returns each line's score for `query`, plus a fraction of the scores of its blocks and their name lines.
    fn compute_line_scores(&self, query: &Query) -> Vec<f32> {
        let line_offsets = self.document.get_line_offsets().iter().copied();
        let base_scores = Ranking::new(query, find_hits(self.document, query), line_offsets).score_units();
        let mut scores = base_scores.clone();
        let sum_name_scores =
            |name_lines: &Vec<usize>| name_lines.iter().map(|&name_line| base_scores[name_line]).sum::<f32>();
        for (block, name_lines) in &self.name_lines {
            if let Some(block) = *block {
                scores[block] += sum_name_scores(name_lines);
            }
        }
        let top_level_score = self.name_lines.get(&None).map_or(0.0, sum_name_scores);
        for line in 0..scores.len() {
            let get_root_score =
                || if get_line_depth(self.document.get_line_content(line)) > Some(1) { top_level_score } else { 0.0 };
            scores[line] += SCORE_INHERITANCE_FACTOR
                * self.ancestors.get_parent(line).map_or_else(get_root_score, |parent| scores[parent]);
        }
        scores
    }

    /// Keeps the small block that contains `line`, or else only `line`.
    fn keep_setting(&self, line: usize, selection: &mut Selection) -> bool {
        let blocks = self
            .ancestors
            .get_parent(line)
            .into_iter()
            .chain([line])
            .filter_map(|first_line| self.ancestors.find_block_range(first_line, SMALL_BLOCK_LINES));
        let mut candidates =
            blocks.chain(std::iter::once(line..line + 1)).map(|lines| self.document.get_line_range_span(lines));
        candidates.any(|span| self.keep_with_ancestors(span, selection))
    }
}

impl ParsedContent for ConfigDocument<'_> {
    fn format(&self) -> ContentFormat {
        ContentFormat::Code
    }

    fn visit_ancestors(&self, span: &Span, visit: &mut dyn FnMut(Span)) {
        let first_line = self.document.find_line_index(span.start);
        visit(self.document.get_line_prefix_span(first_line, span.start));
        let last_line = self.document.find_line_index(span.end - 1);
        let name_lines = self
            .find_ancestor_name_lines(first_line)
            .chain((last_line > first_line).then(|| self.find_ancestor_name_lines(last_line)).into_iter().flatten());
        for line in name_lines
            .flat_map(|name_line| self.ancestors.iter_ancestors(name_line).chain([name_line]))
            .chain(self.ancestors.iter_ancestors(first_line))
        {
            visit(self.document.get_first_row_span(line));
        }
    }

    fn keep_skeleton(&self, selection: &mut Selection) {
        let is_top_level_block_start = |&line: &usize| {
            self.ancestors.get_parent(line).is_none() && self.ancestors.get_parent(line + 1) == Some(line)
        };
        let first_child_lines = (0..self.document.line_count())
            .filter(is_top_level_block_start)
            .map(|line| self.document.get_line_span(line + 1));
        // Keep all titles or none, since a partial list would appear complete.
        selection.run_with_budget_fraction(SKELETON_BUDGET_RATIO, |selection| {
            selection.keep_emitted_spans(|visit| {
                first_child_lines.for_each(|first_child| self.visit_ancestors(&first_child, visit))
            })
        });
    }

    fn keep_relevant(&self, query: &Query, selection: &mut Selection) -> Completeness {
        if self.document.has_very_long_lines() {
            keep_relevant_rows(self, self.document, query, selection);
        } else {
            let scores = self.compute_line_scores(query);
            let ranked_lines = ranking::rank_by_score(&scores, MIN_SCORE_RATIO * ranking::get_max_score(&scores));
            fill_selection(selection, ranked_lines, |line, selection| self.keep_setting(line, selection));
        }
        // Never confident: a setting may be overridden, or have another name, anywhere in the file.
        Completeness::Guesses
    }
}
