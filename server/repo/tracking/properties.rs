//! Property tests of following a range of code through edits.

use std::ops::Range;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::RangeTracker;
use base::finding::Span;
use base::path::RepoPath;
use base::text::Text;
use strategies::{ENDINGS, check};

const FLAGGED: &str = "bad(é, \"😀\")";

fn follow(before: &str, range: Range<usize>, after: &str) -> Option<Range<usize>> {
    let site = Span { path: RepoPath::new("f").unwrap(), text: Arc::new(Text::new(before)), range };
    RangeTracker::new(Arc::new(Text::new(after))).site(&site).map(|site| site.range)
}

fn flagged(content: &str) -> Option<Range<usize>> {
    content.find(FLAGGED).map(|start| start..start + FLAGGED.len())
}

/// Lines before and after an edit.
fn edited_lines() -> impl Strategy<Value = [Vec<&'static str>; 2]> {
    (strategies::plain_lines(), strategies::line_edits()).prop_map(|(old, edits)| {
        let mut new = edits.apply(&old);
        new.retain(|line| !line.contains('\r'));
        [old, new]
    })
}

/// The flagged line becomes one of `lines`, amid other edits and a change of endings.
fn rewritten(lines: Vec<String>) -> impl Strategy<Value = [String; 2]> {
    let style = || (strategies::unambiguous_endings(), strategies::joiner());
    (edited_lines(), select(lines), edited_lines(), [style(), style()]).prop_map(
        |(above, new_line, below, styles)| {
            let version = |side: usize, line: &str| {
                let (endings, joiner) = &styles[side];
                joiner.join(&[&above[side][..], &[line], &below[side]].concat(), endings)
            };
            [version(0, FLAGGED), version(1, &new_line)]
        },
    )
}

#[test]
fn code_that_stays_is_found_whatever_happens_around_it() {
    let lines = vec![FLAGGED.to_owned(), format!("\t{FLAGGED}  ")];
    check(2_000, rewritten(lines), |[before, after]| {
        assert_eq!(follow(before, flagged(before).unwrap(), after), flagged(after));
    });
}

#[test]
fn code_that_is_rewritten_is_gone() {
    let lines = vec![String::new(), "bad(e, \"😀\")".to_owned(), format!("not_{FLAGGED}")];
    check(1_000, rewritten(lines), |[before, after]| {
        assert_eq!(follow(before, flagged(before).unwrap(), after), None);
    });
}

#[test]
fn new_endings_leave_a_site_on_its_own_one_of_equal_lines() {
    let style = || (select(ENDINGS), strategies::joiner());
    let inputs = (strategies::plain_lines(), any::<Index>(), [style(), style()]);
    let inputs = inputs.prop_map(|(mut lines, from, styles)| {
        lines.push("a");
        let chosen =
            (from.index(lines.len())..lines.len()).find(|at| !lines[*at].is_empty()).unwrap();
        styles.map(|(ending, joiner)| {
            let start = joiner.terminate(&lines[..chosen], &[ending]).len();
            (joiner.join(&lines, &[ending]), start..start + lines[chosen].len())
        })
    });
    check(1_000, inputs, |[(before, range), (after, expected)]| {
        assert_eq!(follow(before, range.clone(), after).as_ref(), Some(expected));
    });
}

#[test]
fn a_site_never_lands_on_other_code() {
    let inputs = (strategies::versions(strategies::endings()), strategies::part())
        .prop_map(|([before, after], part)| (part.of(&before), before, after));
    check(4_000, inputs, |(range, before, after)| {
        let code = |text: &str| text.split_whitespace().collect::<String>();
        let old = code(&before[range.clone()]);
        if old.is_empty() {
            return;
        }
        let Some(found) = follow(before, range.clone(), after) else { return };
        let new = code(&after[found]);
        if before[range.clone()].contains(['\n', '\r']) {
            // Lines may have been typed in between.
            let mut rest = new.chars();
            assert!(old.chars().all(|wanted| rest.any(|next| next == wanted)), "{new:?}");
        } else {
            assert_eq!(new, old);
        }
    });
}
