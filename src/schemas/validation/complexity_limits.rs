//! Predicts whether the validator would overflow the stack or take exponential time.

use rustc_hash::FxHashMap;

use crate::schemas::MAX_NESTING;
use crate::schemas::json::JsonView;
use crate::schemas::structure::{self, RootSchema};

/// The maximum number of schemas that one value is validated against. Exponentially expanding references exceed it.
const MAX_BRANCHES: usize = 4096;

/// The maximum number of (schema, value) pairs visited while listing errors.
const MAX_STEPS: usize = 50_000;

/// Returns whether `root`, with references resolved, is within `MAX_NESTING` and `MAX_BRANCHES`.
pub fn can_compile(root: &RootSchema) -> bool {
    ExpansionMeasurer { root, size_cache: FxHashMap::default() }.measure_schema(root.schema, 0).is_some()
}

/// Returns whether listing the errors of `value` against `root` takes at most `MAX_STEPS`. Listing evaluates every
/// branch, so a recursive union doubles the work at each level.
pub fn can_list_errors(root: &RootSchema, value: JsonView) -> bool {
    let mut pending = vec![(root.schema, value)];
    let mut step_count = 0;
    while let Some((schema, value)) = pending.pop() {
        let initial_length = pending.len();
        pending.extend(root.resolve_reference(schema).map(|target| (target, value)));
        for (keyword, keyword_value) in schema.entries() {
            if keyword == "properties" {
                pending.extend(
                    value.entries().filter_map(|(key, member)| Some((root.get_property(schema, key)?, member))),
                );
            } else if structure::is_in_place_applicator(keyword) {
                structure::for_each_subschema(keyword, keyword_value, |branch| pending.push((branch, value)));
            } else {
                let child_values = value.entries().map(|(_, member)| member).chain(value.items());
                structure::for_each_subschema(keyword, keyword_value, |child| {
                    let remaining_capacity = (initial_length + MAX_STEPS + 1).saturating_sub(pending.len());
                    pending
                        .extend(child_values.clone().map(|child_value| (child, child_value)).take(remaining_capacity));
                });
            }
        }
        step_count += pending.len() - initial_length;
        if step_count > MAX_STEPS {
            return false;
        }
    }
    true
}

/// Measures a schema with its references expanded as the validator would expand them.
struct ExpansionMeasurer<'r, 't> {
    root: &'r RootSchema<'t>,
    size_cache: FxHashMap<usize, ExpandedSize>,
}

#[derive(Clone, Copy, Default)]
struct ExpandedSize {
    height: usize,
    branch_count: usize,
}

impl<'t> ExpansionMeasurer<'_, 't> {
    fn measure_schema(&mut self, schema: JsonView<'t>, depth: usize) -> Option<ExpandedSize> {
        if let Some(&cached_size) = self.size_cache.get(&schema.node_id()) {
            return Some(cached_size);
        }
        // A cycle terminates at this placeholder.
        self.size_cache.insert(schema.node_id(), ExpandedSize::default());
        let mut size = ExpandedSize { height: 1, branch_count: 1 };
        for (keyword, value) in schema.entries().filter(|_| depth <= MAX_NESTING) {
            let mut children =
                Vec::from_iter((keyword == "$ref").then(|| self.root.resolve_reference(schema)).flatten());
            structure::for_each_subschema(keyword, value, |child| children.push(child));
            for child in children {
                let child_size = self.measure_schema(child, depth + 1)?;
                size.height = size.height.max(child_size.height + 1);
                if matches!(keyword, "$ref" | "not") || structure::is_in_place_applicator(keyword) {
                    size.branch_count += child_size.branch_count;
                }
            }
        }
        self.size_cache.insert(schema.node_id(), size);
        (depth + size.height <= MAX_NESTING && size.branch_count <= MAX_BRANCHES).then_some(size)
    }
}
