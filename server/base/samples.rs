//! Seeded inputs for property tests: texts as people save them, edits to them, and damage.

use std::fmt::Debug;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

pub const BOM: &str = "\u{feff}";
pub const ENDINGS: &[&str] = &["\n", "\r\n", "\r"];

/// Few, so that they repeat. Some pass for the syntax of a patch once they have a mark.
const LINES: &[&str] = &[
    "",
    "",
    "a",
    "a",
    "a ",
    "b",
    "}",
    "  ",
    "if a:",
    "    f(a)",
    "\tf(a)\t",
    "f(a) + f(a)",
    "café = 'e\u{301}'",
    "\u{a0}s = \"😀𝒳\"",
    "名前\u{2028}b",
    "a\rb",
    "\u{feff}c",
    "- ",
    "-- a/x",
    "++ b/x",
    "@@ -1 +1 @@",
    "\\ No newline at end of file",
    "diff --git a/x b/x",
    "*** End Patch",
];

/// Checks the inputs of the first `rounds` seeds, times `PROPERTY_SCALE` if that is set. It goes on
/// after a failure, to report the shortest of several.
#[track_caller]
pub fn check<T: Debug>(rounds: u64, make: impl Fn(&mut Rng) -> T, property: impl Fn(&T)) {
    let scale = std::env::var("PROPERTY_SCALE")
        .map_or(1, |it| it.parse().expect("PROPERTY_SCALE is a whole number"));
    let failures = (0..rounds * scale).filter_map(|seed| {
        let input = make(&mut Rng::with_seed(seed));
        let panic = catch_unwind(AssertUnwindSafe(|| property(&input))).err()?;
        let cause = panic.downcast_ref::<String>().map(String::as_str);
        let cause = cause.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Some(format!("seed {seed} fails on {input:?}\n{cause}"))
    });
    if let Some(shortest) = failures.take(20).min_by_key(String::len) {
        panic!("{shortest}");
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn lines(rng: &mut Rng) -> Vec<&'static str> {
    let most = pick(rng, &[2, 6, 24]);
    (0..rng.usize(..=most)).map(|_| pick(rng, LINES)).collect()
}

/// Lines that are the same lines whichever ending joins them.
pub fn plain_lines(rng: &mut Rng) -> Vec<&'static str> {
    lines(rng).into_iter().filter(|line| !line.contains(['\r', '\u{feff}'])).collect()
}

/// With a few lines added, removed or replaced.
pub fn edited(rng: &mut Rng, lines: &[&'static str]) -> Vec<&'static str> {
    let mut lines = lines.to_vec();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=lines.len());
        let end = lines.len().min(start + rng.usize(..3));
        lines.splice(start..end, (0..rng.usize(..3)).map(|_| pick(rng, LINES)));
    }
    lines
}

/// One kind of ending, or a mixture.
pub fn endings(rng: &mut Rng) -> &'static [&'static str] {
    pick(rng, &[&ENDINGS[..1], &ENDINGS[1..2], &ENDINGS[2..], &ENDINGS[..2], ENDINGS])
}

/// A file's content, after any byte order mark. The last line may lack its ending.
pub fn join(rng: &mut Rng, lines: &[&str], endings: &[&str]) -> String {
    let mut parts: Vec<_> = lines.iter().flat_map(|line| [*line, pick(rng, endings)]).collect();
    if rng.usize(..3) == 0 {
        parts.pop();
    }
    let content = parts.concat();
    // At the start it would be the file's own mark.
    if content.starts_with(BOM) { format!("a{content}") } else { content }
}

pub fn text(rng: &mut Rng) -> String {
    let (lines, endings) = (lines(rng), endings(rng));
    join(rng, &lines, endings)
}

/// A text before and after an edit.
pub fn versions(rng: &mut Rng, endings: &[&str]) -> [String; 2] {
    let before = lines(rng);
    let after = edited(rng, &before);
    [before, after].map(|lines| join(rng, &lines, endings))
}

/// The same with any endings, and sometimes a byte order mark.
pub fn files(rng: &mut Rng) -> [String; 2] {
    let (mark, endings) = (pick(rng, &["", "", BOM]), endings(rng));
    versions(rng, endings).map(|content| format!("{mark}{content}"))
}

pub fn name(rng: &mut Rng) -> &'static str {
    pick(rng, &["f", "a/b.py", "b/a b/c d", "café 😀", "say \"hi\"", "tab\there", "a\\b"])
}

/// Whole characters of `text`, or none.
pub fn range(rng: &mut Rng, text: &str) -> Range<usize> {
    let start = rng.usize(..=text.len());
    let end = start + rng.usize(..40);
    text.floor_char_boundary(start)..text.floor_char_boundary(end)
}

/// Cut, spliced with `other`, repeated, or with huge numbers and bad bytes put in.
pub fn damaged(rng: &mut Rng, sample: &[u8], other: &[u8]) -> Vec<u8> {
    const NUMBERS: &[&str] =
        &["0", "-1", "4294967295", "18446744073709551615", "18446744073709551616", "1e999"];
    const BYTES: &[u8] = b"\0\xff\xc3\xf0\r\n\t \"\\{}[]:,@+-*/";
    let piece = |rng: &mut Rng, bytes: &[u8]| {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + rng.usize(..40));
        let line_start = |at: usize| bytes[..at].iter().rposition(|it| *it == b'\n');
        let [first, last] = [start, end].map(|at| line_start(at).map_or(0, |at| at + 1));
        if rng.bool() { start..end } else { first..last }
    };
    let mut bytes = sample.to_vec();
    for _ in 0..rng.usize(1..4) {
        let Range { start, end } = piece(rng, &bytes);
        let (range, new) = match rng.usize(..7) {
            0 => (start..bytes.len(), Vec::new()),
            1 => (start..end, Vec::new()),
            2 => (start..end, other[piece(rng, other)].to_vec()),
            3 => (start..end, bytes[start..end].repeat(pick(rng, &[2, 2, 30]))),
            4 => (start..start, vec![pick(rng, BYTES)]),
            5 => (start..start, pick(rng, LINES).into()),
            _ => {
                let start =
                    start + bytes[start..].iter().take_while(|it| !it.is_ascii_digit()).count();
                let digits = bytes[start..].iter().take_while(|it| it.is_ascii_digit()).count();
                (start..start + digits, pick(rng, NUMBERS).into())
            }
        };
        bytes.splice(range, new);
    }
    bytes
}

pub fn damaged_text(rng: &mut Rng, sample: &str, other: &str) -> String {
    String::from_utf8_lossy(&damaged(rng, sample.as_bytes(), other.as_bytes())).into_owned()
}
