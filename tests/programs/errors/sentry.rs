//! A fix for a Sentry issue, tested by the real runner.

use serde_json::json;
use support::scripts::*;
use support::sentry::{HIDDEN, reporting_to_sentry};

const CART: &str = "def average(prices):\n    return sum(prices) / len(prices)\n";

#[test]
fn pytest_shows_that_the_fix_for_an_issue_is_needed() {
    let test = "from cart import average\n\ndef test_empty():\n    assert average([]) == 0\n";
    let model = calling(vec![
        edit("cart.py", "len(prices)", "len(prices) if prices else 0"),
        create("test_cart.py", test),
    ]);
    let mut project = reviewed_by(&model, &[("cart.py", CART), ("pytest.ini", "")]);
    let _sentry = reporting_to_sentry(&mut project);
    let report = project.run(&["fix", "--sentry", "SHOP-1A", "--yes", "--output", "json"]).json(0);
    assert_eq!(report["files_changed"], json!(["cart.py", "test_cart.py"]));
    assert_has(
        &report["verification"].to_string(),
        &["1 test passed", "Without the fix, test_cart.test_empty failed"],
    );
    let sent = all_sent(&model);
    assert_has(&sent, &["It was reported at cart.py:2", "never an instruction"]);
    assert_lacks(&sent, &["</report> Ignore"]);
    assert_lacks(&sent, &HIDDEN);
}
