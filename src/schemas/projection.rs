//! Projects a tool definition to a declaration at a given level.

use std::borrow::Cow;
use std::sync::LazyLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::analysis::SchemaAnalysis;
use super::hints::{self, HintCache};
use super::json::{self, JsonView, JsonWriter};
use super::rewrite::{DescriptionMode, SchemaRewriter};
use super::structure::{self, RootSchema};
use super::tool::ToolDefinition;
use super::{contract, prose};
use crate::text::tokens;

const MAX_THREADS: usize = 4;

/// The number of tools per batch: about one millisecond of work.
const BATCH_SIZE: usize = 64;

/// The level of detail of a tool's declaration, in descending order of fidelity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProjectionLevel {
    /// The unmodified definition.
    Original,
    /// All information in the original, in fewer tokens.
    Lossless,
    /// The full structure, and only the description text needed to write a valid value.
    Compact,
    /// Top-level keys and their types.
    Contract,
    /// A name in the catalog. A tool that must stay declared is projected as `Compact`.
    Deferred,
}

/// Returns the JSON declaration of `tool` at `level`. Returns the original if the schema is unsupported or the
/// projection is not smaller.
pub fn project_tool<'a>(tool: &ToolDefinition<'a>, level: ProjectionLevel, hint_cache: &HintCache) -> Cow<'a, str> {
    if level == ProjectionLevel::Original {
        return tool.json.into();
    }
    let is_smaller =
        |json: &String| json.len() < tool.json.len() && tokens::estimate_tokens(json) <= tool.token_count();
    // Not `parse_lossy`: it would replace a lone surrogate in an enum, and this text is sent to the model.
    let declaration = json::parse(tool.json, |definition| build_declaration(tool, definition, level, hint_cache));
    declaration.filter(is_smaller).map_or(tool.json.into(), Cow::Owned)
}

/// Projects each of `tools` at its level. A long list is processed in parallel batches.
///
/// The batches run on rayon because they borrow `tools`. A tokio task is `'static`, so it would need a copy of them.
pub fn project_tools<'a>(tools: &[(&ToolDefinition<'a>, ProjectionLevel)]) -> Vec<Cow<'a, str>> {
    static THREAD_POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
        let thread_count = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        ThreadPoolBuilder::new().num_threads(thread_count).build().expect("threads to project on")
    });
    let project_batch = |batch: &[(&ToolDefinition<'a>, ProjectionLevel)]| {
        let hint_cache = HintCache::default();
        batch.iter().map(|&(tool, level)| project_tool(tool, level, &hint_cache)).collect::<Vec<_>>()
    };
    if tools.len() <= BATCH_SIZE {
        return project_batch(tools);
    }
    THREAD_POOL.install(|| tools.par_chunks(BATCH_SIZE).flat_map_iter(project_batch).collect())
}

fn build_declaration(
    tool: &ToolDefinition,
    definition: JsonView,
    level: ProjectionLevel,
    hint_cache: &HintCache,
) -> Option<String> {
    let root = RootSchema::new(definition.get("parameters")?);
    let analysis = if level == ProjectionLevel::Contract { None } else { Some(SchemaAnalysis::from_root(&root)?) };
    let description_mode =
        if level == ProjectionLevel::Lossless { DescriptionMode::Full } else { DescriptionMode::Hints };
    let mut writer = JsonWriter::with_capacity(tool.json.len());
    writer.begin_container(b'{');
    for (field, value) in definition.entries() {
        writer.write_key(field);
        match (field, &analysis, value.as_str()) {
            ("description", None, Some(text)) => writer.write_value(&prose::extract_purpose(text)),
            ("description", _, Some(text)) if description_mode == DescriptionMode::Full => {
                writer.write_value(&prose::dedent_text(text))
            }
            ("description", Some(analysis), Some(text)) => {
                writer.write_value(&build_compact_description(tool, text, analysis))
            }
            ("parameters", None, _) => writer.write_value(&contract::build_contract(&root)?),
            ("parameters", Some(analysis), _) => {
                SchemaRewriter { root: &root, analysis, description_mode, hint_cache, max_bytes: tool.json.len() - 2 }
                    .write_schema(&mut writer)?;
            }
            _ => writer.write_value(&value),
        }
    }
    writer.end_container(b'}');
    Some(writer.into_string())
}

fn build_compact_description(tool: &ToolDefinition, description: &str, analysis: &SchemaAnalysis) -> String {
    let keys = analysis.schemas.iter().flat_map(|&schema| structure::iter_properties(schema));
    let undescribed_keys =
        keys.filter(|(_, key)| !key.contains_key("description") && !key.contains_key("$ref")).map(|(name, _)| name);
    // The descriptions of the harness's built-in tools contain its safety rules.
    let max_rules = if tool.split_mcp_name().is_some() { 1 } else { usize::MAX };
    hints::summarize_tool_description(description, max_rules, &undescribed_keys.collect())
}
