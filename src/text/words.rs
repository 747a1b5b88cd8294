//! Splits text into words for search.
//!
//! Identifiers are split at `_`, `-` and case changes. Chinese, Japanese and Korean text, which needs no spaces, is
//! split into overlapping bigrams. [`for_each_word`] finds word boundaries 64 bytes at a time, since it processes
//! entire tool results; only words with non-ASCII bytes are decoded.

use wide::i8x16;

const BLOCK_BYTES: usize = 64;

/// Calls `visit` with the byte offset and the text of each word in `text`, in order. Case is preserved.
#[inline]
pub fn for_each_word<'t>(text: &'t str, visit: impl FnMut(usize, &'t str)) {
    for_each_word_where(text, |_| true, visit);
}

/// Calls `visit` like [`for_each_word`], but only for the words of `text` whose offset `offset_filter` accepts.
/// Rejected words have negligible cost.
#[inline]
pub fn for_each_word_where<'t>(
    text: &'t str,
    offset_filter: impl Fn(usize) -> bool,
    mut visit: impl FnMut(usize, &'t str),
) {
    let bytes = text.as_bytes();
    let mut previous_block = ByteClassMasks::default();
    // The start offset of a run that continues from an earlier block.
    let mut pending_start = None;
    // An extra block past the end terminates a word that extends to the end of the text.
    for block_offset in (0..=bytes.len()).step_by(BLOCK_BYTES) {
        let block = ByteClassMasks::from_bytes(&bytes[block_offset..]);
        let (mut starts, ends) =
            block.find_boundaries(&previous_block, bytes.get(block_offset + BLOCK_BYTES..).unwrap_or_default());
        // A word from an earlier block ends in this one.
        if let Some(start) = pending_start.take_if(|_| ends != 0) {
            let run: &str = &text[start..block_offset + ends.trailing_zeros() as usize];
            if (previous_block.non_ascii | block.non_ascii != 0 || run.len() > BLOCK_BYTES) && !run.is_ascii() {
                split_unicode(start, run, &offset_filter, &mut visit);
            } else if offset_filter(start) {
                visit(start, run);
            }
        }
        // The last word of this block continues in the next block.
        if let Some(last_start_bit) = starts.checked_ilog2().filter(|&last_start_bit| ends >> last_start_bit >> 1 == 0)
        {
            starts ^= 1 << last_start_bit;
            pending_start = Some(block_offset + last_start_bit as usize);
        }
        // `offset_filter` is evaluated for every word of the block first, without branching on its result, which the
        // processor would often mispredict. A block with non-ASCII bytes skips this, since its runs must be split
        // further.
        let mut selected_starts = if block.non_ascii == 0 { 0 } else { std::mem::take(&mut starts) };
        while starts != 0 {
            let start_bit = pop_lowest_bit(&mut starts);
            selected_starts |= u64::from(offset_filter(block_offset + start_bit)) << start_bit;
        }
        while selected_starts != 0 {
            let start_bit = pop_lowest_bit(&mut selected_starts);
            let length = 1 + (ends >> start_bit >> 1).trailing_zeros() as usize;
            let run = &text[block_offset + start_bit..block_offset + start_bit + length];
            if block.non_ascii >> start_bit << (BLOCK_BYTES - length) != 0 {
                split_unicode(block_offset + start_bit, run, &offset_filter, &mut visit);
            } else if block.non_ascii == 0 || offset_filter(block_offset + start_bit) {
                visit(block_offset + start_bit, run);
            }
        }
        previous_block = block;
    }
}

fn pop_lowest_bit(bits: &mut u64) -> usize {
    let position = bits.trailing_zeros() as usize;
    *bits &= *bits - 1;
    position
}

/// One bit per byte of a block, for each class of byte.
#[derive(Default)]
struct ByteClassMasks {
    lower: u64,
    upper: u64,
    digit: u64,
    non_ascii: u64,
}

impl ByteClassMasks {
    #[inline]
    fn from_bytes(bytes: &[u8]) -> Self {
        let block = bytes.first_chunk::<BLOCK_BYTES>().copied().unwrap_or_else(|| {
            let mut padded = [0; BLOCK_BYTES];
            padded[..bytes.len()].copy_from_slice(bytes);
            padded
        });
        let mut classes = Self::default();
        for (index, lane) in block.as_chunks::<16>().0.iter().enumerate() {
            let lane = i8x16::from_array(bytemuck::cast(*lane));
            let to_bitmask = |mask: i8x16| u64::from(mask.to_bitmask() as u16) << (index * 16);
            let match_range = |first: u8, last: u8| {
                to_bitmask(lane.simd_gt(i8x16::splat(first as i8 - 1)) & lane.simd_lt(i8x16::splat(last as i8 + 1)))
            };
            classes.lower |= match_range(b'a', b'z');
            classes.upper |= match_range(b'A', b'Z');
            classes.digit |= match_range(b'0', b'9');
            classes.non_ascii |= to_bitmask(lane);
        }
        classes
    }

    fn word_mask(&self) -> u64 {
        self.lower | self.upper | self.digit | self.non_ascii
    }

    /// Returns the bitmasks of word starts and exclusive word ends in this block, given `previous_block` and
    /// `following_bytes`.
    #[inline]
    fn find_boundaries(&self, previous_block: &Self, following_bytes: &[u8]) -> (u64, u64) {
        let get_lowercase_bit =
            |index: usize| u64::from(following_bytes.get(index).is_some_and(u8::is_ascii_lowercase));
        let follows_word = self.word_mask() << 1 | previous_block.word_mask() >> 63;
        let follows_lower = self.lower << 1 | previous_block.lower >> 63;
        // An uppercase letter followed by two lowercase letters starts a word, so `HTTPServer` is split and `URLs` is
        // not.
        let precedes_two_lowercase = (self.lower >> 1 | get_lowercase_bit(0) << 63)
            & (self.lower >> 2 | get_lowercase_bit(0) << 62 | get_lowercase_bit(1) << 63);
        let starts = (self.word_mask() & !follows_word) | (self.upper & (follows_lower | precedes_two_lowercase));
        (starts, follows_word & (!self.word_mask() | starts))
    }
}

#[inline(never)]
fn split_unicode<'t>(
    offset: usize,
    run: &'t str,
    offset_filter: &impl Fn(usize) -> bool,
    visit: &mut impl FnMut(usize, &'t str),
) {
    let bytes = run.as_bytes();
    // Returns the byte length of the unspaced character at an offset, or 0. The first byte identifies common Han.
    let get_unspaced_length = |cursor: usize| match bytes.get(cursor) {
        Some(0xE5..=0xE9) => 3,
        Some(0xE0..) => run[cursor..].chars().next().filter(|&next| is_unspaced(next)).map_or(0, char::len_utf8),
        _ => 0,
    };
    let mut cursor = 0;
    while let Some(first_char) = run[cursor..].chars().next() {
        let start = cursor;
        cursor += first_char.len_utf8();
        if is_unspaced(first_char) && get_unspaced_length(cursor) > 0 {
            let mut pair_start = start;
            while let length @ 1.. = get_unspaced_length(cursor) {
                if offset_filter(offset + pair_start) {
                    visit(offset + pair_start, &run[pair_start..cursor + length]);
                }
                pair_start = cursor;
                cursor += length;
            }
            continue;
        }
        if is_letter(first_char) {
            cursor += run[cursor..].find(|next| !is_letter(next)).unwrap_or(run.len() - cursor);
        }
        if (is_letter(first_char) || is_unspaced(first_char)) && offset_filter(offset + start) {
            visit(offset + start, &run[start..cursor]);
        }
    }
}

/// Returns whether `character` is a letter or a digit of a script that separates words with spaces.
#[inline]
fn is_letter(character: char) -> bool {
    // Punctuation is excluded first, since Unicode table lookups are slow.
    let is_punctuation = matches!(character, '\u{2000}'..='\u{2BFF}' | '\u{3000}'..='\u{3004}' | '\u{3008}'..='\u{3020}' | '\u{FF01}'..='\u{FF0F}' | '\u{FF1A}'..='\u{FF20}');
    !is_punctuation && !is_unspaced(character) && character.is_alphanumeric()
}

/// Returns whether `character` is Han, kana, Hangul or Thai, in which spaces alone do not delimit words.
#[inline]
pub fn is_unspaced(character: char) -> bool {
    matches!(character,
        '\u{4E00}'..='\u{9FFF}' | '\u{3041}'..='\u{30FA}' | '\u{30FC}' | '\u{3400}'..='\u{4DBF}'
        | '\u{AC00}'..='\u{D7A3}' | '\u{F900}'..='\u{FAFF}' | '\u{0E01}'..='\u{0E4E}' | '\u{20000}'..='\u{2FA1F}')
}

/// Returns whether the lowercase `word` is too common to distinguish texts.
#[rustfmt::skip]
pub fn is_stop_word(word: &str) -> bool {
    matches!(word,
        "a" | "about" | "also" | "am" | "an" | "and" | "any" | "are" | "as" | "at" | "be" | "been" | "but" | "by"
        | "can" | "could" | "did" | "do" | "does" | "for" | "from" | "had" | "has" | "have" | "how" | "i" | "if"
        | "in" | "into" | "is" | "it" | "its" | "let" | "ll" | "me" | "my" | "of" | "on" | "or" | "our" | "please"
        | "s" | "should" | "so" | "some" | "such" | "t" | "than" | "that" | "the" | "their" | "them" | "then"
        | "there" | "these" | "they" | "this" | "those" | "to" | "us" | "was" | "we" | "were" | "what" | "when"
        | "where" | "which" | "who" | "why" | "will" | "with" | "would" | "you" | "your"
        | "的" | "了" | "是" | "在" | "和" | "请" | "請" | "什么" | "什麼" | "甚麼" | "怎么" | "怎麼" | "如何" | "一下"
        | "一个" | "一個" | "这个" | "這個" | "哪些" | "哪个" | "哪個" | "哪一" | "帮我" | "幫我" | "です" | "ます")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collect_words(text: &str) -> Vec<&str> {
        let mut collected = Vec::new();
        for_each_word(text, |offset, word| {
            assert_eq!(&text[offset..offset + word.len()], word);
            collected.push(word);
        });
        collected
    }

    #[test]
    fn identifiers_split_at_separators_and_case_changes() {
        assert_eq!(
            collect_words("getHTTPServer max_age-2 URLs ac92b16d"),
            ["get", "HTTP", "Server", "max", "age", "2", "URLs", "ac92b16d"]
        );
    }

    #[test]
    fn unspaced_scripts_split_into_bigrams() {
        assert_eq!(collect_words("超时配置，用redis存"), ["超时", "时配", "配置", "用", "redis", "存"]);
    }

    #[test]
    fn words_include_accented_letters_and_exclude_symbols() {
        assert_eq!(collect_words("Größe—ошибка🙂ok"), ["Größe", "ошибка", "ok"]);
    }

    #[test]
    fn block_boundary_does_not_affect_words() {
        let sample = "parseXMLFile 错误🙂 tail";
        for padding in 0..2 * BLOCK_BYTES {
            assert_eq!(collect_words(&format!("{}{sample}", " ".repeat(padding))), collect_words(sample), "{padding}");
        }
    }

    #[test]
    fn word_spanning_multiple_blocks_is_not_split() {
        let long_word = "x".repeat(3 * BLOCK_BYTES);
        assert_eq!(collect_words(&format!("错{long_word}")), ["错", long_word.as_str()]);
    }
}
