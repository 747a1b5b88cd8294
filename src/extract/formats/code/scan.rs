//! Lexical helpers for source text.

/// The maximum length of a signature before its body.
pub const MAX_SIGNATURE_BYTES: usize = 2000;

pub fn is_identifier_byte(byte: u8) -> bool {
    /// A lookup table is used, since the first words of every line are scanned.
    static IS_IDENTIFIER_BYTE: [bool; 256] = {
        let mut table = [true; 256];
        let mut byte = 0_u8;
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
            byte += 1;
        }
        table
    };
    IS_IDENTIFIER_BYTE[usize::from(byte)]
}

/// Splits `text` into its leading identifier, which may be empty, and the remainder.
pub fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| !is_identifier_byte(byte)).unwrap_or(text.len()))
}

pub fn get_last_word(text: &str) -> &str {
    let end = text.bytes().rposition(is_identifier_byte).map_or(0, |offset| offset + 1);
    &text
        [text.as_bytes()[..end].iter().rposition(|&byte| !is_identifier_byte(byte)).map_or(0, |offset| offset + 1)..end]
}

/// Returns the text after the matching `close` bracket, if `text` starts with `open`.
pub fn skip_brackets(text: &str, open: u8, close: u8) -> Option<&str> {
    let bytes = &text.as_bytes()[..text.len().min(MAX_SIGNATURE_BYTES)];
    if bytes.first() != Some(&open) {
        return None;
    }
    let mut depth = 0;
    let end = memchr::memchr2_iter(open, close, bytes).find(|&offset| {
        if bytes[offset] == open {
            depth += 1;
        } else if !bytes[..=offset].ends_with(b"=>") {
            // The `>` of `=>` is not a bracket.
            depth -= 1;
        }
        depth == 0
    })?;
    Some(&text[end + 1..])
}
