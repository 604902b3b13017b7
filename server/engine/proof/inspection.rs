//! What a test's own text shows: that it reads source, or fails whatever the code does.

use std::sync::LazyLock;

use regex::Regex;

use base::path::RepoPath;
use base::text::pattern;

static GETS_SOURCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\binspect\.getsource|from inspect import .*\bgetsource|prototype\.toString\.call\(\w+\)\.(?:includes|match)",
    )
});
static READS_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\bopen\(|\bread_(?:text|bytes|to_string)\b|\b[rR]eadFile|\bFile\.read|\bfile_get_contents\b|\binclude_(?:str|bytes)!|(?:^|[\s"'!])(?:grep|cat|diff|cmp|sed|awk)[ "']"#,
    )
});
/// What gives a file's exports or its output, and not its path.
static RUNS_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\brequire\(|\bimport\b|\b(?:run|spawn|exec|fork|Popen|check_output|load)\w*\(")
});
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s*(?:(?:const|let|var|my|local) )?\$?(\w+)(?:: \w+)? ?:?=[^=]"));
/// A shell starts another command at each of these.
static BETWEEN_STATEMENTS: LazyLock<Regex> = LazyLock::new(|| pattern(r";|&&| \|\|? |[$<]\("));
/// The path of a module other than the test.
static MODULE_PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\w\.__file__|\brequire\.resolve\("));
static STRING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"f?"(?:[^"\\]|\\.)*"|f?'(?:[^'\\]|\\.)*'|`[^`]*`"#));
static FAILS_OUTRIGHT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:(?:raise|throw|flunk|abort|die)\b|panic!?\(|(?:\w+\.|\$this->)?fail\(|t\.(?:Fatal|Error|Fail)|(?:sys\.|process\.)?exit[( ][1-9])",
    )
});
static ASSERTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:self\.|\$this->|t\.)?(?:assert|expect)"));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b[A-Za-z_]\w*"));
/// The words of an assertion that are no value.
static ASSERTION_WORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:assert\w*|expect|self|this|t|to(?:[A-Z]\w*)?|be|ok|not|is|in|(?i:\w*equal|true|false|none|null|nil))$",
    )
});
static CONDITION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:if|unless|or)\b|&&|\|\|"));
/// The start of a block that always runs.
static TEST_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:(?:async )?def (?:test|main)|(?:final )?class |(?:test|it|describe)\b|func Test|(?:async )?fn |mod |(?:public )?function test|if __name__|\{$)",
    )
});

/// Whether the test reads one of these source files as text, by its name or through a variable.
pub fn reads_source<'a>(test: &str, sources: impl Iterator<Item = &'a RepoPath>) -> bool {
    let names: Vec<_> = sources.map(|path| regex::escape(path.file_name())).collect();
    let named = pattern(&format!(r#"["'`/ =](?:{})(?:["'` ]|$)"#, names.join("|")));
    let is_comment = |line: &&str| ["#", "//"].iter().any(|mark| line.trim().starts_with(mark));
    let lines = test.lines().filter(|line| !is_comment(line));
    let mut variables = Vec::new();
    for statement in lines.flat_map(|line| BETWEEN_STATEMENTS.split(line)) {
        let is_beside = ["dirname", ".parent"].iter().any(|word| statement.contains(word));
        let names_source = (MODULE_PATH.is_match(statement) && !is_beside)
            || (!names.is_empty() && named.is_match(statement))
            || WORD.find_iter(statement).any(|word| variables.contains(&word.as_str()));
        if GETS_SOURCE.is_match(statement) || (names_source && READS_FILE.is_match(statement)) {
            return true;
        }
        if names_source && !RUNS_FILE.is_match(statement) {
            variables
                .extend(ASSIGNMENT.captures(statement).and_then(|it| Some(it.get(1)?.as_str())));
        }
    }
    false
}

/// Whether the test has a statement that always runs, and fails or asserts something of constants.
pub fn fails_regardless(test: &str) -> bool {
    let mut headings = Vec::<(usize, &str)>::new();
    for line in test.lines().filter(|line| !line.trim().is_empty()) {
        let statement = line.trim();
        let depth = line.len() - line.trim_start().len();
        headings.retain(|(outer, _)| *outer < depth);
        let code = STRING.replace_all(statement, "0");
        let code = code.split(" #").next().and_then(|code| code.split(" //").next());
        let code = code.unwrap_or_default();
        // What follows a way out does not always run.
        if depth > 0
            && code.starts_with("return")
            && headings.iter().any(|(_, it)| it.contains("test"))
        {
            return false;
        }
        let is_complete =
            code.matches(['(', '[', '{']).count() == code.matches([')', ']', '}']).count();
        let is_constant = ASSERTS.is_match(code)
            && is_complete
            && WORD.find_iter(code).all(|word| ASSERTION_WORD.is_match(word.as_str()));
        let compared = code.trim_start_matches("assert ").split_once(" != ");
        let is_constant = is_constant || compared.is_some_and(|(left, right)| left == right);
        let is_outright = FAILS_OUTRIGHT.is_match(code) && !CONDITION.is_match(code);
        if (is_constant || is_outright) && headings.iter().all(|(_, it)| TEST_HEADING.is_match(it))
        {
            return true;
        }
        headings.push((depth, statement));
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_source_is_told_from_running_it() {
        let sources = ["src/cart.py", "lib/cart.js"].map(|path| RepoPath::new(path).unwrap());
        for (test, expected) in [
            ("assert 'x' in open('src/cart.py').read()", true),
            ("assert 'x' in Path(cart.__file__).read_text()", true),
            ("text = inspect.getsource(cart.total)", true),
            ("p = Path('src/cart.py')\ntree = ast.parse(p.read_text())", true),
            ("fs.readFileSync(require.resolve('../lib/cart'))", true),
            ("grep -q total lib/cart.js", true),
            ("F=lib/cart.js; grep -qF + \"$F\"", true),
            ("const file = path.join(root, 'cart.js');\nassert(fs.readFileSync(file))", true),
            ("python3 src/cart.py | grep -qx 3", false),
            ("[ \"$(node lib/cart.js)\" = \"$(cat expected)\" ]", false),
            ("const cart = require('../lib/cart.js');\nfs.readFileSync(out)", false),
            ("run([python, 'src/cart.py'])\nassert open('out.txt').read()", false),
            ("open(Path(__file__).parent / 'data.json')", false),
            ("# open('src/cart.py') is not needed", false),
            ("open(Path(cart.__file__).parent / 'rates.csv')", false),
            ("open('test_cart.py')", false),
        ] {
            assert_eq!(reads_source(test, sources.iter()), expected, "{test}");
        }
    }

    #[test]
    fn a_failure_that_nothing_decides_is_found() {
        for (test, expected) in [
            ("def test_a():\n    f()\n    assert False, 'wrong'", true),
            ("def test_a():\n    f()\n    assert 1 == 2  # the total", true),
            ("class A(TestCase):\n  def test_a(self):\n    self.assertEqual('a', 'b')", true),
            ("def test_a():\n    pytest.fail(f'{f()}')", true),
            ("f()\nraise SystemExit(1)", true),
            ("r = f()\nassert r != r", true),
            ("test('a', () => {\n  f();\n  expect(true).toBe(false);\n});", true),
            ("it('a', () => {\n  throw new Error(f());\n});", true),
            ("func TestA(t *testing.T) {\n\tF()\n\tt.Fatal(\"no\")\n}", true),
            ("def test_a():\n    assert f() == 2", false),
            ("def test_a():\n    assert total == 2", false),
            ("def test_a():\n    assert (\n        f() == 2\n    )", false),
            ("def test_a():\n    if f():\n        raise AssertionError('no')", false),
            ("def test_a():\n  try:\n    f()\n  except E:\n    return\n  assert False", false),
            ("def stub():\n    raise OSError()\ndef test_a():\n    assert f(stub)", false),
            ("it('a', () => {\n  f(() => {\n    throw new Error('x');\n  });\n});", false),
            ("raise 'wrong' unless f == 2", false),
        ] {
            assert_eq!(fails_regardless(test), expected, "{test}");
        }
    }
}
