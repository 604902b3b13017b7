//! Tells the name of a type or a variable from a password, where either may follow `token:`.

use std::sync::LazyLock;

use regex::Regex;

use super::assignments::is_random;
use super::pattern;

/// The words of programming that have digits in them. Digits anywhere else suggest a password.
static TECHNICAL_WORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i:(?:u?int|float|bytes?|vec|array)(?:8|16|24|32|48|64|128|256)|base(?:16|32|36|58|62|64|85)",
        r"|b(?:32|58|64)|utf_?(?:8|16|32)|latin1|oauth_?(?:1a?|10a?|20?)|auth0|saml2|fido2|u2f|2fa",
        r"|(?:sha3?|aes|rsa|hs|rs|es|ps|hmac|shake|keccak)_?(?:128|192|224|256|384|512|1024|2048|3072|4096)",
        r"|sha[123]|md5|crc32|(?:ed|x|curve)(?:25519|448)|secp[0-9]{3}[kr]1|x509|x963|asn1|pkcs_?[0-9]{1,2}",
        r"|pbkdf2|argon2|blake[23]|chacha20|poly1305|bip(?:32|39|44)|erc(?:20|721|1155)|web3|k8s|i18n",
        r"|ec2|neo4j|win32|ipv[46]|http[123]|tls1[0-3]|uuid[147]|(?:mlkem|mldsa)_?[0-9]{2,4})",
        // These are short, so each must be a word of its own.
        r"|(?:\b|_)(?:[uif](?:8|16|32|64|128)|s3|v[1-9]|p(?:256|384|521))(?:\b|_|[A-Z][a-z])",
        r"|(?:S3|V[1-9]|P(?:256|384|521))(?:\b|_|[A-Z][a-z])",
    ))
});
/// Words in camel case or with separators. Random letters make no such words for long.
static WORDS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[A-Z]?[a-z]{2,}|[A-Z]{2,}|[_./:$ -])*$"));
/// Words with numbers after some, which end in a noun of programming: `SEC1PrivateKey`, `AUTH0_SECRET`.
static ENDS_IN_NOUN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:[a-z]{2,}[0-9]*)?(?:(?:[A-Z][a-z]{2,}|[A-Z]{2,})[0-9]*\.?)*(?:Keys?|Pair|Token|Type|String",
        r"|Bytes|Array|Buffer|Data|Hash|Provider|Params|Config|Credentials?|Response|Request)$",
        // An abbreviation with its number, before words of any sort: `H264Frame`, `IERC20Metadata`.
        r"|^[A-Z]+[0-9]{1,4}(?:[A-Z][a-z]{2,})+$",
        r"|^(?:[A-Z]{2,}[0-9]*_)+(?:SECRET|TOKEN|KEY|PASSWORD)$",
    ))
});
/// An address with no query, whose path is made of words, as that of a token endpoint is.
static PLAIN_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^https?://[a-z0-9.-]+(?::[0-9]+)?(?:/(?:[A-Za-z_.-]*[a-z][0-9]?(?:\.[0-9])?|[0-9]))*/?$",
    )
});
/// The start of a line, up to a value that is a type or an expression unless it is quoted.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^[ \t]*(?:(?:let|val|var|const|final|static|readonly|private|public|protected|internal",
        r"|override|lateinit|pub|mut|auto)[ \t]+[\w<>?\[\]. \t]*|(?:self|this)\.[\w.]*)\w[ \t]*[=:][ \t]*$",
    ))
});
static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Za-z_][\w.]*!?$"));
/// A numbered variable, as tests have them. `password1` and `secret2` may well be passwords.
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:[a-z]+(?:[A-Z][a-z]+)*(?:Token|Key)|[a-z_]+_(?:token|key))[0-9]$")
});

/// The start of a line that may be a setting's, up to a value that a person may have made up.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"^[ \t-]*(?:export )?["']?(?:[\w.-]*(?i:pass(?:word|wd|phrase)?|pwd|secret)["']?[ \t]*[=:]"#,
        r#"|[A-Z][A-Z0-9_]*["']?[=:])[ \t]*$"#,
    ))
});
/// The ends of the names that stand there in programs.
static TYPE_OR_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:Array|Buffer|Bytes[0-9]*|Hash|String|Type|Value|_SECRET|_PASSWORD|_password|_secret)$",
    )
});

/// Whether a value with no quotes may be a chosen password, however much it reads like a name. In
/// YAML and in `.env` files, `password: Web3Rocks` is no declaration.
pub(super) fn may_be_setting(before: &str, value: &str, after: &str) -> bool {
    let rest = after.lines().next().unwrap_or_default().trim();
    value.contains('-')
        || ((rest.is_empty() || rest.starts_with('#'))
            && SETTING.is_match(before)
            && !DECLARATION.is_match(before)
            && !TYPE_OR_SECRET.is_match(value))
}

/// Whether a value is an address that holds no secret.
pub(super) fn is_plain_address(value: &str) -> bool {
    PLAIN_ADDRESS.is_match(value)
}

/// Whether a value reads as a name in a program, such as `Uint8Array` or `oauth2_token`.
pub(super) fn is_technical_name(value: &str) -> bool {
    // A short word takes the first letters of the next, so that one's last may be left alone.
    let rest = TECHNICAL_WORD.replace_all(value, " aa");
    rest != value && WORDS.is_match(&rest)
}

/// Whether a value with no quotes is code. `before` and `after` are what is around it on its line.
pub(super) fn is_expression(before: &str, value: &str, after: &str) -> bool {
    let is_called =
        after.starts_with('(') && before.ends_with(' ') && before.trim_end().ends_with('=');
    NUMBERED.is_match(value)
        || ENDS_IN_NOUN.is_match(value)
        || (IDENTIFIER.is_match(value)
            && (is_called || (DECLARATION.is_match(before) && !is_random(value))))
}
