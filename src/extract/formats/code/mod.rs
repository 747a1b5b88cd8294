//! Source code. An excerpt consists of complete definitions, and gap markers that list the omitted ones by line number.
//!
//! [`outline`] finds the statements and definitions, and [`units`] splits them into selection units.
//! [`referenced_definitions`] finds the units that the assistant references, and [`relevance`] ranks the others by the
//! query terms.

mod cursor;
mod definition;
mod outline;
mod referenced_definitions;
mod relevance;
mod scan;
mod signature;
mod syntax;
mod units;

use std::fmt::Write;

use cursor::DefinitionKind;
use outline::{Definition, Outline};
use syntax::LanguageFamily;
use units::{CodeUnit, CodeUnitKind, UnitSplitter};

use super::content::{ContentFormat, ParsedContent, fill_selection, keep_relevant_rows};
use super::detection::{DetectionInput, FormatParser};
use crate::extract::Span;
use crate::extract::confidence::Completeness;
use crate::extract::document::Document;
use crate::extract::query::Query;
use crate::extract::ranking;
use crate::extract::selection::{MarkerDetail, Selection};

pub const PARSER: FormatParser = FormatParser {
    // The URL of a web page may end in `.php` or `.py`.
    matches_file_name: |input| LanguageFamily::from_extension(&input.extension).is_some() && !input.is_web_page,
    matches_content: is_likely_code,
    parse: |input| {
        let syntax = LanguageFamily::from_extension(&input.extension).unwrap_or(LanguageFamily::Unknown);
        Ok(Some(Box::new(CodeDocument { document: input.document, outline: Outline::parse(input.document, syntax) })))
    },
};

/// The maximum fraction of the budget for the definition names in gap markers.
const OUTLINE_BUDGET_RATIO: f32 = 0.4;
/// The maximum fraction of the remaining capacity for the callees of the referenced definitions.
const CALLEES_BUDGET_RATIO: f32 = 0.6;
/// The bytes reserved for a definition's enclosing lines and adjacent markers.
const CONTEXT_RESERVE_BYTES: usize = 160;

pub struct CodeDocument<'d> {
    document: &'d Document<'d>,
    outline: Outline<'d>,
}

fn is_likely_code(input: &DetectionInput) -> bool {
    const CODE_PREFIXES: [&str; 13] = [
        "def ", "class ", "return ", "if ", "for ", "import ", "from ", "self.", "//", "/*", "#include", "else",
        "\"\"\"",
    ];
    let code_line_ratio = input.get_matching_ratio(|line| {
        let text = line.trim_ascii_start();
        let indent = line.len() - text.len();
        // The asterisks of a block comment are indented by an odd number of spaces, and list bullets are not.
        let is_comment = text.starts_with('*') && indent % 2 == 1;
        let is_indented_statement =
            indent > 0 && text.ends_with([')', ':']) && text.contains(['_', '=']) && !text.starts_with("at ");
        is_comment
            || is_indented_statement
            || (text.len() < 200
                && (text.ends_with([';', '{', '}', '(', ','])
                    || CODE_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
                    || text.split(' ').nth(1).is_some_and(|word| matches!(word, "=" | ":=" | "+=" | "-="))))
    });
    let min_ratio = if input.document.is_numbered() { 0.3 } else { 0.45 };
    code_line_ratio > min_ratio && !input.has_headings()
}

impl CodeDocument<'_> {
    fn create_splitter(&self, selection: &Selection) -> UnitSplitter<'_> {
        UnitSplitter {
            document: self.document,
            outline: &self.outline,
            max_bytes: selection.capacity().saturating_sub(CONTEXT_RESERVE_BYTES),
        }
    }

    /// Returns whether a gap marker lists `definition` at the level `detail`.
    fn is_listed(definition: &Definition, detail: MarkerDetail) -> bool {
        match detail {
            _ if definition.kind == DefinitionKind::Minor || definition.name.is_empty() => false,
            MarkerDetail::Full => true,
            MarkerDetail::Outer => definition.parent.is_none(),
            MarkerDetail::Counts => false,
        }
    }

    /// Returns the estimated size of the entry for `definition` in a gap marker.
    fn estimate_entry_bytes(&self, definition: &Definition) -> usize {
        definition.name.len() + self.document.get_line_number(definition.line).max(1).ilog10() as usize + " 1, ".len()
    }

    /// Sets the highest detail level at which the markers' list of omitted definitions fits in `available_bytes`.
    fn fit_outline(&self, available_bytes: usize, selection: &mut Selection) {
        let measure_outline = |detail: MarkerDetail| {
            let is_entry = |definition: &&Definition| {
                Self::is_listed(definition, detail)
                    && !selection.is_byte_shown(self.document.get_line_span(definition.line).start)
            };
            (
                detail,
                self.outline
                    .definitions
                    .iter()
                    .filter(is_entry)
                    .map(|definition| self.estimate_entry_bytes(definition))
                    .sum(),
            )
        };
        let selected_level = [MarkerDetail::Full, MarkerDetail::Outer]
            .into_iter()
            .map(measure_outline)
            .find(|&(_, byte_count)| byte_count <= available_bytes);
        let (detail, byte_count) = selected_level.unwrap_or((MarkerDetail::Counts, 0));
        selection.set_detail(detail, byte_count);
    }

    fn keep_unit(&self, unit: &CodeUnit, selection: &mut Selection) -> bool {
        let spans = self.create_splitter(selection).get_unit_spans(unit);
        let is_entry = |definition: &&Definition| {
            Self::is_listed(definition, selection.detail())
                && !selection.is_byte_shown(self.document.get_line_span(definition.line).start)
        };
        let released_bytes: usize = self
            .get_definitions_in_range(&unit.lines)
            .iter()
            .filter(is_entry)
            .map(|definition| self.estimate_entry_bytes(definition))
            .sum();
        let is_kept = selection.keep_emitted_spans(|visit| {
            spans.iter().cloned().for_each(&mut *visit);
            self.visit_enclosing_spans(unit.lines.start, visit);
            if unit.kind == CodeUnitKind::Signature {
                self.visit_enclosing_spans(unit.lines.end - 1, visit);
            }
        });
        if is_kept {
            selection.release_detail(released_bytes);
        }
        is_kept
    }

    /// Keeps a `unit` that the assistant or a worker requested. If it does not fit, reduces the marker detail level
    /// and retries.
    fn keep_priority_unit(&self, unit: &CodeUnit, selection: &mut Selection) -> bool {
        if self.keep_unit(unit, selection) {
            return true;
        }
        selection.set_detail(MarkerDetail::Counts, 0);
        let is_kept = self.keep_unit(unit, selection);
        self.fit_outline(selection.remaining_bytes().min(self.get_outline_budget(selection)), selection);
        is_kept
    }

    fn get_outline_budget(&self, selection: &Selection) -> usize {
        (selection.capacity() as f32 * OUTLINE_BUDGET_RATIO) as usize
    }

    fn visit_enclosing_spans(&self, line: usize, visit: &mut dyn FnMut(Span)) {
        units::visit_enclosing_lines(self.document, &self.outline, line, |line| {
            visit(self.document.get_first_row_span(line))
        });
    }

    fn get_definitions_in_range(&self, lines: &Span) -> &[Definition<'_>] {
        let find_first_index =
            |line: usize| self.outline.definitions.partition_point(|definition| definition.line < line);
        &self.outline.definitions[find_first_index(lines.start)..find_first_index(lines.end)]
    }

    /// Keeps the signatures, which are the most informative lines of a file when no query term matches.
    fn keep_signatures(&self, selection: &mut Selection) {
        let mut definitions: Vec<&Definition> =
            self.outline.definitions.iter().filter(|definition| definition.kind != DefinitionKind::Minor).collect();
        definitions.sort_by_key(|definition| definition.parent.is_some());
        fill_selection(selection, definitions, |definition, selection| {
            let lines = units::find_signature_lines(self.document, &self.outline, definition.line);
            self.keep_unit(
                &CodeUnit {
                    omitted_lines: lines.end..lines.end,
                    lines,
                    definition: None,
                    kind: CodeUnitKind::Signature,
                },
                selection,
            )
        });
    }
}

impl ParsedContent for CodeDocument<'_> {
    fn format(&self) -> ContentFormat {
        ContentFormat::Code
    }

    fn visit_ancestors(&self, span: &Span, visit: &mut dyn FnMut(Span)) {
        self.visit_enclosing_spans(self.document.find_line_index(span.start), visit);
    }

    fn keep_skeleton(&self, selection: &mut Selection) {
        self.fit_outline(self.get_outline_budget(selection).min(selection.remaining_bytes()), selection);
    }

    fn keep_with_context(&self, span: Span, selection: &mut Selection) -> bool {
        if self.document.has_very_long_lines() {
            return self.keep_with_ancestors(span, selection);
        }
        let line = self.document.find_line_index(span.start);
        let mut unit = self.create_splitter(selection).get_unit_at(line);
        if unit.omitted_lines.contains(&line) {
            unit.omitted_lines = unit.lines.end..unit.lines.end;
        }
        selection.is_all_shown(span)
            || self.document.get_line_content(line).is_empty()
            || self.keep_priority_unit(&unit, selection)
    }

    fn keep_relevant(&self, query: &Query, selection: &mut Selection) -> Completeness {
        if self.document.has_very_long_lines() {
            keep_relevant_rows(self, self.document, query, selection);
            return Completeness::Guesses;
        }
        let splitter = self.create_splitter(selection);
        let units = splitter.split_into_units();
        let references = referenced_definitions::ReferencedDefinitions::from_query(&splitter, &units, query);
        let scores = relevance::compute_unit_scores(&splitter, &units, query, &references);

        let referenced_units = references.referenced_units.iter().map(|&unit| &units[unit]);
        fill_selection(selection, referenced_units, |unit, selection| self.keep_priority_unit(unit, selection));
        let callee_units = references.callee_units.iter().map(|&unit| &units[unit]);
        selection.run_with_budget_fraction(CALLEES_BUDGET_RATIO, |selection| {
            fill_selection(selection, callee_units, |unit, selection| self.keep_unit(unit, selection))
        });
        fill_selection(selection, ranking::rank_by_score(&scores, 0.0), |unit, selection| {
            self.keep_unit(&units[unit], selection)
        });
        if selection.is_empty() {
            self.keep_signatures(selection);
        }
        // Code is never confident, since the lines that a task needs often contain none of its terms.
        Completeness::Guesses
    }

    fn describe_gap(&self, gap: &Span, detail: MarkerDetail) -> Option<String> {
        let find_first_index =
            |offset: usize| self.document.get_line_offsets().partition_point(|&start| (start as usize) < offset);
        let omitted_definitions =
            self.get_definitions_in_range(&(find_first_index(gap.start)..find_first_index(gap.end)));
        let mut names = String::new();
        for definition in omitted_definitions.iter().filter(|definition| Self::is_listed(definition, detail)) {
            names.push_str(if names.is_empty() { "" } else { ", " });
            let _ = write!(names, "{} {}", definition.name, self.document.get_line_number(definition.line));
        }
        (!names.is_empty()).then_some(names)
    }
}
