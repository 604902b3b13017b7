//! Values that look like credentials, but are made to be shipped in a web page or an app.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;
use super::patterns::{Certainty, Credential};

/// How far from a value the rest of its line, or of its object, is looked for.
const NEARBY_BYTES: usize = 600;

/// The formats that services give only to their public keys.
static PUBLIC_FORMAT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(pk_(live|test|prod)_|pk\.eyJ|phc_|sb_publishable_|pub[0-9a-f]{32}$|public-token-",
        r"|(appl|goog)_[A-Za-z]{20,}$|rzp_(live|test)_|age1|ssh-(rsa|ed25519))",
        // The claim `"role":"anon"` of Supabase's web token, at each alignment of base 64.
        r"|^eyJ.*(InJvbGUiOiJhbm9uI|Jyb2xlIjoiYW5vbi|icm9sZSI6ImFub24i)",
    ))
});
/// The name that a value is given to, at the end of what precedes the value.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([\w.-]+)(?:</key>\s*<string>|: *\w+ *=|[\s"'`\]:=>,(])*$"#));
/// A variable that is tried first, as in `env.KEY || '`, at the end of what precedes the value.
static FIRST_CHOICE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"[\w.$?!]+(?:\[[^\]]*\]|\([^)]*\))?\s*(?:\|\||\?\?|\?:|\bor)\s*["'`]$"#)
});
/// The address of a file in Firebase's storage, whose token is there to share it.
static DOWNLOAD_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"//firebasestorage\.googleapis\.com/\S*[?&;]token=$"));
/// A signed address of AWS, which names the key that signed it and holds no secret key.
static SIGNED_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(\?|&|&amp;|\\u0026)(X-Amz-Credential|AWSAccessKeyId)=$"));
static PUBLIC_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"((^|[^A-Za-z])(?i:public)|Public)(?i:[_.-]?(api[_.-]?)?(key|token))",
        r"|(?i:publishable|anon[_.-]?(key|token)|site[_.-]?key|storefront|search[_.-]?only)",
    ))
});
/// A secret stays one under a prefix such as `NEXT_PUBLIC_`.
static PRIVATE_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)secret|private|passw|admin|server|service"));
static PLAIN_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)(^|\.)(api|current)[_-]?key$"));
/// What names a Google key as one for Firebase's or Maps' clients, on its line or the one before.
static GOOGLE_CLIENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)firebase\w*?[_.-]?api[_.-]?key\W*$|\bgoogle_(crash_reporting_)?api_key\x22[^<]*>$",
        r"|(maps\.googleapis\.com/maps/api/js|google\.com/maps/embed)\S*$",
        r"|com\.google\.android\.(geo|maps\.v2)\.API_KEY\W+android:value\W+$",
    ))
});
/// The other settings of Firebase's client, in any language.
static FIREBASE_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)auth_?domain|messaging_?sender_?id|\.firebaseapp\.com|GOOGLE_APP_ID|GCM_SENDER_ID",
    )
});
/// Those of Algolia's DocSearch, whose key can only search.
static SEARCH_SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\bindex_?name\b"));

/// Whether a value that was found in `text` is no secret by design.
pub fn is_public(text: &str, credential: &Credential) -> bool {
    let range = &credential.range;
    let value = &text[range.clone()];
    let before =
        &text[text.floor_char_boundary(range.start.saturating_sub(NEARBY_BYTES))..range.start];
    let before = FIRST_CHOICE.find(before).map_or(before, |first| {
        let is_telling = GOOGLE_CLIENT.is_match(before) || PRIVATE_NAME.is_match(first.as_str());
        if is_telling { before } else { &before[..first.start()] }
    });
    let name =
        NAME.captures(before).and_then(|found| found.get(1)).map_or("", |name| name.as_str());
    let is_beside =
        |setting: &Regex| PLAIN_NAME.is_match(name) && setting.is_match(object_around(text, range));
    if value.starts_with("AIza") {
        // The same format serves for keys that spend money, so only the place tells.
        return GOOGLE_CLIENT.is_match(before)
            || is_beside(&FIREBASE_SETTING)
            || (name == "current_key" && text.contains("\"mobilesdk_app_id\""));
    }
    if SIGNED_ADDRESS.is_match(before) {
        return true;
    }
    let is_search_key = || {
        value.len() == 32
            && is_beside(&SEARCH_SETTING)
            && ["algolia", "docsearch"].iter().any(|word| before.to_lowercase().contains(word))
    };
    // A framework's prefix publishes a value, whether or not it is meant for that.
    let own_name = name.split_once("PUBLIC_").filter(|(prefix, _)| is_framework(prefix));
    let own_name = own_name.map_or(name, |(_, rest)| rest);
    credential.certainty != Certainty::Issued
        && (PUBLIC_FORMAT.is_match(value)
            || DOWNLOAD_ADDRESS.is_match(before)
            || (PUBLIC_NAME.is_match(own_name) && !PRIVATE_NAME.is_match(name))
            || is_search_key())
}

fn is_framework(prefix: &str) -> bool {
    matches!(prefix, "NEXT_" | "NUXT_" | "EXPO_" | "VITE_")
}

/// The text around a range, up to the nearest bracket or less indented line on each side.
fn object_around<'a>(text: &'a str, range: &Range<usize>) -> &'a str {
    let start = text.floor_char_boundary(range.start.saturating_sub(NEARBY_BYTES));
    let end = text.ceil_char_boundary(range.end + NEARBY_BYTES);
    let start = text[start..range.start].rfind(['{', '}', '(', ')']).map_or(start, |at| start + at);
    let end = text[range.end..end].find(['{', '}', '(', ')']).map_or(end, |at| range.end + at);
    let depth = |line: &str| line.len() - line.trim_start().len();
    let line_start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    let own = depth(&text[line_start..range.start]);
    let is_outer = |at: &usize| {
        text[at + 1..]
            .lines()
            .next()
            .is_some_and(|line| !line.trim().is_empty() && depth(line) < own)
    };
    let breaks = |part: Range<usize>| {
        text[part.clone()].match_indices('\n').map(move |(at, _)| part.start + at)
    };
    &text[breaks(start..range.start).rfind(is_outer).unwrap_or(start)
        ..breaks(range.end..end).find(is_outer).unwrap_or(end)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secrets::find;

    fn all_are_public(form: &str) -> bool {
        let random = "q8Zr2LmX0vTy7Kp3Wd9a".repeat(2);
        let text = form.replace("GOOGLE_KEY", &format!("AIza{}", &random[..35]));
        let text = text.replace("RANDOM", &random[..32]);
        let found = find(&text);
        assert!(!found.is_empty(), "{text}");
        found.iter().all(|credential| is_public(&text, credential))
    }

    #[test]
    fn keys_for_clients_are_public() {
        for form in [
            "{\n  apiKey: 'GOOGLE_KEY',\n  authDomain: 'shop.example.com',\n}",
            "FirebaseOptions(\n  apiKey: 'GOOGLE_KEY',\n  messagingSenderId: '1',\n)",
            r#"{"mobilesdk_app_id": "1"}, "api_key": [{"current_key": "GOOGLE_KEY"}]"#,
            "<key>API_KEY</key>\r\n\t<string>GOOGLE_KEY</string>\r\n\t<key>GCM_SENDER_ID</key>",
            "VITE_FIREBASE_API_KEY=GOOGLE_KEY",
            "{\n  apiKey: process.env.VITE_KEY || 'GOOGLE_KEY',\n  authDomain: 'a',\n}",
            "{ apiKey: env['KEY'] ??\n  'GOOGLE_KEY', authDomain: 'a' }",
            "https://firebasestorage.googleapis.com/v0/b/a/o/b.png?alt=media&token=RANDOM",
            "<script src='https://maps.googleapis.com/maps/api/js?key=GOOGLE_KEY'>",
            "android:name=\"com.google.android.geo.API_KEY\"\n  android:value=\"GOOGLE_KEY\"",
            "apiKey: 'pk_live_RANDOM'",
            "accessToken = 'pk.eyJRANDOM.RANDOM'",
            "token: 'phc_RANDOM'",
            "storefrontAccessToken: 'RANDOM'",
            "algolia: {\n  apiKey: 'RANDOM',\n  indexName: 'shop',\n}",
        ] {
            assert!(all_are_public(form), "{form}");
        }
    }

    #[test]
    fn a_secret_beside_them_is_not() {
        for form in [
            "apiKey: 'GOOGLE_KEY'",
            "{ authDomain: 'a', gemini: env.KEY || 'GOOGLE_KEY' }",
            "{ authDomain: 'a', geminiApiKey: 'GOOGLE_KEY' }",
            "a = { authDomain: 'a' }\nb = { apiKey: 'GOOGLE_KEY' }",
            "{ authDomain: 'a', apiKey: 'RANDOM' }",
            "PUBLIC_API_KEY = 'sk_live_RANDOM'",
            "NEXT_PUBLIC_API_KEY=RANDOM",
            "PUBLIC_CLIENT_SECRET=RANDOM",
            "PUBLICATION_API_KEY=RANDOM",
            "PUBLIC_BUCKET_ACCESS_KEY=RANDOM",
            "nonpublic_token = 'RANDOM'",
            "firebase:\n  authDomain: a\ngemini:\n  api_key: GOOGLE_KEY",
            "firebase = dict(authDomain='a')\nconfigure(api_key='GOOGLE_KEY')",
            "public const string ApiKey = \"RANDOM\";",
            "pinecone = {\n  apiKey: 'RANDOM',\n  indexName: 'shop',\n}",
        ] {
            assert!(!all_are_public(form), "{form}");
        }
    }
}
