//! Regular expressions that match hints and warnings in English and Chinese descriptions.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text;

/// The maximum distance between a match and a negation that applies to it.
const MAX_CLAUSE_BYTES: usize = 50;

/// The category of a hint pattern.
#[derive(Clone, Copy, PartialEq)]
pub enum HintKind {
    Format,
    Unit,
    Range,
    Choices,
    /// The meaning of numeric codes, as in `0 = off, 1 = on`.
    Legend,
    Default,
    Example,
    /// The condition under which a property is required, or excludes another property.
    Condition,
    /// A harmful effect of a call.
    Warning,
    /// A usage rule for the tool.
    Rule,
}

/// Each pattern matches the text to keep within one sentence. `‹` and `›` are word boundaries, and `№` is
/// [`QUANTITY_PATTERN`].
const HINT_PATTERNS: [(HintKind, &str); 13] = [
    (
        HintKind::Format,
        r#"‹(in|as|using) (\S+ ){1,4}(format|notation|syntax|form)›.*|(‹(in|as) (the |a |an )?)?‹(?:format(s|ted)?|pattern|syntax)›(:| ?[(=]| (of|is|as|like|should|must)›| ['"`<{\[]| \S*[-/:_,]| (?-i:[A-Z])).*|‹(in the form|(specified|given|written|expressed|entered) as)›.*|('[^']+'|"[^"]+"|`[^`]+`|(?-i:([A-Z]\w+, )+[A-Z]\w+|[A-Z][^\s(]*[^\sa-z]\S*)) (format|syntax|notation)›"#,
    ),
    (
        HintKind::Format,
        r#"['"`]?‹(yyyy|[md]{2}[-/.][md]{2}|hh:mm|iso[- ]?\d{3,}|rfc ?\d{3,}|e\.164|bcp[- ]?47|iana›|iata›).*|‹(separated|delimited) (by|with) (a )?\S+|‹[a-z]+[- ](separated|delimited|letter)›|‹(url|percent)[- ]encoded›|‹(zero|one|0|1)[- ](based|indexed)›|‹(json|yaml)[- ](string|array|object|formatted)›|‹((absolute|relative) or )?(absolute|relative) (file )?(path|url)(s? (is|are) [^,;]*)?|‹(unix|epoch)›( time\w*)?|‹(base64|uuid|utc|regex|regular expression|glob|cron|hex|lowercase|uppercase|case[- ]sensitive)›|‹must (start|end|begin|match)›.*|‹(as an?|in|valid|must be an?) guid›"#,
    ),
    (
        HintKind::Format,
        r#"‹as ("[^"]+"|'[^']+'|`[^`]+`|\w+[/:]\w+›)|‹relative to( [\w']+){1,4}|‹(with(out)?|includ(e|ing)|no) (the |an? )?((leading|trailing) \S+|\S+ (prefix|suffix)›|\w+://)"#,
    ),
    (
        HintKind::Format,
        r"[^，,；;*]*(格式[为：:是如]|时间戳|分隔|隔开|必须以|序列化|编码|从 ?[01] ?开始)[^；;]*|[绝相]对路径|json ?(字符串|数组|对象)|‹[\w-]+ ?格式",
    ),
    (
        HintKind::Unit,
        r"(‹in |\()((milli|micro|nano)?seconds|ms|secs?|lbs|minutes|hours|days|weeks|months|years|[kmg]i?b|(kilo|mega|giga)?bytes|pixels|px|points|inches|feet|(centi|kilo|milli)?met(er|re)s|[ck]m|miles|(kilo)?grams|kg|pounds|degrees|celsius|fahrenheit|percent(age)?|cents|usd|(us )?dollars)›\)?|‹number of ((milli)?seconds|minutes|bytes)›|^[^,]*, ((milli)?seconds|minutes|bytes)\.?$|‹(smallest|minor) (currency )?units?›|以[^，,；;]{1,4}为(最小)?单位|单位[为：:是]? ?[^，,；;]{1,8}|[（(，](毫?秒|分钟?|小时|天|元|米|公里|像素|字节)([）)，。]|$)",
    ),
    (
        HintKind::Range,
        r"‹(between|from|range:?) -?\d[\d.,]* ?(and|to|-) ?№|‹(max(imum)?|min(imum)?|up to|at (most|least)|(not?|(must|should|cannot|not) be) (more|greater|less|fewer) than( or equal to)?|(not|cannot) exceed|multiple of|start(s|ing) (at|from))›[.:]?( is| of| value is)? №|\(-?\d[\d.]* ?(-|–|to) ?\d[\d.]*\)|(最大|最多|最小|上限|不超过|不能超过)[^，,；;\d]{0,6}№|[,:] -?\d[\d.]* ?(-|–|to) ?\d[\d.]*($|[,;])|(取值)?范围[^，,；;\d]{0,6}\d[^，；;\p{Han}]*(到 ?№)?",
    ),
    (
        HintKind::Choices,
        r#"‹(one of|options|choices|(valid|allowed|possible|supported|accepted|available) \w+)( are| include)?(:| ['"`\[(]).*|‹(one of|(values|options) (are|include))›.*|['"`][\w.*-]+['"`]( \([^)]*\)| for [\w ]+)?(,| or| ?\||/) ?(or )?['"`].*|: [\w-]+(, [\w-]+){2,}.*|\([\w-]+((, | ?[|/] ?)[\w-]+){2,}\)|‹(use|pass|set to) ('[^']+'|"[^"]+"|-?\d+) (to|for|if) [\w -]+|‹either [\w-]+ or [\w-]+($|[,.;])|(可选值|枚举值|取值)[^，,]*[：:].*|(可选|[仅只]?支持)[：:]? ?[\w.-]+[、/][\w./、 -]+|： ?[a-z]\w*[ （(-]*[一-龥][^，、；]{0,8}[，、；] ?[a-z].*"#,
    ),
    (
        HintKind::Legend,
        r"(-?‹\d{1,3}( ?[:：] ?| - | \(| for )[a-z].{0,40}?‹\d{1,3}( ?[:：] ?| - | \(| for )[a-z]|-?‹\d{1,3} ?= ?[a-z]|-?‹\d{1,2}( ?[=:：-] ?)?[一-龥]{1,8}[ ，,、；;-]+\d{1,2}( ?[=:：-] ?)?[一-龥]).*|-?‹\d+ ?(means›|disables›|表示|代表)[^,;，；]+",
    ),
    (
        HintKind::Default,
        r#"‹defaults?( to| is| value is|:| =) ?(['"`][^'"`]+['"`]|№|true›)|默认值?[为是：:] ?(№|[\w./-]+)"#,
    ),
    (
        HintKind::Example,
        r#"(‹e\.g\.?|‹for example|‹examples?:|‹such as|‹like|[例比]如|[，（]如|示例值?[：:]|z\. ?b\.)[,:：]? ?('[^']+'|"[^"]+"|`[^`]+`|\[[^\]]+\]|\{[^}]+\}+|[^\s,，)）'"\[{]*([-\d/@_=]|\w:)[^\s,，)）]*)|\(e\.g\.?,? [\w.]+[,)]"#,
    ),
    (
        HintKind::Condition,
        r"‹((only )?required (only )?(if|when|unless)|(cannot|can't|must not) be (used|combined) (together )?with|mutually exclusive)›.*|不[能可][与和][^，；]+同时[^，；]*",
    ),
    (
        HintKind::Warning,
        r"^.*(‹(warning|caution|danger(ous)?|irreversibl[ey]|permanently|destructive|cannot be (undone|reversed|recovered)|deprecated|overwrites|be overwritten|mutually exclusive)›|⚠|警告|不可恢复|无法恢复|不可撤销|谨慎|已废弃|覆盖).*",
    ),
    (
        HintKind::Rule,
        r"^((do not|don't|always|only use)›|.*(‹(never|must not)›|(?-i:IMPORTANT|CRITICAL|MUST|ALWAYS|NOT )|请勿|禁止)).*",
    ),
];

/// Matches a number and its unit. Without the unit, a limit of 2 minutes could be read as 2 seconds.
const QUANTITY_PATTERN: &str = r"-?\d([\w,.]*\w)?(%|[ -](char|byte|item|[kmgt]i?b|ms|(milli)?sec|min|hour|day|week|month|year|thousand|million)\w*( ago)?| ?万| ?个?(字[符节]?|毫?秒|分钟|小时|[天周月年]))?";

/// Not a `RegexSet`: the combined states of all patterns overflow its cache, which makes it several times slower.
static COMPILED_PATTERNS: LazyLock<[(HintKind, Regex); HINT_PATTERNS.len()]> =
    LazyLock::new(|| HINT_PATTERNS.map(|(kind, pattern)| (kind, compile_pattern(pattern))));

fn compile_pattern(pattern: &str) -> Regex {
    // ASCII classes keep the automata small, and put a word boundary at the start of Chinese text.
    let pattern = pattern.replace('№', QUANTITY_PATTERN).replace(['‹', '›'], r"(?-u:\b)");
    let pattern = pattern.replace(r"\w", "[0-9A-Za-z_]").replace(r"\d", "[0-9]");
    Regex::new(&format!("(?i){pattern}")).expect("a hint pattern should be a valid regex")
}

/// Returns the offset of the first opening quote in `sentence`. An apostrophe inside a word is not a quote.
pub fn find_first_quote(sentence: &str) -> Option<usize> {
    let is_opening_quote = |&(offset, quote): &(usize, &str)| {
        !sentence[..offset].ends_with(char::is_alphanumeric) && sentence[offset + 1..].contains(quote)
    };
    sentence.match_indices(['\'', '"', '`']).find(is_opening_quote).map(|(offset, _)| offset)
}

/// Returns the matches in `sentence` of the kinds that `kind_filter` accepts, sorted by offset. They may overlap.
pub fn find_matches(sentence: &str, kind_filter: impl Fn(HintKind) -> bool) -> Vec<(HintKind, Range<usize>)> {
    let mut matches = Vec::new();
    for (kind, pattern) in
        COMPILED_PATTERNS.iter().filter(|(kind, pattern)| kind_filter(*kind) && pattern.is_match(sentence))
    {
        matches.extend(pattern.find_iter(sentence).map(|pattern_match| (*kind, pattern_match.range())));
    }
    for (kind, span) in &mut matches {
        match kind {
            HintKind::Format | HintKind::Unit | HintKind::Choices => {
                *span = extend_start_to_negation(sentence, span.start)..extend_end_to_negation(sentence, span.end);
            }
            // A negation after these kinds does not apply to the match: `defaults to 10 if not given`.
            HintKind::Range | HintKind::Default | HintKind::Condition => {
                span.start = extend_start_to_negation(sentence, span.start)
            }
            _ => {}
        }
    }
    matches.sort_by_key(|(_, span)| span.start);
    matches
}

/// Returns the `start` offset of a match in `sentence`, moved back to include a negation in the same clause. Otherwise
/// `not URL-encoded` would be extracted as `URL-encoded`.
fn extend_start_to_negation(sentence: &str, start: usize) -> usize {
    static NEGATION: LazyLock<Regex> = LazyLock::new(|| {
        compile_pattern(
            r"(‹(not|no|non|never|cannot|\w+n['’]t|without|avoid|instead of|rather than)›|不要|不能|不是|不支持|无需|请勿)[^,;()，；]*$|[不非]$",
        )
    });
    start - NEGATION.find(text::take_suffix(&sentence[..start], MAX_CLAUSE_BYTES)).map_or(0, |negation| negation.len())
}

/// Returns the `end` offset of a match in `sentence`, moved forward to include a negation in the same clause, as in
/// `relative paths are not supported`.
fn extend_end_to_negation(sentence: &str, end: usize) -> usize {
    static NEGATION: LazyLock<Regex> = LazyLock::new(|| {
        compile_pattern(r"^[^,;()，；]*‹(not|never|cannot|\w+n['’]t|unsupported|rejected)›( \w+){0,2}")
    });
    end + NEGATION.find(text::take_prefix(&sentence[end..], MAX_CLAUSE_BYTES)).map_or(0, |negation| negation.len())
}
