//! Splits a message into names, words and the small words of grammar, in English and Chinese.
//!
//! These lists do not work out what a question means. They only tell a simple look-up from every other task. A word
//! that is missing from them usually makes an excerpt less confident or longer, which is the safe side.

use crate::text::words;

/// The longest phrase of an unspaced script in [`role_of`], in characters.
const MAX_PHRASE_CHARS: usize = 4;
const QUOTES: [(char, char); 6] = [('"', '"'), ('`', '`'), ('\'', '\''), ('“', '”'), ('「', '」'), ('《', '》')];
const CHINESE_RUNS: [&str; 10] = ["构建", "测试", "编译", "部署", "安装", "运行", "流水线", "日志", "服务", "程序"];

/// What a small word does in a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It opens a question: "what", "where".
    Asks,
    /// It opens a question whose answer is picked from among the things in the text: "which".
    Which,
    /// The same, where the verb does not show whether one is meant or several: "who".
    Who,
    /// It asks for something to be shown: "find", "tell".
    Fetches,
    /// It turns what looks like a question into a polite order: "could you".
    Orders,
    /// It shows that one thing is asked about: "is", "does".
    Singular,
    /// It shows that several things are asked about: "are".
    Plural,
    /// A verb that opens a question without showing how many things are asked about: "do", "can".
    Modal,
    /// It asks for every thing of a sort: "list", "all".
    Every,
    /// It compares, counts, orders or negates, so the answer may be in lines that share no word with the task.
    Compares,
    /// It points back at the clause before: "it", "too".
    Back,
    /// It leads from a thing to something that it has: "of", or a possessive.
    Of,
    /// It joins two clauses: "and", or a comma.
    Joins,
    /// It ends a sentence.
    Ends,
    /// It speaks of a failure.
    Failure,
    /// It orders a repair, which need not be that of a failure: "fix".
    Mends,
    /// It names nothing in the text: "please", "this file".
    Filler,
}

impl Role {
    /// Whether it is a question word.
    pub fn asks(self) -> bool {
        matches!(self, Self::Asks | Self::Which | Self::Who)
    }
}

/// A piece of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'t> {
    /// A quotation, an identifier, a path, a figure or a capitalised word. The text cannot express it in other words.
    Name(&'t str),
    /// Any other word, or a run of unspaced characters.
    Word(&'t str),
    /// A word of grammar or filler, or a punctuation mark.
    Small(Role),
}

/// The role of a lower-case word or phrase, if it has one.
#[rustfmt::skip]
fn role_of(word: &str) -> Option<Role> {
    Some(match word {
        "what" | "when" | "where" | "why" | "how" | "whether"
        | "哪" | "有哪" | "有什么" | "有什麼" => Role::Asks,
        "which" => Role::Which,
        "who" | "whom" | "whose" | "who's" | "谁" | "誰" => Role::Who,
        "find" | "show" | "tell" | "give" | "look" | "locate" | "explain" | "describe"
        | "查" | "查找" | "查看" | "查一下" | "找" | "找出" | "告诉我" | "看看" | "看一下" | "解释" => Role::Fetches,
        "is" | "was" | "does" | "did" | "has" | "happened" | "happens" | "what's" | "where's"
        | "什么" | "什麼" | "甚麼" | "多少" | "哪个" | "哪個" | "哪一" | "哪一个" | "哪一個" | "哪里" | "哪裡"
        | "怎么" | "怎麼" | "怎样" | "如何" | "为什么" | "為什麼" | "为何" | "何时" | "吗" | "嗎" | "是否" | "多大" | "多久"
        | "几" | "幾" => Role::Singular,
        "are" | "were" => Role::Plural,
        "do" | "have" | "can" | "could" | "should" | "will" | "would" | "may" | "must" => Role::Modal,
        "帮我" | "幫我" | "把" => Role::Orders,
        "list" | "all" | "every" | "everything" | "everyone" | "ones"
        | "哪些" | "有哪些" | "哪几" | "哪幾" | "列出" | "所有" | "全部" | "都" => Role::Every,
        "than" | "more" | "less" | "fewer" | "most" | "least" | "best" | "worst" | "better" | "worse" | "top" | "bottom"
        | "maximum" | "minimum" | "over" | "under" | "above" | "below" | "between" | "within" | "beyond" | "outside"
        | "before" | "after" | "since" | "until" | "during" | "around" | "near" | "nearby" | "next" | "previous"
        | "following" | "ahead" | "behind" | "earlier" | "later" | "recent" | "first" | "last" | "other" | "others"
        | "another" | "else" | "rest" | "same" | "similar" | "like" | "unlike" | "not" | "no" | "non" | "none" | "never"
        | "neither" | "nor" | "without" | "except" | "excluding" | "besides" | "only" | "ever" | "each" | "per" | "many"
        | "often" | "count" | "total" | "sum" | "average" | "median" | "percent" | "percentage" | "share" | "rank"
        | "ranking" | "position" | "percentile" | "relative" | "rate" | "ratio" | "compare" | "compared" | "versus" | "vs" | "sort" | "sorted" | "unique" | "duplicate" | "duplicates"
        | "最" | "比" | "更" | "不" | "没" | "沒" | "未" | "非" | "无" | "無" | "除" | "每" | "各" | "同" | "超过" | "超過"
        | "大于" | "小于" | "高于" | "低于" | "多于" | "少于" | "以上" | "以下" | "以内" | "之前" | "之后" | "之後" | "以前"
        | "以后" | "前面" | "后面" | "之间" | "附近" | "旁边" | "上面" | "下面" | "相邻" | "其他" | "其它" | "别的" | "一共" | "总共" | "平均" | "统计" | "排"
        | "第" | "多少个" | "多少次" | "多少条" | "几个" | "几次" | "几条" | "有多少" | "占" | "重复" => Role::Compares,
        "of" | "的" => Role::Of,
        "it" | "its" | "too" | "they" | "their" | "them" | "它" | "他" | "她" | "其" => Role::Back,
        "and" | "or" | "also" | "then" | "but" | "plus" | "&"
        | "和" | "与" | "與" | "及" | "以及" | "或" | "或者" | "并" | "并且" | "还有" | "還有" | "另外" | "然后" | "再" => Role::Joins,
        "fail" | "fails" | "failed" | "failing" | "failure" | "failures" | "error" | "errors" | "broke" | "broken"
        | "crash" | "crashes" | "crashed" | "crashing" | "wrong" | "panic" | "panicked"
        | "exception" | "exceptions" | "problem" | "problems"
        | "失败" | "失敗" | "错误" | "錯誤" | "报错" | "出错" | "异常" | "崩溃" | "挂了" | "没通过" | "不通过" => Role::Failure,
        "fix" | "debug" | "diagnose" | "修复" | "排查" => Role::Mends,
        "out" | "up" | "here" | "just" | "now" | "ok" | "okay" | "exactly" | "happen" | "went"
        | "cause" | "caused" | "reason" | "mean" | "means" | "say" | "says" | "get" | "got" | "use" | "used" | "know"
        | "need" | "want" | "file" | "page" | "doc" | "document" | "output" | "changed" | "i'm"
        | "了" | "是" | "在" | "有" | "为" | "為" | "于" | "於" | "被" | "里" | "中" | "请" | "請" | "请问"
        | "我" | "这" | "這" | "这个" | "這個" | "那" | "那个" | "一个" | "一個" | "一下" | "呢" | "吧" | "啊" | "可以"
        | "会" | "會" | "时候" | "時候" | "意思" | "原因" | "好的" => Role::Filler,
        _ if word.ends_with("n't") || word == "cannot" || is_superlative(word) => Role::Compares,
        _ if words::is_stop_word(word) => Role::Filler,
        _ => return None,
    })
}

fn is_superlative(word: &str) -> bool {
    let is_exception = matches!(word, "request" | "interest" | "suggest" | "manifest" | "digest" | "pytest" | "vitest");
    word.len() > 5 && word.ends_with("est") && !is_exception
}

/// Whether a word stands for a run as a whole, or for its fault.
#[rustfmt::skip]
pub fn names_a_run(word: &str) -> bool {
    let stem = crate::text::stem::stem_word(word);
    matches!(&*stem, "build" | "test" | "ci" | "job" | "run" | "pipelin" | "workflow" | "instal" | "compil" | "deploy" | "lint" | "check"
        | "command" | "script" | "log" | "bug" | "issu" | "code" | "app" | "server" | "servic" | "program")
        || CHINESE_RUNS.iter().any(|run| word.contains(run))
}

/// Whether a word stands for a run and for nothing more. A run of unspaced characters may be several words.
pub fn names_only_a_run(word: &str) -> bool {
    if word.is_ascii() { names_a_run(word) } else { CHINESE_RUNS.contains(&word) }
}

/// Whether the start of a message has a word for a failure, or for mending one.
pub fn speaks_of_failure(message: &str) -> bool {
    let opening = crate::text::take_prefix(message, 2000).to_lowercase();
    let mut is_found = false;
    words::for_each_word(&opening, |_, word| {
        is_found = is_found || matches!(role_of(word), Some(Role::Failure | Role::Mends))
    });
    is_found
}

/// The pieces of `message`, in order.
pub fn pieces_of(message: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = message;
    while let Some(first) = rest.chars().next() {
        let length = if let Some((quoted, length)) = quotation(rest) {
            pieces.push(Piece::Name(quoted));
            length
        } else if words::is_unspaced(first) {
            let run = rest.split(|next| !words::is_unspaced(next)).next().unwrap_or(rest);
            split_unspaced(run, &mut pieces);
            run.len()
        } else if first.is_alphanumeric() {
            let is_edge = |next: char| {
                next.is_whitespace()
                    || words::is_unspaced(next)
                    || !(next.is_ascii() || next.is_alphanumeric() || next == '’')
            };
            let token =
                rest.split(is_edge).next().unwrap_or(rest).trim_end_matches(|last: char| !last.is_alphanumeric());
            let before = &message[..message.len() - rest.len()];
            match pieces.last_mut() {
                _ if is_moment(token) && ends_with_bound(before) => {
                    pieces.extend([Piece::Small(Role::Compares), Piece::Name(token)]);
                }
                Some(verb @ Piece::Small(Role::Modal)) if token == "you" => *verb = Piece::Small(Role::Orders),
                last => {
                    let opens_sentence = matches!(last, None | Some(Piece::Small(Role::Ends)));
                    let piece = spaced_piece(token, opens_sentence);
                    let is_possessive = matches!(piece, Piece::Name(bare) | Piece::Word(bare) if bare != token);
                    pieces.push(piece);
                    pieces.extend(is_possessive.then_some(Piece::Small(Role::Of)));
                }
            }
            token.len()
        } else {
            pieces.extend(punctuation(rest).map(Piece::Small));
            first.len_utf8()
        };
        rest = &rest[length..];
    }
    pieces
}

/// Whether a word is a date or a time.
pub fn is_moment(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit()) && word.contains(['-', ':', '/'])
}

/// Whether `text` ends with a word that makes a date after it one end of a period. Elsewhere these words are filler.
fn ends_with_bound(text: &str) -> bool {
    let last = text.split_whitespace().next_back().unwrap_or_default();
    ["from", "to", "by"].iter().any(|bound| last.eq_ignore_ascii_case(bound))
        || last.ends_with(['从', '從', '到', '至'])
}

/// The quotation that `text` opens with, and its length with the marks.
fn quotation(text: &str) -> Option<(&str, usize)> {
    let (open, close) = QUOTES.into_iter().find(|(open, _)| text.starts_with(*open))?;
    let (quoted, after) = text[open.len_utf8()..].split_once(close)?;
    (open != '\'' || quoted.starts_with(char::is_alphanumeric)).then_some((quoted, text.len() - after.len()))
}

fn punctuation(text: &str) -> Option<Role> {
    let mut characters = text.chars();
    match characters.next()? {
        '.' if characters.next().is_some_and(char::is_alphanumeric) => None,
        '.' | '?' | '!' | ';' | '\n' | '。' | '？' | '！' | '；' => Some(Role::Ends),
        ',' | '，' | '、' | '&' => Some(Role::Joins),
        '<' | '>' | '≤' | '≥' | '≠' | '+' | '~' => Some(Role::Compares),
        _ => None,
    }
}

fn spaced_piece(token: &str, opens_sentence: bool) -> Piece<'_> {
    let lower = token.to_lowercase().replace('’', "'");
    let is_capital =
        token.chars().skip(usize::from(opens_sentence)).any(char::is_uppercase) && !lower.starts_with("i'");
    let bare = token.strip_suffix("'s").or(token.strip_suffix("’s")).unwrap_or(token);
    match role_of(&lower) {
        _ if token.contains(['<', '>']) => Piece::Small(Role::Compares),
        // In capitals, `OR` and `IN` are names, such as those of US states. `ERROR` still speaks of a failure.
        Some(role) if !is_capital || token == "I" || !matches!(role, Role::Filler | Role::Of | Role::Joins) => {
            Piece::Small(role)
        }
        _ if is_capital || !bare.chars().all(char::is_alphabetic) => Piece::Name(bare),
        _ => Piece::Word(bare),
    }
}

/// Cuts the small words out of a run of unspaced text, the longest at each place.
fn split_unspaced<'t>(run: &'t str, pieces: &mut Vec<Piece<'t>>) {
    let (mut word_start, mut at) = (0, 0);
    while let Some(first) = run[at..].chars().next() {
        let ends = run[at..].char_indices().take(MAX_PHRASE_CHARS).map(|(start, last)| at + start + last.len_utf8());
        let Some((end, role)) = ends.filter_map(|end| Some((end, role_of(&run[at..end])?))).last() else {
            at += first.len_utf8();
            continue;
        };
        pieces.extend((word_start < at).then(|| Piece::Word(&run[word_start..at])));
        pieces.push(Piece::Small(role));
        (word_start, at) = (end, end);
    }
    pieces.extend((word_start < at).then(|| Piece::Word(&run[word_start..])));
}

#[cfg(test)]
mod tests {
    use super::Piece::{Name, Small, Word};
    use super::*;

    #[test]
    fn names_are_told_from_words() {
        assert_eq!(
            pieces_of("Is \"no. 5\" in Kim's src/a.rs, wireless?"),
            [
                Small(Role::Singular),
                Name("no. 5"),
                Small(Role::Filler),
                Name("Kim"),
                Small(Role::Of),
                Name("src/a.rs"),
                Small(Role::Joins),
                Word("wireless"),
                Small(Role::Ends)
            ]
        );
    }

    #[test]
    fn small_words_are_cut_out_of_unspaced_text() {
        assert_eq!(
            pieces_of("redis的超时配置是多少"),
            [Word("redis"), Small(Role::Of), Word("超时配置"), Small(Role::Filler), Small(Role::Singular)]
        );
    }
}
