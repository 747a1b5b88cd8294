//! Writes and parses the labels in the record of a fold.

use std::fmt::{self, Display};
use std::sync::LazyLock;

use regex::Regex;

use crate::model::id::ContentId;

static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[record id=([0-9a-f]{20}) of your steps ([0-9]+)(?:-([0-9]+))?,")
        .expect("LABEL should be a valid regex")
});

/// The id and the step range at the start of a record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RecordLabel {
    /// The id that `offload_recall` accepts for the folded steps.
    pub id: ContentId,
    /// The numbers of the first and the last folded step.
    pub steps: [u32; 2],
}

impl RecordLabel {
    /// Returns every label in `text`, wherever it occurs: the host's wording around a record varies by release.
    pub fn find_all(text: &str) -> impl Iterator<Item = Self> {
        LABEL.captures_iter(text).filter_map(|groups| {
            let first_step = groups[2].parse().ok()?;
            let last_step = groups.get(3).map_or(Ok(first_step), |digits| digits.as_str().parse()).ok()?;
            Some(Self { id: groups[1].parse().ok()?, steps: [first_step, last_step] })
        })
    }

    /// Returns the id of the fold that `checkpoint` records, given that it replaces `replaced_steps`.
    ///
    /// A summary that a model wrote can quote a label. That label has other steps, or an id for which `is_known` is true.
    pub fn find_new_id(
        checkpoint: &str,
        replaced_steps: [u32; 2],
        is_known: impl Fn(ContentId) -> bool,
    ) -> Option<ContentId> {
        Self::find_all(checkpoint)
            .find(|label| label.steps == replaced_steps && !is_known(label.id))
            .map(|label| label.id)
    }
}

impl Display for RecordLabel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [first_step, last_step] = self.steps;
        write!(formatter, "[record id={} of your steps {},", self.id, format_step_range(first_step, last_step))
    }
}

/// The type of a line in a record.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::VariantArray)]
pub enum RecordLineKind {
    /// The text of an assistant message.
    #[strum(to_string = "said")]
    AssistantText,
    /// A list of calls that need no separate line.
    #[strum(to_string = "ran")]
    InlineCalls,
    /// A call with a side effect other than a file write.
    #[strum(to_string = "did")]
    SideEffect,
    /// A call that failed.
    #[strum(to_string = "failed")]
    Failure,
    /// A subagent's report.
    #[strum(to_string = "got")]
    Report,
    /// The latest todo list.
    #[strum(to_string = "todo")]
    Todos,
}

/// Formats the label of a record line that covers `first_step` to `last_step`, such as `[3-9 ran]`.
pub fn format_record_line_label(first_step: u32, last_step: u32, kind: RecordLineKind) -> String {
    format!("[{} {kind}]", format_step_range(first_step, last_step))
}

/// Formats a range of steps as `3-9`, or as `3` if it has one step.
pub fn format_step_range(first_step: u32, last_step: u32) -> String {
    if first_step == last_step { first_step.to_string() } else { format!("{first_step}-{last_step}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_round_trips_inside_any_surrounding_text() {
        for steps in [[3, 3], [3, 19]] {
            let label = RecordLabel { id: ContentId::new("body", &[]), steps };
            let checkpoint = format!("See <summary> below. <summary>{label} text</summary>");
            assert_eq!(RecordLabel::find_all(&checkpoint).collect::<Vec<_>>(), [label]);
        }
    }

    #[test]
    fn quoted_label_with_other_steps_or_known_id_is_not_a_new_fold() {
        let label = RecordLabel { id: ContentId::new("body", &[]), steps: [3, 9] };
        let checkpoint = label.to_string();
        assert_eq!(RecordLabel::find_new_id(&checkpoint, [3, 9], |_| false), Some(label.id));
        assert_eq!(RecordLabel::find_new_id(&checkpoint, [1, 12], |_| false), None);
        assert_eq!(RecordLabel::find_new_id(&checkpoint, [3, 9], |_| true), None);
    }
}
