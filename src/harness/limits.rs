//! Describes the limits at which the host truncates a tool result or compacts a conversation.

use serde::Deserialize;

/// The only tool whose results the host's spill policy never truncates.
const SPILL_EXEMPT_TOOL: &str = "read";
const DEFAULT_SPILL_SIZE: usize = 50_000;

/// The size above which the host replaces a tool result with its head and tail.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SpillLimit {
    /// The host never truncates a result.
    Disabled,
    /// The limit is this number of UTF-8 bytes.
    Bytes(usize),
    /// The limit is this number of characters.
    Characters(usize),
}

impl SpillLimit {
    /// Returns the default limit of the hosts that write session logs in `log_format`.
    pub fn from_log_format(log_format: u64) -> Self {
        if log_format >= 4 { Self::Characters(DEFAULT_SPILL_SIZE) } else { Self::default() }
    }

    /// Returns approximately how many of the `byte_count` bytes of a result of `tool` the host shows to the model.
    pub fn get_retained_bytes(self, tool: &str, byte_count: usize) -> usize {
        match self {
            Self::Bytes(limit) | Self::Characters(limit) if tool != SPILL_EXEMPT_TOOL => byte_count.min(limit),
            _ => byte_count,
        }
    }

    /// Returns whether the host would truncate `text` as a result of `tool`.
    pub fn is_exceeded_by(self, tool: &str, text: &str) -> bool {
        let exceeds_bytes = self.get_retained_bytes(tool, text.len()) < text.len();
        match self {
            Self::Characters(limit) => exceeds_bytes && text.chars().nth(limit).is_some(),
            _ => exceeds_bytes,
        }
    }
}

impl Default for SpillLimit {
    fn default() -> Self {
        Self::Bytes(DEFAULT_SPILL_SIZE)
    }
}

/// The rule by which the host starts an automatic compaction.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CompactionPolicy {
    /// Whether the host compacts automatically at all.
    pub is_automatic: bool,
    /// The share of the context window at which a compaction starts.
    pub threshold_ratio: f64,
    /// A compaction also starts when fewer than this many tokens of the window are free.
    pub reserved_tokens: usize,
    /// Whether the host first prunes long results, and compacts only if that is not enough.
    pub prunes_first: bool,
}

impl Default for CompactionPolicy {
    fn default() -> Self {
        Self { is_automatic: true, threshold_ratio: 0.8, reserved_tokens: 0, prunes_first: true }
    }
}

/// The limits that a running host reports. A field is `None` if the host does not expose it.
#[derive(Debug, Deserialize)]
pub struct ReportedLimits {
    compaction: Option<CompactionPolicy>,
    spill: Option<SpillLimit>,
}

/// The host's limits for one conversation. Defaults apply until the session log or the running host provides a value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HostLimits {
    /// The model's context window, or 0 if it is unknown.
    pub window_tokens: usize,
    /// When the host compacts the conversation.
    pub compaction: CompactionPolicy,
    /// When the host truncates a tool result.
    pub spill: SpillLimit,
}

impl HostLimits {
    /// Overwrites each limit for which `reported` has a value.
    pub fn apply_report(&mut self, reported: &ReportedLimits) {
        self.compaction = reported.compaction.unwrap_or(self.compaction);
        self.spill = reported.spill.unwrap_or(self.spill);
    }

    /// Returns the context size in tokens at which the host compacts, or `None` if it never does.
    pub fn get_compaction_threshold(&self) -> Option<f64> {
        let CompactionPolicy { is_automatic, threshold_ratio, reserved_tokens, .. } = self.compaction;
        if !is_automatic || self.window_tokens <= reserved_tokens {
            return None;
        }
        let unreserved_tokens = (self.window_tokens - reserved_tokens) as f64;
        Some(unreserved_tokens.min(threshold_ratio * self.window_tokens as f64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compaction_threshold_is_the_smaller_of_ratio_and_unreserved_tokens() {
        let compaction = CompactionPolicy { threshold_ratio: 0.9, reserved_tokens: 32_768, ..Default::default() };
        let get_threshold =
            |window_tokens| HostLimits { window_tokens, compaction, ..Default::default() }.get_compaction_threshold();
        assert_eq!(get_threshold(1_000_000), Some(900_000.0));
        assert_eq!(get_threshold(128_000), Some(95_232.0));
        assert_eq!(get_threshold(32_768), None);
        assert_eq!(get_threshold(0), None);
    }

    #[test]
    fn character_limit_ignores_multibyte_encoding() {
        let text = "退".repeat(10);
        assert!(SpillLimit::Bytes(10).is_exceeded_by("bash", &text));
        assert!(!SpillLimit::Characters(10).is_exceeded_by("bash", &text));
        assert!(SpillLimit::Characters(9).is_exceeded_by("bash", &text));
    }

    #[test]
    fn read_results_and_disabled_limit_are_never_truncated() {
        assert!(!SpillLimit::Bytes(1).is_exceeded_by("read", "text"));
        assert!(!SpillLimit::Disabled.is_exceeded_by("bash", "text"));
    }
}
