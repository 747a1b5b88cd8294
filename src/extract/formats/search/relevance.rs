//! Ranks matches by the query terms in the row, in adjacent rows, in the file and in its path.

use super::matches::{SearchDocument, SearchFile};
use crate::extract::hits::find_hits;
use crate::extract::query::Query;
use crate::extract::ranking::{self, Ranking};

impl SearchDocument<'_> {
    /// Returns the score of each row for `query`.
    pub(super) fn compute_row_scores(&self, query: &Query) -> Vec<f32> {
        let document = self.document;
        let line_offsets = document.get_line_offsets().iter().copied();
        let mut ranking = Ranking::new(query, find_hits(document, query), line_offsets);
        let mut row_scores: Vec<f32> =
            self.rows.iter().map(|row| ranking.score_range(row.line_index..row.line_index + 1)).collect();
        let get_file_lines = |file: &SearchFile| {
            file.header_line.unwrap_or(self.rows[file.row_range.start].line_index)
                ..self.rows[file.row_range.end - 1].line_index + 1
        };
        let mut file_scores: Vec<f32> =
            self.files.iter().map(|file| ranking.score_range(get_file_lines(file))).collect();
        let mut path_scores: Vec<f32> = self
            .files
            .iter()
            .map(|file| file.header_line.map_or(0.0, |header_line| ranking.score_range(header_line..header_line + 1)))
            .collect();
        [&mut row_scores, &mut file_scores, &mut path_scores]
            .into_iter()
            .for_each(|scores| ranking::normalize_scores(scores));

        let mentioned_paths = extract_paths(query);
        let mut scores = Vec::with_capacity(self.rows.len());
        for (index, file) in self.files.iter().enumerate() {
            let mut proximity = row_scores[file.row_range.clone()].to_vec();
            ranking::propagate_scores(&mut proximity, 0.7, 0.7);
            let file_score = 0.2
                + 0.3 * file_scores[index]
                + 1.6 * path_scores[index]
                + 0.6 * f32::from(is_path_mentioned(file.path, &mentioned_paths));
            let weight = get_path_weight(file.path, query);
            scores.extend(file.row_range.clone().zip(proximity).map(|(row_index, proximity)| {
                let row = &self.rows[row_index];
                let cost = (1.0 + row.text.len() as f32 / 80.0).sqrt();
                (file_score + 0.3 * row_scores[row_index] + 0.3 * proximity) * weight * get_row_weight(row.text) / cost
            }));
        }
        scores
    }
}

/// Returns whether `path` matches one of `mentioned_paths`, the paths in the task or the assistant's text.
fn is_path_mentioned(path: &str, mentioned_paths: &[&str]) -> bool {
    mentioned_paths
        .iter()
        .any(|mentioned_path| !path.is_empty() && (mentioned_path.ends_with(path) || path.ends_with(mentioned_path)))
}

/// Returns the tokens of `query` that look like a path with a directory.
fn extract_paths<'q>(query: &Query<'q>) -> Vec<&'q str> {
    let tokens = [query.task, query.intent].into_iter().filter(|source| source.contains('/'));
    let tokens = tokens.flat_map(|source| source.split([' ', '\n', '"', '`', ':', '#', '(', ')', ',']));
    tokens.filter(|token| token.len() > 5 && token.contains('/')).take(64).collect()
}

/// Returns a lower weight if `path` is a test, doc or generated file. These match often but are seldom the target.
fn get_path_weight(path: &str, query: &Query) -> f32 {
    #[rustfmt::skip]
    let is_non_source_segment = |segment: &str| matches!(segment,
        "test" | "tests" | "spec" | "example" | "examples" | "bench" | "benches" | "doc" | "docs" | "md" | "rst" | "txt"
        | "lock" | "map" | "min" | "dist" | "vendor" | "fixtures" | "snap" | "po" | "html" | "json" | "d" | "toml"
        | "orig" | "css");
    // A long task mentions tests and examples regardless of its subject.
    let is_requested = |segment: &str| query.task.len() < 200 && query.find_term(segment).is_some();
    let is_non_source =
        path.split(['/', '\\', '.', '_', '-']).any(|segment| is_non_source_segment(segment) && !is_requested(segment));
    if is_non_source { 0.35 } else { 1.0 }
}

/// Returns a lower weight if `text` is a comment or an import.
fn get_row_weight(text: &str) -> f32 {
    let text = text.trim_ascii_start();
    let starts_with_any = |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
    if starts_with_any(&["///", "//!", "* ", "/*", ">>> "]) {
        0.6
    } else if starts_with_any(&["import ", "from ", "use "]) {
        0.8
    } else {
        1.0
    }
}
