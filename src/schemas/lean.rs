//! Converts a tool list into the declarations and the catalog that are sent to the model.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::plan::{self, PreviousOutput, ToolGroup};
use super::projection::{ProjectionLevel, project_tools};
use super::tool::ToolDefinition;
use super::{Error, MAX_TOOLS, catalog, json};
use crate::harness::mcp_name::MCP_PREFIX;
use crate::text::patterns::ToolPatterns;
use crate::text::tokens::estimate_tokens;

/// The configured `level`.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum LevelSetting {
    /// The most detailed combination of levels that fits the budget.
    Auto,
    /// Top-level keys, and a catalog line for each tool.
    Contract,
    /// The full structure, with minimal description text.
    Compact,
    /// Names only.
    Deferred,
}

/// The settings of the plugin entry, and the conversation's previous request.
#[derive(Clone, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LeanOptions {
    /// The level at which the included tools are declared.
    pub level: LevelSetting,
    /// The token budget of `auto` for the included tools, the two bridge tools and the catalog.
    pub budget_tokens: usize,
    /// Patterns of the tools to shrink.
    pub include: Vec<String>,
    /// Patterns of the tools that stay declared.
    pub pin: Vec<String>,
    /// If false, every tool is unmodified and the catalog lists their contracts.
    pub shape: bool,
    /// If false, there is no catalog, so no tool is deferred.
    pub catalog: bool,
    /// False for an agent that cannot use `lean_search` and `lean_call`.
    pub defer: bool,
    /// The tools that stay declared, in compact form, when their server is deferred. See
    /// [`super::select_familiar_tools`].
    pub familiar: Vec<String>,
    /// Whether the tools are Code Mode bindings, which the harness declares itself. They are deferred or unmodified.
    pub code_mode: bool,
    /// The conversation's last request.
    pub previous: Option<PreviousRequest>,
}

impl Default for LeanOptions {
    fn default() -> Self {
        Self {
            level: LevelSetting::Auto,
            budget_tokens: 3000,
            include: vec![format!("{MCP_PREFIX}*")],
            pin: Vec::new(),
            shape: true,
            catalog: true,
            defer: true,
            familiar: Vec::new(),
            code_mode: false,
            previous: None,
        }
    }
}

/// The tools and the catalog of an earlier request.
#[derive(Clone, Deserialize)]
pub struct PreviousRequest {
    tools: Box<RawValue>,
    catalog: Box<RawValue>,
}

/// The declarations and the catalog for the model, and the outcome for each tool.
pub struct LeanOutput<'a> {
    /// The JSON declarations in input order, followed by `lean_search` and `lean_call` if any tool is deferred.
    pub tools: Vec<Cow<'a, str>>,
    /// The text of the `tools:catalog` section. Empty when there is none.
    pub catalog: String,
    /// The names of the tools that are declared in a smaller form.
    pub shrunk_names: Vec<String>,
    /// The names of the tools that appear only in the catalog.
    pub deferred_names: Vec<String>,
    /// The estimated token count of all original tools.
    pub tokens_before: usize,
    /// The estimated token count of `tools` and `catalog`.
    pub tokens_after: usize,
}

/// Shrinks `tools` according to `options`.
pub fn shrink_tools<'a>(tools: &[ToolDefinition<'a>], options: &LeanOptions) -> Result<LeanOutput<'a>, Error> {
    let previous = options.previous.as_ref();
    let previous_tools = previous.map(|previous| ToolDefinition::parse_array(previous.tools.get())).transpose()?;
    let previous_catalog = previous
        .and_then(|previous| json::parse_lossy(previous.catalog.get(), |text| text.as_str().map(str::to_owned)));
    let previous_output = previous_tools.as_ref().map(|tools| PreviousOutput {
        declarations: tools.iter().map(|tool| (tool.name.as_str(), tool.json)).collect(),
        catalog: previous_catalog.as_deref().unwrap_or_default(),
    });

    let included_tools = select_included_tools(tools, options)?;
    let groups: Vec<_> = group_by_server(tools, &included_tools, options)?
        .into_iter()
        .map(|(server, tools)| ToolGroup::new(server, tools, &options.familiar, previous_output.as_ref()))
        .collect();
    let levels = select_levels(&groups, options, previous_output.as_ref());
    Ok(build_output(tools, &groups, &levels, format_catalog(&included_tools, &groups, &levels, options)))
}

/// Returns the subset of `tools` that `options` allow to be deferred, regardless of the budget.
pub fn select_deferrable_tools<'a>(
    tools: &[ToolDefinition<'a>],
    options: &LeanOptions,
) -> Result<Vec<ToolDefinition<'a>>, Error> {
    let mut servers = group_by_server(tools, &select_included_tools(tools, options)?, options)?;
    servers
        .retain(|server, _| server.is_some() && matches!(options.level, LevelSetting::Auto | LevelSetting::Deferred));
    Ok(servers.into_values().flatten().cloned().collect())
}

fn select_included_tools<'t, 'a>(
    tools: &'t [ToolDefinition<'a>],
    options: &LeanOptions,
) -> Result<Vec<&'t ToolDefinition<'a>>, Error> {
    let include = ToolPatterns::new(&options.include)?;
    if tools.len() > MAX_TOOLS {
        return Ok(Vec::new());
    }
    // The host already loads a server with a `load_tools` tool on demand, so that server is excluded.
    let on_demand_servers: FxHashSet<_> = tools
        .iter()
        .filter_map(ToolDefinition::split_mcp_name)
        .filter(|(_, local_name)| *local_name == "load_tools")
        .map(|(server, _)| server)
        .collect();
    let is_included = |tool: &&ToolDefinition| {
        !tool.name.is_empty()
            && include.matches(&tool.name)
            && !tool.split_mcp_name().is_some_and(|(server, _)| on_demand_servers.contains(server))
    };
    Ok(tools.iter().filter(is_included).collect())
}

type ToolsByServer<'t, 'a> = BTreeMap<Option<&'t str>, Vec<&'t ToolDefinition<'a>>>;

/// Groups `included_tools` by server. Tools that must stay declared have the key `None`.
fn group_by_server<'t, 'a>(
    all_tools: &[ToolDefinition],
    included_tools: &[&'t ToolDefinition<'a>],
    options: &LeanOptions,
) -> Result<ToolsByServer<'t, 'a>, Error> {
    let pin = ToolPatterns::new(&options.pin)?;
    let bridge_names: Vec<_> = catalog::BRIDGE_TOOLS.iter().map(|json| ToolDefinition::new(json).name).collect();
    let has_bridge_name_conflict = all_tools.iter().any(|tool| bridge_names.contains(&tool.name));
    let can_defer = options.defer && options.catalog && !has_bridge_name_conflict;
    let mut servers = ToolsByServer::new();
    if !options.shape {
        return Ok(servers);
    }
    for &tool in included_tools {
        // Spaces separate the names in the catalog.
        let has_space = tool.name.contains(char::is_whitespace);
        let must_declare = !can_defer || has_space || pin.matches(&tool.name) || tool.is_loaded_on_demand();
        let server = if must_declare { None } else { tool.split_mcp_name().map(|(server, _)| server) };
        servers.entry(server).or_default().push(tool);
    }
    Ok(servers)
}

fn select_levels(
    groups: &[ToolGroup],
    options: &LeanOptions,
    previous_output: Option<&PreviousOutput>,
) -> Vec<ProjectionLevel> {
    let uniform_level = match options.level {
        LevelSetting::Contract => ProjectionLevel::Contract,
        LevelSetting::Compact => ProjectionLevel::Compact,
        LevelSetting::Deferred => ProjectionLevel::Deferred,
        LevelSetting::Auto => {
            let budget = options.budget_tokens;
            let retained_levels = previous_output.map_or(vec![None; groups.len()], |previous_output| {
                plan::infer_retained_levels(groups, previous_output, budget)
            });
            let mut levels = plan::fill_missing_levels(
                &retained_levels,
                plan::select_common_level(groups, &retained_levels, budget),
            );
            // In Code Mode a tool has no compact form and often exposes no parameters, so declaring a server has little
            // benefit.
            if !options.code_mode {
                plan::declare_small_servers(groups, &retained_levels, &mut levels, budget);
            }
            return levels;
        }
    };
    vec![uniform_level; groups.len()]
}

fn format_catalog(
    included_tools: &[&ToolDefinition],
    groups: &[ToolGroup],
    levels: &[ProjectionLevel],
    options: &LeanOptions,
) -> String {
    let lists_contracts = !options.shape || options.level == LevelSetting::Contract;
    if options.catalog && lists_contracts && !options.code_mode {
        return catalog::format_contracts(included_tools);
    }
    let header = if options.code_mode { catalog::CODE_MODE_HEADER } else { catalog::DEFERRED_HEADER };
    catalog::prepend_header(
        header,
        groups.iter().zip(levels).filter_map(|(group, &level)| group.get_catalog_line(level)).collect(),
    )
}

fn build_output<'a>(
    tools: &[ToolDefinition<'a>],
    groups: &[ToolGroup],
    levels: &[ProjectionLevel],
    catalog: String,
) -> LeanOutput<'a> {
    let mut levels_by_name = FxHashMap::default();
    let mut deferred = FxHashSet::default();
    for (group, &level) in groups.iter().zip(levels) {
        levels_by_name.extend(group.tools.iter().map(|tool| (tool.name.as_str(), level)));
        deferred.extend(
            group.tools.iter().filter(|tool| group.is_tool_deferred(tool, level)).map(|tool| tool.name.as_str()),
        );
    }
    let (deferred, declared): (Vec<_>, Vec<_>) = tools.iter().partition(|tool| deferred.contains(&*tool.name));
    let tools_with_levels: Vec<_> = declared
        .iter()
        .map(|&tool| (tool, levels_by_name.get(&*tool.name).copied().unwrap_or(ProjectionLevel::Original)))
        .collect();
    let mut declarations = project_tools(&tools_with_levels);
    let shrunk = declared.iter().zip(&declarations).filter(|(tool, declaration)| **declaration != tool.json);
    let shrunk = shrunk.map(|(tool, _)| tool.name.clone()).collect();
    if !deferred.is_empty() {
        declarations.extend(catalog::BRIDGE_TOOLS.iter().map(Cow::from));
    }
    LeanOutput {
        tokens_before: tools.iter().map(ToolDefinition::token_count).sum(),
        tokens_after: estimate_tokens(&catalog) + declarations.iter().map(|json| estimate_tokens(json)).sum::<usize>(),
        tools: declarations,
        catalog,
        shrunk_names: shrunk,
        deferred_names: deferred.iter().map(|tool| tool.name.clone()).collect(),
    }
}
