//! Masks credentials in worker requests, since the worker may use a different provider than the agent's model.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::extract::Span;

const MASK: &str = "[masked]";

/// Matches the name of a secret, with up to three suffixes, as in `DB_PASSWORD_PROD`. False positives cost little,
/// since only the worker sees the mask.
const SECRET_NAME_PATTERN: &str = r"(?:(?:(?i:secret|token|passw(?:or)?d|passphrase|pwd|credential|signature|(?:api|access|private|account|signing|encryption|license|master|secret)key|[_.-]key|[_.-]pw|(?:bind|root)pw|(?:_|db|require|store|key)pass|passcode|(?:\b|_|master)(?:auth|creds|salt|psk|jwt|pin\b|[as]k\b|session_?id))|密码|密碼|密钥|秘钥|私钥|口令|令牌|[a-z](?:Key|Pass|Auth)|\b[Pp]ass)(?i:s)?(?:[_.-][A-Za-z0-9]+|[A-Z][a-z]+|[0-9]+){0,3})";
/// Matches a literal in any quotes. It may contain other quotes, escaped quotes and apostrophes.
const QUOTED_LITERAL_PATTERN: &str = r#"(?:[bfru@]?(?:"""((?s:.+?))"""|\\"([^\r\n]+?)\\"|"((?:[^"\\\r\n]|\\.)+)|'((?:[^'\\\r\n]|\\.|'['\w])+)|`([^`\r\n]+)))"#;

/// If a pattern has groups, only the matched group is secret. `NAME` and `QUOTED` are placeholders for
/// [`SECRET_NAME_PATTERN`] and [`QUOTED_LITERAL_PATTERN`].
#[rustfmt::skip]
const SECRET_PATTERNS: &[&str] = &[
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?:[^-]|-[^-]|--[^-])+)",
    // The lines of a key whose header is not in the result.
    r"[A-Za-z0-9+/]{20}[A-Za-z0-9+/]*[A-Z][a-z][A-Za-z0-9+/]*[0-9][A-Za-z0-9+/]{30,}={0,2}",
    // Tokens and hashes with a distinctive format.
    r"\b(?:sk|pk|rk)[-_](?:[a-z]{2,8}[-_])?[A-Za-z0-9_-]*[0-9A-Z][A-Za-z0-9_-]{15,}",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|hf_|xox[a-z]-|xapp-|dop_v1_|shpat_|whsec_|ya29\.|SG\.|hvs\.|gsk_|xai-|GOCSPX-|dckr_pat_)[A-Za-z0-9_.-]{20,}",
    r"\b(?:AKIA|ASIA|LTAI|AKID)[A-Za-z0-9]{12,}",
    r"\bAIza[A-Za-z0-9_-]{30,}",
    r"\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r"\$(?:2[aby]|apr1|[156y]|argon2\w*)\$([\w./$=,+]{16,})",
    r#"(?i)\bkey["']? *[:=] *["']?([a-z_-]*[0-9][\w-]{15,})"#,
    // URLs and connection strings. A password may contain `/` and `@`, and so may the user name.
    r#"://[^\s:/"]*:([^\s"]+)@"#,
    r"://([^\s:/@]{12,})@",
    r#"\w:([^\s"]+)@(?:tcp|unix)\("#,
    r#"(?:oracle:thin:|sqlplus )\w+/([^\s"]+)@"#,
    r"(?m)^ *[\w.*-]+:(?:\d{4,5}|\*):[\w*-]+:[\w*-]+:(\S+)",
    r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks|api\.telegram\.org/bot)/?([A-Za-z0-9/:_-]+)",
    // Headers.
    r#"(?i)\b(?:bearer\s+|authorization\\?["']?\s*[:=, ]\s*\\?["']?(?:[a-z]+ +)?)([A-Za-z0-9._~+/=:-]{8,})"#,
    r#"(?i)\bcookie\\?["']?: *\\?["']?([^\r\n"'=]+=[^\r\n"']+)"#,
    // Commands, and files in which a space follows the name, such as `.netrc`.
    r"(?:\s--?[\w-]*NAME +|\s(?:-u|--user)[ =][^\s:]+:|\b(?:mysql\w*|mongo\w*|sqlcmd|sshpass|\w+ login)\b[^\r\n]*? -[pP] ?|\bredis-cli\b[^\r\n]*? -a |\bset +\S*NAME +|\b(?:ConvertTo-SecureString|htpasswd -\w*b\w* \S+ \S+) +)(?:QUOTED|([^\s-]\S{2,}))",
    r"(?m)(?:^[ \t]*(?:ENV +|set(?:env|x)? +)?\w*NAME|\blogin\s+\S+\s+password)[ \t]+([^\s=:(|][^\s]{2,})[ \t]*\r?$",
    r"\b(?:login|user(?:name)?)\s+\S+\s+password\s+(\S+)",
    r"\becho +([^|\r\n]+)\|[^\r\n]*(?:passwd|NAME)",
    r"(?:passwd|NAME)[^\r\n<]*<<< *([^\r\n]+)",
    r"\bENV +\w*NAME +([^\r\n]+)",
    r"(?i:identified (?:with \w+ )?by) +QUOTED",
    // Sentences and tables.
    r"(?:(?i:password|passphrase|secret|token|api key) is:? +|(?i:(?:api|secret|access) key)\**:\** *|(?:密码|密钥|秘钥|口令|令牌) *(?:[:=]|：|是|为) *)(?:QUOTED|([!-~]{4,}))",
    r#"(?i:password) (?i:[a-z]+ ){0,2}(?i:for) \S+ *[:=] +(?:QUOTED|(\S+))"#,
    r"NAME(?:\*\*:|:\*\*|[`*]* *\|) +([^\s|][^|\r\n]{3,})",
    // Space-aligned columns cannot be separated reliably, so all rows are masked.
    r"(?mi)^ *(?:[\w-]+ {2,})+passw(?:or)?d(?: {2,}[\w -]+)? *\r?\n((?:[^\r\n]+\r?\n?)+)",
    // A literal that is assigned, with or without a type, that is the next argument, or that is the default.
    r#"NAME(?:\\?["'`])?[\])]*(?:[ \t]*: [A-Za-z&'\[\]<>.| ]{1,30}|\[\]| string)?[ \t]*(?::=|=>|[:=,(]|\|\||\?[?:]|or |\.unwrap_or\(|[ \t])\s*(?:\w*\()?(?:default ?= ?)?QUOTED"#,
    // The literal after a user's name, in a call that logs in.
    r#"(?i:auth|login|credentials?|connect(?:ion)?)(?: ?= ?)?\((?:[^(),\r\n]+, *)?["'][^"'\r\n]*["'], *QUOTED"#,
    r#"(?i:insert into) [^(]*\([^)]*NAME[^)]*\)\s*(?i:values)\s*([^;]+)"#,
    r#"NAME\\?["']?[ \t]*[:=][ \t]*\[(\s*\\?["'][^\]]+)\]"#,
    // A name in one field and its value in the next, or in the one before.
    // A type or a comment may occur between them.
    r#"NAME(?:\\?["']|</\w+>)?[\s,>:{]*(?:(?:#[^\n]*|"?(?i:type|description|sensitive|serializeAs)"? *[:=][^,>\n]*)[\s,>]*)*(?:\\?["'<])?(?:[Vv]alue|[A-Z][a-z]+Value|string|default)\\?["']?\s*[:=>][ \t]*(?:QUOTED|([^\s<][^<\r\n]*))"#,
    r#"[Vv]alue["']?[ \t]*[:=][ \t]*(?:QUOTED["']|(\S[^\r\n]*)\n)[\s,]*["']?(?:[Nn]ame|[Kk]ey)["']?[ \t]*[:=][ \t]*["']?[\w.-]*NAME"#,
    r#"<[\w:.-]*NAME(?: [^<>]*)?>\s*(?:<!\[CDATA\[(.+?)\]\]>|([^<\s][^<]*)<)"#,
    r#"NAME["'][^<>\r\n]*>([^<\s][^<\r\n]*)</"#,
    // An unquoted value. On its own line it extends to the end of the line, unless it is a call or a declaration.
    r#"(?m)(?:^|[0-9]:)[ \t#+-]*(?:export +|set +)?[\w.-]*NAME=([^\r\n]+)"#,
    r#"(?:(?:NAME|[?&](?:sig|key)|\bPASS)(?:=|:-)|(?i:password|\bpass):)["']?([^\s"'=][^\s"]{2,})"#,
    r#"(?m)NAME["']?(?: *:[ \t]+|[ \t]+=[ \t]*)([^\s"'(\[{|>=][^(\r\n]*[^\s(,;{:])[ \t]*\r?$"#,
    // In YAML a password may look like a call.
    r"(?m)(?i:passw(?:or)?d): +(\S*\(\S*[^\s(,;{:])[ \t]*\r?$",
    r#"NAME[ \t]*[:=][ \t]*([A-Za-z_]*[0-9!@#$%^*+/~-][^\s"]{3,})"#,
];

fn compile_pattern(pattern: &str) -> Regex {
    let pattern = pattern.replace("NAME", SECRET_NAME_PATTERN).replace("QUOTED", QUOTED_LITERAL_PATTERN);
    RegexBuilder::new(&pattern).unicode(false).build().expect("a valid pattern")
}

static SECRET_REGEXES: LazyLock<Vec<Regex>> =
    LazyLock::new(|| SECRET_PATTERNS.iter().map(|pattern| compile_pattern(pattern)).collect());
/// A YAML key whose value is the lines below it. The data of a Kubernetes secret may have any keys.
static YAML_BLOCK_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r#"(?m)(?:NAME\r?\n|^)([ \t-]*)(?:["']?[\w.-]*NAME["']?|(?P<data>data|stringData)|(?P<value>value)):[ \t]*(?:[|>][+-]?)?[ \t]*\r?$"#,
    )
});
/// The header of a table that has a column of secrets, up to that column.
static SECRET_COLUMN_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r#"(?m)^ *(?:((?:"?[\w \x80-\xFF]+"?[,;\t])+)"?|(\|?(?:[\w \x80-\xFF]+\|)+) *)\w*NAME"? *(?:[,;|\t]"?[\w \x80-\xFF]*"?)*\r?$"#,
    )
});

/// Returns the spans of the values in `text` that are indented under a secret's name.
fn find_secret_blocks(text: &str) -> impl Iterator<Item = Span> {
    let has_secret_data = text.contains("kind: Secret");
    let mut previous_block_end = 0;
    YAML_BLOCK_PATTERN.captures_iter(text.as_bytes()).filter_map(move |captures| {
        let (full_match, indent) = (captures.get(0)?, captures.get(1)?);
        let follows_secret_name = full_match.start() < indent.start();
        let is_secret = (captures.name("data").is_none() || has_secret_data)
            && (captures.name("value").is_none() || follows_secret_name);
        let start = full_match.end();
        if !is_secret || start < previous_block_end {
            return None;
        }
        // A list item may have the same indentation as its key.
        let is_in_block = |line: &&str| {
            line.trim().is_empty() || line.len() - line.trim_start_matches([' ', '\t', '-']).len() > indent.len()
        };
        previous_block_end =
            start + text[start..].split_inclusive('\n').take_while(is_in_block).map(str::len).sum::<usize>();
        Some(start..start + text[start..previous_block_end].trim_end().len())
    })
}

/// Returns the spans of the cells in a secret column of a table in `text`.
fn find_secret_cells(text: &str) -> impl Iterator<Item = Span> {
    let header = SECRET_COLUMN_PATTERN
        .captures(text.as_bytes())
        .and_then(|captures| Some((captures.get(0)?.end(), captures.get(1).or(captures.get(2))?.as_bytes())));
    header.into_iter().flat_map(move |(mut start, preceding_columns)| {
        let delimiter = preceding_columns[preceding_columns.len() - 1];
        let column_index = memchr::memchr_iter(delimiter, preceding_columns).count();
        // The span extends to the end of the row, since a quoted cell may contain the delimiter.
        text[start..].split_inclusive('\n').filter_map(move |row| {
            start += row.len();
            let cell_offset = memchr::memchr_iter(delimiter, row.as_bytes()).nth(column_index - 1)? + 1;
            Some(start - row.len() + cell_offset..start - row.len() + row.trim_end().len().max(cell_offset))
        })
    })
}

/// A text and the spans of its secrets. They are searched for in the full text, since a key may span lines.
pub struct MaskedText<'t> {
    text: &'t str,
    /// Sorted and non-overlapping.
    secret_spans: Vec<Span>,
}

impl<'t> MaskedText<'t> {
    pub fn new(text: &'t str) -> Self {
        let candidate_spans = SECRET_REGEXES.iter().flat_map(|pattern| pattern.captures_iter(text.as_bytes()));
        let candidate_spans = candidate_spans
            .filter_map(|groups| Some(groups.iter().skip(1).flatten().next().or(groups.get(0))?.range()));
        let mut candidate_spans: Vec<Span> = candidate_spans
            .chain(find_secret_blocks(text))
            .chain(find_secret_cells(text))
            .filter(|secret| !secret.is_empty())
            .collect();
        candidate_spans.sort_unstable_by_key(|secret| secret.start);
        let mut secret_spans: Vec<Span> = Vec::new();
        for secret in candidate_spans {
            // The patterns match bytes, so they may stop inside a character.
            let secret = crate::text::take_prefix(text, secret.start).len()
                ..text.len() - crate::text::take_suffix(text, text.len() - secret.end).len();
            match secret_spans.last_mut().filter(|previous_span| secret.start <= previous_span.end) {
                Some(previous_span) => previous_span.end = previous_span.end.max(secret.end),
                None => secret_spans.push(secret),
            }
        }
        Self { text, secret_spans }
    }

    /// Appends `span` of the text to `output`, with every part of a secret replaced by the mask.
    pub fn write_masked_span(&self, mut span: Span, output: &mut String) {
        let first_index = self.secret_spans.partition_point(|secret| secret.end <= span.start);
        for secret in &self.secret_spans[first_index..] {
            if secret.start >= span.end {
                break;
            }
            output.extend([&self.text[span.start..secret.start.max(span.start)], MASK]);
            span.start = secret.end.min(span.end);
        }
        output.push_str(&self.text[span]);
    }
}

/// Returns `text` with all secrets masked.
pub fn mask_secrets(text: &str) -> String {
    let mut output = String::new();
    MaskedText::new(text).write_masked_span(0..text.len(), &mut output);
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_token_is_masked_in_every_template() {
        let secret = "Zx9qL2mVt8RkW4pYb7NcJ3hD5fGs6AeU";
        let templates = [
            "sk-{}",
            "ghp_{}",
            "AKIA{}",
            "eyJhbGciOiJI.{}.sig",
            "postgres://admin:{}@db/x",
            "Authorization: Bearer {}",
            "AWS_SECRET_ACCESS_KEY={}",
            r#"{"apiKey": "{}"}"#,
            r#"{\"password\":\"{}\"}"#,
            "db_password: {}",
            "x?token={}&y=1",
            "-----BEGIN PRIVATE KEY-----\\n\" +\n  \"abc\\n\" +\n  \"{}\\n\" +\n  \"-----END PRIVATE KEY-----",
            r#"const apiKey: string = "{}""#,
            r#"os.environ["API_KEY"] = "{}""#,
            "const token = `{}`",
            "export OPENAI_KEY='{}'",
            "SECRET_KEY_BASE={}",
            r#""key": "{}""#,
            r#"#define API_KEY "{}""#,
            "define('DB_PASSWORD', '{}');",
            "<password>{}</password>",
            r#"{"name":"DB_PASSWORD","value":"{}"}"#,
            "- name: DB_PASSWORD\n  value: {}",
            r#""auth": "{}""#,
            "client-key-data: {}",
            "Cookie: session={}; theme=dark",
            "psql --password {}",
            "ENV API_KEY {}",
            "密码：{}",
            "curl -u admin:{} x",
            "https://{}@host/repo.git",
            "Server=x;Password=a&b{};",
            "password: {} # production",
            "-----BEGIN RSA PRIVATE KEY-----\n12: abc\n13: {}\n14: -----END RSA PRIVATE KEY-----",
        ];
        for template in templates {
            let masked = mask_secrets(&template.replace("{}", secret));
            assert!(!masked.contains(&secret[4..12]) && masked.contains(MASK), "{masked}");
        }
        assert_eq!(
            mask_secrets("DB_PASSWORD=swordfish\npassword: 密码密码\n"),
            "DB_PASSWORD=[masked]\npassword: [masked]\n"
        );
    }

    #[test]
    fn dictionary_password_is_masked_in_every_template() {
        let templates = [
            "postgres://app:a/{}@db",
            "redis://:{}@cache:6379/0",
            "smtp://me@host:{}@host",
            "mongodb+srv://app:p@{}@cluster/x",
            "user:{}@tcp(db)/shop",
            "jdbc:oracle:thin:scott/{}@db:1521",
            "jdbc:mysql://db/x?user=a&password={}",
            "db:5432:shop:app:{}",
            "DB_PASSWORD_PROD={}",
            "API_KEYS=abc,{}",
            "export SMTP_PASS={}",
            "PGPASSWORD={} psql",
            "PASS='{}'",
            "DB_PASSWORD=my own {}",
            "DB_PASSWORD=it's{}",
            "DB_PASSWORD=\"it's my {}\"",
            "DB_PASSWORD='it''s \"my\" {}'",
            "      - MYSQL_ROOT_PASSWORD={}",
            "url: ${DB_PASSWORD:-{}}",
            "spring.datasource.password = my {}",
            "//registry.example.test/:_authToken={}",
            r#""secretKey": "{}""#,
            r#""clientSecretProd": "a \"b\" {}""#,
            r#""api_keys": ["abc", "{}"]"#,
            "\"password\":\n    \"{}\"",
            "{ user: 'a', pass: '{}' }",
            "'password' => '{}',",
            "pass: {}",
            "password: correct horse {}",
            "password: it's {} # ours",
            "password: |\n  first\n  {}\nuser: a",
            "password: >-\n  {}",
            "password:\n  {}",
            "tokens:\n- abc\n- {}",
            "kind: Secret\nstringData:\n  anything: {}",
            "- name: DB_PASSWORD\n  value: my {}",
            "- name: DB_PASSWORD\n  value: |\n    {}",
            "- name: \"DB_PASSWORD\"\r\n  value: \"{}\"",
            "- value: {}\n  name: DB_PASSWORD",
            "{\n  \"name\": \"DB_PASSWORD\",\n  \"value\": \"{}\"\n}",
            "<name>db.password</name>\n<value>{}</value>",
            r#"<add key="DbPassword" value="{}"/>"#,
            r#"<property value="{}" name="password"/>"#,
            r#"<entry key="password">{}</entry>"#,
            "<key>password</key>\n<string>{}</string>",
            "<db:password type=\"plain\">\n  {}\n</db:password>",
            "<password><![CDATA[{}]]></password>",
            "process.env.PASSWORD || '{}'",
            "process.env.API_TOKEN ?? \"{}\"",
            "os.getenv('DB_PASSWORD', '{}')",
            "os.environ.get(\"SECRET\") or \"{}\"",
            "env::var(\"TOKEN\").unwrap_or(\"{}\")",
            "var password string = \"{}\"",
            "conn.setPassword(\"{}\");",
            "machine example.test\n  login me\n  password {}\n",
            "machine a login me password {} machine b",
            "requirepass {}",
            "CREATE USER a IDENTIFIED BY '{}';",
            "ALTER ROLE a WITH PASSWORD '{}';",
            "mysqldump -u root -p{} shop",
            "sshpass -p '{}' ssh host",
            "tool --client-secret {} --verbose",
            "X-Api-Key: {}",
            "Authorization: Basic {}",
            "The admin password is {}.",
            "**Password:** {}",
            "| password | {} |",
            "数据库密码是 {}",
            "user,password,role\nkim,{},admin",
            "用户名,密码\nkim,{}",
            "| user | password |\n|---|---|\n| kim | {} |",
            "Password : {}",
            "password: {}(1)",
            "password: {}(x)9",
            "docker login -u me --password-stdin <<< {}",
            "USER    PASSWORD    ROLE\nkim     {}   admin",
            "credentials:\n  db:\n    value: {}",
            "Config{User:a Password:{}}",
            "\"密码\": \"{}\"",
            "JWT={}",
            "OSS_SK={}",
            "bindpw {}",
            "username admin password {}",
            "Line 12: DB_PASSWORD=my {}",
            "GET /v1?key={} HTTP/1.1",
            "A temporary password is generated for root@localhost: {}",
            "password: str = Field(default=\"{}\")",
            "requests.get(url, auth=(\"admin\", \"{}\"))",
            "DriverManager.getConnection(url, \"root\", \"{}\");",
            "mysqli_connect('localhost', 'root', '{}', 'shop');",
            "INSERT INTO users (name, password) VALUES ('kim', '{}');",
            "variable \"db_password\" {\n  type = string\n  default = \"{}\"\n}",
            r#"{"Name": "/prod/db/password", "Type": "SecureString", "Value": "{}"}"#,
            r#"{"ParameterKey": "DBPassword", "ParameterValue": "{}"}"#,
            "- name: DB_PASSWORD\n  # ours\n  value: {}",
            "echo {} | docker login -u me --password-stdin",
            "sqlcmd -S db -U sa -P {}",
            "aws configure set aws_secret_access_key {}",
            "proxy_set_header Authorization \"Basic {}\";",
        ];
        let leaks: Vec<String> = templates
            .iter()
            .map(|template| mask_secrets(&template.replace("{}", "swordfish")))
            .filter(|masked| masked.contains("fish"))
            .collect();
        assert_eq!(leaks, [""; 0]);
    }

    #[test]
    fn text_after_secret_block_is_not_masked() {
        assert_eq!(
            mask_secrets("password: |\n  swordfish\nauthor: Kim\nvalue:\n  4"),
            "password: |[masked]\nauthor: Kim\nvalue:\n  4"
        );
    }

    #[test]
    fn code_and_test_output_without_secrets_are_not_masked() {
        let code =
            "token = next_token(stream)\nif password == other: return self.api_key\nlet task_list = sk_buffer_length;";
        let status_lines = " PASS  src/cart.test.ts\n--- PASS: TestCart\nPASS: cart";
        assert_eq!(mask_secrets(status_lines), status_lines);
        assert_eq!(mask_secrets(code), code);
        let parameters = "    host, user, passwd, timeout\nconnect(host, port, source, flags)";
        assert_eq!(mask_secrets(parameters), parameters);
    }
}
