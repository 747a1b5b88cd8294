//! Finds markers of every type in arbitrary text, such as text that the model is about to write.

use std::sync::LazyLock;

use regex::Regex;
use strum::VariantArray;

use super::record::RecordLineKind;
use crate::text::Span;

/// Matches a gap marker (whose ellipsis a model may write as three dots), a record line's label, or a header.
static MARKER_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let line_kinds = RecordLineKind::VARIANTS.iter().map(ToString::to_string).collect::<Vec<_>>().join("|");
    let gap = r"(?:…|\.\.\.) (@?[0-9]+(?:-[0-9]+)?)[\]:]";
    let record_line = format!(r"([0-9]+(?:-[0-9]+)? (?:{line_kinds}))\]");
    let header = "(?:excerpt|record|recalled from) id=([0-9a-f]{20})";
    Regex::new(&format!(r"\[(?:{gap}|{record_line}|{header})")).expect("MARKER_PATTERN should be a valid regex")
});

/// The type of a [`Marker`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MarkerKind<'t> {
    /// A gap marker, with its range in the syntax that `offload_recall` accepts.
    Gap(&'t str),
    /// The label of a record line, with its step range in the syntax that `offload_recall` accepts.
    RecordLine(&'t str),
    /// The header of an excerpt, a record or a recall.
    Header,
}

/// A substring that has the syntax of a plugin marker.
pub struct Marker<'t> {
    /// The byte range in the text.
    pub span: Span,
    /// The identifying part: a gap's range, a record line's label, or a header's id.
    pub key: &'t str,
    /// The type of the marker.
    pub kind: MarkerKind<'t>,
}

/// Returns every substring of `text` that has the syntax of a plugin marker.
pub fn find_markers(text: &str) -> impl Iterator<Item = Marker<'_>> {
    MARKER_PATTERN.captures_iter(text).map(|groups| {
        let (_, [key]) = groups.extract();
        let kind = match key.split_once(' ') {
            Some((step_range, _)) => MarkerKind::RecordLine(step_range),
            None if groups.get(1).is_some() => MarkerKind::Gap(key),
            None => MarkerKind::Header,
        };
        Marker { span: groups.get_match().range(), key, kind }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::markers::{
        GapMarker, GapRange, HeaderTemplate, RecordLabel, format_recall_header, format_record_line_label,
    };
    use crate::model::id::ContentId;

    fn find_kinds(text: &str) -> Vec<MarkerKind<'_>> {
        find_markers(text).map(|marker| marker.kind).collect()
    }

    #[test]
    fn record_line_label_of_every_kind_round_trips() {
        let labels: Vec<String> =
            RecordLineKind::VARIANTS.iter().map(|&kind| format_record_line_label(3, 9, kind)).collect();
        assert_eq!(labels, ["[3-9 said]", "[3-9 ran]", "[3-9 did]", "[3-9 failed]", "[3-9 got]", "[3-9 todo]"]);
        for label in labels {
            assert_eq!(find_kinds(&label), [MarkerKind::RecordLine("3-9")]);
        }
    }

    #[test]
    fn gap_marker_is_found_with_either_ellipsis() {
        let marker = GapMarker { range: GapRange::Bytes(0, 4), description: None }.to_string();
        assert_eq!(find_kinds(&marker), [MarkerKind::Gap("@0-4")]);
        assert_eq!(find_kinds(&marker.replace('…', "...")), [MarkerKind::Gap("@0-4")]);
    }

    #[test]
    fn every_header_is_found_with_its_id_as_key() {
        let id = ContentId::new("output", &[]);
        let template = HeaderTemplate { id: Some(id.to_string()), ..HeaderTemplate::default() };
        for header in [
            template.format_line(1, 4, "best guesses"),
            RecordLabel { id, steps: [3, 9] }.to_string(),
            format_recall_header(&id.to_string(), ""),
        ] {
            let markers: Vec<_> = find_markers(&header).map(|marker| (marker.kind, marker.key.parse())).collect();
            assert_eq!(markers, [(MarkerKind::Header, Ok(id))], "{header}");
        }
    }
}
