//! Parses the `KEEP` list in a worker's answer, tolerating syntax variants.

use std::sync::LazyLock;

use regex::Regex;

fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// Matches the label. It may follow other text if it is in upper case or quoted, and may include a few extra words.
static KEEP_LABEL_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r#"(?ix)(?: ^[\s*_`\#<>{"【-]*(?:answer[*:\s]+)?(?:(?:lines|rows|ranges)\ to\ |需要)?(?:keep|保留|(?:relevant|selected)\ (?:lines|rows|ranges)) | (?-i:\bKEEP) | "keep" )
        (?:\ (?:the|these|following|lines|rows|ranges)|的?行号?)*? [\s*_`"]*
        (?: [:=>】→] | -+>?\  | $ | (?-i:(?P<bare>[0-9]|[Ll]ines?\ [0-9]|[Rr]ows?\ [0-9]|第)) )"#,
    )
});
/// Matches the start of a note, which may be on the same line as the list.
static NOTE_PATTERN: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r#"(?i)(?:^[0-9]\. )?\bnote[*"]*:"#));
/// Matches one range and its optional prefix.
static RANGE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r#"(?ix)^(?:[\s*_`"'\[\](){}.\#&+•/|-]|from|lines?:?|rows?:?|ranges?:?|以及|[和及与从第行])*
        L?(?P<first>[0-9]+)
        (?:(?:[\s*`行]*(?:-+|~|\.\.+|…|to|through|thru|至|到)[\s*`\#]*(?:line\ |row\ |L|第)?|:)(?P<last>[0-9]+))?"#,
    )
});
/// Matches a range that JSON specifies by its start and end.
static JSON_RANGE_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r#"(?:\[\s*\[|\],\s*\[|"start":)\s*([0-9]+),\s*(?:"end":\s*)?([0-9]+)"#));
/// Matches the words before a range in an item that starts with a comment.
static RANGE_PREFIX_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"(?i)^[^0-9]*?\b(?:at|all of|lines?|rows?) "));
/// Matches a comment in parentheses, or the number of an item of an ordered list.
static ANNOTATION_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"\([^()]*[^\s0-9,()-][^()]*\)|^\s*[0-9]{1,2}[.)]\s+(?P<item>\S)"));

/// The rows that a worker requests to keep.
#[derive(Debug, PartialEq)]
pub enum KeepList {
    All,
    /// The first and the last row of each range, as written.
    Ranges(Vec<(usize, usize)>),
}

/// Parses the list after each `KEEP` in `answer`, which may continue on the following lines. Returns `None` if `answer`
/// has no such label, unless `accepts_unlabelled_list` is set and `answer` starts with ranges.
pub fn parse_keep_list(answer: &str, accepts_unlabelled_list: bool) -> Option<KeepList> {
    let answer: String = answer.chars().map(normalize_to_ascii).collect();
    let iter_lines = || answer.lines().filter(|line| !is_blank_or_fence(line)).map(strip_note);
    let has_label = iter_lines().any(|line| KEEP_LABEL_PATTERN.is_match(line));
    let is_unlabelled = !has_label
        && accepts_unlabelled_list
        && !answer.split(|character: char| !character.is_ascii_alphabetic()).any(is_non_range_word);
    let mut is_in_list = is_unlabelled;
    let mut ranges = Vec::new();
    for line in iter_lines() {
        let label_end = KEEP_LABEL_PATTERN.captures(line).and_then(|captures| {
            Some(captures.name("bare").map_or(captures.get(0)?.end(), |list_start| list_start.start()))
        });
        let list = &line[label_end.unwrap_or(0)..];
        if label_end.is_none() && !is_in_list {
            continue;
        }
        if ranges.is_empty() && is_keep_all(list) {
            return Some(KeepList::All);
        }
        let previous_range_count = ranges.len();
        if label_end.is_some() || ranges.is_empty() || !is_sentence(line) {
            add_ranges(list, &mut ranges);
        }
        is_in_list = label_end.is_some() || ranges.len() > previous_range_count;
    }
    (has_label || !ranges.is_empty()).then_some(KeepList::Ranges(ranges))
}

fn is_blank_or_fence(line: &str) -> bool {
    let is_language = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase());
    line.trim_matches([' ', '`']).is_empty() || line.strip_prefix("```").is_some_and(is_language)
}

/// Returns `line` up to its note. In JSON the note may precede the list, in which case it is not removed.
fn strip_note(line: &str) -> &str {
    NOTE_PATTERN
        .find(line)
        .filter(|note| !line[note.end()..].contains("\"keep\""))
        .map_or(line, |note| &line[..note.start()])
}

/// Returns whether `line` starts with a word, or with a number and a word, and is therefore not part of the list.
fn is_sentence(line: &str) -> bool {
    let remaining_text = line.trim_start_matches(|character: char| character.is_ascii_digit()).trim_start();
    remaining_text.split(|character: char| !character.is_ascii_alphabetic()).next().is_some_and(is_non_range_word)
}

fn is_non_range_word(word: &str) -> bool {
    !matches!(
        word.to_ascii_lowercase().as_str(),
        "" | "l" | "line" | "lines" | "row" | "rows" | "to" | "and" | "from" | "through"
    )
}

fn is_keep_all(list: &str) -> bool {
    let word =
        list.split(|character: char| !character.is_alphanumeric()).find(|word| !word.is_empty()).unwrap_or_default();
    // "All of lines 10-12" is a range, and "all 300 lines" is not.
    let references_range = list.split_once(" of ").is_some_and(|(_, part)| RANGE_PATTERN.is_match(part));
    ["all", "everything", "全部"].iter().any(|keyword| word.eq_ignore_ascii_case(keyword)) && !references_range
}

fn add_ranges(list: &str, ranges: &mut Vec<(usize, usize)>) {
    let list = JSON_RANGE_PATTERN.replace_all(list, ", $1-$2");
    let list = ANNOTATION_PATTERN.replace_all(&list, " $item");
    let items = list.split([',', ';', '、']).flat_map(|part| part.split("and "));
    items.for_each(|item| add_leading_ranges(item, ranges));
}

/// Appends to `ranges` the ranges at the start of `item`, or after a word such as "lines". The text after them is a
/// comment, even if it contains numbers.
fn add_leading_ranges(mut item: &str, ranges: &mut Vec<(usize, usize)>) {
    if !RANGE_PATTERN.is_match(item) {
        item = &item[RANGE_PREFIX_PATTERN.find(item).map_or(0, |prefix| prefix.end())..];
    }
    while let Some(captures) = RANGE_PATTERN.captures(item) {
        let parse_group = |name: &str| captures.name(name).map(|digits| digits.as_str().parse().unwrap_or(usize::MAX));
        ranges.extend(parse_group("first").map(|first| (first, parse_group("last").unwrap_or(first))));
        item = &item[captures[0].len()..];
    }
}

/// Maps a full-width `character` to its ASCII equivalent, and any dash to a hyphen.
fn normalize_to_ascii(character: char) -> char {
    match character {
        '\u{FF01}'..='\u{FF5E}' => char::from((character as u32 - 0xFEE0) as u8),
        '\u{2010}'..='\u{2015}' | '\u{2212}' | '〜' => '-',
        '\u{3000}' | '\u{A0}' | '。' => ' ',
        _ => character,
    }
}
