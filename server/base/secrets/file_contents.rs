//! Judges a credential file by its content, since many hold only ports, hosts and dummy values.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::assignments::{self, Assignment, could_be_real, is_random};
use super::documents;
use super::file_names::{FileKind, is_among, kind_of};
use super::patterns::{self, Certainty, Credential};
use super::public_values::is_public as is_public_value;
use crate::path::RepoPath;
use crate::text::{Text, pattern};

/// The formats of credential files. In each pattern, the first group is the secret.
struct Formats {
    netrc: Regex,
    password_list: Regex,
    bare_key: Regex,
    url_password: Regex,
    url_token: Regex,
}

static FORMATS: LazyLock<Formats> = LazyLock::new(|| {
    let new = |pattern: &str| Regex::new(pattern).expect("the pattern is valid");
    Formats {
        netrc: new(r#"\bpassword\s+"?([^\s"]+)"#),
        password_list: new(r"(?mR)^[^#\r\n].*:([^:\r\n]+)$"),
        bare_key: new(r"(?mR)^[ \t]*([^\s#-].*?)[ \t]*$"),
        url_password: new(r"://[^\s:/@]*:([^\s@/]+)@"),
        url_token: new(r"https?://([\w-]{20,})@"),
    }
});
static PUBLIC_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"-----BEGIN [A-Z0-9 ]*(CERTIFICATE|PUBLIC KEY|PARAMETERS|CRL)|^(ssh|ecdsa)-\S+ AAAA";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The extensions of programs, in which only a quoted value is data.
const CODE_EXTENSIONS: &str = "js cjs mjs jsx ts cts mts tsx py php rb go";
/// The codes of common languages, as the folders of translations are named.
const LANGUAGES: &str = "ar bg cs da de el en es fa fi fr he hi hu id it ja ko nb nl no pl pt ro ru \
    sk sv th tr uk vi zh";

/// Whether a protected file holds something that must stay secret.
///
/// A file that is protected only by the user's `paths.protected`, or by an earlier name, always
/// does: it is private for reasons that its content need not show.
pub fn holds_secret(path: &RepoPath, content: &[u8]) -> bool {
    match Text::decode(content) {
        _ if kind_of(path).is_none() => true,
        _ if is_binary_secret(path, content) => true,
        Some(text) => !find_in_credential_file(path, &text).is_empty(),
        None => false,
    }
}

/// Text that looks random and is made to be committed: what SOPS encrypts, with the keys that it
/// encrypts for, and the public keys of Nix caches.
static PUBLISHED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"ENC\[AES256_GCM,[^\]\s]*\]|-----BEGIN (?:PGP MESSAGE|AGE ENCRYPTED FILE)-----[^-]*",
        r#"|\bfp"?: *"?[0-9A-F]{40}\b|\bage1[a-z0-9]{58}\b"#,
        r"|[\w-]+(?:\.[\w-]+)+-\d+:[A-Za-z0-9+/]{43}=",
    ))
});

/// Whether a credential file that starts with these bytes is a key or a key store that is not text.
pub fn is_binary_secret(path: &RepoPath, content: &[u8]) -> bool {
    let text = Text::decode(content);
    // What git-crypt, OpenSSL and age encrypt, and what stands for a file in Git LFS.
    let starts: [&[u8]; 4] =
        [b"\0GITCRYPT", b"Salted__", b"age-encryption.org/", b"version https://git-lfs"];
    if starts.iter().any(|start| content.starts_with(start)) {
        return false;
    }
    match kind_of(path) {
        // Android's debug key is the same for everyone.
        Some(FileKind::KeyStore) => {
            !content.is_empty() && !path.file_name().eq_ignore_ascii_case("debug.keystore")
        }
        // A Keynote presentation is a zip archive named `*.key`.
        Some(FileKind::Key) => text.is_none() && !content.starts_with(b"PK\x03\x04"),
        Some(_) => text.is_none(),
        None => false,
    }
}

/// The secrets in the text of a credential file, in order and at most one on a line.
///
/// Here a plain word is `Likely` if its name calls it a secret, and a random value under any other
/// name is `Possible`.
pub fn find_in_credential_file(path: &RepoPath, text: &Text) -> Vec<Credential> {
    let content = text.as_str();
    let mut found = patterns::find(content);
    found.retain(|credential| credential.certainty != Certainty::Possible);
    let is_armored = content.contains("PRIVATE KEY") && !found.is_empty();
    let is_public = || PUBLIC_KEY.is_match(content) && !content.contains("PRIVATE");
    match kind_of(path) {
        Some(FileKind::Key) if is_armored || is_public() => {}
        Some(FileKind::Key) => {
            // In these formats, all the lines are one key.
            let is_one_key = content.contains("-----BEGIN") || content.starts_with("PuTTY");
            let most = if is_one_key { 1 } else { usize::MAX };
            found.extend(real_values(&FORMATS.bare_key, content, "a key").take(most));
        }
        Some(FileKind::Netrc) => found.extend(real_values(&FORMATS.netrc, content, "a password")),
        Some(FileKind::PasswordList) => {
            found.extend(real_values(&FORMATS.password_list, content, "a password"));
        }
        Some(FileKind::Settings) => found.extend(in_settings(path, content)),
        Some(FileKind::KeyStore) | None => {}
    }
    let published: Vec<_> = PUBLISHED.find_iter(content).map(|it| it.range()).collect();
    found.retain(|credential| {
        let next = published.partition_point(|range| range.end <= credential.range.start);
        !is_public_value(content, credential)
            && published.get(next).is_none_or(|range| credential.range.start < range.start)
    });
    let line = |credential: &Credential| text.line_of(credential.range.start);
    found.sort_by_key(|credential| (line(credential), credential.certainty));
    found.dedup_by_key(|credential| line(credential));
    found
}

fn in_settings(path: &RepoPath, content: &str) -> Vec<Credential> {
    let mut assignments = assignments::find(content);
    let has_names = !assignments.is_empty();
    drop_code_and_labels(path, content, &mut assignments);
    let (secret, other): (Vec<_>, Vec<_>) =
        assignments.iter().partition(|assignment| assignment.has_secret_name());
    // A password that repeats the name of its user or database is a development default.
    let repeats_a_name =
        |value: &str| !is_random(value) && other.iter().any(|assignment| assignment.value == value);
    let credential = |assignment: &Assignment<'_>, certainty| Credential {
        range: assignment.range.clone(),
        kind: "a secret",
        certainty,
    };
    let mut found = Vec::new();
    for assignment in secret {
        if could_be_real(assignment.value) && !repeats_a_name(assignment.value) {
            found.push(credential(assignment, Certainty::Likely));
        }
    }
    for assignment in &other {
        if assignment.has_unexplained_random_value() {
            found.push(credential(assignment, Certainty::Possible));
        }
    }
    for range in documents::kubernetes_values(content) {
        if could_be_real(content[range.clone()].trim_matches(['"', '\''])) {
            found.push(Credential { range, kind: "a secret", certainty: Certainty::Likely });
        }
    }
    let passwords = real_values(&FORMATS.url_password, content, "a password in a URL");
    found.extend(passwords.filter(|password| !is_development_login(content, &password.range)));
    found.extend(real_values(&FORMATS.url_token, content, "a token in a URL"));
    // Some tools keep one bare token in such a file.
    let whole = content.trim();
    let is_padded_token = is_random(whole) && !whole.trim_end_matches('=').contains(['=', ':']);
    // direnv's file is a script, in which one word is a command.
    let is_script = path.file_name().to_lowercase().starts_with(".envrc");
    let has_no_name = is_padded_token || (!has_names && !whole.ends_with('=') && !is_script);
    if has_no_name && !whole.contains(char::is_whitespace) {
        found.extend(real_values(&FORMATS.bare_key, content, "a secret"));
    }
    found
}

/// Drops the plain values that follow a secret's name without being data: expressions and types in
/// a program, the words of a translation, and the names of an ExternalSecret's entries.
fn drop_code_and_labels(path: &RepoPath, content: &str, assignments: &mut Vec<Assignment<'_>>) {
    let is_code = is_among(CODE_EXTENSIONS, &path.extension());
    let language = path.folders().next().and_then(|folder| folder.split(['-', '_']).next());
    // Composer keeps its logins in a file of the same name.
    let is_translation = path.file_name() == "auth.json"
        && language.is_some_and(|language| is_among(LANGUAGES, language))
        && !content.contains("\"http-basic\"");
    let is_external_secret = content.contains("kind: ExternalSecret");
    assignments.retain(|assignment| {
        let is_quoted = content[..assignment.range.start].ends_with(['"', '\'']);
        let is_label = is_translation || (is_external_secret && assignment.name == "secretKey");
        if is_code { is_quoted } else { !is_label || is_random(assignment.value) }
    });
}

/// Whether a URL's password is a plain word that is for this machine, or repeats the user's name.
fn is_development_login(content: &str, password: &Range<usize>) -> bool {
    let value = &content[password.clone()];
    let host = content[password.end + 1..].split([':', '/', '"', '\'', '\r', '\n']).next();
    !is_random(value)
        && (matches!(host, Some("localhost" | "127.0.0.1"))
            || content[..password.start].ends_with(&format!("//{value}:")))
}

fn real_values<'a>(
    format: &'a Regex,
    content: &'a str,
    kind: &'static str,
) -> impl Iterator<Item = Credential> + 'a {
    let values = format.captures_iter(content).filter_map(|captures| captures.get(1));
    values.filter(|value| could_be_real(value.as_str())).map(move |value| Credential {
        range: value.range(),
        kind,
        certainty: Certainty::Likely,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks the text as it is, and as Windows programs save it.
    #[track_caller]
    fn check(path: &str, text: &str, expected: bool) {
        let path = RepoPath::new(path).unwrap();
        let text = text.replace("RANDOM", &"q8Zr2LmX0vTy".repeat(3));
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for content in [text.clone().into_bytes(), windows.into_bytes(), utf16] {
            assert_eq!(holds_secret(&path, &content), expected, "{path}: {text}");
        }
    }

    #[test]
    fn ports_hosts_references_and_dummy_values_are_no_secret() {
        for text in [
            "",
            "PORT=3000\nHOST=localhost # the host\nDEBUG=true\n",
            "use flake\nexport API_TOKEN=$(pass show api)\n",
            "DB_PASSWORD=\nAPI_KEY=\"\"\nSECRET=${OTHER}\nTOKEN=$GITHUB_TOKEN\n",
            "DB_PASSWORD=postgres\nJWT_SECRET=test-secret\nAPI_KEY='dummy'\nPASS=testpassword\n",
            "SECRET_KEY=changeme\nADMIN_PASSWORD=password123\nSTRIPE_KEY=sk_test_123\n",
            "STORE_CREDENTIAL=remote-credential\n",
            "DB_USER=shop\nDB_PASSWORD=shop\nURL=postgres://shop:shop@db/shop\n",
            "DATABASE_URL=postgres://app:letmein@localhost:5432/app\n",
            "DB=Server=db;Password=postgres;Encrypt=true\nLOGIN_URL=http://auth:8080/in\n",
            "TOKEN_TTL=3600\nTOKEN_URL=https://auth.internal/token\nSSL_KEY=./certs/dev.key\n",
            "NEXT_PUBLIC_MAP_KEY=pk.mapview\nCLIENT_ID=RANDOM\nPASSWORD_MIN_LENGTH=12\n",
        ] {
            check(".env.test", text, false);
        }
        check(".npmrc", "always-auth=true\n//npm.internal/:_authToken=${NPM_TOKEN}\n", false);
        check(".yarnrc.yml", "nodeLinker: node-modules\nyarnPath: .yarn/yarn-4.1.0.cjs\n", false);
        check("prod.tfvars", "region = \"eu-west-1\"\nkey_name = \"deployer\"\n", false);
        check("secrets.yml", "secret_key_base: <%= ENV['SECRET_KEY_BASE'] %>\n", false);
        check("secrets.yml", "password: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n", false);
        check("secrets.yml", "db:\n  password: |\n  host: walnut\n", false);
        check("secrets.yml", "mail: ENC[AES256_GCM,data:RANDOM,type:str]\n", false);
        let sealed = "ENC[AES256_GCM,data:lVe1fLoILE8e/jiah90=,iv:RANDOM=,tag:RANDOM==,type:str]";
        check("secrets.json", &format!("{{\n\"oauth_token\": \"{sealed}\"\n}}\n"), false);
        check("secrets.yml", &format!("mail: {sealed}\npassword: walnut-harbour\n"), true);
        let key = "shop.cachix.org-1:sVkdQyyNXrgc53qXPCH9zuS91zpt5eBYcg7JQSmTBG5=";
        check(".envrc", &format!("use flake . \\\n  --extra-trusted-public-keys '{key}'\n"), false);
        check("ca.pem", "-----BEGIN CERTIFICATE-----\nRANDOM\n-----END CERTIFICATE-----\n", false);
    }

    #[test]
    fn tokens_keys_and_chosen_passwords_are_secrets() {
        for (path, text) in [
            (".env.test", "PORT=1\nCI=glpat-RANDOM\n"),
            (".env.test", "export DB_PASSWORD='walnut harbour'  # staging\n"),
            (".env.test", "# MAIL_PASS=walnut7\n"),
            (".env", "PAYMENTS=RANDOM\n"),
            (".env", "DBPASS=walnut\n"),
            (".env", "DB_PASSWORD=!walnut7harbour\n"),
            (".env", "SMTP_PASSWORD=$Walnut2024\n"),
            ("secrets.yml", "db:\n  password: |\n    walnut\n"),
            ("secrets.yml", "token: >- # folded\n\n  walnut\n"),
            (".env", "DATABASE_URL=postgres://app:walnut@db.internal/app\n"),
            (".npmrc", "//npm.internal/:_authToken=walnut\n"),
            (".npmrc", "//npm.internal:4873/:_authToken=walnut\n"),
            (".env", "DB=\"Server=db;Password=walnut;Encrypt=true\"\n"),
            ("secrets.json", r#"{"port": 80, "tls": true, "password": "walnut"}"#),
            ("secret.yaml", "kind: Secret\nstringData:\n  mail: walnut\n"),
            (".bundle/config", "BUNDLE_GEMS__SHOP__COM: \"me:walnut\"\n"),
            (".aws/credentials", "[default]\naws_secret_access_key = walnut\n"),
            ("auth.json", r#"{"http-basic":{"a.io":{"username":"me","password":"walnut"}}}"#),
            (".docker/config.json", r#"{"auths": {"a.io": {"auth": "bWU6d2FsbnV0"}}}"#),
            (".m2/settings.xml", "<server>\n  <password>walnut</password>\n</server>\n"),
            (".netrc", "machine a.io login me password walnut\n"),
            (".pgpass", "db:5432:*:app:walnut\n"),
            (".git-credentials", "https://me:walnut@a.io\n"),
            (".vault-token", "hvs.RANDOM\n"),
            ("config/master.key", "RANDOM"),
            ("secrets/db_password", "walnut\n"),
            ("secrets/db.txt", "RANDOM==\n"),
            ("tls.pem", "-----BEGIN CERTIFICATE-----\nAA\n-----BEGIN PRIVATE KEY-----\nRANDOM\n"),
            ("customers.csv", "name\nAnn\n"),
        ] {
            check(path, text, true);
        }
    }

    #[test]
    fn a_binary_file_is_a_secret_unless_it_is_known_to_be_something_else() {
        for (path, content, expected) in [
            ("store.p12", &b"\x30\x82\x01\x00"[..], true),
            ("tls.key", b"\x30\x82\x01\x00", true),
            ("talk.key", b"PK\x03\x04\0\0", false),
            (".env", b"\0GITCRYPT\0\x01", false),
            ("credentials", b"Salted__\0\x01", false),
        ] {
            assert_eq!(holds_secret(&RepoPath::new(path).unwrap(), content), expected, "{path}");
        }
    }

    #[test]
    fn options_paths_code_and_labels_are_no_secret() {
        for (path, text) in [
            (".env.development", "TOKEN_STORAGE=cookie\nPASSWORD_HASHER=bcrypt\n"),
            (".env.development", "VITE_AUTH=keycloak\nJWT_TOKEN_DURATION=86400\n"),
            (".env.development", "JWT_PRIVATE_KEY=certs/jwt.pem\n"),
            (".envrc", "use_nix\n"),
            (".envrc", "dotenv_if_exists\r\n"),
            (".envrc", "export SOPS_AGE_KEY=$HOME/.age/key\n"),
            (".envrc", "export GOOGLE_APPLICATION_CREDENTIALS=gcp.json\n"),
            ("public/en/auth.json", r#"{"password":"Enter a password"}"#),
            ("src/.env.ts", "export const env = {\n  JWT_SECRET: z.string().min(1),\n}\n"),
            ("src/.env.d.ts", "interface Env {\n  API_TOKEN: string | undefined;\n}\n"),
            ("secrets.yaml", "kind: ExternalSecret\nspec:\n  data:\n  - secretKey: stripe\n"),
            ("prod.tfvars", "secret_rotation_schedule = \"rate(30 days)\"\n"),
        ] {
            check(path, text, false);
        }
        check(".env", "TOKEN_STORAGE=RANDOM\n", true);
        check("src/.env.ts", "export const JWT_SECRET = 'walnut';\n", true);
        check("secrets.yaml", "secretKey: walnut\n", true);
    }

    #[test]
    fn a_login_after_a_registry_with_a_port_is_a_secret() {
        let text = "registry=http://127.0.0.1:33631/npm/\n\
            //127.0.0.1:33631/:_authToken=walnut-harbour\n";
        check(".npmrc", text, true);
    }
}
