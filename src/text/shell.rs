//! Parses a bash or PowerShell script into commands, in enough detail to determine which files it prints and
//! overwrites.
//!
//! The scripts come from a model and are not adversarial, so the parser handles common syntax and executes nothing.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::paths;

/// The maximum nesting depth of `bash -c`.
const MAX_DEPTH: usize = 3;
/// Words that may precede a program name.
const COMMAND_PREFIXES: [&str; 14] =
    ["sudo", "env", "export", "time", "nohup", "exec", "command", "if", "then", "else", "do", "done", "!", "{"];

/// Programs that write no file unless their output is redirected.
#[rustfmt::skip]
const READ_ONLY_PROGRAMS: [&str; 25] = [
    "cat", "cut", "diff", "echo", "egrep", "fgrep", "findstr", "get-childitem", "get-content", "grep", "head", "ls", "nl",
    "printf", "pwd", "rg", "select-string", "sort", "tail", "test", "tr", "true", "uniq", "wc", "write-output",
];

/// The shell syntax of a script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ShellDialect {
    /// bash and compatible shells.
    #[default]
    Bash,
    /// PowerShell, where the backslash is the path separator and the backtick is the escape character.
    PowerShell,
}

/// One program with its arguments and redirects.
#[derive(Debug, Default, PartialEq)]
pub struct ShellCommand {
    /// The program name in lowercase, without its directory. Empty for a bare redirect.
    pub program: String,
    /// The arguments, with quotes removed and the script's variables expanded.
    pub arguments: Vec<String>,
    /// The targets of `>`.
    pub overwrite_targets: Vec<String>,
    /// The targets of `>>`.
    pub append_targets: Vec<String>,
    /// The text of the heredoc or of the `<<<` here-string.
    pub stdin_text: String,
    /// The working directory, after any preceding `cd`.
    pub working_directory: String,
}

impl ShellCommand {
    /// Iterates over the arguments that are not options.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-') && !word.is_empty())
    }

    /// Returns whether an argument equals one of `options`, ignoring case.
    pub fn has_option(&self, options: &[&str]) -> bool {
        self.arguments.iter().any(|word| options.iter().any(|option| word.eq_ignore_ascii_case(option)))
    }

    /// Returns the argument that follows one of `options`.
    pub fn get_option_value(&self, options: &[&str]) -> Option<&str> {
        let is_option = |word: &String| options.iter().any(|option| word.eq_ignore_ascii_case(option));
        self.arguments.iter().skip_while(|word| !is_option(word)).nth(1).map(String::as_str)
    }

    /// Returns whether the output is redirected to a file.
    pub fn is_redirected(&self) -> bool {
        !self.overwrite_targets.is_empty() || !self.append_targets.is_empty()
    }

    /// Returns whether the program itself modifies no file.
    pub fn is_read_only(&self) -> bool {
        let is_git_search = self.program == "git" && matches!(self.operands().next(), Some("grep" | "log" | "diff"));
        is_git_search || READ_ONLY_PROGRAMS.contains(&self.program.as_str())
    }

    /// Returns the absolute paths of the files that the command prints. A path may be a glob.
    pub fn list_printed_files(&self) -> impl Iterator<Item = String> {
        let skipped_operand_count = match self.program.as_str() {
            _ if self.is_redirected() || self.has_option(&["-i"]) => usize::MAX,
            "cat" | "head" | "tail" | "nl" | "less" | "more" | "bat" | "type" | "get-content" | "gc" => 0,
            "sed" | "awk" | "jq" | "yq" => 1,
            _ => usize::MAX,
        };
        let is_count = |word: &str| word.parse::<i64>().is_ok();
        self.operands()
            .skip(skipped_operand_count)
            .filter(move |word| !is_count(word))
            .map(|path| self.resolve_path(path))
    }

    /// Resolves `path` against the command's working directory.
    pub fn resolve_path(&self, path: &str) -> String {
        paths::resolve_path(&self.working_directory, path)
    }
}

/// Parses `script`, which starts in `working_directory`, into its commands in source order.
pub fn parse_commands(script: &str, dialect: ShellDialect, working_directory: &str) -> Vec<ShellCommand> {
    ShellParser::new(script, dialect, working_directory, 0).parse_script().commands
}

/// Returns the shell's working directory after `script`, which starts in `working_directory`.
pub fn get_final_directory(script: &str, dialect: ShellDialect, working_directory: &str) -> String {
    ShellParser::new(script, dialect, working_directory, 0).parse_script().directory_stack.swap_remove(0)
}

/// The role of the next word, determined by the preceding redirect operator.
#[derive(Default)]
enum WordRole {
    #[default]
    Argument,
    Overwrite,
    Append,
    HeredocDelimiter,
    Input,
    Ignored,
}

#[derive(Default)]
struct ShellParser<'s> {
    remaining_input: &'s str,
    dialect: ShellDialect,
    depth: usize,
    /// One working directory per open parenthesis, since a `cd` in a subshell does not affect the parent shell.
    directory_stack: Vec<String>,
    /// The previous working directories, for `cd -` and `popd`.
    previous_directories: Vec<String>,
    variables: FxHashMap<String, String>,
    heredoc_delimiters: Vec<String>,
    next_word_role: WordRole,
    command: ShellCommand,
    commands: Vec<ShellCommand>,
}

impl<'s> ShellParser<'s> {
    fn new(remaining_input: &'s str, dialect: ShellDialect, working_directory: &str, depth: usize) -> Self {
        let directory_stack = vec![working_directory.to_owned()];
        Self { remaining_input, dialect, depth, directory_stack, ..Self::default() }
    }

    fn parse_script(mut self) -> Self {
        while !self.remaining_input.is_empty() {
            if self.consume_prefix(&[" ", "\t", "\r", "\\\n", "`\n"]) || self.consume_redirect() {
                continue;
            }
            if self.consume_prefix(&["\n"]) {
                self.end_command();
                self.skip_heredocs();
            } else if self.remaining_input.starts_with('#') {
                self.remaining_input =
                    &self.remaining_input[self.remaining_input.find('\n').unwrap_or(self.remaining_input.len())..];
            } else if self.consume_prefix(&["[[ "]) {
                // In a conditional or arithmetic expression, `>` is a comparison.
                self.take_until("]]");
            } else if self.consume_prefix(&["((", "$(("]) {
                self.take_until("))");
            } else if !self.remaining_input.starts_with("$(pwd)") && self.consume_prefix(&["(", "$("]) {
                self.end_command();
                self.directory_stack.push(self.current_directory().to_owned());
            } else if self.consume_prefix(&[")"]) {
                self.end_command();
                self.directory_stack.truncate(self.directory_stack.len().max(2) - 1);
            } else if self.consume_prefix(&[";", "&", "|", "{ ", "}"]) {
                self.end_command();
            } else {
                // In PowerShell, a string at the start of a command is written to the output.
                let is_string =
                    self.dialect == ShellDialect::PowerShell && self.remaining_input.starts_with(['\'', '"', '@']);
                if is_string && self.command.arguments.is_empty() {
                    self.command.arguments.push("write-output".to_owned());
                }
                let word = self.parse_word();
                self.add_word(word);
            }
        }
        self.end_command();
        self
    }

    fn current_directory(&self) -> &str {
        self.directory_stack.last().map_or("", String::as_str)
    }

    /// Consumes the first of `prefixes` that the remaining input starts with. Returns whether one matched.
    fn consume_prefix(&mut self, prefixes: &[&str]) -> bool {
        let Some(rest) = prefixes.iter().find_map(|prefix| self.remaining_input.strip_prefix(prefix)) else {
            return false;
        };
        self.remaining_input = rest;
        true
    }

    fn take_until(&mut self, delimiter: &str) -> &'s str {
        let (content, rest) = self.remaining_input.split_once(delimiter).unwrap_or((self.remaining_input, ""));
        self.remaining_input = rest;
        content
    }

    /// Consumes a redirect operator at the start of the remaining input. Returns whether there was one.
    fn consume_redirect(&mut self) -> bool {
        let operator = self
            .remaining_input
            .strip_prefix(|stream| matches!(stream, '0'..='9' | '&' | '*'))
            .unwrap_or(self.remaining_input);
        let operators = [
            (">>", WordRole::Append),
            (">&1", WordRole::Argument),
            (">&2", WordRole::Argument),
            (">&", WordRole::Overwrite),
            (">|", WordRole::Overwrite),
            (">", WordRole::Overwrite),
            ("<<<", WordRole::Input),
            ("<<-", WordRole::HeredocDelimiter),
            ("<<", WordRole::HeredocDelimiter),
            ("<", WordRole::Ignored),
        ];
        let found = operators
            .into_iter()
            .find_map(|(symbol, next_word_role)| Some((operator.strip_prefix(symbol)?, next_word_role)));
        let Some((rest, next_word_role)) = found else { return false };
        self.remaining_input = rest;
        self.next_word_role = next_word_role;
        true
    }

    fn skip_heredocs(&mut self) {
        for delimiter in take(&mut self.heredoc_delimiters) {
            self.remaining_input = split_heredoc(self.remaining_input, &delimiter).1;
        }
    }

    fn parse_word(&mut self) -> String {
        if self.dialect == ShellDialect::PowerShell && self.consume_prefix(&["@'"]) {
            return self.take_until("\n'@").to_owned();
        }
        if self.dialect == ShellDialect::PowerShell && self.consume_prefix(&["@\""]) {
            return self.take_until("\n\"@").to_owned();
        }
        let escape = if self.dialect == ShellDialect::Bash { '\\' } else { '`' };
        let mut word = String::new();
        let mut is_quoted = false;
        if self.remaining_input.starts_with("~/") {
            self.remaining_input = &self.remaining_input[1..];
            word = self.get_variable("HOME");
        }
        while let Some(character) = self.remaining_input.chars().next() {
            let ends_word = matches!(character, ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>');
            if ends_word && !is_quoted {
                break;
            }
            self.remaining_input = &self.remaining_input[character.len_utf8()..];
            match character {
                '"' => is_quoted = !is_quoted,
                '\'' if !is_quoted => word.push_str(self.take_until("'")),
                '$' => word.push_str(&self.parse_expansion()),
                _ if character == escape => {
                    let mut characters = self.remaining_input.chars();
                    word.extend(characters.next());
                    self.remaining_input = characters.as_str();
                }
                _ => word.push(character),
            }
        }
        word
    }

    /// Parses the expansion that follows a `$` and returns its value.
    fn parse_expansion(&mut self) -> String {
        // Quotes in the heredoc of `"$(cat <<'EOF' … )"` do not terminate the enclosing string.
        if self.consume_prefix(&["(cat <<"]) {
            let delimiter = self.take_until("\n").trim().trim_matches(['\'', '"', '-']);
            let (text, rest) = split_heredoc(self.remaining_input, delimiter);
            self.remaining_input = rest;
            self.take_until(")");
            return text.to_owned();
        }
        let name = if self.consume_prefix(&["(pwd)"]) {
            "PWD"
        } else if self.consume_prefix(&["{"]) {
            self.take_until("}")
        } else {
            let name_length = self.remaining_input.find(|next: char| !next.is_ascii_alphanumeric() && next != '_');
            let (name, rest) = self.remaining_input.split_at(name_length.unwrap_or(self.remaining_input.len()));
            self.remaining_input = rest;
            name
        };
        self.get_variable(name)
    }

    /// Returns the value of the variable `name`, or the literal `$name` if it is unknown.
    fn get_variable(&self, name: &str) -> String {
        let value = match name {
            "PWD" | "pwd" => Some(self.current_directory().to_owned()),
            "HOME" => std::env::home_dir().map(|home| home.display().to_string()),
            _ if self.dialect == ShellDialect::PowerShell => self.variables.get(&name.to_lowercase()).cloned(),
            _ => self.variables.get(name).cloned(),
        };
        value.unwrap_or_else(|| format!("${name}"))
    }

    fn add_word(&mut self, word: String) {
        match take(&mut self.next_word_role) {
            WordRole::Argument => self.command.arguments.push(word),
            WordRole::Overwrite | WordRole::Append
                if matches!(word.as_str(), "/dev/null" | "/dev/stderr" | "$null" | "-") => {}
            WordRole::Overwrite => self.command.overwrite_targets.push(word),
            WordRole::Append => self.command.append_targets.push(word),
            WordRole::HeredocDelimiter => {
                let next_lines = self.remaining_input.split_once('\n').map_or("", |(_, rest)| rest);
                self.command.stdin_text = split_heredoc(next_lines, &word).0.to_owned();
                self.heredoc_delimiters.push(word);
            }
            WordRole::Input => self.command.stdin_text = word,
            WordRole::Ignored => {}
        }
    }

    fn end_command(&mut self) {
        self.next_word_role = WordRole::Argument;
        let mut command = take(&mut self.command);
        let mut words = take(&mut command.arguments).into_iter().skip_while(|word| self.consume_command_prefix(word));
        let program = words.next().unwrap_or_default().to_lowercase();
        command.arguments = words.collect();
        command.program = paths::get_file_name(&program).trim_end_matches(".exe").to_owned();
        command.working_directory = self.current_directory().to_owned();
        match (command.program.as_str(), command.arguments.as_slice()) {
            ("cd", [argument]) if argument == "-" => self.restore_previous_directory(),
            ("popd" | "pop-location", _) => self.restore_previous_directory(),
            // An unknown variable usually contains the project root, so the directory is assumed to be unchanged.
            ("cd" | "pushd" | "set-location" | "push-location", [.., working_directory])
                if working_directory.starts_with('$') => {}
            ("cd" | "pushd" | "set-location" | "push-location", [.., working_directory]) => {
                self.previous_directories.extend(self.directory_stack.pop());
                self.directory_stack.push(command.resolve_path(working_directory));
            }
            // A loop variable expands to all of its values, like a glob.
            ("for", [name, _, value]) => drop(self.variables.insert(name.clone(), value.clone())),
            ("for", [name, _, values @ ..]) => {
                drop(self.variables.insert(name.clone(), format!("{{{}}}", values.join(","))))
            }
            (name, [equals, value]) if name.starts_with('$') && equals == "=" => {
                self.variables.insert(name[1..].to_owned(), value.clone());
            }
            ("", _) if !command.is_redirected() => {}
            _ => {
                let nested_commands = self.parse_nested_commands(&command);
                self.commands.extend([command].into_iter().chain(nested_commands));
            }
        }
    }

    fn restore_previous_directory(&mut self) {
        if let Some((working_directory, previous_directory)) =
            self.directory_stack.last_mut().zip(self.previous_directories.pop())
        {
            *working_directory = previous_directory;
        }
    }

    /// Returns whether `word` precedes the program name. Records the variable if `word` is an assignment.
    fn consume_command_prefix(&mut self, word: &str) -> bool {
        if let Some((name, value)) = word.split_once('=') {
            // PowerShell variable names start with `$` and are case-insensitive.
            let name = name.strip_prefix('$').map_or_else(|| name.to_owned(), str::to_lowercase);
            self.variables.insert(name, value.to_owned());
            return true;
        }
        COMMAND_PREFIXES.contains(&word)
    }

    /// Parses the script that `command` passes to another shell, as in `bash -c`.
    fn parse_nested_commands(&self, command: &ShellCommand) -> Vec<ShellCommand> {
        let dialect = match command.program.as_str() {
            "bash" | "sh" | "zsh" if self.depth < MAX_DEPTH => ShellDialect::Bash,
            "pwsh" | "powershell" if self.depth < MAX_DEPTH => ShellDialect::PowerShell,
            _ => return Vec::new(),
        };
        let script = command.get_option_value(&["-c", "-lc", "-ec", "-command"]).unwrap_or(&command.stdin_text);
        ShellParser::new(script, dialect, &command.working_directory, self.depth + 1).parse_script().commands
    }
}

/// Splits `script` into the text of a heredoc terminated by the line `delimiter`, and the input after that line.
fn split_heredoc<'s>(script: &'s str, delimiter: &str) -> (&'s str, &'s str) {
    let mut offset = 0;
    for line in script.split_inclusive('\n') {
        if line.trim() == delimiter {
            return (&script[..offset], &script[offset + line.len()..]);
        }
        offset += line.len();
    }
    (script, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_overwritten_files(script: &str, dialect: ShellDialect, working_directory: &str) -> Vec<String> {
        let resolve_targets = |command: ShellCommand| {
            command.overwrite_targets.iter().map(|path| command.resolve_path(path)).collect::<Vec<_>>()
        };
        parse_commands(script, dialect, working_directory).into_iter().flat_map(resolve_targets).collect()
    }

    #[test]
    fn overwrite_target_is_found_in_common_bash_forms() {
        for script in [
            "echo x > a.py",
            "echo x>a.py",
            ">a.py",
            "make 2> './a.py' 1>&2",
            "make &>\"$PWD/a.py\"",
            "echo x >| a\\.py",
            "cat <<'EOF' > a.py\nif a > b:\nEOF\necho done",
            "cd sub && echo x > ../a.py",
            "(cd sub; ls); echo x > a.py",
            "f=a.py; printf x > \"${f}\"",
            "sudo sh -c 'echo x > a.py'",
            "if true; then { echo x; } > a.py; fi",
            "echo x > $(pwd)/a.py",
            "cd sub; make; cd -; echo x > a.py",
            "pushd sub; popd; echo x > a.py",
            "cd \"$(git rev-parse --show-toplevel)\" && echo x > a.py",
            "bash <<'EOF'\necho x > a.py\nEOF",
            "git commit -m \"$(cat <<'EOF'\nA 5\" disk > b.py\nEOF\n)\"; echo x > a.py",
        ] {
            assert_eq!(list_overwritten_files(script, ShellDialect::Bash, "/p"), ["/p/a.py"], "{script}");
        }
    }

    #[test]
    fn append_input_and_literal_operators_yield_no_overwrite_target() {
        for script in [
            "echo x >> a.py",
            "grep '>' a.py 2>&1 >/dev/null",
            "echo \"a > a.py\" # > a.py",
            "[[ b > a.py ]]",
            "wc <a.py",
        ] {
            assert_eq!(list_overwritten_files(script, ShellDialect::Bash, "/p"), [""; 0], "{script}");
        }
    }

    #[test]
    fn powershell_redirect_target_keeps_backslashes() {
        for script in [
            r"'x' > .\src\a.py",
            "$File = 'src\\a.py'; dir *> $File",
            "@'\nb > c\n'@ > src\\a.py",
            r"Set-Location src; 'x' >a.py 2>$null",
        ] {
            assert_eq!(
                list_overwritten_files(script, ShellDialect::PowerShell, r"C:\p"),
                [r"C:\p\src\a.py"],
                "{script}"
            );
        }
    }
}
