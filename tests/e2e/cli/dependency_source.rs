//! Reading the installed source of a dependency in a review.

use std::path::Path;

use serde_json::{Value, json};
use support::model::ModelServer;
use support::project::Project;
use support::scripts::*;

const IGNORED: (&str, &str) = (".gitignore", "node_modules\n.venv\nvendor\nlocal.js\n");

fn reading(calls: &[Value]) -> ModelServer {
    calling(calls.iter().map(|arguments| ("read_dependency", arguments.clone())).collect())
}

fn install(folder: &Path, path: &str, text: &str) {
    let file = folder.join(path);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, text).unwrap();
}

/// Reviews a commit, since packages lie on disk and are in none.
fn review(project: &Project) -> Value {
    project.write("cart.py", FAULTY);
    project.commit("Change the total");
    project.review(&["--commit=HEAD"]).json(0)
}

#[test]
fn the_tool_is_not_offered_where_nothing_is_installed() {
    let server = spotter();
    faulty_cart(&server).review(&[]).json(0);
    assert!(!server.requests()[0].tools.contains(&"read_dependency".to_owned()));
}

#[test]
fn the_tool_is_offered_only_if_it_is_allowed() {
    let server = spotter();
    let project = faulty_cart(&server);
    install(&project.root, "node_modules/money/index.js", "");
    for name in ["read_file", "read_dependency"] {
        project.user_settings(&format!("tools.allow = ['{name}']\n"));
        project.review(&[]).json(0);
        assert_eq!(server.requests().pop().unwrap().tools, [name, "submit_review"]);
    }
}

#[test]
fn a_definition_is_found_in_each_kind_of_store() {
    let names =
        ["@shop/money", "PyMoney", "money.rounding", "shop/coins", "fast_money", "cash", "purse"];
    let server = reading(&names.map(|name| json!({"package": name, "query": "cents"})));
    let project = reviewed_by(
        &server,
        &[
            IGNORED,
            ("Cargo.lock", "[[package]]\nname = \"fast-money\"\nversion = \"1.2.0\"\n"),
            (
                "go.mod",
                "module shop\r\n\r\nrequire (\r\n\texample.com/Shop/cash/v2 v2.1.0\r\n)\r\n",
            ),
            ("Gemfile.lock", "GEM\n  specs:\n    purse (3.0.1)\n"),
        ],
    );
    let python = ".venv/lib/python3.12/site-packages";
    for (path, text) in [
        ("node_modules/@shop/money/dist/index.js", "function cents(n) {\n  return 'npm'\n}\n"),
        (&format!("{python}/money/rounding.py"), "def cents(n):\n    return 'pip'\n"),
        (&format!("{python}/other/a.py"), "def cents(n):\n    return 'wrong'\n"),
        (&format!("{python}/pymoney-4.0.dist-info/RECORD"), "money/rounding.py,,\n"),
        ("vendor/shop/coins/a.php", "<?php\nfunction cents($n) {\n  return 'composer';\n}\n"),
    ] {
        install(&project.root, path, text);
    }
    for (path, text) in [
        (
            ".cargo/registry/src/index/fast-money-1.2.0/src/lib.rs",
            "fn cents() {\n    \"cargo\"\n}\n",
        ),
        (
            ".cargo/registry/src/index/fast-money-1.3.0/src/lib.rs",
            "fn cents() {\n    \"wrong\"\n}\n",
        ),
        (
            "go/pkg/mod/example.com/!shop/cash/v2@v2.1.0/a.go",
            "package cash\nfunc cents() string {\n\treturn \"module\"\n}\n",
        ),
        (".gem/ruby/3.3.0/gems/purse-3.0.1/lib/purse.rb", "def cents(n)\n  'gem'\nend\n"),
    ] {
        install(&project.home, path, text);
    }
    review(&project);
    let expected = ["'npm'", "'pip'", "'pip'", "'composer'", "\"cargo\"", "\"module\"", "'gem'"];
    for (result, expected) in results(&server).iter().zip(expected) {
        assert_has(result, &[expected]);
        assert_lacks(result, &["wrong"]);
    }
    assert!(results(&server)[1].starts_with("PyMoney 4.0\nmoney/rounding.py\n1  def cents"));
}

#[test]
fn a_package_is_listed_read_and_searched_and_a_result_lasts_as_long_as_it_is_the_same() {
    let server = reading(&[
        json!({"package": "money"}),
        json!({"package": "money", "path": "lib/a.js", "start_line": 2}),
        json!({"package": "money", "query": "rounds down"}),
        json!({"package": "absent"}),
    ]);
    let project = reviewed_by(&server, &[IGNORED]);
    install(&project.root, "node_modules/money/lib/a.js", "// One.\n// It rounds down.\n");
    install(&project.root, "node_modules/money/README.md", "Money.\n");
    review(&project);
    assert_eq!(
        results(&server)[..3],
        [
            "money\nlib/a.js\nREADME.md\n",
            "money\nlib/a.js\n2  // It rounds down.\n",
            "money\nlib/a.js:2: // It rounds down.\n"
        ]
    );
    assert_has(&results(&server)[3], &["absent is not installed"]);
    assert_eq!(project.review(&["--commit=HEAD"]).json(0)["cached_files"], 1);
    install(&project.root, "node_modules/money/lib/a.js", "// One.\n// It rounds up.\n");
    assert_eq!(project.review(&["--commit=HEAD"]).json(0)["cached_files"], 0);
}

#[cfg(unix)]
#[test]
fn nothing_secret_or_outside_a_package_can_be_read() {
    let queries =
        ["money", "member", "outside", ".cache", "..", "../member", "unlocked", "money/.."];
    let queries = queries.map(|name| json!({"package": name, "query": "PRIVATE"}));
    let paths = ["link.js", ".env", "server.key", "paid/a.js", "../../member/local.js", "token.js"];
    let paths = paths.map(|path| json!({"package": "money", "path": path}));
    let server = reading(&[&queries[..], &paths].concat());
    let project = reviewed_by(&server, &[IGNORED, ("Cargo.lock", "package = []\n")]);
    project.user_settings("paths.protected = ['node_modules/money/paid']\n");
    for path in
        ["money/.env", "money/server.key", "money/paid/a.js", ".cache/a.js", "../member/local.js"]
    {
        install(&project.root, &format!("node_modules/{path}"), "PRIVATE_WORDS\n");
    }
    install(&project.root, "node_modules/money/token.js", &format!("use('{}')\n", github_token()));
    install(&project.home, "notes/a.js", "PRIVATE_WORDS\n");
    install(&project.home, ".cargo/registry/src/index/unlocked-1.0.0/a.rs", "PRIVATE_WORDS\n");
    for (link, target) in [
        ("member", project.root.join("member")),
        ("outside", project.home.join("notes")),
        ("money/link.js", project.home.join("notes/a.js")),
    ] {
        std::os::unix::fs::symlink(target, project.root.join("node_modules").join(link)).unwrap();
    }
    review(&project);
    assert_has(results(&server).last().unwrap(), &["use('[REDACTED-CREDENTIAL]')"]);
    assert_lacks(&all_sent(&server), &["PRIVATE_WORDS", &github_token()]);
}
