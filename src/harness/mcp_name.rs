//! Parses and formats the harness's names for MCP tools: `mcp__server__tool`.

/// The prefix of every MCP tool name.
pub const MCP_PREFIX: &str = "mcp__";
const SEPARATOR: &str = "__";
/// The harness appends `_` and this many hex digits to a name that it truncated or sanitized.
const HASH_DIGITS: usize = 12;

/// Returns whether `name` is an MCP tool name.
pub fn is_mcp(name: &str) -> bool {
    name.starts_with(MCP_PREFIX)
}

/// Returns `name` without its `mcp__` prefix, if it has one.
pub fn strip_mcp_prefix(name: &str) -> &str {
    name.strip_prefix(MCP_PREFIX).unwrap_or(name)
}

/// Splits `name` into the server name and the unqualified tool name. Either may be empty.
pub fn split_name(name: &str) -> Option<(&str, &str)> {
    let rest = name.strip_prefix(MCP_PREFIX)?;
    // For short names, this is faster than `split_once`.
    let end = rest.as_bytes().windows(SEPARATOR.len()).position(|pair| pair == SEPARATOR.as_bytes())?;
    Some((&rest[..end], &rest[end + SEPARATOR.len()..]))
}

/// Returns the prefix shared by all tool names of `server`.
pub fn format_server_prefix(server: &str) -> String {
    format!("{MCP_PREFIX}{server}{SEPARATOR}")
}

/// Returns `name` without the hash suffix that the harness appended, or `None` if it has no such suffix.
pub fn strip_hash_suffix(name: &str) -> Option<&str> {
    let (stem, hash) = name.rsplit_once('_')?;
    (hash.len() == HASH_DIGITS && hash.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))).then_some(stem)
}
