//! Finds keys that a schema does not declare. JSON Schema allows them, but a server silently ignores a misspelled key.

use crate::schemas::json::JsonView;
use crate::schemas::structure::{self, RootSchema};

/// Returns the JSON Pointers of the keys in `arguments` that `root` does not declare.
pub fn find_unknown_keys(root: &RootSchema, arguments: JsonView) -> Vec<String> {
    let mut unknown_paths = Vec::new();
    collect_unknown_keys(root, vec![root.schema], arguments, "", &mut unknown_paths);
    unknown_paths
}

/// Appends the unknown keys in `value`, located at `path`, to `unknown_paths`. `schemas` are all schemas that may apply
/// to `value`. A key that any of them declares or explicitly allows is not unknown.
fn collect_unknown_keys<'t>(
    root: &RootSchema<'t>,
    schemas: Vec<JsonView<'t>>,
    value: JsonView,
    path: &str,
    unknown_paths: &mut Vec<String>,
) {
    let schemas = root.collect_alternatives(schemas);
    if schemas.is_empty() || schemas.iter().any(|&schema| is_open_ended(root, schema, value)) {
        return;
    }
    let is_container = |value: JsonView| value.len().is_some();
    for (index, item) in value.items().enumerate().filter(|(_, item)| is_container(*item)) {
        let items = schemas.iter().filter_map(|schema| schema.get("items")).collect();
        collect_unknown_keys(root, items, item, &format!("{path}/{index}"), unknown_paths);
    }
    let has_properties = schemas.iter().any(|&schema| structure::iter_properties(schema).next().is_some());
    for (key, member) in value.entries() {
        let member_schemas: Vec<_> = schemas
            .iter()
            .filter_map(|&schema| root.get_property(schema, key).or_else(|| get_additional_properties(schema)))
            .collect();
        let is_required =
            || schemas.iter().any(|&schema| structure::iter_strings(schema, "required").any(|name| name == key));
        let format_path = || format!("{path}/{}", structure::escape_pointer_segment(key));
        if member_schemas.is_empty() && has_properties && !is_required() {
            unknown_paths.push(format_path());
        } else if is_container(member) {
            collect_unknown_keys(root, member_schemas, member, &format_path(), unknown_paths);
        }
    }
}

/// Returns the subschema that `schema` explicitly applies to undeclared keys.
fn get_additional_properties(schema: JsonView) -> Option<JsonView> {
    ["additionalProperties", "unevaluatedProperties"]
        .iter()
        .find_map(|key| schema.get(key).filter(|subschema| subschema.as_bool() != Some(false)))
}

/// Returns whether `schema` allows members or items in `value` that this traversal cannot match to a subschema.
fn is_open_ended<'t>(root: &RootSchema<'t>, schema: JsonView<'t>, value: JsonView) -> bool {
    let is_free_form = |branch: JsonView<'t>| {
        let branch = root.resolve_reference(branch).unwrap_or(branch);
        let type_name = if value.is_array() { "array" } else { "object" };
        let accepts_type = !branch.contains_key("type") || structure::has_type(branch, type_name);
        let has_constraints = ["items", "required", "enum", "const", "anyOf", "oneOf", "allOf"]
            .iter()
            .any(|key| branch.contains_key(key));
        accepts_type && !has_constraints && structure::iter_properties(branch).next().is_none()
    };
    schema.as_bool() == Some(true)
        || ["anyOf", "oneOf"].iter().flat_map(|key| schema.get_or_null(key).items()).any(is_free_form)
        || schema.get_or_null("items").is_array()
        || ["patternProperties", "prefixItems", "$dynamicRef", "$recursiveRef"]
            .iter()
            .any(|key| schema.contains_key(key))
        || (schema.contains_key("$ref") && root.resolve_reference(schema).is_none())
}
