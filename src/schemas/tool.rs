//! A tool definition from the harness. The schema is parsed lazily, since most tools are deferred without parsing.

use std::sync::OnceLock;

use serde_json::value::RawValue;

use super::json::{self, JsonView};
use crate::harness::mcp_name;
use crate::text::tokens;

/// One tool of a list, borrowed from the list's JSON.
#[derive(Clone)]
pub struct ToolDefinition<'a> {
    /// The full, unmodified definition.
    pub json: &'a str,
    /// The tool name. Empty if the entry has none.
    pub name: String,
    token_count: OnceLock<usize>,
}

impl<'a> ToolDefinition<'a> {
    /// Parses `json`, an array of tool definitions.
    pub fn parse_array(json: &'a str) -> serde_json::Result<Vec<Self>> {
        let entries: Vec<&RawValue> = serde_json::from_str(json)?;
        Ok(entries.into_iter().map(|entry| Self::new(entry.get())).collect())
    }

    /// Parses one tool from each line of `text`. Unlike an array, this needs no JSON parsing to delimit the tools.
    pub fn parse_lines(text: &'a str) -> Vec<Self> {
        text.lines().map(Self::new).collect()
    }

    /// Parses one tool from `json`. Any other input yields a tool with an empty name, which is never modified.
    pub fn new(json: &'a str) -> Self {
        // The harness writes the name first, so the rest rarely needs parsing.
        let leading_name = json.strip_prefix(r#"{"name":""#).and_then(|rest| Some(rest.split_once('"')?.0));
        let name = match leading_name.filter(|name| !name.contains('\\')) {
            Some(name) => name.to_owned(),
            None => json::parse(json, |tool| tool.get_or_null("name").as_str().map(str::to_owned)).unwrap_or_default(),
        };
        Self { json, name, token_count: OnceLock::new() }
    }

    /// Splits a name of the form `mcp__server__tool` into the server name and the local name.
    pub fn split_mcp_name(&self) -> Option<(&str, &str)> {
        mcp_name::split_name(&self.name).filter(|(server, local_name)| !server.is_empty() && !local_name.is_empty())
    }

    /// Returns the name without the server prefix.
    pub fn local_name(&self) -> &str {
        self.split_mcp_name().map_or(&self.name, |(_, local_name)| local_name)
    }

    /// Returns the estimated token count of the full definition.
    pub fn token_count(&self) -> usize {
        *self.token_count.get_or_init(|| tokens::estimate_tokens(self.json))
    }

    /// Returns whether the harness itself loads this tool on demand.
    pub(super) fn is_loaded_on_demand(&self) -> bool {
        const DEFER_LOADING_KEY: &str = "deferLoading";
        self.json.contains(DEFER_LOADING_KEY)
            && json::parse_lossy(self.json, |tool| tool.get_or_null(DEFER_LOADING_KEY).as_bool()) == Some(true)
    }

    /// Calls `visit` with the description and the schema. Returns the default value if the tool cannot be parsed.
    pub(super) fn with_description_and_schema<T: Default>(&self, visit: impl FnOnce(&str, JsonView) -> T) -> T {
        let visit_tool = |tool: JsonView| {
            Some(visit(tool.get_or_null("description").as_str().unwrap_or_default(), tool.get_or_null("parameters")))
        };
        json::parse_lossy(self.json, visit_tool).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_mcp_name_splits_at_first_separator_after_server() {
        assert_eq!(ToolDefinition::new(r#"{"name":"mcp__a__b__c"}"#).split_mcp_name(), Some(("a", "b__c")));
        assert_eq!(ToolDefinition::new(r#"{"name":"mcp__a"}"#).split_mcp_name(), None);
    }

    #[test]
    fn name_is_parsed_at_any_position_and_with_escapes() {
        for json in [r#"{"name":"a\"b"}"#, r#"{ "description": "", "name": "a\u0022b" }"#] {
            assert_eq!(ToolDefinition::new(json).name, "a\"b");
        }
    }
}
