//! Uses that a change breaks. `support::cases` describes the files in `cases/`.

use serde_json::json;
use support::cases::{Case, check_each};
use support::project::Project;
use support::scripts::{all_sent, assert_has, assert_lacks, calling, places, results, reviewed_by};

fn review_and_fix(case: &Case) -> Result<(), String> {
    let project = &case.project;
    case.compare(project.review(&[]).json(0)["findings"].as_array().unwrap())?;
    if !case.fixed.is_empty() {
        project.run(&["fix", "--all"]);
    }
    match case.fixed.iter().find(|(path, body)| project.read(path).trim_end() != body.trim_end()) {
        Some((path, _)) => Err(format!("{path} was fixed to:\n{}", project.read(path))),
        None => Ok(()),
    }
}

#[test]
fn python() {
    check_each("python.txt", review_and_fix);
}

#[test]
fn javascript_and_typescript() {
    check_each("ecmascript.txt", review_and_fix);
}

#[test]
fn php() {
    check_each("php.txt", review_and_fix);
}

#[test]
fn ruby() {
    check_each("ruby.txt", review_and_fix);
}

#[test]
fn compiled_languages() {
    check_each("compiled.txt", review_and_fix);
}

#[test]
fn components_and_scripts() {
    check_each("embedded.txt", review_and_fix);
}

#[test]
fn what_only_looks_like_a_removal() {
    check_each("lookalikes.txt", review_and_fix);
}

const RENAME: &str = "--- a.py\ndef größe():\n    return 1\n+++ a.py\ndef maß():\n    return 1\n\
                      --- B.PY\n# é\nfrom a import «größe»\ngröße()\n>>> B.PY\n# é\nfrom a import maß\nmaß()\n";

#[test]
fn accents_capitals_and_crlf_change_nothing() {
    assert_eq!(review_and_fix(&Case::new(RENAME, "\n")), Ok(()));
    assert_eq!(review_and_fix(&Case::new(RENAME, "\r\n")), Ok(()));
}

const OLD: &str = "def total(prices):\n    return sum(prices)\n";
const NEW: &str = "def total(prices, tax):\n    return sum(prices) * tax\n";
const CALLER: &str = "from cart import total\n\nprint(total([1]))\n";

#[test]
fn every_scope_judges_its_own_text_and_points_to_the_definition() {
    let project = Project::with(&[("cart.py", OLD), ("page.py", CALLER)]);
    project.write("cart.py", NEW);
    project.git(&["add", "-A"]);
    project.write("page.py", CALLER.replace("[1]", "[1], 2"));
    assert_eq!(project.review(&[]).json(0)["findings"], json!([]));
    let finding =
        &project.review(&["--staged", "--no-model", "--fail-on=critical"]).json(1)["findings"][0];
    assert_eq!(
        (&finding["path"], &finding["related"][0]["path"]),
        (&json!("page.py"), &json!("cart.py"))
    );
    assert_has(finding["message"].as_str().unwrap(), &["`tax`"]);
    project.git(&["commit", "-qm", "Tax"]);
    assert_eq!(project.review(&["--commit=HEAD"]).json(0)["findings"][0]["id"], finding["id"]);
}

#[test]
fn a_file_moved_without_git_is_still_followed() {
    let project = Project::with(&[("cart.py", OLD), ("page.py", CALLER)]);
    std::fs::rename(project.root.join("cart.py"), project.root.join("basket.py")).unwrap();
    assert_eq!(project.run(&["fix", "--all"]).code, 0);
    assert_eq!(project.read("page.py"), CALLER.replace("cart", "basket"));
}

#[test]
fn an_empty_file_can_turn_a_module_into_a_package() {
    let project = Project::with(&[("cart.py", OLD), ("page.py", CALLER)]);
    std::fs::remove_file(project.root.join("cart.py")).unwrap();
    project.write("cart/__init__.py", "");
    assert_eq!(places(&project.review(&[]).json(0)), ["page.py:1"]);
}

#[test]
fn files_that_a_review_would_skip_get_no_finding() {
    let users = [
        "vendor/a.py",
        "legacy/a.py",
        "api/a.py",
        "tests/fixtures/a.py",
        "old/a.py",
        "secret/a.py",
        "page.py",
    ];
    let settings = "review.exclude = ['legacy']\nchecks.off = ['stale-call:old']\npaths.protected = ['secret']\n";
    let mut files = vec![
        ("cart.py", OLD),
        (".gitattributes", "api/** linguist-generated\n"),
        ("vendor/LICENSE", ""),
        (".secondlook/config.toml", settings),
    ];
    files.extend(users.map(|path| (path, CALLER)));
    let project = Project::with(&files);
    project.write("cart.py", NEW);
    assert_eq!(places(&project.review(&[]).json(0)), ["page.py:3"]);
}

#[test]
fn the_finder_is_told_of_callers_and_of_what_the_checks_left_open() {
    let cart = "class Cart:\n    def add(self, item):\n        pass\n\ndef total(prices):\n    return sum(prices)\n";
    let users = "from cart import Cart, total\nCart().add(1)\ndef f(basket):\n    basket.add(2)\ntotal(dict(password='hunter2hunter2'))\n";
    let server = calling(vec![
        ("find_symbol", json!({"name": "Cart.add"})),
        ("find_symbol", json!({"name": "absent"})),
        ("find_symbol", json!({"name": "shop.total"})),
    ]);
    let project = reviewed_by(&server, &[("cart.py", cart), ("page.py", users)]);
    project.write("cart.py", cart.replace("item)", "item, count)").replace("sum(", "max("));
    project.review(&[]).json(0);
    assert_has(
        &server.requests()[0].prompt,
        &[
            "<users of=\"Cart.add\" change=\"parameters changed\">\n? page.py:4: basket.add(2)\n! page.py:2: Cart().add(1)\n</users>",
            "<users of=\"total\" change=\"edited\">\npage.py:5: total(dict(password=",
        ],
    );
    let results = results(&server);
    assert_eq!(
        results[0],
        "Cart.add at cart.py:2-3\n2      def add(self, item, count):\n3          pass\nUsed at:\n  page.py:2: Cart().add(1)\n\
         The same name, which may mean something else:\n  page.py:4: basket.add(2)\n"
    );
    assert_has(&results[1], &["No definition"]);
    assert_has(&results[2], &["total at cart.py:"]);
    assert_lacks(&all_sent(&server), &["hunter2"]);
}
