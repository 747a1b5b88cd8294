//! Tests that a projection uses no construct that a provider rejects, unless the original schema does.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{build_object_schema, build_reference_chain, build_tool, project_schema, run_shrink};
use crate::schemas::json::{self, JsonView};
use crate::schemas::structure::{self, RootSchema};

const LEVELS: [&str; 3] = ["auto", "compact", "contract"];

/// Returns the constructs in `schema` that some provider rejects or misinterprets. A reference is listed by its
/// pointer.
pub fn find_unportable_constructs(schema: &Value) -> BTreeSet<String> {
    let find_in_subschema = |subschema: JsonView| {
        let has_type = |type_name| structure::has_type(subschema, type_name);
        let is_typed =
            ["type", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"].iter().any(|key| subschema.contains_key(key));
        let constructs = [
            ("type list", subschema.get_or_null("type").is_array()),
            ("null in an enum", subschema.get_or_null("enum").items().any(JsonView::is_null)),
            ("array without items", has_type("array") && !subschema.contains_key("items")),
            (
                "bare object",
                has_type("object")
                    && !subschema.contains_key("properties")
                    && !subschema.contains_key("additionalProperties"),
            ),
            ("no type", subschema.is_object() && !is_typed),
        ];
        let present_constructs =
            constructs.into_iter().filter(|(_, is_present)| *is_present).map(|(construct, _)| construct);
        present_constructs.chain(subschema.get_or_null("$ref").as_str()).map(str::to_owned).collect::<Vec<_>>()
    };
    json::parse(&schema.to_string(), |root| {
        Some(RootSchema::new(root).collect_reachable().into_iter().flat_map(find_in_subschema).collect())
    })
    .unwrap()
}

#[test]
fn union_is_preserved_at_every_level() {
    let schema = build_object_schema(json!({
        "tags": { "anyOf": [{ "type": "array", "items": { "type": "string" } }, { "type": "null" }] },
        "sort": { "anyOf": [{ "type": "string", "enum": ["a"] }, { "type": "null" }] },
        "listed": { "type": ["string", "null"] },
    }));
    for level in LEVELS {
        assert_eq!(project_schema(&schema, level), schema, "{level}");
    }
}

#[test]
fn repeated_subschema_is_inlined_at_each_use() {
    let point =
        build_object_schema(["x", "y", "z", "t"].into_iter().map(|axis| (axis, json!({ "type": "number" }))).collect());
    let inlined = build_object_schema(json!({ "from": point, "to": point }));
    let mut with_definition_refs =
        build_object_schema(json!({ "from": { "$ref": "#/$defs/P" }, "to": { "allOf": [{ "$ref": "#/$defs/P" }] } }));
    with_definition_refs["$defs"] = json!({ "P": point });
    with_definition_refs["$defs"]["P"]["title"] = json!("P");
    let with_property_ref = build_object_schema(json!({ "from": point, "to": { "$ref": "#/properties/from" } }));
    for level in ["auto", "compact"] {
        assert_eq!(
            [project_schema(&inlined, level), project_schema(&with_definition_refs, level)],
            [&inlined; 2].map(Value::clone)
        );
        assert_eq!(project_schema(&with_property_ref, level), inlined);
    }
}

#[test]
fn cyclic_reference_keeps_original_pointer() {
    let node =
        build_object_schema(json!({ "children": { "type": "array", "items": { "$ref": "#/properties/tree" } } }));
    let with_property_cycle = build_object_schema(json!({ "tree": node }));
    let node =
        build_object_schema(json!({ "next": { "$ref": "#/definitions/a~1b" }, "id": { "$ref": "#/definitions/Id" } }));
    let mut with_definition_cycle = build_object_schema(json!({ "first": { "$ref": "#/definitions/a~1b" } }));
    with_definition_cycle["definitions"] = json!({ "a/b": node, "Id": { "type": "integer" } });
    for level in ["auto", "compact"] {
        assert_eq!(project_schema(&with_property_cycle, level), with_property_cycle);
        let node =
            build_object_schema(json!({ "next": { "$ref": "#/definitions/a~1b" }, "id": { "type": "integer" } }));
        let projection = project_schema(&with_definition_cycle, level);
        assert_eq!((&projection["properties"]["first"], &projection["definitions"]), (&node, &json!({ "a/b": node })));
    }
}

#[test]
fn oversized_inlining_keeps_description_on_first_copy_only() {
    let text = "A long text. ".repeat(200) + "End.";
    let mut schema =
        build_object_schema(["a", "b", "c"].into_iter().map(|key| (key, json!({ "$ref": "#/$defs/P" }))).collect());
    schema["$defs"] = json!({ "P": { "type": "string", "description": text } });
    let expected = json!({ "a": schema["$defs"]["P"], "b": { "type": "string" }, "c": { "type": "string" } });
    assert_eq!(project_schema(&schema, "auto"), build_object_schema(expected));
}

#[test]
fn references_are_kept_when_inlining_is_larger() {
    let schema = build_reference_chain(20, |next| build_object_schema(json!({ "a": next, "b": next })));
    let projection = project_schema(&schema, "compact");
    assert!(
        find_unportable_constructs(&projection).is_subset(&find_unportable_constructs(&schema))
            && projection["$defs"]["n20"] == json!({ "type": "string" })
    );
}

#[test]
fn many_references_to_long_description_are_not_inlined() {
    let keys: Value = (0..20_000).map(|key| (key.to_string(), json!({ "$ref": "#/$defs/a" }))).collect();
    let mut schema = build_object_schema(keys);
    schema["$defs"] = json!({ "a": { "type": "string", "description": "Prose. ".repeat(100_000) } });
    assert_eq!(project_schema(&schema, "compact")["$defs"], json!({ "a": { "type": "string" } }));
}

#[test]
fn open_object_keeps_additional_properties_true() {
    let open_object = json!({ "type": "object", "additionalProperties": true });
    let schema =
        build_object_schema(json!({ "a": open_object, "b": { "type": "object", "additionalProperties": {} } }));
    for level in LEVELS {
        assert_eq!(
            project_schema(&schema, level),
            build_object_schema(json!({ "a": open_object, "b": open_object })),
            "{level}"
        );
        assert_eq!(project_schema(&open_object, level)["additionalProperties"], true, "{level}");
    }
    let output = run_shrink(&[build_tool("mcp__s__t", "", schema)], json!({ "level": "deferred" }));
    assert_eq!(output["tools"][1]["parameters"]["properties"]["arguments"], open_object);
}

#[test]
fn empty_closed_object_keeps_additional_properties_false() {
    let schema = build_object_schema(json!({ "marker": { "type": "object", "additionalProperties": false } }));
    assert_eq!(project_schema(&schema, "compact"), schema);
}

#[test]
fn discriminator_mapping_never_references_removed_definition() {
    let build_pet_schema = |tag: Value| {
        let discriminator = json!({ "propertyName": "kind", "mapping": { "cat": "#/$defs/Cat" } });
        let union = json!({ "discriminator": discriminator, "oneOf": [{ "$ref": "#/$defs/Cat" }] });
        let mut schema = build_object_schema(json!({ "pet": union }));
        schema["$defs"] = json!({ "Cat": build_object_schema(json!({ "kind": tag })) });
        schema
    };
    let tagged = build_pet_schema(json!({ "const": "cat" }));
    let expected = json!({ "discriminator": { "propertyName": "kind" }, "oneOf": [tagged["$defs"]["Cat"]] });
    assert_eq!(project_schema(&tagged, "auto"), build_object_schema(json!({ "pet": expected })));
    let untagged = build_pet_schema(json!({ "type": "string" }));
    assert_eq!(project_schema(&untagged, "auto"), untagged);
}

#[test]
fn contract_keeps_types_of_intersections_and_optional_values() {
    let text = json!({ "type": "string" });
    let optional = json!({ "anyOf": [{ "anyOf": [{ "not": {} }, text] }, { "type": "null" }] });
    let branches =
        json!([{ "properties": { "a": text }, "required": ["a"] }, build_object_schema(json!({ "b": optional }))]);
    let schema = json!({ "type": "object", "allOf": branches, "patternProperties": { "^x-": text } });
    let mut expected = build_object_schema(json!({ "a": text, "b": { "anyOf": [text, { "type": "null" }] } }));
    expected["required"] = json!(["a"]);
    expected["additionalProperties"] = json!(true);
    assert_eq!(project_schema(&schema, "contract"), expected);
}
