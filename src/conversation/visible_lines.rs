//! Indexes the lines of tool output and of written files that are currently visible to the model.
//!
//! Only a hash of each line is stored. A sample of each text's lines is indexed as anchors, which is sufficient to find
//! any long run of lines without scanning the context.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::harness::frame::split_row;
use crate::markers::find_markers;
use crate::model::events::Seq;
use crate::text::Span;

/// The longest line in each chunk of this many bytes is indexed as an anchor. A run of twice this size always
/// contains an anchor.
const ANCHOR_CHUNK_BYTES: usize = 144;
/// The sentinel hash of a marker or header line. No other line has this hash, so it never matches.
const MARKER_LINE_HASH: u64 = 0;

/// Returns the hash of `line`, which must not include its newline.
pub fn hash_line(line: &str) -> u64 {
    xxh3_64(line.as_bytes()).max(MARKER_LINE_HASH + 1)
}

/// Splits `text` at newlines. Carriage returns are retained, so that each line can be reconstructed exactly.
pub fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain((!text.ends_with('\n')).then_some(text.len()));
    line_ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// The origin of a visible text.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceOrigin {
    /// The sequence number of the event that contains the text.
    pub seq: Seq,
    /// The step in which the model received the text.
    pub step: u32,
    /// The form in which the text is visible.
    pub kind: OriginKind,
    /// The files that the text displays, as [`crate::text::paths`] keys.
    pub files: Vec<Arc<str>>,
}

/// The form in which a text is visible to the model.
#[derive(Clone, Debug, PartialEq)]
pub enum OriginKind {
    /// Numbered rows of a file.
    Listing,
    /// The content argument of the model's `write` call.
    Written,
    /// The output of the call with this label.
    Output(Box<str>),
    /// Steps recalled from a record, which may display any file.
    RecalledSteps,
}

/// A run of lines that are consecutive in the tool's original output.
#[derive(Clone, Copy, Debug, PartialEq)]
struct LineRun {
    start_index: u32,
    /// The first line's number in its file, or 0 if the lines are unnumbered.
    first_line_number: u32,
}

/// One text that is visible to the model.
#[derive(Debug, PartialEq)]
pub struct VisibleSource {
    /// The origin of the text.
    pub origin: SourceOrigin,
    /// The hash of the full text, which identifies it within its event.
    pub digest: u64,
    line_hashes: Box<[u64]>,
    runs: Box<[LineRun]>,
}

impl VisibleSource {
    /// Returns the run that contains `line_index`, with its range of line indices.
    fn find_run(&self, line_index: usize) -> (Span, LineRun) {
        let next_index = self.runs.partition_point(|run| run.start_index as usize <= line_index);
        let run = self.runs[next_index - 1];
        (
            run.start_index as usize
                ..self.runs.get(next_index).map_or(self.line_hashes.len(), |next_run| next_run.start_index as usize),
            run,
        )
    }

    /// Returns the file line number of the line at `line_index`, or `None` if it is unnumbered.
    pub fn get_line_number(&self, line_index: usize) -> Option<usize> {
        let (line_range, run) = self.find_run(line_index);
        (run.first_line_number > 0).then(|| run.first_line_number as usize + line_index - line_range.start)
    }

    /// Returns the line number, if any, and the hash of each line that is not a marker or header.
    pub fn iterate_lines(&self) -> impl Iterator<Item = (Option<usize>, u64)> {
        self.line_hashes
            .iter()
            .enumerate()
            .filter(|(_, hash)| **hash != MARKER_LINE_HASH)
            .map(|(line_index, &hash)| (self.get_line_number(line_index), hash))
    }

    /// Returns the number of lines.
    pub fn line_count(&self) -> usize {
        self.line_hashes.len()
    }

    /// Returns whether any line has `hash`.
    pub fn has_line(&self, hash: u64) -> bool {
        self.line_hashes.contains(&hash)
    }
}

/// The key of a source in a [`VisibleLineIndex`].
pub type SourceId = u32;

/// The position of a line in a source.
#[derive(Clone, Copy, Debug, PartialEq)]
struct LinePosition {
    source_id: SourceId,
    line_index: u32,
}

/// Consecutive lines of a new text that also occur consecutively in a source.
pub struct LineMatch<'s> {
    /// The line indices in the new text.
    pub line_range: Span,
    /// The source that contains the lines.
    pub source: &'s VisibleSource,
    /// The index of the first matching line in `source`.
    pub source_start_index: usize,
}

/// An index of all texts that are visible to the model.
#[derive(Debug, Default, PartialEq)]
pub struct VisibleLineIndex {
    sources: FxHashMap<SourceId, VisibleSource>,
    /// The two most recent positions of each indexed pair of lines.
    anchors: FxHashMap<u32, [LinePosition; 2]>,
    next_id: SourceId,
}

/// Returns the key of the lines at `index` and `index + 1`. A pair collides far less often than a single line.
fn compute_anchor_key(line_hashes: &[u64], index: usize) -> u32 {
    (line_hashes[index] ^ line_hashes.get(index + 1).map_or(0, |next_hash| next_hash.rotate_left(17))) as u32
}

impl VisibleLineIndex {
    /// Indexes `text` and returns its id. If `has_markers` is true, plugin-generated lines are excluded from matching.
    pub fn add_source(&mut self, text: &str, origin: SourceOrigin, has_markers: bool) -> SourceId {
        let is_numbered = matches!(origin.kind, OriginKind::Listing | OriginKind::RecalledSteps);
        let mut line_hashes = Vec::with_capacity(text.len() / 32);
        let mut runs = Vec::<LineRun>::new();
        let mut anchors = Vec::new();
        let mut longest_line = (0, 0);
        let mut chunk_bytes = 0;
        for (index, line) in split_lines(text).enumerate() {
            let row = if is_numbered { split_row(line) } else { None };
            let (line_number, content) = row.unwrap_or((0, line));
            let is_marker_line =
                has_markers && line_number == 0 && content.contains('[') && find_markers(content).next().is_some();
            line_hashes.push(if is_marker_line { MARKER_LINE_HASH } else { hash_line(content) });
            let get_expected_number = |run: &LineRun| {
                if run.first_line_number == 0 {
                    0
                } else {
                    run.first_line_number as usize + index - run.start_index as usize
                }
            };
            if runs.last().is_none_or(|run| get_expected_number(run) != line_number) {
                runs.push(LineRun { start_index: index as u32, first_line_number: line_number as u32 });
            }
            longest_line = longest_line.max((content.len(), index));
            chunk_bytes += content.len() + 1;
            if chunk_bytes >= ANCHOR_CHUNK_BYTES {
                anchors.push(longest_line.1);
                longest_line = (0, 0);
                chunk_bytes = 0;
            }
        }
        let id = self.next_id;
        self.next_id += 1;
        for line_index in anchors {
            let position = LinePosition { source_id: id, line_index: line_index as u32 };
            let positions = self.anchors.entry(compute_anchor_key(&line_hashes, line_index)).or_insert([position; 2]);
            // Within one source the first position is retained, because a run is matched from its start.
            if positions[0].source_id != id {
                *positions = [position, positions[0]];
            }
        }
        self.sources.insert(
            id,
            VisibleSource {
                origin,
                digest: xxh3_64(text.as_bytes()),
                line_hashes: line_hashes.into(),
                runs: runs.into(),
            },
        );
        id
    }

    /// Removes and returns the source `id`, whose text is no longer in the context.
    pub fn remove_source(&mut self, id: SourceId) -> Option<VisibleSource> {
        self.sources.remove(&id)
    }

    /// Removes the anchors of removed sources. It scans the entire index, so it is called only after a compaction.
    pub fn remove_stale_anchors(&mut self) {
        self.anchors
            .retain(|_, positions| positions.iter().any(|position| self.sources.contains_key(&position.source_id)));
        self.anchors.shrink_to_fit();
    }

    /// Returns all sources in arbitrary order.
    pub fn sources(&self) -> impl Iterator<Item = &VisibleSource> {
        self.sources.values()
    }

    /// Returns a mutable reference to each source's origin, for recording file renames.
    pub fn origins_mut(&mut self) -> impl Iterator<Item = &mut SourceOrigin> {
        self.sources.values_mut().map(|source| &mut source.origin)
    }

    /// Returns the runs of `line_hashes` that also occur in a source, in order and without overlap. `accepts_origin`
    /// filters the sources, and `is_long_enough` filters the runs.
    pub fn find_matches(
        &self,
        line_hashes: &[u64],
        accepts_origin: impl Fn(&SourceOrigin) -> bool,
        is_long_enough: impl Fn(&Span) -> bool,
    ) -> Vec<LineMatch<'_>> {
        let mut matches: Vec<LineMatch> = Vec::new();
        let mut index = 0;
        while index < line_hashes.len() {
            let last_match = matches.last();
            let anchor_candidates = self.anchors.get(&compute_anchor_key(line_hashes, index)).into_iter().flatten();
            let anchor_candidates = anchor_candidates
                .filter_map(|position| Some((self.sources.get(&position.source_id)?, position.line_index as usize)));
            // After a changed line, the text usually continues from the end of the previous match.
            let continuation = last_match.map(|last_match| {
                (last_match.source, last_match.source_start_index + index - last_match.line_range.start)
            });
            let min_index = last_match.map_or(0, |last_match| last_match.line_range.end);
            let best_match = anchor_candidates
                .chain(continuation)
                .filter(|(source, line_index)| {
                    source.line_hashes.get(*line_index) == Some(&line_hashes[index]) && accepts_origin(&source.origin)
                })
                .map(|(source, line_index)| extend_match(line_hashes, min_index, index, source, line_index))
                .max_by_key(|candidate| (candidate.line_range.len(), candidate.source.origin.step))
                .filter(|candidate| is_long_enough(&candidate.line_range));
            index = best_match.as_ref().map_or(index + 1, |candidate| candidate.line_range.end);
            matches.extend(best_match);
        }
        matches
    }
}

/// Returns the longest match that aligns `index` with `source_index` and does not start before `min_index`.
fn extend_match<'s>(
    line_hashes: &[u64],
    min_index: usize,
    index: usize,
    source: &'s VisibleSource,
    source_index: usize,
) -> LineMatch<'s> {
    let (run, _) = source.find_run(source_index);
    let is_equal = |pair: &(&u64, &u64)| pair.0 == pair.1;
    let count_before = line_hashes[min_index..index]
        .iter()
        .rev()
        .zip(source.line_hashes[run.start..source_index].iter().rev())
        .take_while(is_equal)
        .count();
    let count_after =
        line_hashes[index..].iter().zip(&source.line_hashes[source_index..run.end]).take_while(is_equal).count();
    LineMatch {
        line_range: index - count_before..index + count_after,
        source,
        source_start_index: source_index - count_before,
    }
}
