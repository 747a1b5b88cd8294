//! Writes and parses the gap marker that replaces lines which are still visible in an earlier step.

use super::gap::{GAP_PREFIX, GapMarker, GapRange};

const SAME_STEP_SUFFIX: &str = "in this step";
const EARLIER_STEP_SUFFIX: &str = " ago";

/// Formats the marker line for `range`, which repeats the text named by `source` from `step_distance` steps earlier.
pub fn format_repeat_marker(range: GapRange, source: &str, step_distance: u32) -> String {
    let description = match step_distance {
        0 => format!("same as {source} {SAME_STEP_SUFFIX}"),
        1 => format!("same as {source} 1 step{EARLIER_STEP_SUFFIX}"),
        _ => format!("same as {source} {step_distance} steps{EARLIER_STEP_SUFFIX}"),
    };
    format!("{}\n", GapMarker { range, description: Some(&description) })
}

/// Returns the distance in steps to the source of each repeat marker in `text`.
pub fn parse_repeat_distances(text: &str) -> impl Iterator<Item = u32> {
    text.lines().filter(|line| line.starts_with(GAP_PREFIX)).filter_map(|line| {
        let marker = line.strip_suffix(']')?;
        if marker.ends_with(SAME_STEP_SUFFIX) {
            return Some(0);
        }
        marker.strip_suffix(EARLIER_STEP_SUFFIX)?.rsplit(' ').nth(1)?.parse().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn step_distance_round_trips() {
        for (step_distance, expected) in [
            (0, "[… 4-9: same as you read in this step]\n"),
            (1, "[… 4-9: same as you read 1 step ago]\n"),
            (12, "[… 4-9: same as you read 12 steps ago]\n"),
        ] {
            let marker = format_repeat_marker(GapRange::Lines(4, 9), "you read", step_distance);
            assert_eq!(marker, expected);
            assert_eq!(parse_repeat_distances(&marker).collect::<Vec<_>>(), [step_distance]);
        }
    }

    #[test]
    fn plain_gap_marker_or_numbered_row_has_no_step_distance() {
        assert_eq!(parse_repeat_distances("[… 4-9]\n10: [… 1-2: same as you read 1 step ago]\n").count(), 0);
    }
}
