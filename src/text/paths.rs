//! Normalizes paths lexically, without file system access.
//!
//! The syntax of the working directory selects Windows or Unix rules, since a log may be read on a different operating
//! system than the one that wrote it.

use globset::GlobBuilder;
use typed_path::{Utf8UnixPath, Utf8WindowsPath};

fn is_windows_path(path: &str) -> bool {
    matches!(path.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'\\' | b'/', ..] | [b'\\', b'\\', ..])
}

/// Resolves `path` against `working_directory` and normalizes it.
pub fn resolve_path(working_directory: &str, path: &str) -> String {
    if is_windows_path(working_directory) || (working_directory.is_empty() && is_windows_path(path)) {
        // The verbatim prefix only disables the Windows path length limit.
        let path = path.strip_prefix(r"\\?\").filter(|suffix| is_windows_path(suffix)).unwrap_or(path);
        Utf8WindowsPath::new(working_directory).join(path).normalize().into_string()
    } else {
        Utf8UnixPath::new(working_directory).join(path).normalize().into_string()
    }
}

/// Returns a comparison key that is equal for all equivalents of `resolved_path`. Windows paths are case-insensitive.
pub fn to_path_key(resolved_path: &str) -> String {
    if is_windows_path(resolved_path) {
        resolved_path.replace('/', "\\").to_lowercase()
    } else {
        resolved_path.to_owned()
    }
}

/// Returns the last component of `path`.
pub fn get_file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

/// Returns whether `pattern` is a shell glob, such as `/p/*.js`, that matches `path`.
pub fn matches_glob(path: &str, pattern: &str) -> bool {
    let build_glob = || GlobBuilder::new(pattern).literal_separator(true).backslash_escape(false).build();
    pattern.find(['*', '{']).is_some_and(|wildcard_offset| path.starts_with(&pattern[..wildcard_offset]))
        && build_glob().is_ok_and(|glob| glob.compile_matcher().is_match(path))
}

/// Returns `path` after the file or directory `source` is renamed to `destination`, or `None` if it is unaffected.
pub fn apply_rename(path: &str, source: &str, destination: &str) -> Option<String> {
    let suffix = path.strip_prefix(source).filter(|suffix| suffix.is_empty() || suffix.starts_with(['/', '\\']))?;
    Some(format!("{destination}{suffix}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unix_path_is_normalized_and_keeps_case() {
        assert_eq!(to_path_key(&resolve_path("/p/sub", "./../App.py")), "/p/App.py");
        assert_eq!(resolve_path("/p", "/etc//hosts"), "/etc/hosts");
    }

    #[test]
    fn equivalent_windows_paths_have_same_key() {
        for path in [
            r"src\App.py",
            "SRC/app.py",
            r"c:\work\src\APP.PY",
            "C:/Work/x/../src/app.py",
            r"\Work\src\app.py",
            r"\\?\C:\Work\src\app.py",
        ] {
            assert_eq!(to_path_key(&resolve_path(r"C:\Work", path)), r"c:\work\src\app.py", "{path}");
        }
        assert_eq!(to_path_key(&resolve_path(r"C:\Work", r"D:\Work\src\app.py")), r"d:\work\src\app.py");
    }
}
