//! The representation of a tool in the search index.

use super::terms::{TermId, Vocabulary};
use crate::schemas::json::JsonView;
use crate::schemas::prose;
use crate::schemas::structure::{self, RootSchema};
use crate::schemas::tool::ToolDefinition;

pub const FIELD_COUNT: usize = 6;

/// The search terms of one tool.
pub struct ToolDocument {
    /// The terms of each field: local name, server name, purpose, description, property names and enum values, and
    /// property descriptions.
    pub fields: [Vec<TermId>; FIELD_COUNT],
    /// The terms of each required property name.
    pub required_keys: Vec<Vec<TermId>>,
}

impl ToolDocument {
    pub fn from_tool(tool: &ToolDefinition, vocabulary: &mut Vocabulary) -> Self {
        let server = tool.split_mcp_name().map_or("", |(server, _)| server);
        let [name, server] = [tool.local_name(), server].map(|text| vocabulary.intern_text(text));
        let mut required_keys = Vec::new();
        let [purpose, description, keys, key_descriptions] = tool.with_description_and_schema(|description, schema| {
            let mut keys = Vec::new();
            let mut key_descriptions = Vec::new();
            for schema in RootSchema::new(schema).collect_reachable() {
                let values = schema.get_or_null("enum").items().filter_map(JsonView::as_str);
                for key in structure::iter_properties(schema).map(|(name, _)| name).chain(values) {
                    keys.extend(vocabulary.intern_text(key));
                }
                key_descriptions
                    .extend(vocabulary.intern_text(schema.get_or_null("description").as_str().unwrap_or_default()));
                required_keys
                    .extend(structure::iter_strings(schema, "required").map(|key| vocabulary.intern_text(key)));
            }
            [
                vocabulary.intern_text(&prose::extract_purpose(description)),
                vocabulary.intern_text(description),
                keys,
                key_descriptions,
            ]
        });
        Self { fields: [name, server, purpose, description, keys, key_descriptions], required_keys }
    }

    pub fn name_terms(&self) -> &[TermId] {
        &self.fields[0]
    }

    pub fn server_terms(&self) -> &[TermId] {
        &self.fields[1]
    }
}
