//! Tool name patterns from the config: an exact name, or a glob such as `mcp__github__*`.

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

/// The error for an invalid glob. Its message contains the pattern.
pub type PatternError = globset::Error;

/// A case-sensitive set of patterns.
#[derive(Debug)]
pub struct ToolPatterns(GlobSet);

impl ToolPatterns {
    /// Compiles `patterns`. An empty list matches nothing.
    pub fn new(patterns: &[impl AsRef<str>]) -> Result<Self, PatternError> {
        let mut builder = GlobSetBuilder::new();
        for pattern in patterns {
            builder.add(compile_glob(pattern.as_ref())?);
        }
        builder.build().map(Self)
    }

    /// Returns whether [`Self::new`] accepts `pattern`.
    pub fn is_valid(pattern: &str) -> bool {
        compile_glob(pattern).is_ok()
    }

    /// Returns whether any pattern matches the entire `name`.
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

fn compile_glob(pattern: &str) -> Result<Glob, PatternError> {
    // Set explicitly, since the default differs on Windows.
    GlobBuilder::new(pattern).backslash_escape(true).build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pattern_without_wildcard_matches_exactly() {
        let patterns = ToolPatterns::new(&["read", "mcp__git*"]).unwrap();
        let matched = ["read", "Read", "read_image", "mcp__github__x", "xmcp__git"].map(|name| patterns.matches(name));
        assert_eq!(matched, [true, false, false, true, false]);
    }

    #[test]
    fn invalid_glob_error_contains_pattern() {
        assert!(ToolPatterns::new(&["mcp__[a"]).unwrap_err().to_string().contains("mcp__[a"));
    }
}
