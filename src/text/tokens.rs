//! Estimates the token count of DeepSeek's tokenizer in one pass.
//!
//! Each byte has a class, and each pair of adjacent classes has a cost: approximately the probability of a token
//! boundary between them. `token_costs.json` contains both, and `bench/fit-tokens.js` fits it.

use std::sync::LazyLock;

use serde::Deserialize;

/// Costs are in hundredths of a token.
const COST_SCALE: usize = 100;

#[derive(Deserialize)]
struct ByteClass {
    /// Inclusive byte ranges. A later class overrides an earlier one.
    bytes: Vec<(u8, u8)>,
    /// The cost of a byte of each class that follows a byte of this class.
    costs: Vec<u8>,
}

/// The cost of every byte pair, so that the hot loop needs one load per byte.
static PAIR_COSTS: LazyLock<Box<[u8; 1 << 16]>> = LazyLock::new(|| {
    let classes: Vec<ByteClass> = serde_json::from_str(include_str!("token_costs.json"))
        .expect("token_costs.json should be an array of ByteClass");
    let mut class_by_byte = [0; 256];
    for (index, class) in classes.iter().enumerate() {
        for &(first, last) in &class.bytes {
            class_by_byte[usize::from(first)..=usize::from(last)].fill(index);
        }
    }
    Box::new(std::array::from_fn(|pair| classes[class_by_byte[pair & 0xFF]].costs[class_by_byte[pair >> 8]]))
});

/// Returns the estimated number of tokens in `text`.
pub fn estimate_tokens(text: &str) -> usize {
    estimate_utf8_tokens(text.as_bytes())
}

/// Returns the estimated number of tokens in the bytes `text`, without validating them as UTF-8.
pub fn estimate_utf8_tokens(text: &[u8]) -> usize {
    if text.is_empty() {
        return 0;
    }
    let costs = &**PAIR_COSTS;
    // Two strides of two bytes cover every pair, and each pair is a single 16-bit load.
    let sum_pairs = |bytes: &[u8]| -> usize {
        bytes.as_chunks().0.iter().map(|&pair| usize::from(costs[usize::from(u16::from_le_bytes(pair))])).sum()
    };
    1 + (sum_pairs(text) + sum_pairs(&text[1..])) / COST_SCALE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_empty_text_has_zero_tokens() {
        assert_eq!(estimate_tokens(""), 0);
        assert_eq!(estimate_tokens("a"), 1);
    }

    #[test]
    fn a_chinese_character_costs_more_than_two_english_letters() {
        let chinese_tokens = estimate_tokens(&"请求超时之后会重试".repeat(100));
        let english_tokens = estimate_tokens(&"the request is tried again after a timeout ".repeat(100));
        assert!(
            chinese_tokens * 43 > english_tokens * 9 * 2,
            "Chinese: {chinese_tokens} tokens, English: {english_tokens} tokens"
        );
    }
}
