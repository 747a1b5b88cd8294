//! Formats tool definitions for inclusion in a tool result.
//!
//! A definition is one line of JSON. If the tools in a response share properties, each is written in split form
//! instead: one line for the tool, and one for each property whose schema differs from the one last written. A line is
//! identical in every response, so a definition is visible to the model if the context contains its lines.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::hints::HintCache;
use super::json;
use super::projection::{ProjectionLevel, project_tool};
use super::tool::ToolDefinition;

/// The harness removes the middle of a result larger than 50,000 bytes, which would make the definition unusable.
const MAX_DEFINITION_BYTES: usize = 40_000;

/// A definition is omitted if it would make a non-empty response longer than this.
const MAX_RESPONSE_BYTES: usize = 16_000;

/// Below this many shared bytes, the overhead of the split form and its note exceeds the saving.
const MIN_SHARED_BYTES: usize = 300;

const SPLIT_FORM_NOTE: &str =
    "The lines below a tool give its properties. One that is left out is as it was last given.";

/// Returns the original definition of `tool`, or the most detailed projection that fits in a result if it is too large.
pub fn get_bounded_definition<'a>(tool: &ToolDefinition<'a>) -> Cow<'a, str> {
    if tool.json.len() <= MAX_DEFINITION_BYTES { tool.json.into() } else { format_single_line(tool) }
}

/// Returns the lossless single-line definition of `tool`, or the most detailed projection that fits in a result.
pub fn format_single_line<'a>(tool: &ToolDefinition<'a>) -> Cow<'a, str> {
    let project_at_level = |level| project_tool(tool, level, &HintCache::default());
    let mut forms = [ProjectionLevel::Lossless, ProjectionLevel::Compact].into_iter().map(project_at_level);
    forms.find(|text| text.len() <= MAX_DEFINITION_BYTES).unwrap_or_else(|| project_at_level(ProjectionLevel::Contract))
}

/// Returns every form in which a result may contain the definition of `tool`. The model has read the definition if all
/// lines of one form are visible.
pub fn list_definition_forms(tool: &ToolDefinition) -> Vec<String> {
    let line = format_single_line(tool);
    let split_definition = SplitDefinition::from_json(&line)
        .map(|split_definition| split_definition.get_required_lines(&FxHashMap::default()).join("\n"));
    let mut forms = vec![line.into_owned(), get_bounded_definition(tool).into_owned()];
    forms.dedup();
    forms.extend(split_definition);
    forms
}

/// Formats the definitions of the first of `tools` and of the others that fit, followed by the names of the rest.
pub fn format_definitions(tools: &[ToolDefinition]) -> String {
    let single_lines: Vec<_> = tools.iter().map(format_single_line).collect();
    let split_definitions = split_shared_definitions(&single_lines);
    let mut lines = Vec::new();
    let mut omitted_names = Vec::new();
    let mut emitted_lines = FxHashMap::default();
    let mut total_bytes = 0;
    for ((tool, single_line), split_definition) in tools.iter().zip(&single_lines).zip(&split_definitions) {
        let tool_lines = split_definition
            .as_ref()
            .map_or(vec![&**single_line], |split_definition| split_definition.get_required_lines(&emitted_lines));
        let tool_bytes = tool_lines.iter().map(|line| line.len() + 1).sum::<usize>();
        if !lines.is_empty() && total_bytes + tool_bytes > MAX_RESPONSE_BYTES {
            omitted_names.push(tool.name.as_str());
            continue;
        }
        total_bytes += tool_bytes;
        lines.extend(tool_lines);
        emitted_lines.extend(
            split_definition
                .iter()
                .flat_map(|split_definition| &split_definition.property_lines)
                .map(|(key, line)| (key.as_str(), line.as_str())),
        );
    }
    let omission_note = format!("No room for these; ask for them by name: {}", omitted_names.join(", "));
    if !emitted_lines.is_empty() {
        lines.push(SPLIT_FORM_NOTE);
    }
    if !omitted_names.is_empty() {
        lines.push(omission_note.as_str());
    }
    lines.join("\n")
}

/// Returns the split form of each of `single_lines` that shares at least `MIN_SHARED_BYTES` with the others.
fn split_shared_definitions(single_lines: &[Cow<str>]) -> Vec<Option<SplitDefinition>> {
    let split_definitions: Vec<_> =
        single_lines.iter().map(|single_line| SplitDefinition::from_json(single_line)).collect();
    let mut line_counts = FxHashMap::<String, usize>::default();
    for (_, line) in split_definitions.iter().flatten().flat_map(|split_definition| &split_definition.property_lines) {
        *line_counts.entry(line.clone()).or_default() += 1;
    }
    let count_shared_bytes = |split_definition: &SplitDefinition| {
        split_definition
            .property_lines
            .iter()
            .map(|(_, line)| if line_counts[line] > 1 { line.len() } else { 0 })
            .sum::<usize>()
    };
    split_definitions
        .into_iter()
        .map(|split_definition| {
            split_definition.filter(|split_definition| count_shared_bytes(split_definition) >= MIN_SHARED_BYTES)
        })
        .collect()
}

/// A definition split into a header line and one line per property.
struct SplitDefinition {
    /// The definition, with `properties` replaced by a list of property names.
    header: String,
    /// Each property name and the line that contains its schema.
    property_lines: Vec<(String, String)>,
}

impl SplitDefinition {
    fn from_json(definition: &str) -> Option<Self> {
        let mut header = json::parse(definition, |definition| Some(definition.to_value()))?;
        let properties = header.get_mut("parameters")?.get_mut("properties")?;
        let format_line = |(key, schema): (&String, &Value)| (key.clone(), format!("{}:{schema}", json!(key)));
        let property_lines: Vec<_> = properties.as_object()?.iter().map(format_line).collect();
        *properties = property_lines.iter().map(|(key, _)| key.as_str()).collect();
        (!property_lines.is_empty()).then(|| Self { header: header.to_string(), property_lines })
    }

    /// Returns the lines to add to a response. `emitted_lines` maps each property to the last line written for it.
    fn get_required_lines(&self, emitted_lines: &FxHashMap<&str, &str>) -> Vec<&str> {
        let new_lines =
            self.property_lines.iter().filter(|(key, line)| emitted_lines.get(key.as_str()) != Some(&line.as_str()));
        [&self.header].into_iter().chain(new_lines.map(|(_, line)| line)).map(String::as_str).collect()
    }
}
