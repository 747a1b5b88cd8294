//! The markers that replace the omitted ranges of a result.
//!
//! Markers persist in stored conversations, so the range syntax must be stable across releases. `120-168` is a line
//! range, with file line numbers in a `read` and result line numbers otherwise. `@1200-4500` is a zero-based, half-open
//! byte range.

use std::fmt::{self, Display};
use std::str::FromStr;

/// The prefix of every gap marker.
pub(super) const GAP_PREFIX: &str = "[… ";

/// A range of an original result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapRange {
    /// The first and last line numbers, inclusive.
    Lines(usize, usize),
    /// The start offset and the exclusive end offset.
    Bytes(usize, usize),
}

impl Display for GapRange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Lines(first, last) if first == last => write!(formatter, "{first}"),
            Self::Lines(first, last) => write!(formatter, "{first}-{last}"),
            Self::Bytes(start, end) => write!(formatter, "@{start}-{end}"),
        }
    }
}

/// The error for a text that is not a [`GapRange`].
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("invalid range {0:?}: expected LINE, FIRST-LAST with FIRST <= LAST, or @START-END with START < END")]
pub struct ParseGapRangeError(String);

impl FromStr for GapRange {
    type Err = ParseGapRangeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let create_error = || ParseGapRangeError(text.to_owned());
        let parse_number =
            |digits: &str| digits.trim().trim_start_matches(['L', '@']).parse::<usize>().map_err(|_| create_error());
        let (first, last) = text.split_once(['-', '–', '—', '~']).unwrap_or((text, text));
        let (first, last) = (parse_number(first)?, parse_number(last)?);
        match text.trim_start().starts_with('@') {
            true if first < last => Ok(Self::Bytes(first, last)),
            false if first <= last => Ok(Self::Lines(first, last)),
            _ => Err(create_error()),
        }
    }
}

/// The marker `[… RANGE]` or `[… RANGE: DESCRIPTION]`, which replaces one omitted range.
#[derive(Clone, Copy, Debug)]
pub struct GapMarker<'d> {
    /// The omitted range.
    pub range: GapRange,
    /// The description of the omitted text.
    pub description: Option<&'d str>,
}

impl Display for GapMarker<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.description {
            Some(description) => write!(formatter, "{GAP_PREFIX}{}: {description}]", self.range),
            None => write!(formatter, "{GAP_PREFIX}{}]", self.range),
        }
    }
}

/// Returns the maximum size of a gap marker whose numbers are at most `max_number`.
pub fn get_max_gap_marker_bytes(max_number: usize) -> usize {
    GAP_PREFIX.len() + 2 * (max_number.max(1).ilog10() as usize + 1) + "-]\n".len()
}

/// Returns the range of every substring of `text` that has the syntax of a gap marker.
pub fn find_gap_ranges(text: &str) -> impl Iterator<Item = GapRange> {
    text.split(GAP_PREFIX)
        .skip(1)
        .filter_map(|rest| crate::text::take_prefix(rest, 32).split_once([']', ':'])?.0.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gap_range_round_trips_through_display() {
        for range in [GapRange::Lines(3, 3), GapRange::Lines(3, 9), GapRange::Bytes(0, 4)] {
            assert_eq!(range.to_string().parse(), Ok(range));
        }
    }

    #[test]
    fn gap_marker_round_trips_with_and_without_description() {
        let range = GapRange::Lines(3, 9);
        for (description, expected) in [(None, "[… 3-9]"), (Some("2 functions"), "[… 3-9: 2 functions]")] {
            let marker = GapMarker { range, description }.to_string();
            assert_eq!(marker, expected);
            assert_eq!(find_gap_ranges(&marker).collect::<Vec<_>>(), [range]);
        }
    }

    #[test]
    fn reversed_empty_or_malformed_range_fails_to_parse() {
        for text in ["9-3", "@4-4", "", "-", "a-b", "1-2-3", "99999999999999999999999"] {
            assert_eq!(text.parse::<GapRange>(), Err(ParseGapRangeError(text.to_owned())));
        }
    }
}
