//! The id of omitted content, which markers contain and `offload_recall` accepts.

use std::fmt::{self, Display};
use std::str::FromStr;

const HEX_DIGIT_COUNT: usize = 20;
const DETAIL_BITS: u32 = 32;

/// An 80-bit content hash. Equal texts have equal ids, and an id cannot be guessed without the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContentId(u128);

fn get_digest_bits(hasher: &blake3::Hasher, bit_count: u32) -> u128 {
    u128::from_le_bytes(
        *hasher.finalize().as_bytes().first_chunk().expect("a BLAKE3 digest should have at least 16 bytes"),
    ) >> (128 - bit_count)
}

impl ContentId {
    /// Returns the id of a tool's `output`. `detail` is any additional data that determines the stored entry.
    pub fn new(output: &str, detail: &[u8]) -> Self {
        let mut hasher = blake3::Hasher::new();
        let output_bits = get_digest_bits(hasher.update(output.as_bytes()), 4 * HEX_DIGIT_COUNT as u32 - DETAIL_BITS);
        Self(output_bits << DETAIL_BITS | get_digest_bits(hasher.update(b"\xFF").update(detail), DETAIL_BITS))
    }

    /// Derives an id for a different stored entry of the same output, distinguished by `detail`.
    pub fn with_detail(self, detail: &[u8]) -> Self {
        Self(self.0 ^ get_digest_bits(blake3::Hasher::new().update(detail), DETAIL_BITS))
    }

    /// Returns whether `self` and `other` were computed from the same output.
    pub fn has_same_output(self, other: Self) -> bool {
        self.0 >> DETAIL_BITS == other.0 >> DETAIL_BITS
    }

    /// Parses the id at the start of `text`.
    pub fn parse_prefix(text: &str) -> Option<Self> {
        text.get(..HEX_DIGIT_COUNT)?.parse().ok()
    }
}

impl Display for ContentId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:0HEX_DIGIT_COUNT$x}", self.0)
    }
}

/// The error for a text that is not a [`ContentId`].
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("invalid content id {0:?}: expected {HEX_DIGIT_COUNT} hexadecimal digits")]
pub struct ParseContentIdError(String);

impl FromStr for ContentId {
    type Err = ParseContentIdError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // `from_str_radix` alone would accept a sign.
        let is_id = text.len() == HEX_DIGIT_COUNT && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_id && let Ok(bits) = u128::from_str_radix(text, 16) {
            return Ok(Self(bits));
        }
        Err(ParseContentIdError(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_id_round_trips_through_display() {
        let id = ContentId::new("output", &[]);
        assert_eq!(id.to_string().parse(), Ok(id));
    }

    #[test]
    fn parse_error_contains_the_invalid_text() {
        for text in ["", "5c6d", "+c6d7d8bcb3c3986bb4d", "5c6d7d8bcb3c3986bb4g"] {
            let expected = format!("invalid content id \"{text}\": expected 20 hexadecimal digits");
            assert_eq!(text.parse::<ContentId>().unwrap_err().to_string(), expected);
        }
    }
}
