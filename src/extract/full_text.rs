//! Detects tasks that operate on a full text, such as a translation. The task must request the operation: containing
//! the keyword is not sufficient.

use crate::text::{self, words};

/// A longer task may contain any keyword incidentally, so only its first and last lines are checked.
const MAX_REQUEST_BYTES: usize = 300;

/// Verbs that need all of a text, whatever their object is.
#[rustfmt::skip]
const FULL_TEXT_VERBS: &[&str] = &[
    "summarise", "summarize", "translate", "proofread", "spellcheck", "reformat", "transcribe", "paraphrase",
    "review", "audit", "recap",
];
/// Verbs that need all of a text when their object is a file.
#[rustfmt::skip]
const CONVERSION_VERBS: &[&str] = &[
    "rewrite", "convert", "port", "migrate", "refactor", "format", "sort", "import", "export", "copy", "save",
    "split", "turn", "transform", "print", "minify", "document", "reindent",
];
/// Verbs that need all of a text when their object is a file name. With "it" they usually refer to a part of it.
const FILE_VERBS: &[&str] = &["tidy", "simplify", "modernise", "modernize", "explain", "annotate"];
/// Verbs that need all of a text only together with one of [`FULL_SCOPE_PHRASES`].
#[rustfmt::skip]
const EDIT_VERBS: &[&str] = &[
    "fix", "correct", "check", "replace", "rename", "change", "update", "show", "read", "give", "go", "look", "find",
];
/// Nouns for an operation on a full text, as in "a review of a.js". The participles match "I want a.js translated".
#[rustfmt::skip]
const OPERATION_NOUNS: &[&str] = &["review", "audit", "translation", "rewrite", "port", "conversion", "version"];
#[rustfmt::skip]
const OPERATION_PARTICIPLES: &[&str] = &[
    "reviewed", "translated", "rewritten", "converted", "ported", "refactored", "reformatted", "summarised", "summarized",
];
#[rustfmt::skip]
const FULL_SCOPE_PHRASES: &[&str] = &[
    "throughout", "everywhere", "verbatim", "in full", "word for word", "line by line", "every line", "each line",
    "all of it", "from scratch", "spelling", "typos", "grammar", "for bugs", "any bugs", "all bugs",
];
#[rustfmt::skip]
const SUMMARY_NOUNS: &[&str] = &[
    "tldr", "tl;dr", "a summary", "an overview", "key points", "main points",
];
/// Nouns that refer to a full text.
#[rustfmt::skip]
const DOCUMENT_NOUNS: &[&str] = &[
    "it", "file", "files", "page", "doc", "document", "text", "script", "module", "readme", "article", "csv",
    "json", "yaml", "table", "rows", "records", "log", "thing", "makefile", "dockerfile",
];
/// Extensions over four letters. Other suffixes of that length are usually properties, as in `user.address`.
const LONG_EXTENSIONS: &[&str] = &["astro", "graphql", "ipynb", "jsonl", "proto", "scala", "svelte", "swift"];
/// A verb after one of these words, or after an adverb, is an imperative.
#[rustfmt::skip]
const IMPERATIVE_PREFIXES: &[&str] = &[
    "please", "and", "then", "you", "to", "now", "just", "also", "ok", "let's", "me", "help", "next", "first",
];
#[rustfmt::skip]
const CHINESE_FULL_TEXT_VERBS: &[&str] = &[
    "总结", "總結", "概括", "摘要", "翻译", "翻譯", "校对", "润色", "审查", "错别字", "要約", "翻訳",
    "まとめ", "审阅", "通读",
];
#[rustfmt::skip]
const CHINESE_CONVERSION_VERBS: &[&str] = &[
    "重写", "改写", "改成", "转换", "转成", "替换", "重构", "导入", "格式化", "迁移", "移植", "review",
];
#[rustfmt::skip]
const CHINESE_DOCUMENT_NOUNS: &[&str] = &[
    "全文", "整个", "整個", "整篇", "逐行", "这个文件", "这份", "这篇", "文档", "都", "全部", "所有",
    "这些",
];
/// Verbs that need all of a text only together with one of [`CHINESE_FULL_SCOPE_PHRASES`].
const CHINESE_EDIT_VERBS: &[&str] = &["检查", "加"];
const CHINESE_FULL_SCOPE_PHRASES: &[&str] = &["整个文件", "全文", "逐行", "每个函数", "所有函数"];
const CHINESE_QUESTION_WORDS: &[&str] = &["哪", "什么", "怎么", "如何", "多少"];

/// Returns whether `task` operates on a full text, as a summary, a translation, a review or a rewrite of a file does.
pub fn needs_full_text(task: &str) -> bool {
    let task = task.trim();
    let is_short = task.len() <= MAX_REQUEST_BYTES;
    let first_and_last_lines = [task.lines().next(), task.lines().next_back()].map(Option::unwrap_or_default);
    let request = if is_short {
        task.to_owned()
    } else {
        first_and_last_lines.map(|line| text::take_prefix(line, MAX_REQUEST_BYTES)).join("\n")
    };
    let request = request.to_lowercase().replace("re-", "re");
    let mut sentences = request.split(['\n', '?', '!', '。', '？', '！', '；']).flat_map(|part| part.split(". "));
    sentences.any(|sentence| {
        is_english_full_text_request(sentence, is_short) || is_chinese_full_text_request(sentence, is_short)
    })
}

/// Returns whether `sentence` requests an operation on a full text. Unless `is_short`, even a verb of
/// [`FULL_TEXT_VERBS`] must have the text as its object.
fn is_english_full_text_request(sentence: &str, is_short: bool) -> bool {
    let words: Vec<&str> = sentence
        .split_whitespace()
        .map(|word| word.trim_matches(|character: char| !character.is_alphanumeric()))
        .collect();
    let contains_phrase = |phrase: &&str| {
        words.windows(phrase.split(' ').count()).any(|window| window.iter().copied().eq(phrase.split(' ')))
    };
    let is_full_scope_at = |index: usize| {
        matches!(words[index], "whole" | "entire" | "full") && starts_with_document_reference(&words[index + 1..])
    };
    let has_full_scope = || FULL_SCOPE_PHRASES.iter().any(contains_phrase) || (0..words.len()).any(is_full_scope_at);
    // "Convert all the declarations in a.js", "add a comment to every function in a.js".
    let targets_every_element = |following_words: &[&str]| {
        let mut following_words = following_words.iter().skip_while(|word| !matches!(**word, "all" | "every" | "each"));
        following_words.any(|word| matches!(*word, "in" | "of"))
            && starts_with_document_reference(&following_words.copied().collect::<Vec<_>>())
    };
    let is_full_text_verb_at = |index: usize| match (words[index], &words[index + 1..]) {
        (verb, following_words) if FULL_TEXT_VERBS.contains(&verb) => {
            is_short || starts_with_document_reference(following_words) || has_full_scope()
        }
        ("clean" | "tidy", ["up", following_words @ ..])
        | ("look" | "go" | "read", ["over" | "through", following_words @ ..])
        | ("walk", ["me", "through", following_words @ ..]) => {
            starts_with_file_name(following_words) || has_full_scope()
        }
        (verb, following_words) if FILE_VERBS.contains(&verb) => {
            starts_with_file_name(following_words) || has_full_scope()
        }
        ("add", following_words) => targets_every_element(following_words),
        (verb, following_words) if CONVERSION_VERBS.contains(&verb) => {
            starts_with_document_reference(following_words)
                || has_full_scope()
                || targets_every_element(following_words)
        }
        (verb, _) => EDIT_VERBS.contains(&verb) && has_full_scope(),
    };
    let is_operation_at = |index: usize| match (words[index], &words[index + 1..]) {
        // "Which version of node.js" requests no operation.
        (noun, ["of", following_words @ ..]) => {
            OPERATION_NOUNS.contains(&noun)
                && words[index.saturating_sub(2)..index].contains(&"a")
                && starts_with_document_reference(following_words)
        }
        (file, [_, "to", "be", participle, ..] | [participle, ..]) => {
            OPERATION_PARTICIPLES.contains(participle) && is_file_name(file)
        }
        _ => false,
    };
    let is_imperative_at = |index: usize| {
        index == 0 || IMPERATIVE_PREFIXES.contains(&words[index - 1]) || words[index - 1].ends_with("ly")
    };
    (0..words.len()).filter(|&index| is_imperative_at(index)).any(is_full_text_verb_at)
        || (is_short && (SUMMARY_NOUNS.iter().any(contains_phrase) || (0..words.len()).any(is_operation_at)))
}

/// Returns whether `words`, which follow a verb, start with a file name or with one of [`DOCUMENT_NOUNS`].
fn starts_with_document_reference(words: &[&str]) -> bool {
    match get_object_words(words)[..] {
        // "Convert this", "convert this to SQL".
        [] => matches!(words.first(), Some(&("this" | "these"))),
        // The noun must end the object: "convert the file" counts, and "convert the file name" does not.
        [noun] | [_, noun @ "file"] if DOCUMENT_NOUNS.contains(&noun) => true,
        _ => starts_with_file_name(words),
    }
}

/// Returns whether `words` start with a file name, as in "a.js" or "the file a.js".
fn starts_with_file_name(words: &[&str]) -> bool {
    get_object_words(words).iter().find(|word| !DOCUMENT_NOUNS.contains(word)).is_some_and(|word| is_file_name(word))
}

/// Returns the verb's object at the start of `words`, without its articles.
fn get_object_words<'w>(words: &[&'w str]) -> Vec<&'w str> {
    let is_article = |word: &&str| {
        matches!(*word, "the" | "this" | "these" | "that" | "my" | "our" | "all" | "of" | "whole" | "entire")
    };
    let is_noun = |word: &&str| DOCUMENT_NOUNS.contains(word) || !(words::is_stop_word(word) || *word == "using");
    words.iter().copied().skip_while(is_article).take_while(is_noun).collect()
}

fn is_file_name(word: &str) -> bool {
    let extension = word.rsplit_once('.').map_or("", |parts| parts.1);
    ((1..=4).contains(&extension.len()) && extension.starts_with(char::is_alphabetic))
        || LONG_EXTENSIONS.contains(&extension)
}

fn is_chinese_full_text_request(sentence: &str, is_short: bool) -> bool {
    let contains_any_phrase =
        |phrases: &[&str]| !sentence.is_ascii() && phrases.iter().any(|phrase| sentence.contains(phrase));
    let has_document_reference = || {
        contains_any_phrase(CHINESE_DOCUMENT_NOUNS)
            || sentence.split(|character: char| !character.is_ascii_graphic()).any(is_file_name)
    };
    let is_requested = |verbs: &[&str]| {
        let contains_phrase = |clause: &str, phrases: &[&str]| phrases.iter().any(|phrase| clause.contains(phrase));
        contains_any_phrase(verbs)
            && sentence
                .split('，')
                .any(|clause| contains_phrase(clause, verbs) && !contains_phrase(clause, CHINESE_QUESTION_WORDS))
    };
    (is_requested(CHINESE_FULL_TEXT_VERBS) && (is_short || has_document_reference()))
        || (is_requested(CHINESE_CONVERSION_VERBS) && has_document_reference())
        || (is_requested(CHINESE_EDIT_VERBS) && contains_any_phrase(CHINESE_FULL_SCOPE_PHRASES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_text_operations_need_full_text() {
        #[rustfmt::skip]
        let tasks = [
            "Summarise this page", "Could you translate it to French?", "Print the whole file", "Convert var to const throughout",
            "Rewrite the whole of response.js", "Rewrite lib/app.py in Go", "Review my changes", "Port this module to ESM",
            "Sort the rows by wind into sorted.csv", "Import this CSV into SQLite", "Fix the spelling in this doc",
            "Read a.md and proofread it", "Give me a summary", "请翻译这篇文章", "把这个文件里的 var 都改成 const", "重写整个文件",
            "Can you do a code review of a.js?", "I would like a.js translated into Python", "a.js needs to be rewritten",
            "Add a comment to every function in a.js", "Convert all the var declarations in a.js to const", "Re-write a.js",
            "Clean up a.js", "Explain a.js", "Look over a.js", "Help me rewrite a.js", "Please carefully review a.js", "Rewrite the file a.js",
            "Rewrite the Dockerfile", "Rewrite App.svelte", "Rewrite the config file in TOML", "Check a.js for bugs",
            "给 a.js 的每个函数加注释", "重写a.js，看看有什么问题", "帮我review一下a.js",
        ];
        for task in tasks {
            assert!(needs_full_text(task), "{task}");
        }
        assert!(needs_full_text(&format!("Rewrite parser.js with classes.\n{}", "It must stay fast. ".repeat(30))));
    }

    #[test]
    fn incidental_keywords_do_not_need_full_text() {
        let report =
            "The export is slow. We convert the file to UTF-8, review the whole file and translate it. ".repeat(5);
        #[rustfmt::skip]
        let tasks = [
            "Where is audit_log written?", "How does the review queue work?", "Convert the timestamp to UTC in parse_date",
            "Convert the file name to lower case", "Rewrite the retry loop in client.js", "The whole test suite hangs",
            "Which version of node.js does it need?", "Add a retry to fetchAll in client.js", "Check the log for errors",
            "Look through the log for the first error", "Find the cause and explain it", "Read a.js and find the bug", "检查一下超时配置",
            "Fix the summary line", "翻译函数在哪里？", &format!("Translate calls drop the locale\n{report}\nPlease fix it."),
        ];
        for task in tasks {
            assert!(!needs_full_text(task), "{task}");
        }
    }
}
