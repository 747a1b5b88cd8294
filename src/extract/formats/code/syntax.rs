//! The minimal per-language syntax: comments and definition styles.

/// A family of languages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LanguageFamily {
    /// `#` comments and triple-quoted strings.
    Python,
    /// Every definition starts with a keyword, as in Rust and Go.
    KeywordPrefixed,
    /// JavaScript and TypeScript, whose methods and arrow functions have no keyword.
    JavaScript,
    /// C, C++, Java and similar languages, where a definition starts with its type.
    TypePrefixed,
    /// Only `#` comments: shells, Ruby, Perl.
    HashComments,
    /// Code in a file whose name does not indicate the language.
    Unknown,
}

impl LanguageFamily {
    /// Returns the language family of the lowercase file `extension`.
    pub fn from_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "py" | "pyi" | "pyx" | "bzl" => Self::Python,
            "rs" | "go" | "kt" | "kts" | "swift" | "scala" | "zig" | "php" | "proto" | "lua" | "sql" | "css"
            | "scss" | "less" | "html" | "graphql" => Self::KeywordPrefixed,
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "vue" | "svelte" => Self::JavaScript,
            "c" | "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" | "tcc" | "ipp" | "inl" | "cu" | "java" | "cs"
            | "m" | "mm" | "dart" | "groovy" | "gradle" => Self::TypePrefixed,
            "sh" | "bash" | "zsh" | "rb" | "pl" | "pm" | "ex" | "exs" | "r" | "mk" | "cmake" | "ps1" => {
                Self::HashComments
            }
            _ => return None,
        })
    }
}

/// The lexical kind of a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    Blank,
    /// A block comment, a doc comment or a docstring.
    Doc,
    /// A line comment.
    Comment,
    Code,
}

/// Classifies consecutive lines as code, comment or blank.
pub struct LineClassifier {
    syntax: LanguageFamily,
    /// The delimiter that closes the open block comment or string.
    closing_delimiter: Option<&'static str>,
}

impl LineClassifier {
    pub fn new(syntax: LanguageFamily) -> Self {
        Self { syntax, closing_delimiter: None }
    }

    /// Returns whether the next line starts inside a block comment or a string.
    pub fn is_open(&self) -> bool {
        self.closing_delimiter.is_some()
    }

    /// Classifies the next `line`, which must have no indentation, and updates the open delimiter.
    pub fn classify_line(&mut self, line: &str) -> LineKind {
        if let Some(closing_delimiter) = self.closing_delimiter {
            if contains_delimiter(line, closing_delimiter) && !is_string_reopened(line, closing_delimiter) {
                self.closing_delimiter = None;
            }
            return if line.is_empty() { LineKind::Blank } else { LineKind::Doc };
        }
        let has_hash_comments = matches!(self.syntax, LanguageFamily::Python | LanguageFamily::HashComments);
        match line.as_bytes() {
            [] => LineKind::Blank,
            [b'#', ..] if has_hash_comments => LineKind::Comment,
            [b'#', b' ', ..] if self.syntax == LanguageFamily::Unknown => LineKind::Comment,
            // Lua and SQL.
            [b'-', b'-'] | [b'-', b'-', b' ' | b'-', ..] if self.syntax == LanguageFamily::KeywordPrefixed => {
                LineKind::Comment
            }
            [b'/', b'/', b'/' | b'!', ..] if !has_hash_comments => LineKind::Doc,
            [b'/', b'/', ..] if !has_hash_comments => LineKind::Comment,
            [b'/', b'*', ..] if !has_hash_comments => {
                self.closing_delimiter = (!contains_delimiter(line, "*/")).then_some("*/");
                if self.closing_delimiter.is_some() || line.ends_with("*/") { LineKind::Doc } else { LineKind::Code }
            }
            // The middle of a block comment that started after code, or before the first line of a partial read.
            [b'*'] | [b'*', b' ' | b'/', ..] if !has_hash_comments => LineKind::Doc,
            _ if matches!(self.syntax, LanguageFamily::Python | LanguageFamily::Unknown) => {
                self.classify_python_line(line)
            }
            _ => {
                self.closing_delimiter = is_raw_string_start(line, self.syntax)
                    .then_some("`")
                    .or_else(|| get_unclosed_string_delimiter(line));
                LineKind::Code
            }
        }
    }

    fn classify_python_line(&mut self, line: &str) -> LineKind {
        let bytes = line.as_bytes();
        let is_triple_quote = |&offset: &usize| bytes[offset..].starts_with(&[bytes[offset]; 3]);
        let Some(quote_offset) = memchr::memchr2_iter(b'"', b'\'', bytes).find(is_triple_quote) else {
            return LineKind::Code;
        };
        let quotes = if bytes[quote_offset] == b'"' { "\"\"\"" } else { "'''" };
        // Triple quotes inside a string with the other quote character do not start a string.
        let other_quote = if bytes[quote_offset] == b'"' { b'\'' } else { b'"' };
        let is_quoted = bytes[..quote_offset].iter().filter(|&&byte| byte == other_quote).count() % 2 == 1;
        if !is_quoted && line[quote_offset..].matches(quotes).count() % 2 == 1 {
            self.closing_delimiter = Some(quotes);
        }
        // A docstring starts the line, optionally after a prefix such as `r`.
        if quote_offset <= 1 { LineKind::Doc } else { LineKind::Code }
    }
}

/// Returns whether `line` leaves a backtick string open, as in Go and JavaScript. A backtick inside quotes or a regular
/// expression does not start a string.
fn is_raw_string_start(line: &str, syntax: LanguageFamily) -> bool {
    let Some(backtick_offset) = memchr::memrchr(b'`', line.as_bytes()) else { return false };
    let before = &line[..backtick_offset];
    let has_tag = syntax == LanguageFamily::JavaScript && before.ends_with(char::is_alphanumeric);
    let is_value_start =
        has_tag || backtick_offset == 0 || before.ends_with([' ', '(', '{', '=']) || backtick_offset + 1 == line.len();
    is_value_start
        && has_odd_backticks(line)
        && !before.contains("//")
        && ['"', '\''].iter().all(|&quote| before.matches(quote).count().is_multiple_of(2))
}

/// Returns the closing delimiter if `line` ends with the start of a string, as with `r#"` and `"\` in Rust.
fn get_unclosed_string_delimiter(line: &str) -> Option<&'static str> {
    match line.as_bytes() {
        [.., b'r', b'#', b'"'] => Some("\"#"),
        [.., b' ' | b'(', b'"', b'\\'] if line.matches('"').count() == 1 => Some("\""),
        _ => None,
    }
}

/// Returns whether `line`, which contains the `closing_delimiter` of the open string, starts another string after it.
fn is_string_reopened(line: &str, closing_delimiter: &str) -> bool {
    match closing_delimiter {
        "`" => !has_odd_backticks(line),
        "\"\"\"" | "'''" => line.matches(closing_delimiter).count().is_multiple_of(2),
        _ => false,
    }
}

fn has_odd_backticks(line: &str) -> bool {
    line.match_indices('`').filter(|(offset, _)| !line[..*offset].ends_with('\\')).count() % 2 == 1
}

fn contains_delimiter(line: &str, closing_delimiter: &str) -> bool {
    memchr::memchr_iter(closing_delimiter.as_bytes()[0], line.as_bytes())
        .any(|offset| line[offset..].starts_with(closing_delimiter))
}
