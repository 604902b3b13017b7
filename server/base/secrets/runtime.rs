//! Hides the credentials that requests leave in logs and recorded errors. Unlike in code, whatever
//! follows a name such as `password` is a secret.

use std::sync::LazyLock;

use regex::Regex;

use super::{PLACEHOLDER, redact};
use crate::text::printable;

const HEADER: &str = r"authorization|cookies?";
const PARAMETER: &str = r"pass(?:w(?:or)?d|phrase)|\bpass\b|pwd|secret|token|csrf|xsrf|\bjwt|signature|credentials?|[?&](?:key|sig)\b|\b(?:cv[vc]|otp|card[_-]?number)|(?:api|access|private|app|encryption)[_-]?key|session[_-]?(?:id|key)|[_-]session|sessid|\bsid\b";

/// The patterns of secrets in a logged line. The first group of each is kept, and the rest of the
/// match is hidden.
static SECRETS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    // As in JSON, a hash, a query, a header, PHP's dumps and the bound values of Rails.
    let given = r#"(?:s|[0-9]|confirm\w*|[_-][\w-]*)?(?:(?:\]|%5D)?(?:\\*["'])?\]?\s*(?:=>|[=:]|%3D)|["'],)\s*"#;
    // A value that does not close was cut, and takes the rest of the line.
    let quoted = r#"\\+".*?(?:\\+"(?:[,}\]]|$)|$)|"(?:[^"\\]|\\.?)*"?|b?'(?:[^'\\]|\\.?)*'?"#;
    let listed = format!(r"[\[{{(](?:{quoted}|[^\]}})])*[\]}})]?");
    [
        format!(r"((?:{HEADER}){given})(?:{quoted}|{listed}|[^\s:].*)"),
        format!(r"((?:{PARAMETER})[\w-]*(?:\]|%5D)?=)[^\s&;>'\x22]+"),
        format!(r"((?:{PARAMETER}){given})(?:{quoted}|{listed}|[^\s:>][^\s&;,]*)"),
        // PHP's traces show arguments, and the third of this one is the database's password.
        r"(PDO(?:->__construct|::connect)\('[^']*', '[^']*', )'[^']*'".to_owned(),
        // One line of a private key, whose first line may be out of sight.
        r"(^\s*)[A-Za-z0-9+/]{60,}={0,2}$".to_owned(),
    ]
    .map(|pattern| Regex::new(&format!("(?i){pattern}")).expect("the patterns are valid"))
});

/// Text from a log, with its credentials hidden and its terminal escapes removed.
pub fn redact_logged(text: &str) -> String {
    // A private key is known only by its first line.
    redact(text).lines().map(redact_line).collect::<Vec<_>>().join("\n")
}

fn redact_line(line: &str) -> String {
    let replacement = format!("${{1}}{PLACEHOLDER}");
    let plain =
        anstream::adapter::strip_str(line.trim_start_matches(['\u{feff}', '\0'])).to_string();
    let hidden =
        SECRETS.iter().fold(plain, |line, pattern| pattern.replace_all(&line, &replacement).into());
    printable(&redact(&hidden))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_follows_a_telling_name_is_hidden_and_the_rest_is_kept() {
        for (line, expected) in [
            ("Cookie: theme=dark; sid=abc", "Cookie: #"),
            ("HTTP_AUTHORIZATION = Token abc", "HTTP_AUTHORIZATION = #"),
            (r#"{"cookie":["a=b; c=d"],"url":"/x"}"#, r#"{"cookie":#,"url":"/x"}"#),
            ("COOKIES: {'sessionid': 'abc'} GET /", "COOKIES: # GET /"),
            ("GET /in?user=ann&password=abc,d&next=/", "GET /in?user=ann&password=#&next=/"),
            ("user%5Bpassword%5D=abc&x=1", "user%5Bpassword%5D=#&x=1"),
            (
                r#"{"password_confirmation"=>"a \" b", "id"=>"7"}"#,
                r#"{"password_confirmation"=>#, "id"=>"7"}"#,
            ),
            (r#"[["api_key", "abc"], ["id", 7]]"#, r#"[["api_key", #], ["id", 7]]"#),
            (r#""{\"token\":\"a b\",\"id\":7}""#, r#""{\"token\":#\"id\":7}""#),
            ("GET /map?key=abc&sig=def&keyword=x", "GET /map?key=#&sig=#&keyword=x"),
            ("APP_KEY=base64:abc=", "APP_KEY=#"),
            (
                "PDO->__construct('mysql:', 'root', 'abc', Array)",
                "PDO->__construct('mysql:', 'root', #, Array)",
            ),
            ("    [password] => abc", "    [password] => #"),
            ("\x1b[1msecret\x1b[0m: 'cut in ha", "secret: #"),
            (
                "TokenGuard::user() in AuthorizationError::render",
                "TokenGuard::user() in AuthorizationError::render",
            ),
            (
                "TokenMismatchException: The page expired",
                "TokenMismatchException: The page expired",
            ),
            ("AuthorizationException: Not yours", "AuthorizationException: Not yours"),
        ] {
            assert_eq!(redact_logged(line).replace(PLACEHOLDER, "#"), expected);
        }
    }
}
