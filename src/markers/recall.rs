//! Writes and parses the header line of an `offload_recall` result.

use crate::model::id::ContentId;

/// The prefix of an `offload_recall` result.
pub(super) const RECALL_PREFIX: &str = "[recalled from id=";

/// Formats the header line of a recall of `id`. `summary` directly follows the id, so it includes its own separator.
pub fn format_recall_header(id: &str, summary: &str) -> String {
    format!("{RECALL_PREFIX}{id}{summary}]\n")
}

/// Returns the id in the recall header at the start of `text`.
pub fn parse_recalled_id(text: &str) -> Option<ContentId> {
    ContentId::parse_prefix(text.strip_prefix(RECALL_PREFIX)?)
}

/// Returns the id in the first recall header at any offset in `text`.
pub fn find_recalled_id(text: &str) -> Option<ContentId> {
    parse_recalled_id(&text[text.find(RECALL_PREFIX)?..])
}

/// Returns the name by which the model calls `offload_recall`. `is_declared` is false in Code Mode.
pub fn get_recall_name(is_declared: bool) -> &'static str {
    if is_declared { "offload_recall" } else { "a program's tools.offload_recall({ id, lines })" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recall_header_round_trips() {
        let id = ContentId::new("output", &[]);
        let header = format_recall_header(&id.to_string(), "; 2 matches");
        assert_eq!(header, format!("[recalled from id={id}; 2 matches]\n"));
        assert_eq!(parse_recalled_id(&header), Some(id));
    }

    #[test]
    fn only_find_recalled_id_accepts_header_after_other_output() {
        let id = ContentId::new("output", &[]);
        let text = format!("other output\n{}", format_recall_header(&id.to_string(), ""));
        assert_eq!(parse_recalled_id(&text), None);
        assert_eq!(find_recalled_id(&text), Some(id));
    }
}
