//! Knowing a secret by evidence: it is a value of a Secret, it stands under a credential's name, or it has the form of
//! one. What is learnt holds for the whole process, since text of any origin may quote it.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{LazyLock, PoisonError, RwLock};

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

const LONGEST: usize = 8 << 10;

/// How issuers start their credentials, and the least that follows.
const FORMS: [(&str, usize); 14] = [
    ("hooks.slack.com/services/", 8),
    ("hooks.slack.com/workflows/", 8),
    ("/api/webhooks/", 30),
    ("ghp_", 20),
    ("gho_", 20),
    ("ghs_", 20),
    ("github_pat_", 20),
    ("glpat-", 16),
    ("xoxb-", 10),
    ("xoxp-", 10),
    ("sk_live_", 10),
    ("AKIA", 16),
    ("AIza", 30),
    ("eyJhbGci", 20),
];

#[derive(Default)]
struct Known {
    /// Hidden wherever they turn up.
    distinctive: HashSet<String>,
    /// Words such as `postgres`, which are secret only as a whole value.
    plain: HashSet<String>,
    finder: Option<AhoCorasick>,
}

static KNOWN: LazyLock<RwLock<Known>> = LazyLock::new(RwLock::default);

#[derive(Clone, Copy, PartialEq)]
enum Name {
    Password,
    Token,
    /// As often the name of a Secret as a secret.
    Secret,
    Other,
}

/// By its last word: `TOKEN_TTL` and `passwordFile` name no credential.
fn kind_of(name: &str) -> Name {
    let joined = name.to_lowercase().replace(['_', '-', '.'], "");
    let ends = |words: &[&str]| words.iter().any(|word| joined.ends_with(word));
    let last = name.rsplit(['_', '-', '.']).next().unwrap_or_default().to_lowercase();
    if ends(&["password", "passwd", "passphrase"]) || last == "pass" || last == "pwd" && joined != "pwd" {
        Name::Password
    } else if ends(&["token", "apikey", "accesskey", "privatekey", "signingkey", "encryptionkey"])
        || name.ends_with("SECRET_KEY")
    {
        Name::Token
    } else if ends(&["secret", "secretkey"]) {
        Name::Secret
    } else {
        Name::Other
    }
}

/// Such as `eu-west-1` or `db.shop.svc`.
fn is_like_a_name(value: &str) -> bool {
    value.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-._".contains(c))
        && (value.contains(['-', '.', '_']) && value.len() < 32 || !value.contains(|c: char| c.is_ascii_digit()))
}

/// A variable, a template, a placeholder or a path, or else prose. Only a password may be several words.
fn stands_for_one(is_password: bool, value: &str) -> bool {
    let is_wrapped = |(start, end): &(&str, &str)| value.starts_with(start) && value.ends_with(end);
    let is_all =
        |start: char, fits: fn(char) -> bool| value.strip_prefix(start).is_some_and(|rest| rest.chars().all(fits));
    let is_prose = value.contains(' ')
        && (!is_password || value.ends_with(['.', '?', ':']) || value.to_lowercase().contains("pass"));
    [("$(", ")"), ("${", "}"), ("{", "}"), ("<", ">"), ("(", ")")].iter().any(is_wrapped)
|| value.starts_with("{{")
|| is_all('$', |c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
// As in Argo CD's own settings: `$oidc.clientSecret`, or `$name:key`.
|| value.contains(['.', ':']) && is_all('$', |c| c.is_ascii_alphanumeric() || "-._:".contains(c))
|| is_all('/', |c| c.is_ascii_lowercase() || c.is_ascii_digit() || "/-._".contains(c))
|| is_all('*', |c| c == '*')
|| is_prose
}

impl Known {
    /// `certain` if it is in a Secret.
    fn named(&mut self, name: &str, value: &str, certain: bool) {
        let (kind, value) = (kind_of(name), value.trim());
        let is_word = value.chars().all(|c| c.is_ascii_lowercase()) && value.len() < 12;
        let is_reference = !certain && stands_for_one(kind == Name::Password, value);
        let is_public = value.starts_with("-----BEGIN CERTIFICATE") || matches!(value, "true" | "false" | "null");
        let set = match kind {
            _ if is_reference || is_public || value.len() > LONGEST || is_word && kind_of(value) != Name::Other => {
                return;
            }
            Name::Password if value.len() < 4 => return,
            Name::Password if value.len() < 6 || is_word => &mut self.plain,
            Name::Password => &mut self.distinctive,
            _ if value.len() < 8 || is_word => return,
            Name::Token => &mut self.distinctive,
            Name::Secret if certain || !is_like_a_name(value) => &mut self.distinctive,
            Name::Other if certain && !is_like_a_name(value) => &mut self.distinctive,
            _ if certain => &mut self.plain,
            _ => return,
        };
        set.insert(value.into());
    }

    /// `--password=x`, and the lines of a config file.
    fn assignments(&mut self, text: &str) {
        let statements = text.lines().flat_map(|line| [line].into_iter().chain(line.split([' ', ';']).skip(1)));
        for (name, value) in statements.filter_map(|statement| statement.split_once(['=', ':'])) {
            let bare = |part: &'_ str| part.trim_matches([' ', '"', '\'', ',', '\r']).to_owned();
            self.named(&bare(name), &bare(value), false);
        }
    }

    fn within(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.assignments(text),
            Value::Array(items) => {
                for pair in items.windows(2) {
                    if let (Some(flag), Some(value)) = (pair[0].as_str(), pair[1].as_str())
                        && flag.starts_with("--")
                        && !value.starts_with('-')
                    {
                        self.named(flag, value, false);
                    }
                }
                items.iter().for_each(|item| self.within(item));
            }
            Value::Object(map) => {
                for (key, member) in map.iter().filter(|(key, _)| !matches!(key.as_str(), "managedFields" | "status")) {
                    let name = if key == "value" { value["name"].as_str().unwrap_or(key) } else { key };
                    member.as_str().into_iter().for_each(|text| self.named(name, text, false));
                    self.within(member);
                }
            }
            _ => {}
        }
    }

    fn secret(&mut self, secret: &Value) {
        let texts = |part: &str| {
            secret[part].as_object().into_iter().flatten().filter_map(|(key, value)| Some((key, value.as_str()?)))
        };
        let decoded = texts("data")
            .filter_map(|(key, coded)| Some((key, String::from_utf8(BASE64_STANDARD.decode(coded).ok()?).ok()?)));
        let names = ["name", "namespace"].map(|part| secret["metadata"][part].as_str());
        let is_its_name = |value: &str| names.iter().flatten().any(|name| name.contains(value));
        for (key, value) in decoded.chain(texts("stringData").map(|(key, text)| (key, text.to_owned()))) {
            // Argo CD's API gives every value as a run of `+`.
            if !is_its_name(&value) && !value.chars().all(|c| c == '+') {
                self.named(key, &value, true);
                self.assignments(&value);
                if self.distinctive.contains(&value) {
                    self.distinctive.insert(BASE64_STANDARD.encode(&value));
                }
            }
        }
    }
}

/// Takes in the secrets of a manifest, of a live object, or of a part of one.
pub fn learn(object: &Value) {
    let mut news = Known::default();
    if object["kind"] == "Secret" {
        news.secret(object)
    } else {
        news.within(object)
    }
    if news.distinctive.is_empty() && news.plain.is_empty() {
        return;
    }
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    known.plain.extend(news.plain);
    if !news.distinctive.is_subset(&known.distinctive) {
        known.distinctive.extend(news.distinctive);
        known.finder = None;
    }
}

/// Where the Secrets cannot be read, any free text in `value` that could be one of theirs is taken for one.
pub fn suspect(key: &str, value: &Value) {
    match value {
        Value::String(text) if key != "image" && !key.to_lowercase().ends_with("name") && !text.starts_with('/') => {
            let assigned = match text.split_once('=') {
                Some((flag, assigned)) if flag.starts_with('-') => assigned,
                _ => text,
            };
            learn(&serde_json::json!({"kind": "Secret", "stringData": {"": assigned}}));
        }
        Value::Array(items) => items.iter().for_each(|item| suspect(key, item)),
        Value::Object(map) => map.iter().for_each(|(key, member)| suspect(key, member)),
        _ => {}
    }
}

/// Argo CD quotes a command between backticks, with no quotes around its words.
pub fn without_helm_parameters(message: &str) -> String {
    let mut parts = message.split(" --set");
    let mut hidden = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) = part.split_once('=').unwrap_or((part, ""));
        let ends = [" --values ", " --api-versions ", " <api versions", " --include-crds", " --skip-", "` failed"];
        let end = ends.iter().filter_map(|end| rest.find(end)).min().unwrap_or(rest.len());
        hidden += &format!(" --set{name}=***{}", &rest[end..]);
    }
    hidden
}

pub fn is_plain_secret(value: &str) -> bool {
    KNOWN.read().unwrap_or_else(PoisonError::into_inner).plain.contains(value)
}

/// Where `text` has secrets, in order and apart.
pub fn places(text: &str) -> Vec<Range<usize>> {
    let mut all: Vec<Range<usize>> =
        in_urls(text).chain(by_form(text)).chain(private_key(text)).chain(learnt(text)).collect();
    all.sort_by_key(|range| range.start);
    all.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
        overlaps
    });
    all
}

fn learnt(text: &str) -> Vec<Range<usize>> {
    let find = |finder: &AhoCorasick| finder.find_iter(text).map(|found| found.range()).collect();
    match &*KNOWN.read().unwrap_or_else(PoisonError::into_inner) {
        Known { finder: Some(finder), .. } => return find(finder),
        Known { distinctive, .. } if distinctive.is_empty() => return Vec::new(),
        _ => {}
    }
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    // Also as they stand in JSON.
    let as_json = known.distinctive.iter().map(|value| Value::from(value.as_str()).to_string());
    let quoted = as_json.map(|text| text[1..text.len() - 1].to_owned());
    let all: HashSet<String> = quoted.chain(known.distinctive.iter().cloned()).collect();
    known.finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(all).ok();
    known.finder.as_ref().map(find).unwrap_or_default()
}

fn by_form(text: &str) -> impl Iterator<Item = Range<usize>> {
    let present = FORMS.iter().filter(|(start, least)| text.len() >= start.len() + least && text.contains(start));
    let ends_it = |c: char| !c.is_ascii_alphanumeric() && !"-_./".contains(c);
    present.flat_map(move |(start, least)| {
        text.match_indices(start).filter_map(move |(at, _)| {
            let from = at + start.len();
            let length = text[from..].find(ends_it).unwrap_or(text.len() - from);
            let begins_a_word =
                start.starts_with('/') || !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '+');
            (length >= *least && begins_a_word).then_some(from..from + length)
        })
    })
}

fn private_key(text: &str) -> Option<Range<usize>> {
    const MARK: &str = "PRIVATE KEY-----";
    let from = text.find(MARK)? + MARK.len();
    let to = text.rfind("-----END").map_or(text.len(), |end| end.max(from));
    (to > from && &text[from..to] != "***").then_some(from..to)
}

fn in_urls(text: &str) -> impl Iterator<Item = Range<usize>> {
    let all = text.match_indices("://").flat_map(|(at, _)| {
        let url = text[at + 3..].split(|c: char| c == '"' || c.is_whitespace()).next().unwrap_or_default();
        let web = text[..at].ends_with("http") || text[..at].ends_with("https");
        in_user(url, web).into_iter().chain(in_query(url)).map(move |range| at + 3 + range.start..at + 3 + range.end)
    });
    // `$(PASSWORD)` is Kubernetes' reference to a variable, not a value.
    let is_value = |secret: &str| !(secret.is_empty() || secret.starts_with("$(") && secret.ends_with(')'));
    all.filter(move |range| is_value(&text[range.clone()]))
}

/// The password, or for HTTP a lone user name, which is how tokens are passed. People leave a `/` in it unescaped.
fn in_user(url: &str, web: bool) -> Option<Range<usize>> {
    let first = url.split('/').next()?;
    match (first.rfind('@'), first.split_once(':')) {
        (Some(end), _) => Some(first[..end].find(':').map(|colon| colon + 1).or(web.then_some(0))?..end),
        (None, Some((user, rest))) if !rest.bytes().all(|b| b.is_ascii_digit()) && !user.starts_with('[') => {
            Some(user.len() + 1..url.rfind('@')?)
        }
        _ => None,
    }
}

/// As in `?password=...` and JDBC's `;password=...`.
fn in_query(url: &str) -> impl Iterator<Item = Range<usize>> {
    url.match_indices(['?', '&', ';']).filter_map(|(at, _)| {
        let (name, value) = url[at + 1..].split(['&', ';']).next()?.split_once('=')?;
        let start = at + name.len() + 2;
        let is_secret = ["password", "pwd", "token", "secret"].iter().any(|word| name.to_lowercase().ends_with(word));
        is_secret.then_some(start..start + value.len())
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_known_by_its_name_or_its_form_and_a_setting_is_not() {
        for (name, value, is_secret) in [
            ("DB_PASSWORD", "correct-horse", true),
            ("PGPASSWORD", "hunter22", true),
            ("stripeApiKey", "battery-staple", true),
            ("CLIENT_SECRET", "Zm9vYmFyMTIz", true),
            ("ALERTS", "https://hooks.slack.com/services/T0/B0/abcdef", true),
            ("GITHUB", "ghp_abcdefghijklmnopqrstuvwx", true),
            ("OPTS", "-Xmx1g -Ddb.password=tr0ub4dor", true),
            ("DB_PASSWORD", "$uper5ecret", true),
            ("KEY_PASSPHRASE", "purple monkey dishwasher", true),
            ("AWS_SECRET_ACCESS_KEY", "/Xk3Qp9+LmZ7vRt2YbN8", true),
            ("forgotPassword", "Forgot your password?", false),
            ("DB_PASSWORD", "$DB_PW", false),
            ("API_TOKEN", "/run/secrets/api", false),
            ("TOKEN_TTL", "60", false),
            ("MAX_TOKEN", "4096", false),
            ("TLS_SECRET", "shop-tls-v2", false),
            ("PASSWORD_FILE", "/run/secrets/db", false),
            ("DB_PASSWORD", "$(FROM_ELSEWHERE)", false),
            ("USE_PASSWORD", "false", false),
        ] {
            learn(&json!({"env": [{"name": name, "value": value}]}));
            assert_eq!(!places(value).is_empty() || is_plain_secret(value), is_secret, "{name}={value}");
        }
    }

    #[test]
    fn the_values_of_a_secret_are_found_in_any_text_unless_they_are_everyday_words() {
        let values = json!({"dsn": "Q7\"x-91kkp", "password": "swordfish", "stage": "production", "port": "5432"});
        learn(&json!({"kind": "Secret", "stringData": values}));
        for (text, found) in [("is Q7\"x-91kkp!", 1), (r#"{"a":"Q7\"x-91kkp"}"#, 1), ("production:5432 swordfish", 0)] {
            assert_eq!(places(text).len(), found, "{text}");
        }
        assert!(is_plain_secret("swordfish") && !is_plain_secret("production"));
    }
}
