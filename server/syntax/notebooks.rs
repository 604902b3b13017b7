//! The Python in a notebook's cells. Each cell starts with a line such as `# %% cell 3: python`.

use std::sync::LazyLock;

use regex::Regex;

use crate::file_type::push_blank;

/// What stands for `%run`, which may define any name.
const ANY_NAME: &str = "from _ import*";
/// Cell magics whose cell is still Python.
const PYTHON_CELL_MAGICS: &[&str] = &["time", "timeit", "capture", "prun", "debug", "memit"];

/// The start of a line of IPython's own, up to where its Python ends.
static IPYTHON: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // `%magic`, `!shell`, `?name`, and the marks that call a function without brackets.
        r"^(\s*)[%!?/,;]",
        r#"^(\s*(?:[\w.,:()\[\]*\s]|\[["'][^"']*["']\])+=\s*)[%!]"#,
        r"^(\s*)[\w.*\[\]()]+\?\??\s*(?:#.*)?$",
        // IPython takes these for magics even with no `%`.
        r"^(\s*)(?:pip|conda|mamba|uv|ls|ll|cd|cat|cp|mv|rm|mkdir|run|load|load_ext|env|time|timeit|matplotlib|autoreload|history)\s+[^\s=(,]",
    ];
    Regex::new(&forms.join("|")).expect("it is valid")
});

/// The start of a line that times one simple statement.
static TIMED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*%%?time(?:it)?(?: +-[a-z](?: *[0-9]+)?)* +([\w.]+(?:[(\[]|[\w., ]*= *[^!% ]))")
        .expect("it is valid")
});

/// What the lines so far have left open.
#[derive(Default)]
struct Unfinished {
    brackets: usize,
    quote: Option<&'static str>,
    has_backslash: bool,
}

/// Whether a text is that of a notebook with no code in another language than Python.
pub fn is_python(text: &str) -> bool {
    let languages: Vec<_> = text.lines().filter_map(cell_language).collect();
    languages.contains(&"python")
        || (!languages.is_empty()
            && languages.iter().all(|name| ["markdown", "raw"].contains(name)))
}

/// The text with all but its Python blank. A line of IPython's own becomes a `0`, since it may be
/// all that a block holds.
pub fn code(text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    let (mut is_python, mut continues_magic) = (false, false);
    let mut open = Unfinished::default();
    for line in text.split_inclusive('\n') {
        let starts_statement = open.brackets == 0 && open.quote.is_none() && !open.has_backslash;
        let cell_magic = line.trim_start().strip_prefix("%%").filter(|_| starts_statement);
        if let Some(language) = cell_language(line) {
            (is_python, continues_magic) = (language == "python", false);
            open = Unfinished::default();
            push_blank(&mut code, line);
        } else if let Some(magic) = cell_magic.filter(|_| !TIMED.is_match(line)) {
            let name = magic.split_whitespace().next().unwrap_or_default();
            is_python &= PYTHON_CELL_MAGICS.contains(&name);
            push_blank(&mut code, line);
        } else if !is_python || continues_magic {
            continues_magic &= line.trim_end().ends_with('\\');
            push_blank(&mut code, line);
        } else if starts_statement
            && line.starts_with("%run ")
            && line.trim_end().len() >= ANY_NAME.len()
        {
            code.push_str(ANY_NAME);
            code.push_str(&" ".repeat(line.trim_end().len() - ANY_NAME.len()));
            code.push_str(&line[line.trim_end().len()..]);
        } else if let Some(kept) = python_before_magic(line).filter(|_| starts_statement) {
            code.extend([&line[..kept], "0"]);
            if let Some(timed) = TIMED.captures(line).and_then(|found| found.get(1)) {
                code.push(';');
                push_blank(&mut code, &line[kept + 2..timed.start()]);
                code.push_str(&line[timed.start()..]);
                open.read(&line[timed.start()..]);
            } else {
                push_blank(&mut code, &line[kept + 1..]);
                continues_magic = line.trim_end().ends_with('\\');
            }
        } else {
            open.read(line);
            code.push_str(line);
        }
    }
    code
}

fn cell_language(line: &str) -> Option<&str> {
    let (number, language) = line.strip_prefix("# %% cell ")?.split_once(": ")?;
    number.parse::<usize>().is_ok().then(|| language.trim_end())
}

/// How many bytes of a line are Python, if the rest is IPython's.
fn python_before_magic(line: &str) -> Option<usize> {
    let kept = IPYTHON.captures(line.trim_end())?.iter().skip(1).flatten().next()?.end();
    line.is_char_boundary(kept + 1).then_some(kept)
}

impl Unfinished {
    fn read(&mut self, line: &str) {
        let mut rest = line.trim_end().as_bytes();
        self.has_backslash = false;
        while let Some(&byte) = rest.first() {
            let mut quotes = ["\"\"\"", "'''", "\"", "'"].into_iter();
            let quote = quotes.find(|quote| {
                rest.starts_with(quote.as_bytes()) && self.quote.is_none_or(|open| open == *quote)
            });
            match (byte, self.quote) {
                (b'\\', _) => self.has_backslash = rest.len() == 1,
                _ if quote.is_some() => self.quote = quote.xor(self.quote),
                (b'#', None) => break,
                (b'(' | b'[' | b'{', None) => self.brackets += 1,
                (b')' | b']' | b'}', None) => self.brackets = self.brackets.saturating_sub(1),
                _ => {}
            }
            let length = if byte == b'\\' { 2 } else { quote.map_or(1, str::len) };
            rest = rest.get(length..).unwrap_or_default();
        }
        self.quote = self.quote.filter(|quote| quote.len() > 1 || self.has_backslash);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_python_is_left_out() {
        let text = "# %% cell 1: markdown\nIt's (é\n# %% cell 2: python\n%load_ext a\nif a:\n  !ls 'b \\\n c\n\
                    d = !ls\nd?\npip install e\n%time f(1)\ng = ('%s'\n  % h)\n'''\n!i\n'''\n\
                    # %% cell 3: python\n%%bash\necho (\n# %% cell 4: python\n%%time\nawait j()\n";
        let code = code(text);
        assert_eq!(code.len(), text.len());
        let lines: Vec<_> = code.lines().map(str::trim_end).filter(|it| !it.is_empty()).collect();
        assert_eq!(
            lines.join("\n"),
            "0\nif a:\n  0\nd = 0\n0\n0\n0;    f(1)\ng = ('%s'\n  % h)\n'''\n!i\n'''\nawait j()"
        );
        for (line, python) in [
            ("%timeit -n 3 -r5 f(1)", "0; f(1)"),
            ("%%timeit a, b = f(1)", "0; a, b = f(1)"),
            ("%time a = !ls b c", "0"),
            ("d['k']: list = !ls b c", "d['k']: list = 0"),
            ("print('a = %s' % b)", "print('a = %s' % b)"),
            ("%run helpers.ipynb", ANY_NAME),
        ] {
            let cell = super::code(&format!("# %% cell 1: python\n{line}\n"));
            assert_eq!(base::text::one_line(&cell), python);
        }
        assert!(is_python(text) && !is_python("# %% cell 1: r\n") && !is_python("{}"));
    }
}
