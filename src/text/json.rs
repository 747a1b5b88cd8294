//! Utilities for JSON written by JavaScript.

/// Splits JSON Lines `text` into mutable lines for an in-place parser. Skips a leading byte order mark.
pub fn lines_mut(text: &mut [u8]) -> impl Iterator<Item = &mut [u8]> {
    let start = if text.starts_with("\u{FEFF}".as_bytes()) { '\u{FEFF}'.len_utf8() } else { 0 };
    let mut rest = &mut text[start..];
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
        rest.split_off_mut(..end).filter(|line| !line.is_empty())
    })
}

/// Replaces each lone surrogate escape in `json` with `\ufffd`. JavaScript writes one when a string is truncated inside
/// a surrogate pair, and a Rust string cannot contain it.
pub fn replace_lone_surrogates(json: &mut [u8]) {
    let is_surrogate_escape = |json: &[u8], offset: usize, digits: &[u8]| {
        json.get(offset..offset + 6).is_some_and(|escape| escape.starts_with(br"\ud") && digits.contains(&escape[3]))
    };
    let mut search_offset = 0;
    while let Some(offset) =
        memchr::memmem::find(&json[search_offset..], br"\ud").map(|relative_offset| search_offset + relative_offset)
    {
        let is_escape = json[..offset].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0;
        search_offset = offset + 3;
        if is_escape && is_surrogate_escape(json, offset, b"89ab") && is_surrogate_escape(json, offset + 6, b"cdef") {
            search_offset = offset + 12;
        } else if is_escape && is_surrogate_escape(json, offset, b"89abcdef") {
            json[offset..offset + 6].copy_from_slice(br"\ufffd");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogate_escapes_are_replaced() {
        let mut json = br#""\ud83d \ude00 \ud83d\ude00 \\ud83d \ud55c \ud8"#.to_vec();
        replace_lone_surrogates(&mut json);
        assert_eq!(json, br#""\ufffd \ufffd \ud83d\ude00 \\ud83d \ud55c \ud8"#);
    }
}
