//! Determines the file changes of a call, for the write guard before it runs and for the conversation afterwards.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::tools::{self, ToolAction};
use crate::model::events::ToolCall;
use crate::text::paths;
use crate::text::shell::ShellCommand;

/// Programs that run code which is given to them as an argument or as their input.
const INTERPRETERS: [&str; 6] = ["python", "py", "node", "bun", "deno", "ruby"];

/// Code that opens a file in order to replace it. The one group is the file, as a string or a variable.
static REPLACING_CALL: LazyLock<Regex> = LazyLock::new(|| {
    let file = r#"('[^'\n]+'|"[^"\n]+"|[0-9A-Za-z_]+)"#;
    let forms = [
        format!(r#"open\( *{file} *, *(?:mode *= *)?['"]w"#),
        format!(r"(?:writeFile|writeFileSync|writeTextFile|File\.write|Bun\.write)\( *{file}"),
        format!(r"{file}\)?\.write_text\("),
    ];
    Regex::new(&forms.join("|")).expect("REPLACING_CALL should be a valid regex")
});
/// Code that reads a file. What it then writes is an edit of the real text, and not the model's idea of it.
static READING_CALL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"[rR]ead[0-9A-Za-z_]*\(|load\(|open\([^,()]*(?:\)|, *encoding|, *['"]r)|require\(['"]\./"#;
    Regex::new(pattern).expect("READING_CALL should be a valid regex")
});

/// One change that a call makes to a file. Paths are absolute.
#[derive(Debug, PartialEq)]
pub enum FileChange<'c> {
    /// The file's entire content is replaced.
    Replace(String, FileContent<'c>),
    /// Content is appended to the file.
    Append(String, FileContent<'c>),
    /// Part of the file is replaced.
    Edit {
        /// The file's path.
        path: String,
        /// The removed text, if the call specifies it.
        old_text: &'c str,
        /// The inserted text.
        new_text: Cow<'c, str>,
    },
    /// A file or a directory is copied or moved.
    Copy {
        /// The source path.
        from: String,
        /// The destination path.
        to: String,
        /// Whether `from` is removed.
        is_move: bool,
    },
}

/// The content that a call writes to a file.
#[derive(Clone, Debug, PartialEq)]
pub enum FileContent<'c> {
    /// Text that occurs literally in the call.
    Literal(Cow<'c, str>),
    /// The output of a program.
    Output,
}

impl FileChange<'_> {
    /// Returns the path of the file whose content changes.
    pub fn get_target_path(&self) -> &str {
        let (Self::Replace(path, _) | Self::Append(path, _) | Self::Edit { path, .. } | Self::Copy { to: path, .. }) =
            self;
        path
    }
}

/// Returns the changes of `call` in order, when run in `working_directory`. `commands` is its parsed script, if any.
pub fn get_file_changes<'c>(
    call: &'c ToolCall,
    commands: &[ShellCommand],
    working_directory: &str,
) -> Vec<FileChange<'c>> {
    let resolve_path = |path: &str| paths::resolve_path(working_directory, path);
    match tools::classify_call(call) {
        ToolAction::Write { path, text } => {
            vec![FileChange::Replace(resolve_path(path), FileContent::Literal(text.into()))]
        }
        ToolAction::Edit { path, old_text, new_text } => {
            let texts = [new_text].into_iter().chain(tools::collect_strings(&call.arguments["edits"]));
            texts
                .map(|new_text| FileChange::Edit { path: resolve_path(path), old_text, new_text: new_text.into() })
                .collect()
        }
        ToolAction::Patch(patch) => get_patch_changes(patch, working_directory),
        ToolAction::Shell(..) => of_script(commands),
        ToolAction::Program(code) => of_code(code, working_directory),
        ToolAction::Other if let Some((from, to)) = tools::get_move_paths(call) => {
            vec![FileChange::Copy { from: resolve_path(from), to: resolve_path(to), is_move: true }]
        }
        ToolAction::Other => of_script(&tools::parse_third_party_commands(call, working_directory)),
        _ => Vec::new(),
    }
}

fn get_patch_changes<'c>(patch: &str, working_directory: &str) -> Vec<FileChange<'c>> {
    let mut changes = Vec::new();
    let mut previous_path = String::new();
    for file in tools::parse_patch(patch) {
        let path = paths::resolve_path(working_directory, file.path);
        let added_text: Cow<str> = file.get_added_text().into();
        if file.is_replaced {
            changes.push(FileChange::Replace(path.clone(), FileContent::Literal(added_text.clone())));
        }
        if file.is_move_target {
            changes.push(FileChange::Copy { from: previous_path, to: path.clone(), is_move: true });
        }
        if file.is_move_target || !file.is_replaced {
            changes.push(FileChange::Edit { path: path.clone(), old_text: "", new_text: added_text });
        }
        previous_path = path;
    }
    changes
}

/// The files that a program in Python, JavaScript or Ruby replaces without having read any.
fn of_code<'c>(code: &str, working_directory: &str) -> Vec<FileChange<'c>> {
    if !REPLACING_CALL.is_match(code) || READING_CALL.is_match(code) {
        return Vec::new();
    }
    let value_of = |name: &str| {
        let is_whole_name = |&(at, _): &(usize, &str)| !code[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
        code.match_indices(name).filter(is_whole_name).find_map(|(at, _)| {
            let value = code[at + name.len()..].trim_start().strip_prefix('=')?.trim_start();
            string_at(value.trim_start_matches("pathlib.").trim_start_matches("Path("))
        })
    };
    let files = REPLACING_CALL.captures_iter(code).map(|groups| groups.extract::<1>().1[0]);
    let paths = files.filter_map(|file| string_at(file).or_else(|| value_of(file)));
    paths.map(|path| FileChange::Replace(paths::resolve_path(working_directory, path), FileContent::Output)).collect()
}

/// The text of the string literal that `code` starts with.
fn string_at(code: &str) -> Option<&str> {
    code.strip_prefix(['"', '\''])?.split(['"', '\'']).next()
}

fn of_script<'c>(commands: &[ShellCommand]) -> Vec<FileChange<'c>> {
    let mut changes = Vec::new();
    for (index, command) in commands.iter().enumerate() {
        let (earlier, resolve_path) = (&commands[..index], |path: &str| command.resolve_path(path));
        let content =
            || typed_by(command, earlier).map_or(FileContent::Output, |text| FileContent::Literal(text.into()));
        changes.extend(command.overwrite_targets.iter().map(|path| FileChange::Replace(resolve_path(path), content())));
        changes.extend(command.append_targets.iter().map(|path| FileChange::Append(resolve_path(path), content())));

        let appends = command.has_option(&["-a", "--append", "-append"])
            || matches!(command.program.as_str(), "add-content" | "ac");
        for path in written_operands(command).into_iter().map(resolve_path) {
            changes.push(match content() {
                content if appends => FileChange::Append(path, content),
                // `(Get-Content a) -replace 'x', 'y' | Set-Content a` is how PowerShell edits a file.
                FileContent::Output if earlier.iter().any(|other| gets_content_of(other, &path)) => {
                    FileChange::Edit { path, old_text: "", new_text: "".into() }
                }
                content => FileChange::Replace(path, content),
            });
        }
        changes.extend(copies(command));
        if INTERPRETERS.contains(&command.program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')) {
            changes.extend(of_code(&(command.arguments.join("\n") + &command.stdin_text), &command.working_directory));
        }
    }
    changes
}

/// The files that a command writes without a redirect.
fn written_operands(command: &ShellCommand) -> Vec<&str> {
    match command.program.as_str() {
        "tee" => command.operands().collect(),
        "dd" => command.operands().filter_map(|word| word.strip_prefix("of=")).collect(),
        "truncate" => command.operands().filter(|&word| Some(word) != command.get_option_value(&["-s"])).collect(),
        "set-content" | "sc" | "out-file" | "tee-object" | "clear-content" | "add-content" | "ac" => {
            let by_option = command.get_option_value(&["-path", "-literalpath", "-filepath"]);
            by_option.map_or_else(|| command.operands().collect(), |path| vec![path])
        }
        _ => Vec::new(),
    }
}

fn gets_content_of(command: &ShellCommand, path: &str) -> bool {
    (matches!(command.program.as_str(), "get-content" | "gc") || command.has_option(&["get-content"]))
        && command.operands().any(|word| paths::to_path_key(&command.resolve_path(word)) == paths::to_path_key(path))
}

/// What a command prints or passes on, if all of that stands in the script.
fn typed_by(command: &ShellCommand, earlier: &[ShellCommand]) -> Option<String> {
    let own_text = |command: &ShellCommand| match command.program.as_str() {
        ":" | "true" | "truncate" | "clear-content" => Some(String::new()),
        "cat" if command.arguments == ["/dev/null"] => Some(String::new()),
        "cat" if command.operands().next().is_none() => {
            Some(command.stdin_text.clone()).filter(|input| !input.is_empty())
        }
        "echo" | "printf" | "write-output" if !command.operands().any(|word| word.starts_with('$')) => {
            Some(command.operands().collect::<Vec<_>>().join("\n").replace("\\n", "\n"))
        }
        _ => None,
    };
    match command.program.as_str() {
        // The redirect of a group, as in `{ echo a; echo b; } > file`.
        "" => {
            let group = earlier.iter().rev().take_while(|other| !other.is_redirected());
            group.map(own_text).collect::<Option<Vec<_>>>().map(|texts| texts.join("\n"))
        }
        "tee" | "set-content" | "sc" | "out-file" | "tee-object" | "add-content" | "ac" => {
            let given =
                command.get_option_value(&["-value"]).or(Some(&*command.stdin_text).filter(|input| !input.is_empty()));
            given.map_or_else(|| own_text(earlier.last()?), |text| (!text.starts_with('$')).then(|| text.to_owned()))
        }
        _ => own_text(command),
    }
}

fn copies<'c>(command: &ShellCommand) -> Vec<FileChange<'c>> {
    let is_move = match command.program.as_str() {
        "mv" | "move-item" | "rename-item" => true,
        "git" if command.operands().next() == Some("mv") => true,
        "cp" | "copy-item" => false,
        _ => return Vec::new(),
    };
    let operands: Vec<&str> = command.operands().skip(usize::from(command.program == "git")).collect();
    let Some((target, sources)) = operands.split_last() else { return Vec::new() };
    let has_extension = |path: &str| paths::get_file_name(path).trim_start_matches('.').contains('.');
    let copy = |source: &&str| {
        // Only the disk knows whether the target is a folder, and a log is read without the disk.
        let is_folder = sources.len() > 1
            || matches!(paths::get_file_name(target), "" | "." | "..")
            || (has_extension(source) && !has_extension(target));
        let (from, target) = (command.resolve_path(source), command.resolve_path(target));
        let to = if is_folder { paths::resolve_path(&target, paths::get_file_name(&from)) } else { target };
        FileChange::Copy { from, to, is_move }
    };
    sources.iter().map(copy).collect()
}
