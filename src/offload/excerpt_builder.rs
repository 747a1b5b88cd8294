//! Builds each type of excerpt of one parsed result, within the limits of the config.

use super::worker::answer::{RejectionReason, WorkerAnswer};
use crate::config::{FallbackMode, Settings};
use crate::extract::confidence::Completeness;
use crate::extract::excerpt::{Excerpt, ParsedResult};
use crate::extract::selection::Selection;
use crate::markers;

/// With a smaller budget, no line would fit beside the header and the frame.
const MIN_BUDGET_BYTES: usize = 1024;

/// The result of a worker's valid answer.
pub enum AnswerResult {
    /// The task requires the full text.
    KeepAll,
    /// The rendered excerpt of the worker's rows.
    Excerpt(String),
}

/// Builds excerpts of a parsed result according to the config.
pub struct ExcerptBuilder<'s> {
    /// The config that defines the size limits and the fallback mode.
    pub settings: &'s Settings,
    /// The result to excerpt.
    pub parsed_result: &'s ParsedResult<'s>,
}

impl ExcerptBuilder<'_> {
    /// Returns the target size of an excerpt, in bytes.
    pub fn get_budget(&self) -> usize {
        let target_bytes = (self.parsed_result.document.text.len() as f64 * self.settings.keep) as usize;
        target_bytes.max(MIN_BUDGET_BYTES).min(self.settings.validation.max_output_bytes)
    }

    /// Builds the native excerpt, which may not be confident.
    pub fn build_native_excerpt(&self) -> Option<Excerpt> {
        self.build_within_budget(self.get_budget(), |selection| self.parsed_result.select_native_spans(selection))
    }

    /// Validates a worker's `answer` to `prompt` against the result, and copies the lines that it references.
    pub fn build_from_answer(&self, answer: &str, prompt: &str) -> Result<AnswerResult, RejectionReason> {
        let parsed_result = self.parsed_result;
        let max_bytes = self.settings.validation.max_output_bytes;
        let answer =
            WorkerAnswer::parse(answer, parsed_result.document, self.settings.prompts.contains_key(prompt), max_bytes)?;
        let WorkerAnswer::Partial { rows, note } = answer else { return Ok(AnswerResult::KeepAll) };
        if rows.iter().map(ExactSizeIterator::len).sum::<usize>() > self.get_max_reduced_bytes() {
            return Err(RejectionReason::InsufficientReduction);
        }
        let note_bytes = note.as_ref().map_or(0, String::len);
        let excerpt = self.build_within_budget(self.get_budget() + note_bytes, |selection| {
            if let Some(note) = note
                && !selection.add_note(note)
            {
                return None;
            }
            parsed_result.select_rows(&rows, selection)
        });
        let rejection = if note_bytes > max_bytes / 2 {
            RejectionReason::OutputTooLarge
        } else {
            RejectionReason::InsufficientReduction
        };
        excerpt.map(|excerpt| AnswerResult::Excerpt(excerpt.text)).ok_or(rejection)
    }

    /// Returns the replacement text after a worker failed with `error_message`, or `None` to keep the original.
    pub fn build_fallback(&self, error_message: &str) -> Option<String> {
        let notice = format!("[offload failed: {error_message}]");
        let excerpt = match self.settings.fallback.mode {
            FallbackMode::Original => None,
            FallbackMode::Extract => self.build_native_excerpt(),
            FallbackMode::Error => self.build_within_budget(usize::MAX, |selection| {
                selection.add_note(notice);
                Some(Completeness::Guesses)
            }),
            FallbackMode::Truncate => self.build_within_budget(usize::MAX, |selection| {
                selection.add_note(notice);
                self.parsed_result.select_head_and_tail(selection)
            }),
        };
        excerpt.map(|excerpt| excerpt.text)
    }

    /// Returns the maximum excerpt size that satisfies `validation.minReductionRatio`.
    fn get_max_reduced_bytes(&self) -> usize {
        let validation = &self.settings.validation;
        let original_bytes = self.parsed_result.document.text.len() as f64;
        if validation.require_reduction {
            (original_bytes * (1.0 - validation.min_reduction_ratio)) as usize
        } else {
            usize::MAX
        }
    }

    fn build_within_budget(
        &self,
        budget: usize,
        select_spans: impl FnOnce(&mut Selection) -> Option<Completeness>,
    ) -> Option<Excerpt> {
        let annotation = if self.settings.annotation.enabled { markers::ANNOTATION } else { "" };
        let budget = budget.min(self.settings.validation.max_output_bytes).min(self.get_max_reduced_bytes());
        let mut excerpt = self.parsed_result.build_excerpt(budget.saturating_sub(annotation.len()), select_spans)?;
        excerpt.text.insert_str(0, annotation);
        Some(excerpt)
    }
}
