//! Collects the properties of a root schema that must be known before any subschema is rewritten.

use rustc_hash::FxHashMap;

use super::json::JsonView;
use super::structure::{self, DEFINITION_KEYWORDS, RootSchema};

/// The result of analyzing one root schema.
pub struct SchemaAnalysis<'t> {
    /// Every schema reachable from the root.
    pub schemas: Vec<JsonView<'t>>,
    /// The number of references to each schema, keyed by node ID.
    pub reference_counts: FxHashMap<usize, usize>,
    /// Whether a reference points inside another schema, as `#/properties/tree/items` does. If so, every subschema must
    /// keep its path.
    pub has_inner_targets: bool,
    /// Whether the schema uses a keyword such as `not`, `if` or `oneOf`, under which relaxing a subschema can make the
    /// root stricter. If so, no constraint may be dropped.
    pub has_non_monotonic_keyword: bool,
    /// Whether a keyword's semantics differ between drafts, so that `$schema` must be kept.
    pub needs_dialect: bool,
}

impl<'t> SchemaAnalysis<'t> {
    /// Analyzes `root`. Returns `None` if its semantics depend on the location of its subschemas or on another
    /// document.
    pub fn from_root(root: &RootSchema<'t>) -> Option<Self> {
        let is_draft_4 = root.is_draft_4();
        let schemas = root.collect_reachable();
        let mut reference_counts = FxHashMap::default();
        let mut has_inner_targets = false;
        let mut has_non_monotonic_keyword = false;
        let mut needs_dialect = false;
        for &schema in &schemas {
            for (keyword, value) in schema.entries() {
                has_non_monotonic_keyword |= structure::is_non_monotonic(keyword);
                match keyword {
                    "$ref" => {
                        *reference_counts.entry(root.resolve_reference(schema)?.node_id()).or_default() += 1;
                        has_inner_targets |= !is_root_or_definition(value.as_str()?);
                        // Drafts up to 7 ignore the sibling keywords of `$ref`; later drafts apply them.
                        needs_dialect |= !structure::is_sole_constraint("$ref", schema);
                    }
                    "$id" | "id" if value.as_str().is_some() && schema.node_id() != root.schema.node_id() => {
                        return None;
                    }
                    "$anchor" | "$dynamicRef" | "$dynamicAnchor" | "$recursiveRef" | "$recursiveAnchor" => return None,
                    "unevaluatedProperties" | "unevaluatedItems" => return None,
                    "const" if is_draft_4 => return None,
                    "items" => needs_dialect |= value.is_array(),
                    "exclusiveMinimum" | "exclusiveMaximum" => needs_dialect |= value.as_bool().is_some(),
                    "contains" | "propertyNames" => needs_dialect |= is_draft_4,
                    "if" | "prefixItems" | "additionalItems" | "minContains" | "maxContains" => needs_dialect = true,
                    "dependencies" | "dependentRequired" | "dependentSchemas" => needs_dialect = true,
                    _ => {}
                }
            }
        }
        Some(Self { schemas, reference_counts, has_inner_targets, has_non_monotonic_keyword, needs_dialect })
    }
}

/// Returns whether `pointer` refers to the root schema or to one of its definitions.
fn is_root_or_definition(pointer: &str) -> bool {
    let segments: Vec<_> = pointer.split('/').collect();
    matches!(segments[..], ["#"]) || matches!(segments[..], ["#", keyword, _] if DEFINITION_KEYWORDS.contains(&keyword))
}
