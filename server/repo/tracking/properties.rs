use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;

use super::RangeTracker;
use base::finding::Span;
use base::path::RepoPath;
use base::samples::{self, ENDINGS, check, pick};
use base::text::Text;

const FLAGGED: &str = "bad(é, \"😀\")";

fn follow(before: &str, range: Range<usize>, after: &str) -> Option<Range<usize>> {
    let site = Span { path: RepoPath::new("f").unwrap(), text: Arc::new(Text::new(before)), range };
    RangeTracker::new(Arc::new(Text::new(after))).site(&site).map(|site| site.range)
}

fn flagged(content: &str) -> Option<Range<usize>> {
    content.find(FLAGGED).map(|start| start..start + FLAGGED.len())
}

/// The flagged line becomes one of `lines`, amid other edits and a change of endings.
fn rewritten(rng: &mut Rng, lines: &[&str]) -> [String; 2] {
    let old = [samples::plain_lines(rng), samples::plain_lines(rng)];
    let mut new = old.each_ref().map(|lines| samples::edited(rng, lines));
    for lines in &mut new {
        lines.retain(|line| !line.contains('\r'));
    }
    [(old, FLAGGED), (new, pick(rng, lines))].map(|([above, below], line)| {
        let endings = pick(rng, &[&ENDINGS[..1], &ENDINGS[1..2], &ENDINGS[2..], &ENDINGS[..2]]);
        samples::join(rng, &[above, vec![line], below].concat(), endings)
    })
}

#[test]
fn code_that_stays_is_found_whatever_happens_around_it() {
    let indented = format!("\t{FLAGGED}  ");
    check(
        2_000,
        |rng| rewritten(rng, &[FLAGGED, &indented]),
        |[before, after]| {
            assert_eq!(follow(before, flagged(before).unwrap(), after), flagged(after));
        },
    );
}

#[test]
fn code_that_is_rewritten_is_gone() {
    let longer = format!("not_{FLAGGED}");
    check(
        1_000,
        |rng| rewritten(rng, &["", "bad(e, \"😀\")", &longer]),
        |[before, after]| assert_eq!(follow(before, flagged(before).unwrap(), after), None),
    );
}

#[test]
fn new_endings_leave_a_site_on_its_own_one_of_equal_lines() {
    let make = |rng: &mut Rng| {
        let lines = [samples::plain_lines(rng), vec!["a"]].concat();
        let chosen = rng.usize(..lines.len());
        let chosen = (chosen..lines.len()).find(|it| !lines[*it].is_empty()).unwrap();
        [(); 2].map(|()| {
            let ending = pick(rng, ENDINGS);
            let start = lines[..chosen].iter().map(|line| line.len() + ending.len()).sum::<usize>();
            (samples::join(rng, &lines, &[ending]), start..start + lines[chosen].len())
        })
    };
    check(1_000, make, |[(before, range), (after, expected)]| {
        assert_eq!(follow(before, range.clone(), after).as_ref(), Some(expected));
    });
}

#[test]
fn a_site_never_lands_on_other_code() {
    let make = |rng: &mut Rng| {
        let endings = samples::endings(rng);
        let [before, after] = samples::versions(rng, endings);
        (samples::range(rng, &before), before, after)
    };
    check(4_000, make, |(range, before, after)| {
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
            assert!(old.chars().all(|wanted| rest.any(|it| it == wanted)), "{new:?}");
        } else {
            assert_eq!(new, old);
        }
    });
}
