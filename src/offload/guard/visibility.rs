//! Finds the lines of a file that are not currently visible to the model.
//!
//! The comparison uses the file's current contents on disk, so changes since the last read need no tracking.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::conversation::visible_lines::{OriginKind, hash_line, split_lines};
use crate::conversation::{Conversation, WrittenText};
use crate::harness::frame;
use crate::markers::GapRange;

/// The lines of one file that are visible to the model.
#[derive(Clone, Default)]
pub struct VisibleLines<'c> {
    /// The line number and hash of each numbered row.
    numbered_rows: FxHashSet<(usize, u64)>,
    /// The occurrence count of each line hash with no known line number. Each occurrence matches one line of the file.
    unnumbered_counts: FxHashMap<u64, usize>,
    /// Line substrings that the model's edits inserted.
    fragments: Vec<&'c str>,
    /// The old and new text of the model's edits within a line, newest first.
    substitutions: Vec<&'c (Box<str>, Box<str>)>,
}

impl<'c> VisibleLines<'c> {
    /// Collects the visible lines of the files that match `is_target_file`. Results of the latest step are excluded,
    /// because the model made its call before it received them.
    pub fn from_conversation(conversation: &'c Conversation, is_target_file: &impl Fn(&str) -> bool) -> Self {
        let mut visible_lines = Self::default();
        for source in conversation.visible_lines.sources().filter(|source| source.origin.step < conversation.step) {
            if source.origin.kind == OriginKind::RecalledSteps
                || source.origin.files.iter().any(|file| is_target_file(file))
            {
                source.iterate_lines().for_each(|(line_number, hash)| visible_lines.add_line(line_number, hash));
            }
        }
        let written_texts = conversation
            .get_written_texts()
            .filter(|written_text| written_text.files.iter().any(|file| is_target_file(file)));
        for WrittenText { line_hashes, fragments, substitution, .. } in written_texts {
            line_hashes.iter().for_each(|&hash| visible_lines.add_line(None, hash));
            visible_lines.fragments.extend(fragments.iter().map(|fragment| &**fragment));
            visible_lines.substitutions.extend(substitution);
        }
        visible_lines
    }

    fn add_line(&mut self, line_number: Option<usize>, hash: u64) {
        match line_number {
            Some(line_number) => self.numbered_rows.extend([(line_number, hash)]),
            None => *self.unnumbered_counts.entry(hash).or_default() += 1,
        }
    }

    /// Adds the lines of `text` as visible.
    pub fn with_text(mut self, text: &str) -> Self {
        let has_rows = frame::has_numbered_rows(text);
        for line in split_lines(text) {
            let row = frame::split_row(line).filter(|_| has_rows);
            self.add_line(row.map(|(line_number, _)| line_number), hash_line(row.map_or(line, |(_, content)| content)));
        }
        self
    }

    /// Returns the line ranges of `file_text` that are not visible to the model.
    pub fn find_missing_ranges(mut self, file_text: &str) -> Vec<GapRange> {
        let is_unmatched = |&(line, line_number): &(&str, usize)| {
            ![line, &frame::normalize_read_line(line)]
                .into_iter()
                .any(|form| self.numbered_rows.remove(&(line_number, hash_line(form))))
        };
        let unmatched_lines: Vec<(&str, usize)> = split_lines(file_text).zip(1..).filter(is_unmatched).collect();
        // An edit may have moved the lines of the remaining rows.
        take(&mut self.numbered_rows).into_iter().for_each(|(_, hash)| self.add_line(None, hash));

        // A range spans from the first missing line of a run to the last, including visible lines such as `}`.
        let find_missing_range = |run: &[(&str, usize)]| {
            let is_missing = |&&(line, line_number): &&(&str, usize)| {
                !line.trim().is_empty() && !self.consume_line(line, line_number)
            };
            let line_numbers: Vec<usize> = run.iter().filter(is_missing).map(|(_, line_number)| *line_number).collect();
            Some(GapRange::Lines(*line_numbers.first()?, *line_numbers.last()?))
        };
        unmatched_lines.chunk_by(|row, next| row.1 + 1 == next.1).filter_map(find_missing_range).collect()
    }

    /// Returns whether `line` is visible in any form, and consumes that occurrence so that it matches no other line.
    fn consume_line(&mut self, line: &str, line_number: usize) -> bool {
        let unnumbered_counts = &mut self.unnumbered_counts;
        let mut consume_form = |form: &str| {
            unnumbered_counts.get_mut(&hash_line(form)).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
        };
        let displayed_line = frame::normalize_read_line(line);
        if consume_form(line)
            || consume_form(&displayed_line)
            || frame::get_printed_forms(&displayed_line, line_number).iter().any(|form| consume_form(form))
        {
            return true;
        }
        // An edit with `replace_all` changes many lines. Each is visible if its text before the edit was visible.
        let mut pre_edit_line = displayed_line.into_owned();
        for (old_text, new_text) in &self.substitutions {
            if pre_edit_line.contains(&**new_text) {
                pre_edit_line = pre_edit_line.replace(&**new_text, old_text);
                if consume_form(&pre_edit_line) {
                    return true;
                }
            }
        }
        let fragment_index = self.fragments.iter().position(|substring| line.contains(substring));
        fragment_index.map(|index| self.fragments.remove(index)).is_some()
    }
}
