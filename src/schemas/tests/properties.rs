//! Property tests. Schemas and values are generated from small pools so that they often match.

use std::cell::Cell;

use jsonschema::Validator;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::portability::find_unportable_constructs;
use super::{build_tool, project_schema, run_shrink};

const DRAFTS: [&str; 5] = [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-06/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
    "https://json-schema.org/draft/2020-12/schema",
];

fn select_value(values: Value) -> impl Strategy<Value = Value> + Clone {
    select(values.as_array().unwrap().clone())
}

fn arb_object(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    vec((select(&["a", "title", "default"][..]), values), 0..4).prop_map(Value::from_iter)
}

fn arb_value() -> impl Strategy<Value = Value> {
    select_value(json!([null, true, 0, 1, -1, 2.5, "", "a", "bb"]))
        .prop_recursive(3, 8, 3, |inner| prop_oneof![vec(inner.clone(), 0..3).prop_map(Value::from), arb_object(inner)])
}

fn merge_objects(objects: Vec<Value>) -> Value {
    objects.iter().filter_map(Value::as_object).flatten().map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// Generates a schema. A cycle that does not descend into the value has undefined semantics, so only properties and
/// items contain references.
fn arb_schema() -> impl Strategy<Value = Value> {
    let keyword = select_value(json!([
        { "type": "string" }, { "type": "null" }, { "type": "integer" }, { "type": "number" }, { "type": "array" },
        { "type": "object" }, { "type": ["null", "string"] }, { "enum": ["a", 1] }, { "const": "a" }, { "const": "bb" },
        { "minimum": 0 }, { "minimum": 0, "exclusiveMinimum": true }, { "maximum": 1 }, { "minLength": 1 },
        { "minItems": 1 }, { "pattern": "^a" }, { "required": ["a"] }, { "additionalProperties": false },
        { "description": "A value in seconds." }, { "description": "Other." }, { "title": "A" }, { "default": null },
    ]));
    let leaf =
        prop_oneof![9 => vec(keyword.clone(), 1..3).prop_map(merge_objects), 1 => select_value(json!([true, false]))];
    leaf.prop_recursive(3, 24, 3, move |inner| {
        let pointer = select(&["#", "#/$defs/a", "#/definitions/a", "#/properties/a", "#/properties/a/anyOf/0"][..]);
        let reference = (pointer, vec(keyword.clone(), 0..2)).prop_map(|(pointer, sibling_keywords)| {
            merge_objects([sibling_keywords, vec![json!({ "$ref": pointer })]].concat())
        });
        let member = prop_oneof![3 => inner.clone(), 1 => reference].boxed();
        let arb_keyword = |keys: &'static [&'static str], values: BoxedStrategy<Value>| {
            (select(keys), values).prop_map(|(key, value)| json!({ key: value }))
        };
        let arb_array = |items: BoxedStrategy<Value>| vec(items, 1..4).prop_map(Value::from).boxed();
        let applicator = prop_oneof![
            2 => keyword.clone(),
            4 => arb_keyword(&["properties", "properties", "patternProperties"], arb_object(member.clone()).boxed()),
            4 => arb_keyword(&["anyOf", "anyOf", "oneOf", "allOf"], arb_array(inner.clone())),
            2 => arb_keyword(&["items", "items", "additionalProperties", "contains"], member.clone()),
            1 => arb_keyword(&["items", "prefixItems"], arb_array(member)),
            1 => arb_keyword(&["not", "if", "then", "else"], inner),
        ];
        vec(applicator, 1..3).prop_map(merge_objects)
    })
}

fn arb_root_schema() -> impl Strategy<Value = Value> {
    let extra = prop_oneof![2 => Just(json!({})), 1 => arb_schema(), 1 => Just(json!({ "$ref": "#/$defs/a" }))];
    (proptest::option::of(select(&DRAFTS[..])), extra, [arb_schema(), arb_schema(), arb_schema(), arb_schema()])
        .prop_map(|(draft, extra, [a, title, defs_entry, definitions_entry])| {
            let keys = json!({
                "type": "object",
                "properties": { "a": a, "title": title, "default": { "$ref": "#/$defs/a" } },
                "$defs": { "a": defs_entry },
                "definitions": { "a": definitions_entry },
            });
            merge_objects(vec![extra, keys, draft.map_or(json!({}), |draft| json!({ "$schema": draft }))])
        })
}

fn build_proptest_config() -> ProptestConfig {
    ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// Compiles a generated `schema`. Returns `None` if it is invalid in its draft.
fn compile_generated_schema(schema: &Value) -> Option<Validator> {
    // The meta-schemas of older drafts do not validate `$defs`.
    let (definition, draft) = (&schema["$defs"]["a"], schema["$schema"].as_str().unwrap_or(DRAFTS[4]));
    let is_valid = jsonschema::meta::is_valid(&merge_objects(vec![definition.clone(), json!({ "$schema": draft })]));
    if !is_valid || (definition.is_boolean() && draft == DRAFTS[0]) {
        return None;
    }
    jsonschema::validator_for(schema).ok()
}

#[test]
fn projection_accepts_every_value_that_original_accepts() {
    let accepted_count = Cell::new(0);
    let rejected_count = Cell::new(0);
    proptest!(build_proptest_config(), |(schema in arb_root_schema(), calls in vec(arb_object(arb_value()), 40))| {
        let Some(original) = compile_generated_schema(&schema) else { return Ok(()) };
        for level in ["auto", "compact", "contract"] {
            let projection = project_schema(&schema, level);
            let validator = jsonschema::validator_for(&projection).map_err(|error| TestCaseError::fail(format!("{projection}: {error}")))?;
            if projection == schema {
                continue;
            }
            for call in &calls {
                let was_valid = original.is_valid(call);
                let is_valid = validator.is_valid(call);
                let is_lossless = level == "auto";
                prop_assert!(was_valid == is_valid || (is_valid && !is_lossless), "{level}: {schema}\n{projection}\n{call}");
                let counter = if was_valid { &accepted_count } else { &rejected_count };
                counter.set(counter.get() + 1);
            }
        }
    });
    // Without this assertion, the test would pass if no generated schema were valid or rewritten.
    assert!(
        accepted_count.get() > 10_000 && rejected_count.get() > 10_000,
        "{accepted_count:?} accepted, {rejected_count:?} rejected"
    );
}

proptest! {
    #![proptest_config(build_proptest_config())]

    #[test]
    fn projection_is_portable_and_never_larger(schema in arb_root_schema(), level in select(&["auto", "compact", "contract"][..])) {
        let declared = [build_tool("mcp__s__t", "Does it.", schema.clone())];
        let output = run_shrink(&declared, json!({ "level": level }));
        prop_assert!(output["tools"][0].to_string().len() <= declared[0].to_string().len());
        let projection = project_schema(&schema, level);
        if projection != schema {
            prop_assert_eq!(&projection["type"], "object");
            let original_constructs = find_unportable_constructs(&schema);
            let constructs = find_unportable_constructs(&projection);
            prop_assert!(!constructs.contains("array without items"), "{}", projection);
            // An empty schema is used for missing `items`, and for a property whose type a contract cannot determine.
            let is_allowed = |construct: &str| construct == "no type" || (construct == "bare object" && level != "contract");
            prop_assert!(constructs.difference(&original_constructs).all(|construct| is_allowed(construct)), "{:?}\n{}\n{}", constructs, schema, projection);
        }
    }
}
