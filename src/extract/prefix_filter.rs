//! A fast filter that rejects most words of a text before they are looked up in a hash map.

/// A bit set of the case-insensitive three-byte prefixes of a set of words. A clear bit rules out a word.
pub struct PrefixFilter(Box<[u64; 512]>);

impl Default for PrefixFilter {
    fn default() -> Self {
        Self(Box::new([0; 512]))
    }
}

impl PrefixFilter {
    /// Inserts the prefix of `word`, so that the filter accepts all words with that prefix.
    pub fn insert_word(&mut self, word: &str) {
        // A word shorter than three bytes may be followed by any bytes.
        let wildcard_bit_count = 5 * 3_usize.saturating_sub(word.len());
        let first_index = Self::compute_bit_index(word.as_bytes(), 0);
        (first_index..first_index + (1 << wildcard_bit_count))
            .for_each(|index| self.0[index / 64] |= 1 << (index % 64));
    }

    /// Returns whether the word at `offset` in `text` may be in the set.
    #[inline]
    pub fn may_contain(&self, text: &[u8], offset: usize) -> bool {
        let index = Self::compute_bit_index(text, offset);
        self.0[index / 64] >> (index % 64) & 1 == 1
    }

    /// Concatenates the low five bits of the three bytes at `offset` in `text`. They are equal for both letter cases.
    #[inline]
    fn compute_bit_index(text: &[u8], offset: usize) -> usize {
        let read_padded_bytes = || [0, 1, 2, 3].map(|byte_index| text.get(offset + byte_index).copied().unwrap_or(0));
        let bytes = u32::from_be_bytes(
            text.get(offset..offset + 4).and_then(|bytes| bytes.try_into().ok()).unwrap_or_else(read_padded_bytes),
        );
        (bytes >> 14 & 31 << 10 | bytes >> 11 & 31 << 5 | bytes >> 8 & 31) as usize
    }
}
