//! Models the harness's pruning of a nearly full context, and the frame that a compaction adds to a summary.

/// The pruner does not modify a result of up to this many characters.
const MAX_UNPRUNED_CHARS: usize = 8192;
/// The pruner truncates a longer result to approximately this many characters.
const PRUNED_CHARS: usize = 5160;
/// The approximate token count of the fixed text around every checkpoint.
pub const CHECKPOINT_FRAME_TOKENS: usize = 70;
/// The length in characters of the longest known frame. The harness rejects a checkpoint that is not shorter than the
/// messages that it replaces.
pub const CHECKPOINT_FRAME_CHARS: usize = 400;
/// The number of five-byte filler words that matches the size of the frame text before the first tag.
const FRAME_WORD_COUNT: usize = 59;
/// The tags around a checkpoint's summary.
const SUMMARY_TAGS: [&str; 2] = ["<compacted-summary>", "</compacted-summary>"];

/// The tag names by which the model distinguishes a summary and the harness's instructions from user text.
pub const FRAMING_TAGS: [&str; 3] = ["compacted-summary", "recent-messages", "system-reminder"];

/// Estimates how many of a result's `token_count` tokens the pruner removes, given its size `byte_count`.
pub fn estimate_prunable_tokens(token_count: usize, byte_count: usize) -> usize {
    if byte_count > MAX_UNPRUNED_CHARS { token_count - token_count * PRUNED_CHARS / byte_count } else { 0 }
}

/// Returns a synthetic checkpoint for `summary`, with the same size as the harness's checkpoint.
pub fn build_checkpoint(summary: &str) -> String {
    let [opening_tag, closing_tag] = SUMMARY_TAGS;
    format!("{}\n\n{opening_tag}\n\n{summary}\n\n{closing_tag}", "word ".repeat(FRAME_WORD_COUNT))
}
