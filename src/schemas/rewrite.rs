//! Rewrites a schema with its full structure, for the lossless and compact levels.
//!
//! The result accepts every value that the original accepts, in every draft from 4 to 2020-12. It uses no construct
//! that a provider rejects unless the original does: unions are preserved, and no reference is introduced.
//!
//! References are inlined, since the harness's Anthropic adapter drops `$defs`. A reference that cannot be inlined, as
//! in a cycle, is left unmodified.

use rustc_hash::FxHashSet;

use super::analysis::SchemaAnalysis;
use super::hints::{DeclaredConstraints, HintCache};
use super::json::{JsonView, JsonWriter};
use super::keywords::Keyword;
use super::structure::{self, DEFINITION_KEYWORDS, KeywordValueKind, RootSchema, is_sole_constraint};
use super::{MAX_NESTING, prose};

/// Resolving references can multiply the work. One pass may read at most this multiple of the output size limit.
const MAX_READ_FACTOR: usize = 16;

/// How much description text a rewritten schema retains.
#[derive(Clone, Copy, PartialEq)]
pub enum DescriptionMode {
    /// All description text, and every constraint.
    Full,
    /// Only the text needed to write a valid value.
    Hints,
}

/// Which references are inlined.
#[derive(Clone, Copy, PartialEq)]
enum InlineStrategy {
    All,
    /// Inlines all references, but only the first copy of a target keeps its descriptions. Used if `All` is too large.
    AllDescribedOnce,
    /// Inlines only the targets that are referenced once. Used if `AllDescribedOnce` is too large.
    UsedOnce,
}

/// A root schema and the parameters for rewriting it.
pub struct SchemaRewriter<'r, 't> {
    pub root: &'r RootSchema<'t>,
    pub analysis: &'r SchemaAnalysis<'t>,
    pub description_mode: DescriptionMode,
    pub hint_cache: &'r HintCache,
    /// The maximum length of the writer's output.
    pub max_bytes: usize,
}

impl SchemaRewriter<'_, '_> {
    /// Writes the schema to `writer`. Returns `None` if it is not an object schema, is nested too deeply, or exceeds
    /// `max_bytes`.
    pub fn write_schema(&self, writer: &mut JsonWriter) -> Option<()> {
        let start_offset = writer.len();
        [InlineStrategy::All, InlineStrategy::AllDescribedOnce, InlineStrategy::UsedOnce].into_iter().find_map(
            |inline_strategy| {
                writer.truncate(start_offset);
                RewritePass {
                    rewriter: self,
                    inline_strategy,
                    writer,
                    schema_stack: Vec::new(),
                    kept_references: Vec::new(),
                    remaining_read_bytes: MAX_READ_FACTOR * self.max_bytes,
                    described_ids: FxHashSet::default(),
                }
                .write_root()
            },
        )
    }
}

/// One attempt to write the schema with a given inline strategy.
struct RewritePass<'p, 't> {
    rewriter: &'p SchemaRewriter<'p, 't>,
    inline_strategy: InlineStrategy,
    writer: &'p mut JsonWriter,
    /// The schemas being written, outermost first. A reference to one of them is a cycle.
    schema_stack: Vec<JsonView<'t>>,
    /// The pointers of the references that were not inlined.
    kept_references: Vec<&'t str>,
    /// The node IDs of the schemas whose descriptions have been written. Used only by `AllDescribedOnce`.
    described_ids: FxHashSet<usize>,
    /// The remaining read budget. References can multiply the work without adding to the output.
    remaining_read_bytes: usize,
}

impl<'t> RewritePass<'_, 't> {
    fn write_root(&mut self) -> Option<()> {
        let SchemaRewriter { root, analysis, .. } = *self.rewriter;
        let inner_schema = self.push_wrapped_schemas(root.schema).filter(|inner_schema| inner_schema.is_object())?;
        self.writer.begin_container(b'{');
        match inner_schema.get("type") {
            Some(type_value) if type_value.as_str() == Some("object") => {}
            // Providers require `type`. Adding it would be incorrect if a nested value references the root.
            None if !analysis.reference_counts.contains_key(&root.schema.node_id()) => {
                self.writer.write_member("type", "object")
            }
            _ => return None,
        }
        self.write_keywords("", 0)?;
        self.schema_stack.truncate(1);
        self.write_definitions()?;
        if analysis.needs_dialect
            && let Some(dialect) = root.schema.get("$schema")
        {
            self.writer.write_member("$schema", &dialect);
        }
        self.writer.end_container(b'}');
        (self.writer.len() <= self.rewriter.max_bytes).then_some(())
    }

    /// Writes `source`, the schema of the property or definition named `key`.
    fn write_subschema(&mut self, key: &'t str, source: JsonView<'t>) -> Option<()> {
        if !source.is_object() {
            self.writer.write_value(&source);
            return Some(());
        }
        let stack_start = self.schema_stack.len();
        self.push_wrapped_schemas(source)?;
        self.writer.begin_container(b'{');
        self.write_keywords(key, stack_start)?;
        self.writer.end_container(b'}');
        self.schema_stack.truncate(stack_start);
        (self.writer.len() <= self.rewriter.max_bytes).then_some(())
    }

    /// Pushes `schema` onto the stack, followed by each schema that it only wraps with a `$ref` or a single-branch
    /// union. They are merged into one schema on output. Returns the innermost schema.
    fn push_wrapped_schemas(&mut self, mut schema: JsonView<'t>) -> Option<JsonView<'t>> {
        while self.schema_stack.len() <= MAX_NESTING {
            self.schema_stack.push(schema);
            match self.get_inline_target(schema).or_else(|| self.get_sole_branch(schema)) {
                Some(inner) => schema = inner,
                None => return Some(schema),
            }
        }
        None
    }

    fn get_inline_target(&self, schema: JsonView<'t>) -> Option<JsonView<'t>> {
        let target = self.rewriter.root.resolve_reference(schema).filter(|target| target.is_object())?;
        // A root that is only a reference would expose no properties, so its target is always inlined.
        let should_inline = self.inline_strategy != InlineStrategy::UsedOnce
            || self.rewriter.analysis.reference_counts[&target.node_id()] == 1
            || self.schema_stack.len() == 1;
        let is_cycle = self.schema_stack.iter().any(|ancestor| ancestor.node_id() == target.node_id());
        (should_inline && !is_cycle && is_sole_constraint("$ref", schema)).then_some(target)
    }

    /// Returns the branch of an `allOf` or `anyOf` in `schema` that has exactly one branch.
    fn get_sole_branch(&self, schema: JsonView<'t>) -> Option<JsonView<'t>> {
        let (keyword, branches) = schema.entries().find(|(keyword, _)| matches!(*keyword, "allOf" | "anyOf"))?;
        let branch = branches.items().next().filter(|branch| branches.len() == Some(1) && branch.is_object())?;
        // Generators wrap a reference to avoid sibling keywords, which some providers reject.
        let keeps_reference = branch.contains_key("$ref") && self.get_inline_target(branch).is_none();
        let can_hoist = !keeps_reference && !self.rewriter.analysis.has_inner_targets;
        (can_hoist && is_sole_constraint(keyword, schema)).then_some(branch)
    }

    /// Writes the keywords of the stacked schemas from `stack_start` on: those of the innermost schema, then the
    /// annotations of its wrappers. `key` is the name of the property or definition.
    fn write_keywords(&mut self, key: &'t str, stack_start: usize) -> Option<()> {
        let innermost_index = self.schema_stack.len() - 1;
        let inner_schema = self.schema_stack[innermost_index];
        let is_at_root = stack_start == 0;
        // These two keywords are written first, since the punctuation then encodes to fewer tokens.
        for name in ["type", "required"] {
            if let Some(value) = inner_schema.get(name) {
                self.write_keyword(Keyword { name, value, schema: inner_schema, key, is_at_root })?;
            }
        }
        for stack_index in (stack_start..=innermost_index).rev() {
            let schema = self.schema_stack[stack_index];
            // Generators derive a definition's title from the definition name, not from the referencing property.
            let pointer = self.schema_stack[stack_start..stack_index]
                .last()
                .and_then(|wrapper| wrapper.get_or_null("$ref").as_str());
            let key = pointer.and_then(|pointer| pointer.rsplit('/').next()).unwrap_or(key);
            for (name, value) in schema.entries() {
                self.remaining_read_bytes =
                    self.remaining_read_bytes.checked_sub(1 + value.as_str().map_or(0, str::len))?;
                let is_written_elsewhere = match name {
                    "type" | "required" => true,
                    // In a wrapper, these keywords only contain the wrapped schema.
                    "$ref" | "allOf" | "anyOf" => stack_index < innermost_index,
                    _ => self.schema_stack[stack_start..stack_index].iter().any(|wrapper| wrapper.contains_key(name)),
                };
                match name {
                    _ if is_written_elsewhere => {}
                    "description" => self.write_description(stack_start),
                    _ => self.write_keyword(Keyword { name, value, schema, key, is_at_root })?,
                }
            }
        }
        // Some providers reject an array schema without `items`.
        if structure::has_type(inner_schema, "array") && !inner_schema.contains_key("items") {
            self.writer.write_member("items", &serde_json::Map::new());
        }
        Some(())
    }

    fn write_keyword(&mut self, keyword: Keyword<'t>) -> Option<()> {
        let Keyword { name, value, .. } = keyword;
        let SchemaRewriter { analysis, description_mode, .. } = *self.rewriter;
        let is_dropped = if description_mode == DescriptionMode::Full {
            keyword.is_redundant()
        } else {
            keyword.is_omittable(analysis)
        };
        let must_keep_path = analysis.has_inner_targets && structure::classify_keyword(name) != KeywordValueKind::Data;
        match name {
            _ if must_keep_path => return self.write_subschemas(name, value),
            "title" if is_dropped && self.is_hint(keyword) => self.writer.write_member(name, &value),
            _ if is_dropped => {}
            "discriminator" if self.has_local_mapping(value)? => {
                self.writer
                    .write_member(name, &serde_json::json!({ "propertyName": value.get_or_null("propertyName") }));
            }
            "$ref" => {
                self.kept_references.push(value.as_str()?);
                self.writer.write_member(name, &value);
            }
            "examples" if description_mode == DescriptionMode::Hints && value.is_array() => {
                self.writer.write_member(name, value.items().next().as_slice());
            }
            // Some providers reject a schema without a type, such as `{}`.
            "additionalProperties" if value.is_object() && value.len() == Some(0) => {
                self.writer.write_member(name, &true)
            }
            "anyOf"
                if !keyword.is_at_root
                    && is_sole_constraint(name, keyword.schema)
                    && is_string_constant_union(value) =>
            {
                self.writer.write_member("type", "string");
                self.writer
                    .write_member("enum", &value.items().map(|branch| branch.get_or_null("const")).collect::<Vec<_>>());
            }
            _ => return self.write_subschemas(name, value),
        }
        Some(())
    }

    /// Returns whether `title` is not generated and contains a hint, as `Timeout in seconds` does.
    fn is_hint(&self, title: Keyword<'t>) -> bool {
        let SchemaRewriter { root, hint_cache, .. } = *self.rewriter;
        let has_hint =
            |text| !hint_cache.get_value_hints(text, DeclaredConstraints::from_schema(root, title.schema)).is_empty();
        !title.is_at_root
            && !title.schema.contains_key("enum")
            && !title.is_redundant()
            && title.value.as_str().is_some_and(has_hint)
    }

    /// Returns whether the OpenAPI `discriminator` has a `mapping` to subschemas of this root. Those pointers would
    /// dangle after inlining, so the mapping must be dropped. Returns `None` if only the mapping defines the tag of a
    /// subschema.
    fn has_local_mapping(&self, discriminator: JsonView<'t>) -> Option<bool> {
        let root = self.rewriter.root;
        let mapping = discriminator.get_or_null("mapping").entries();
        let targets: Vec<_> = mapping.filter_map(|(_, pointer)| root.resolve_pointer(pointer.as_str()?)).collect();
        let declares_tag = |&target: &JsonView<'t>| {
            let tag = discriminator.get_or_null("propertyName").as_str().and_then(|key| root.get_property(target, key));
            root.collect_alternatives(tag).iter().any(|tag| tag.contains_key("const") || tag.contains_key("enum"))
        };
        targets.iter().all(declares_tag).then_some(!targets.is_empty())
    }

    /// Writes `keyword` and its `value`, rewriting each subschema.
    fn write_subschemas(&mut self, keyword: &str, value: JsonView<'t>) -> Option<()> {
        self.writer.write_key(keyword);
        match structure::classify_keyword(keyword) {
            KeywordValueKind::Schemas if value.is_array() => {
                self.writer.begin_container(b'[');
                value.items().try_for_each(|schema| self.write_subschema("", schema))?;
                self.writer.end_container(b']');
            }
            KeywordValueKind::Schemas => self.write_subschema("", value)?,
            KeywordValueKind::NamedSchemas if value.is_object() => {
                self.writer.begin_container(b'{');
                for (key, schema) in value.entries() {
                    self.writer.write_key(key);
                    self.write_subschema(key, schema)?;
                }
                self.writer.end_container(b'}');
            }
            _ => self.writer.write_value(&value),
        }
        Some(())
    }

    /// Writes the merged descriptions of the stacked schemas from `stack_start` on. A reference and its target may each
    /// have one.
    fn write_description(&mut self, stack_start: usize) {
        let SchemaRewriter { root, description_mode, hint_cache, .. } = *self.rewriter;
        // A tuple item has no property name that indicates its meaning.
        let is_in_tuple =
            self.schema_stack[..stack_start].last().is_some_and(|&parent| structure::get_tuple_items(parent).is_some());
        let mut merged_text = String::new();
        for &schema in &self.schema_stack[stack_start..] {
            if self.inline_strategy == InlineStrategy::AllDescribedOnce && !self.described_ids.insert(schema.node_id())
            {
                continue;
            }
            let text = match (schema.get_or_null("description").as_str(), description_mode) {
                (Some(text), DescriptionMode::Full) => prose::dedent_text(text),
                (Some(text), DescriptionMode::Hints) if stack_start > 0 => {
                    let mut constraints = DeclaredConstraints::from_schema(root, schema);
                    constraints.needs_full_description |= is_in_tuple;
                    hint_cache.get_value_hints(text, constraints)
                }
                _ => continue,
            };
            if merged_text.is_empty() {
                merged_text = text;
            } else if !merged_text.contains(&text) {
                merged_text.extend(["\n", &text]);
            }
        }
        if !merged_text.is_empty() {
            self.writer.write_member("description", &merged_text);
        }
    }

    /// Writes the definitions that the remaining references point to, under their original names.
    fn write_definitions(&mut self) -> Option<()> {
        let root = self.rewriter.root;
        let mut section_entries = DEFINITION_KEYWORDS.map(|_| Vec::new());
        let mut written_definitions = FxHashSet::default();
        let mut total_bytes = self.writer.len();
        while let Some(pointer) = self.kept_references.pop() {
            let segments: Vec<_> = pointer.split('/').skip(1).collect();
            let section_index =
                segments.first().and_then(|segment| DEFINITION_KEYWORDS.iter().position(|keyword| keyword == segment));
            let inner_segments = if section_index.is_some() { segments.get(2..)? } else { &segments };
            if !is_subschema_path(inner_segments) {
                return None;
            }
            let Some(section_index) =
                section_index.filter(|&section_index| written_definitions.insert((section_index, segments[1])))
            else {
                continue;
            };
            let definition = root.get_child(root.get_child(root.schema, segments[0])?, segments[1])?;
            // Each definition uses a separate writer, since an entry of `$defs` may reference one of `definitions`.
            let outer_writer = std::mem::take(self.writer);
            let write_result = self.write_subschema(segments[1], definition);
            let text = std::mem::replace(self.writer, outer_writer);
            total_bytes += text.len();
            write_result?;
            if total_bytes > self.rewriter.max_bytes {
                return None;
            }
            section_entries[section_index].push((segments[1].replace("~1", "/").replace("~0", "~"), text));
        }
        for (keyword, section_entries) in DEFINITION_KEYWORDS
            .into_iter()
            .zip(section_entries)
            .filter(|(_, section_entries)| !section_entries.is_empty())
        {
            self.writer.write_key(keyword);
            self.writer.begin_container(b'{');
            section_entries.into_iter().for_each(|(name, text)| self.writer.write_raw_member(&name, text));
            self.writer.end_container(b'}');
        }
        Some(())
    }
}

/// Returns whether the pointer `segments` traverse only schemas. A target inside data, such as a default, may be
/// dropped.
fn is_subschema_path(segments: &[&str]) -> bool {
    let mut segments = segments.iter().peekable();
    while let Some(keyword) = segments.next() {
        match structure::classify_keyword(keyword) {
            KeywordValueKind::Schemas => drop(segments.next_if(|segment| segment.parse::<usize>().is_ok())),
            KeywordValueKind::NamedSchemas if segments.next().is_some() => {}
            _ => return false,
        }
    }
    true
}

/// Returns whether each branch of `union` is only a distinct string constant, so that an `enum` is equivalent.
fn is_string_constant_union(union: JsonView) -> bool {
    let mut seen_values = FxHashSet::default();
    let is_unique_string_constant = |branch: JsonView<'_>| {
        let is_bare = branch.len() == Some(1 + usize::from(branch.get_or_null("type").as_str() == Some("string")));
        is_bare && branch.get_or_null("const").as_str().is_some_and(|constant| seen_values.insert(constant.to_owned()))
    };
    union.items().next().is_some() && union.items().all(is_unique_string_constant)
}
