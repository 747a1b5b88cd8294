//! Classifies a tool call by its effects outside the working tree: network access, mutations and commits.

use std::sync::LazyLock;

use regex::Regex;

use crate::harness::tools::{self, ToolAction};
use crate::model::events::ToolCall;
use crate::text::shell::ShellCommand;

const MAX_COMMITS: usize = 8;

/// Programs that access the network. Their output is untrusted.
const NETWORK_PROGRAMS: [&str; 12] = [
    "curl",
    "wget",
    "gh",
    "glab",
    "ssh",
    "scp",
    "rsync",
    "http",
    "invoke-webrequest",
    "invoke-restmethod",
    "iwr",
    "irm",
];
/// Programs that always have a side effect that a later file read does not reveal.
const MUTATING_PROGRAMS: [&str; 9] = ["rm", "mv", "kill", "pkill", "ssh", "scp", "rsync", "remove-item", "move-item"];
/// Subcommands and HTTP methods with such a side effect, as in `git push`, `gh pr create` and `curl -X POST`.
#[rustfmt::skip]
const MUTATING_SUBCOMMANDS: [&str; 25] = [
    "commit", "push", "pull", "merge", "rebase", "reset", "revert", "checkout", "switch", "restore", "stash", "tag",
    "cherry-pick", "publish", "deploy", "apply", "install", "uninstall", "create", "delete", "comment", "close", "post",
    "put", "patch",
];

/// The git subcommands that print the commits which they create.
const COMMIT_SUBCOMMANDS: [&str; 5] = ["commit", "cherry-pick", "revert", "merge", "rebase"];

/// Matches git's `[main 1a2b3c4] subject`. A root commit and a detached head have one additional word.
static COMMIT_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\[((?:[^ \n]{1,80} ){1,2}[0-9a-f]{7,40})\] ").expect("COMMIT_PATTERN should be a valid regex")
});

/// Returns whether the output of `call` may be quoted. A checkpoint has the user role, so it must not quote text
/// that a web page or a server may have supplied.
pub fn is_output_trusted(call: &ToolCall, commands: &[ShellCommand]) -> bool {
    let is_remote = |command: &ShellCommand| {
        let is_git_transfer = command.program == "git"
            && command.operands().any(|word| matches!(word, "push" | "pull" | "fetch" | "clone"));
        is_git_transfer || NETWORK_PROGRAMS.contains(&command.program.as_str())
    };
    let is_local_tool = !matches!(
        tools::classify_call(call),
        ToolAction::Web | ToolAction::Program(_) | ToolAction::Poll | ToolAction::Other
    );
    is_local_tool && !tools::is_mcp(call) && !commands.iter().any(is_remote)
}

/// Returns whether `call` or one of its `commands` has a side effect that a later file read does not reveal.
pub fn has_external_side_effect(call: &ToolCall, commands: &[ShellCommand]) -> bool {
    let is_mutating = |command: &ShellCommand| {
        let is_read_only = command.is_read_only() || matches!(command.program.as_str(), "find" | "sed");
        let is_mutating_subcommand =
            |word: &str| MUTATING_SUBCOMMANDS.iter().any(|subcommand| word.eq_ignore_ascii_case(subcommand));
        MUTATING_PROGRAMS.contains(&command.program.as_str())
            || (!is_read_only && command.operands().take(3).any(is_mutating_subcommand))
    };
    commands.iter().any(is_mutating) || (tools::is_mcp(call) && !tools::has_read_only_name(call))
}

/// Returns the branch and hash of each commit that `commands` created, according to their `output`.
pub fn find_commits<'t>(commands: &[ShellCommand], output: &'t str) -> Vec<&'t str> {
    let creates_commit = |command: &ShellCommand| {
        command.program == "git" && command.operands().any(|word| COMMIT_SUBCOMMANDS.contains(&word))
    };
    if !commands.iter().any(creates_commit) {
        return Vec::new();
    }
    COMMIT_PATTERN.captures_iter(output).map(|groups| groups.extract::<1>().1[0]).take(MAX_COMMITS).collect()
}
