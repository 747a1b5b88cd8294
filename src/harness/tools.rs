//! Classifies tool calls by their tool name and arguments.

use serde_json::Value;

use super::mcp_name;
use crate::model::events::{RequestHeader, ToolCall};
use crate::text::paths;
use crate::text::shell::{self, ShellCommand, ShellDialect};

/// The plugin's tool that retrieves omitted content.
pub const RECALL_TOOL: &str = "offload_recall";
/// The plugin's tool that returns the definitions of deferred tools.
pub const LOOKUP_TOOL: &str = "lean_search";
/// The tool that runs a program in Code Mode.
pub const PROGRAM_TOOL: &str = "run_code";

const PATCH_PREFIX: &str = "*** Begin Patch";

/// The operation that a tool call performs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolAction<'c> {
    /// Displays a file.
    Read {
        /// The unresolved path argument.
        path: &'c str,
        /// Whether the call requests only part of the file.
        is_partial: bool,
    },
    /// Searches file contents or file names for this pattern.
    Search(&'c str),
    /// Creates or overwrites a file.
    Write {
        /// The unresolved path argument.
        path: &'c str,
        /// The file's entire new content.
        text: &'c str,
    },
    /// Modifies part of a file.
    Edit {
        /// The unresolved path argument.
        path: &'c str,
        /// The text to remove.
        old_text: &'c str,
        /// The text to insert.
        new_text: &'c str,
    },
    /// Applies this patch, in the format of `apply_patch`.
    Patch(&'c str),
    /// Runs a script.
    Shell(&'c str, ShellDialect),
    /// Runs this Code Mode program, which calls other tools.
    Program(&'c str),
    /// Queries the status of a job, a goal or a subagent.
    Poll,
    /// Replaces the todo list with this one.
    Todos(&'c Value),
    /// Presents a question or a plan to the user, whose answer is the result.
    AskUser,
    /// Loads a skill's instructions.
    Skill,
    /// Delegates a task to another agent.
    Delegate,
    /// Retrieves omitted content by this id.
    Recall(&'c str),
    /// Looks up the definitions of deferred tools.
    Lookup,
    /// Fetches or searches the web.
    Web,
    /// Any other operation.
    Other,
}

fn get_string_argument<'c>(call: &'c ToolCall, names: &[&str]) -> Option<&'c str> {
    names.iter().find_map(|name| call.arguments.get(name)?.as_str())
}

/// Returns the path or URL of the single file that `call` fetched.
pub fn get_fetched_location(call: &ToolCall) -> Option<&str> {
    let get_printed_path = || {
        let (program, path) = get_string_argument(call, &["command"])?.trim().split_once(' ')?;
        (matches!(program, "cat" | "type" | "Get-Content") && !path.contains([' ', '|']))
            .then(|| path.trim_matches(['"', '\'']))
    };
    let get_url = || get_string_argument(call, &["url", "uri"])?.split(['?', '#']).next();
    let get_path =
        || if get_search_query(call).is_empty() { get_string_argument(call, &["file_path", "path"]) } else { None };
    get_path().or_else(get_url).or_else(get_printed_path)
}

/// Returns the search query of `call`, or an empty string if it has none.
pub fn get_search_query(call: &ToolCall) -> &str {
    get_string_argument(call, &["pattern", "query", "q", "prompt", "question", "topic"]).unwrap_or_default()
}

/// Returns whether `call` targets an MCP server's tool.
pub fn is_mcp(call: &ToolCall) -> bool {
    mcp_name::is_mcp(&call.tool)
}

/// Returns the last segment of the tool name of `call`. Unlike [`mcp_name::split_name`], this also removes the prefix
/// that a gateway server adds, as in `mcp__gateway__mail__send`.
pub fn get_unqualified_name(call: &ToolCall) -> &str {
    call.tool.rsplit("__").next().unwrap_or_default()
}

/// Returns the lowercase words of the unqualified tool name of `call`.
fn split_tool_name(call: &ToolCall) -> Vec<String> {
    let mut words = Vec::new();
    crate::text::words::for_each_word(get_unqualified_name(call), |_, word| words.push(word.to_ascii_lowercase()));
    words
}

fn has_name_word(call: &ToolCall, expected_words: &[&str]) -> bool {
    split_tool_name(call).iter().any(|word| expected_words.contains(&word.as_str()))
}

/// Returns whether the tool name of `call` indicates a read-only operation. Used for unknown tools.
pub fn has_read_only_name(call: &ToolCall) -> bool {
    const READ_VERBS: [&str; 10] =
        ["read", "get", "list", "search", "find", "grep", "fetch", "view", "describe", "lookup"];
    const WRITE_VERBS: [&str; 9] = ["replace", "write", "edit", "update", "create", "set", "add", "delete", "save"];
    has_name_word(call, &READ_VERBS) && !has_name_word(call, &WRITE_VERBS)
}

/// Returns whether `call` of an unknown tool may write its arguments to a local or remote file.
pub fn may_write(call: &ToolCall) -> bool {
    (is_mcp(call) || get_file_path(call).is_some()) && !has_read_only_name(call)
}

/// Returns the file path argument of `call`. The argument's name varies by server.
fn get_file_path(call: &ToolCall) -> Option<&str> {
    let is_path_argument = |name: &str| name.contains("path") || name.ends_with("file") || name.ends_with("filename");
    let mut arguments = call.arguments.as_object()?.iter();
    get_string_argument(call, &["file_path", "path"]).or_else(|| {
        arguments.find_map(|(name, value)| if is_path_argument(&name.to_lowercase()) { value.as_str() } else { None })
    })
}

/// Returns the paths of `call` if its tool reads multiple files.
pub fn get_read_paths(call: &ToolCall) -> Vec<&str> {
    if has_name_word(call, &["read"]) { collect_strings(&call.arguments["paths"]) } else { Vec::new() }
}

/// Returns the source and destination paths if `call` moves a file or a directory.
pub fn get_move_paths(call: &ToolCall) -> Option<(&str, &str)> {
    let paths =
        get_string_argument(call, &["source", "from"]).zip(get_string_argument(call, &["destination", "to"]))?;
    has_name_word(call, &["move", "rename"]).then_some(paths)
}

/// Returns the operation that `call` performs.
pub fn classify_call(call: &ToolCall) -> ToolAction<'_> {
    let get_argument = |name: &str| get_string_argument(call, &[name]).unwrap_or_default();
    match call.tool.as_str() {
        "bash" if get_argument("command").is_empty() => ToolAction::Poll,
        "bash" => ToolAction::Shell(get_argument("command"), ShellDialect::Bash),
        "pwsh" => ToolAction::Shell(get_argument("command"), ShellDialect::PowerShell),
        PROGRAM_TOOL => ToolAction::Program(get_argument("code")),
        "grep" | "glob" => ToolAction::Search(get_argument("pattern")),
        "job_output" | "job_list" | "get_goal" | "list_agents" | "schedule_list" => ToolAction::Poll,
        "todo_write" => ToolAction::Todos(&call.arguments["todos"]),
        "ask_user_question" | "exit_plan_mode" => ToolAction::AskUser,
        "skill" => ToolAction::Skill,
        "subagent" | "subagent_fork" | "send_message" | "workflow" | "ralph" => ToolAction::Delegate,
        RECALL_TOOL => ToolAction::Recall(get_argument("id").trim().trim_start_matches("id=")),
        LOOKUP_TOOL => ToolAction::Lookup,
        "web_fetch" | "web_search" => ToolAction::Web,
        _ => classify_file_call(call).unwrap_or_else(|| {
            // Plugins provide their own tools for asking the user, under arbitrary names.
            let asks_user = has_name_word(call, &["ask"]) && has_name_word(call, &["user", "human"]);
            if asks_user { ToolAction::AskUser } else { ToolAction::Other }
        }),
    }
}

/// Classifies `call` as a file operation by its arguments, so that tools of plugins and MCP servers are included.
fn classify_file_call(call: &ToolCall) -> Option<ToolAction<'_>> {
    if let Some(patch) =
        get_string_argument(call, &["input", "patch"]).filter(|text| text.trim_start().starts_with(PATCH_PREFIX))
    {
        return Some(ToolAction::Patch(patch));
    }
    let path = get_file_path(call)?;
    let has_argument = |name: &str| !call.arguments[name].is_null();
    let appends = get_string_argument(call, &["mode"]) == Some("append") || call.arguments["append"] == true;
    let is_read = has_name_word(call, &["read"]) || get_string_argument(call, &["command"]) == Some("view");
    Some(match get_string_argument(call, &["content", "file_text", "contents", "text"]) {
        _ if is_read => ToolAction::Read {
            path,
            is_partial: ["offset", "limit", "view_range", "head", "tail"].into_iter().any(has_argument),
        },
        Some(text) if !appends && (has_argument("file_text") || has_name_word(call, &["write", "create", "save"])) => {
            ToolAction::Write { path, text }
        }
        content => {
            let new_text = get_string_argument(call, &["new_string", "new_str"])
                .or(content)
                .or(has_argument("edits").then_some(""))?;
            ToolAction::Edit {
                path,
                old_text: get_string_argument(call, &["old_string", "old_str"]).unwrap_or_default(),
                new_text,
            }
        }
    })
}

/// Returns the commands of `call` when run in `working_directory`, or an empty vector if it is not a shell call.
pub fn parse_commands(call: &ToolCall, working_directory: &str) -> Vec<ShellCommand> {
    let ToolAction::Shell(script, dialect) = classify_call(call) else { return Vec::new() };
    shell::parse_commands(script, dialect, &paths::resolve_path(working_directory, get_workdir(call)))
}

/// Returns the commands of `call` for a shell tool that a plugin or an MCP server provides.
pub fn parse_third_party_commands(call: &ToolCall, working_directory: &str) -> Vec<ShellCommand> {
    let working_directory =
        paths::resolve_path(working_directory, get_string_argument(call, &["workdir", "cwd"]).unwrap_or_default());
    shell::parse_commands(
        get_string_argument(call, &["command", "cmd"]).unwrap_or_default(),
        ShellDialect::Bash,
        &working_directory,
    )
}

/// Returns whether `header` declares a shell whose working directory persists between calls. Only the non-persistent
/// shell has a `workdir` parameter.
pub fn has_persistent_shell(header: &RequestHeader) -> bool {
    header.tools.iter().any(|(name, json)| matches!(name.as_str(), "bash" | "pwsh") && !json.contains("workdir"))
}

/// Returns the `workdir` argument of `call`, or an empty string.
pub fn get_workdir(call: &ToolCall) -> &str {
    get_string_argument(call, &["workdir"]).unwrap_or_default()
}

/// The section of a patch that applies to one file.
pub struct PatchedFile<'p> {
    /// The unresolved path in the section header.
    pub path: &'p str,
    /// Whether the patch replaces the file's entire content.
    pub is_replaced: bool,
    /// Whether the preceding file in the patch is moved to this path.
    pub is_move_target: bool,
    /// The lines after the section header, each with its sign.
    body: &'p str,
}

impl<'p> PatchedFile<'p> {
    /// Returns the lines that start with `sign` (`+` or `-`), with the sign removed.
    pub fn get_changed_lines(&self, sign: char) -> impl Iterator<Item = &'p str> + use<'p> {
        self.body.lines().filter_map(move |line| line.strip_prefix(sign))
    }

    /// Returns the added lines, joined with newlines.
    pub fn get_added_text(&self) -> String {
        self.get_changed_lines('+').collect::<Vec<_>>().join("\n")
    }
}

/// Splits `patch` into its files. `Add File` and `Move to` replace an existing file.
pub fn parse_patch(patch: &str) -> impl Iterator<Item = PatchedFile<'_>> {
    patch.split("\n*** ").filter_map(|section| {
        let (title, body) = section.split_once('\n').unwrap_or((section, ""));
        let (verb, path) = title.split_once(':')?;
        let is_move_target = verb == "Move to";
        Some(PatchedFile { path: path.trim(), is_replaced: is_move_target || verb == "Add File", is_move_target, body })
    })
}

/// Returns whether `call` retrieves omitted content or tool definitions, directly or from a program.
pub fn is_recall_or_lookup(call: &ToolCall) -> bool {
    match classify_call(call) {
        ToolAction::Program(code) => code.contains(RECALL_TOOL) || code.contains(LOOKUP_TOOL),
        action => matches!(action, ToolAction::Recall(_) | ToolAction::Lookup),
    }
}

/// Returns the default prompt profile for the results of `tool`.
pub fn get_default_prompt(tool: &str) -> &'static str {
    match tool {
        "web_fetch" => "web-reader",
        "grep" | "search" => "search-results",
        "read" => "code-reader",
        _ => "generic",
    }
}

/// Returns the most descriptive argument of `call`, such as its command or path.
pub fn get_main_argument(call: &ToolCall) -> &str {
    let known_argument =
        get_string_argument(call, &["command", "file_path", "pattern", "url", "query", "description", "path"]);
    let find_first_string =
        || call.arguments.as_object()?.values().find_map(|value| value.as_str().or(value[0].as_str()));
    known_argument.or_else(find_first_string).unwrap_or_default()
}

/// Returns every string in `value`, recursively.
pub fn collect_strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(collect_strings).collect(),
        Value::Object(fields) => fields.values().flat_map(collect_strings).collect(),
        _ => Vec::new(),
    }
}

/// Returns whether `call` fetches instructions, which must not be excerpted.
pub fn reads_instructions(call: &ToolCall) -> bool {
    const INSTRUCTION_FILES: [&str; 5] = ["agents.md", "claude.md", "skill.md", "agents.local.md", "claude.local.md"];
    classify_call(call) == ToolAction::Skill
        || get_normalized_target(call)
            .split(['/', ' ', '"', '\'', '?', '#'])
            .any(|name| INSTRUCTION_FILES.contains(&name))
}

/// Returns whether `call` reads a spill file of the harness or a file in the plugin's store. The spill directory is
/// configurable, so its files are also recognized by the harness's naming scheme.
pub fn reads_spill(call: &ToolCall) -> bool {
    let path = get_normalized_target(call);
    let has_hex_suffix = |prefix: &str, digit_count: usize| {
        path.split(prefix).skip(1).any(|rest| rest.bytes().take_while(u8::is_ascii_hexdigit).count() == digit_count)
    };
    path.contains("dsh-spill-")
        || path.contains("dsh-subprocess-")
        || has_hex_suffix("/session-", 12)
        || has_hex_suffix("/originals/", 20)
}

fn get_normalized_target(call: &ToolCall) -> String {
    let target = get_string_argument(call, &["file_path", "path", "url", "command"]).unwrap_or_default();
    crate::text::take_prefix(target, 4096).to_ascii_lowercase().replace('\\', "/")
}
