//! Inputs for property tests: texts as people save them, edits to them, and damage.
//!
//! Each `properties.rs` gives [`check`] a `proptest` strategy that is built from these. A choice
//! that depends on another input, such as a place in a text, is a value of its own ([`Part`],
//! [`Joiner`], [`LineEdits`], [`Damage`]) that is applied afterwards, so that both can shrink.
//!
//! This crate is only ever a dev-dependency.

mod damage;
mod texts;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestRunner};

pub use self::damage::{Damage, damage};
pub use self::texts::{
    BOM, ENDINGS, Joiner, LineEdits, Part, byte_order_mark, endings, file_name, files, joiner,
    line_edits, lines, part, plain_lines, text, unambiguous_endings, versions,
};

/// Checks a property on `cases` inputs, times `PROPERTY_SCALE` if that is set, and panics with the
/// smallest input that fails. The inputs are the same on each run, unless `PROPTEST_RNG_SEED` is
/// set.
#[track_caller]
pub fn check<S: Strategy>(cases: u32, inputs: S, property: impl Fn(&S::Value)) {
    let scale: u32 = std::env::var("PROPERTY_SCALE")
        .map_or(1, |scale| scale.parse().expect("PROPERTY_SCALE is a whole number"));
    let mut config = Config {
        cases: cases * scale,
        failure_persistence: None,
        // The default is far slower in a build that is not optimised.
        rng_algorithm: RngAlgorithm::XorShift,
        ..Config::default()
    };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let result = TestRunner::new(config).run(&inputs, |input| {
        property(&input);
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{failure}");
    }
}
