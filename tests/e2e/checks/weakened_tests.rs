//! Tests that a change skips or empties.

use support::project::Project;

/// The lines of the check's findings when `test` changes from `old` to `new`, beside `code`.
fn reported(code: &str, test: &str, old: &str, new: &str) -> Vec<u64> {
    let project = Project::with(&[(code, "\n"), (test, old)]);
    project.write(code, "\n\n");
    project.write(test, new);
    let report = project.review(&["--no-analyzers"]).json(0);
    let findings = report["findings"].as_array().unwrap().iter();
    let own = findings.filter(|finding| finding["source"] == "check/weakened-test");
    own.map(|finding| finding["line"].as_u64().unwrap()).collect()
}

const PYTHON: &str = "def test_total():\n    x = total([1])\n    assert x == 1\n\ndef test_other():\n    assert 1 < 2\n";
const SCRIPT: &str = "it('sums', () => {\n  expect(total([1])).toBe(1);\n});\n";

#[test]
fn a_test_that_is_skipped_or_emptied_is_found_in_each_language() {
    let go = "package cart\n\nfunc TestTotal(t *testing.T) {\n\tif total() != 1 {\n\t\tt.Fatal(\"no\")\n\t}\n}\n";
    let java =
        "class CartTest {\n  @Test\n  void sums() {\n    assertEquals(1, total());\n  }\n}\n";
    let sharp = "class CartTests\n{\n  [Fact]\n  public void Sums()\n  {\n    Assert.Equal(1, Total());\n  }\n}\n";
    let php = "<?php\nclass CartTest\n{\n  public function testSums()\n  {\n    $this->assertSame(1, total());\n  }\n}\n";
    let rust = "use shop::cart;\n#[test]\nfn sums() {\n    assert_eq!(total(), 1);\n}\n";
    let ruby = "it 'sums' do\n  expect(total).to eq(1)\nend\n";
    for (code, test, old, from, to, line) in [
        (
            "cart.py",
            "test_cart.py",
            PYTHON,
            "def test_total",
            "@pytest.mark.skip(reason='x')\ndef test_total",
            1,
        ),
        ("cart.py", "test_cart.py", PYTHON, "    x =", "    pytest.skip('x')\n    x =", 2),
        ("cart.py", "test_cart.py", PYTHON, "assert x == 1", "# assert x == 1", 1),
        ("cart.py", "test_cart.py", PYTHON, "assert x == 1", "assert True", 1),
        ("cart.js", "cart.test.js", SCRIPT, "it(", "it.skip(", 1),
        ("cart.js", "cart.test.js", SCRIPT, "expect(total([1])).toBe(1)", "total([1])", 1),
        ("a.go", "b_test.go", go, "\tif", "\tt.Skip()\n\tif", 4),
        ("Cart.java", "CartTest.java", java, "@Test", "@Disabled\n  @Test", 2),
        ("Cart.cs", "CartTests.cs", sharp, "[Fact]", "[Fact(Skip = \"x\")]", 3),
        ("Cart.cs", "CartTests.cs", sharp, "Assert.Equal(1, Total());", "", 4),
        ("Cart.php", "CartTest.php", php, "assertSame(1, total())", "assertTrue(true)", 4),
        ("src/cart.rs", "tests/all.rs", rust, "#[test]", "#[test]\n#[ignore]", 3),
        ("cart.rb", "spec/cart_spec.rb", ruby, "it ", "xit ", 1),
    ] {
        assert_eq!(reported(code, test, old, &old.replacen(from, to, 1)), [line], "{to}");
    }
    let saved = format!("\u{feff}{}", SCRIPT.replace("it(", "xit(").replace('\n', "\r\n"));
    assert_eq!(reported("cart.js", "cart.test.js", SCRIPT, &saved), [1]);
}

#[test]
fn a_condition_a_helper_a_new_test_or_other_code_is_no_weakening() {
    for (from, to) in [
        ("def test_total", "@pytest.mark.skipif(WINDOWS, reason='x')\ndef test_total"),
        ("    x =", "    if WINDOWS:\n        pytest.skip('x')\n    x ="),
        ("assert x == 1", "check_total(x)"),
        ("def test_other", "@pytest.mark.skip\ndef test_later():\n    pass\n\ndef test_other"),
        ("assert x == 1", "assert x == 2"),
    ] {
        let new = PYTHON.replacen(from, to, 1);
        assert_eq!(reported("cart.py", "test_cart.py", PYTHON, &new), [0; 0], "{to}");
    }
    let skipped = SCRIPT.replace("it(", "it.skip(");
    assert_eq!(reported("tax.js", "cart.test.js", SCRIPT, &skipped), [0; 0]);
}
