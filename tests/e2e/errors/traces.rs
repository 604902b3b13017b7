//! `fix --error` with a stack trace.

use support::model::{Answer, ModelServer};
use support::scripts::*;

#[test]
fn a_trace_leads_to_its_innermost_place_in_the_repository() {
    let code = "one\ntwo\nthree\n";
    let paths = [
        "api/shop/cart.py",
        "api/shop/views.py",
        "api/blog/views.py",
        "app/My Cart.php",
        "app/models/cart.rb",
        "web/cart.js",
        "src/main/java/shop/Cart.java",
        "json/decoder.py",
        "shop/vendor/pay.py",
        ".env.py",
    ];
    let model = ModelServer::chat(|_| Answer::text("It is sound."));
    let project = reviewed_by(&model, &paths.map(|path| (path, code)));
    let python = "Traceback (most recent call last):\r\n  File \"/srv/shop/views.py\", line 1, in show\r\n\
        \x20 File \"/srv/shop/cart.py\", line 2, in total\r\n\
        \x20 File \"/usr/lib/python3.11/json/decoder.py\", line 3, in decode\r\nValueError: no";
    let long = python.replace(
        "ValueError: no",
        &format!("{}\nValueError: at the end", "filler\n".repeat(9_000)),
    );
    for (trace, places) in [
        (python, "api/shop/cart.py:2, api/shop/views.py:1"),
        (&long, "api/shop/cart.py:2, api/shop/views.py:1"),
        (
            "#0 /var/www/vendor/web/cart.js(1): x()\n#1 C:\\www\\app\\My Cart.php(3): pay()",
            "app/My Cart.php:3",
        ),
        (
            "shop/views.py:2: in show\nshop/cart.py:3: in total",
            "api/shop/cart.py:3, api/shop/views.py:2",
        ),
        (r#"{"error": "File \"/srv/shop/cart.py\", line 3, in total"}"#, "api/shop/cart.py:3"),
        ("File \"/srv/shop/vendor/pay.py\", line 2, in pay", "shop/vendor/pay.py:2"),
        (
            "at run (node:internal/web/cart.js:1:3)\nat /srv/gemstones/web/cart.js:2:1",
            "web/cart.js:2",
        ),
        ("Undefined array key in /var/www/app/My Cart.php on line 2", "app/My Cart.php:2"),
        ("NoMethodError\n\tfrom app/models/cart.rb:3:in `total'", "app/models/cart.rb:3"),
        (
            "TypeError: x\n    at total (\x1b[90mfile:///app/\x1b[39mweb/cart.js:2:9)",
            "web/cart.js:2",
        ),
        ("\tat shop.Cart.total(Cart.java:900)", "src/main/java/shop/Cart.java"),
        ("File \"views.py\", line 1\nFile \"/srv/.env.py\", line 1", ""),
    ] {
        assert_eq!(project.run(&["fix", "--error", trace]).code, 2);
        let sent = model.requests().last().unwrap().prompt.clone();
        let found = sent
            .split_once("have moved since: ")
            .map_or("", |(_, rest)| rest.lines().next().unwrap());
        assert_eq!(found, places, "{trace:.200}");
        assert_has(&sent, &[trace.rsplit(['\n', 'm']).next().unwrap()]);
    }
}

#[test]
fn what_a_request_left_in_a_trace_is_hidden() {
    let model = ModelServer::chat(|_| Answer::text("It is sound."));
    let trace = "KeyError at /pay?token=leak1&page=2\nCookie: sessionid=leak2\n";
    assert_eq!(reviewed_by(&model, &[]).run(&["fix", "--error", trace]).code, 2);
    assert_has(&all_sent(&model), &["KeyError at /pay", "&page=2"]);
    assert_lacks(&all_sent(&model), &["leak"]);
}
