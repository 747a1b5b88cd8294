//! Finds the occurrences of a query's terms in a document.

use super::document::Document;
use super::query::Query;
use crate::text::words;

/// Bounds the memory used for a text that consists mostly of the task's words.
pub const MAX_HITS: usize = 2_000_000;

/// An occurrence of a term in a document.
#[derive(Clone, Copy)]
pub struct Hit {
    /// The byte offset.
    pub offset: u32,
    /// The index into [`Query::terms`].
    pub term: u32,
}

/// Returns every occurrence of a term of `query` in the body of `document`, ordered by offset.
pub fn find_hits(document: &Document, query: &Query) -> Vec<Hit> {
    let body_offset = document.frame.body.start;
    let body = &document.plain[document.frame.body.clone()];
    let mut hits = Vec::with_capacity(body.len() / 128);
    // The term and the end offset of the previous hit.
    let mut previous_hit: Option<(u32, usize)> = None;
    let is_candidate = |offset: usize| query.prefix_filter.may_contain(body.as_bytes(), offset);
    words::for_each_word_where(body, is_candidate, |offset, word| {
        let Some(term) = query.find_term_at(body, offset..offset + word.len()) else { return };
        if hits.len() >= MAX_HITS {
            return;
        }
        let term = term as u32;
        let pair = previous_hit.and_then(|(previous_term, previous_end)| {
            query.find_pair_term(previous_term, term, offset.saturating_sub(previous_end))
        });
        hits.push(Hit { offset: (body_offset + offset) as u32, term });
        hits.extend(pair.map(|term| Hit { offset: (body_offset + offset) as u32, term }));
        previous_hit = Some((term, offset + word.len()));
    });
    for &(literal, term) in &query.numeric_literals {
        let is_digit = |character: char| character.is_ascii_digit();
        // `5.0` must not match inside `1.5.0`.
        let continues_number =
            |offset: usize| body[..offset].strip_suffix('.').unwrap_or(&body[..offset]).ends_with(is_digit);
        let is_complete_number =
            |&offset: &usize| !continues_number(offset) && !body[offset + literal.len()..].starts_with(is_digit);
        let match_offsets = memchr::memmem::find_iter(body.as_bytes(), literal).filter(is_complete_number);
        hits.extend(
            match_offsets
                .take(MAX_HITS - hits.len().min(MAX_HITS))
                .map(|offset| Hit { offset: (body_offset + offset) as u32, term }),
        );
        hits.sort_by_key(|hit| hit.offset);
    }
    hits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_matched_words<'t>(task: &str, text: &'t str) -> Vec<&'t str> {
        let query = Query::new(task, "", "");
        let hits = find_hits(&Document::new(text, text.len()), &query);
        let words = hits.iter().filter(|hit| !query.terms[hit.term as usize].is_pair);
        words.filter_map(|hit| text[hit.offset as usize..].split(' ').next()).collect()
    }

    #[test]
    fn matching_ignores_inflection_and_case() {
        assert_eq!(
            find_matched_words("Which retries stopped the Ошибка?", "the retry STOP stop1 ошибка stable"),
            ["retry", "STOP", "ошибка"]
        );
    }

    #[test]
    fn word_does_not_match_a_substring() {
        assert_eq!(find_matched_words("pass less", "password wireless lesson passed"), ["passed"]);
    }

    #[test]
    fn numeric_id_matches_only_exactly() {
        assert_eq!(find_matched_words("run 7842694831", "7842694832 7842694831"), ["7842694831"]);
    }

    #[test]
    fn time_matches_inside_a_timestamp() {
        assert_eq!(find_matched_words("at 14:32", "09T14:321 09T14:32Z"), ["14:32Z"]);
    }

    #[test]
    fn identifier_has_more_hits_than_its_separate_words() {
        let query = Query::new("get_latest", "", "");
        let count_hits = |text: &str| find_hits(&Document::new(text, text.len()), &query).len();
        assert_eq!((count_hits("getLatest"), count_hits("latest, then get")), (3, 2));
    }
}
