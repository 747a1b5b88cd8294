//! Builds the top-level contract of a schema: its properties, which are required, their types, and short enums.

use rustc_hash::FxHashSet;
use serde_json::{Map, Value, json};

use super::json::JsonView;
use super::structure::{self, RootSchema};

const MAX_ENUM_VALUES: usize = 12;

/// The maximum number of schemas read for one property. It terminates cycles and exponentially expanding references.
const MAX_STEPS: usize = 256;

/// Builds the contract of `root`. Returns `None` if `root` is not an object schema.
pub fn build_contract(root: &RootSchema) -> Option<Value> {
    let main_schema =
        PropertySummarizer::new(root).resolve_references(root.schema).filter(|main_schema| main_schema.is_object())?;
    if main_schema.get("type").is_some_and(|type_value| type_value.as_str() != Some("object")) {
        return None;
    }
    // Every `allOf` branch applies to every call, so its properties are treated like the root's.
    let branches = main_schema
        .get_or_null("allOf")
        .items()
        .filter_map(|branch| PropertySummarizer::new(root).resolve_references(branch));
    let schemas: Vec<_> = [main_schema].into_iter().chain(branches).collect();
    let mut properties = Map::new();
    for (name, key) in schemas.iter().flat_map(|&subschema| structure::iter_properties(subschema)) {
        properties.entry(name).or_insert_with(|| PropertySummarizer::new(root).summarize_schema(key, MAX_ENUM_VALUES));
    }
    // A property of one union branch has no definite type: another branch may allow any value for it.
    for (name, _) in root.collect_alternatives([root.schema]).into_iter().flat_map(structure::iter_properties) {
        properties.entry(name).or_insert(json!({}));
    }
    let mut schema = json!({ "type": "object", "properties": properties });
    let mut seen_keys = FxHashSet::default();
    let required: Vec<_> = schemas
        .iter()
        .flat_map(|&subschema| structure::iter_strings(subschema, "required"))
        .filter(|key| seen_keys.insert(*key))
        .collect();
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    let allows_additional_properties = main_schema
        .get("additionalProperties")
        .is_some_and(|additional_properties| additional_properties.as_bool() != Some(false));
    if allows_additional_properties || main_schema.contains_key("patternProperties") {
        schema["additionalProperties"] = true.into();
    }
    Some(schema)
}

/// Formats the argument template of `root`: `{"path": …, "limit"?: …}`.
pub fn format_envelope(root: &RootSchema) -> String {
    let Some(contract) = build_contract(root) else { return "{…}".into() };
    let required: FxHashSet<_> =
        contract["required"].as_array().into_iter().flatten().flat_map(Value::as_str).collect();
    let names = contract["properties"].as_object().into_iter().flat_map(Map::keys);
    let entries: Vec<_> =
        names.map(|name| format!("{}{}: …", json!(name), if required.contains(&**name) { "" } else { "?" })).collect();
    format!("{{{}}}", entries.join(", "))
}

/// Summarizes the schema of one property.
struct PropertySummarizer<'r, 't> {
    root: &'r RootSchema<'t>,
    remaining_steps: usize,
}

impl<'r, 't> PropertySummarizer<'r, 't> {
    fn new(root: &'r RootSchema<'t>) -> Self {
        Self { root, remaining_steps: MAX_STEPS }
    }

    /// Returns the types that `schema` allows, and its values if there are at most `max_values`. Unions are preserved.
    fn summarize_schema(&mut self, schema: JsonView<'t>, max_values: usize) -> Value {
        let branches = self.flatten_branches(schema).unwrap_or_default();
        let count_values =
            |branch: &JsonView| branch.get_or_null("enum").len().unwrap_or(usize::from(branch.contains_key("const")));
        let should_list_values = branches.iter().map(count_values).sum::<usize>() <= max_values;
        let mut summaries: Vec<Value> = Vec::new();
        for branch in branches {
            let summary = self.summarize_branch(branch, should_list_values);
            if !summaries.contains(&summary) {
                summaries.push(summary);
            }
        }
        match summaries.len() {
            _ if summaries.is_empty() || summaries.contains(&json!({})) => json!({}),
            1 => summaries.remove(0),
            _ => json!({ "anyOf": summaries }),
        }
    }

    fn summarize_branch(&mut self, branch: JsonView<'t>, should_list_values: bool) -> Value {
        let mut summary = json!({});
        if let Some(types) = branch.get("type") {
            summary["type"] = types.to_value();
            if branch.get_or_null("nullable").as_bool() == Some(true) {
                summary["nullable"] = true.into();
            }
        }
        let constant = branch.get("const").filter(|value| !value.is_null() && !self.root.is_draft_4());
        let values: Vec<_> = branch.get("enum").map_or(constant.into_iter().collect(), |array| array.items().collect());
        // Some providers reject a schema that has neither a type nor values.
        if !values.is_empty() && (should_list_values || !branch.contains_key("type")) {
            summary["enum"] = json!(values);
        }
        if structure::has_type(branch, "array") {
            // Some providers reject an array schema without `items`.
            let items = branch.get("items").filter(|items| items.is_object() && !branch.contains_key("prefixItems"));
            summary["items"] = items.map_or(json!({}), |items| self.summarize_schema(items, 0));
        }
        if structure::has_type(branch, "object") {
            // A provider that uses constrained decoding would otherwise send `{}`.
            summary["additionalProperties"] = true.into();
        }
        summary
    }

    /// Returns the alternatives of `schema`, with unions flattened. Every value that `schema` accepts matches at least
    /// one.
    fn flatten_branches(&mut self, schema: JsonView<'t>) -> Option<Vec<JsonView<'t>>> {
        let mut pending = vec![schema];
        let mut alternatives = Vec::new();
        while let Some(schema) = pending.pop() {
            let schema = self.resolve_references(schema)?;
            let get_branch_list = |keyword| if schema.contains_key("type") { None } else { schema.get(keyword) };
            match (
                get_branch_list("anyOf").or_else(|| get_branch_list("oneOf")),
                get_branch_list("allOf").and_then(|array| array.items().next()),
            ) {
                (Some(union), _) => pending.extend(union.items().collect::<Vec<_>>().into_iter().rev()),
                (_, Some(first_branch)) => pending.push(first_branch),
                // zod encodes `undefined` as `{"not": {}}`, which matches no value.
                _ if schema.get_or_null("not").len() == Some(0) => {}
                _ => alternatives.push(schema),
            }
        }
        Some(alternatives)
    }

    /// Resolves the `$ref` chain of `schema` and ignores sibling keywords. Older drafts also ignore them, so they may
    /// not apply.
    fn resolve_references(&mut self, mut schema: JsonView<'t>) -> Option<JsonView<'t>> {
        loop {
            self.remaining_steps = self.remaining_steps.checked_sub(1)?;
            // A nested `$id` changes the base URI of the references below it.
            if schema.get_or_null("$id").as_str().is_some() && schema.node_id() != self.root.schema.node_id() {
                return None;
            }
            if !schema.contains_key("$ref") {
                return Some(schema);
            }
            schema = self.root.resolve_reference(schema)?;
        }
    }
}
