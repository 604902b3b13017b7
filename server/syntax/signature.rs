//! What a function takes, what a call passes, and whether the two fit.

use std::ops::Range;

use crate::{Language, LanguageFeature};

/// The parameters of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// The parameters that can be passed by position, in order.
    pub positional: Vec<Parameter>,
    /// The parameters that must be passed by name.
    pub keyword_only: Vec<Parameter>,
    /// Whether it takes any number of further positional arguments.
    pub takes_more: bool,
    /// Whether it takes named arguments that it does not declare.
    pub takes_any_keyword: bool,
    /// Whether it declares its object, which a call on the class must pass first.
    pub takes_self: bool,
}

/// One parameter of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its name, or the first line of a destructuring pattern.
    pub name: String,
    /// Whether a call must pass it.
    pub is_required: bool,
}

/// The number and names of a call's arguments.
#[derive(Clone, Debug, Default)]
pub struct CallShape {
    /// Where the arguments are written.
    pub range: Range<usize>,
    /// How many are passed by position.
    pub positional: usize,
    /// The names of those that are passed by name.
    pub keywords: Vec<String>,
    /// Whether some arguments come from a collection, so that their number is unknown.
    pub spreads: bool,
}

/// Why a call does not fit a signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallMismatch {
    /// It passes too many positional arguments.
    TooMany {
        /// How many it passes.
        given: usize,
        /// How many the function takes.
        most: usize,
    },
    /// It leaves out this required parameter.
    Lacks(String),
    /// It names a parameter that the function lacks.
    UnknownKeyword(String),
    /// It passes this parameter both by position and by name.
    GivenTwice(String),
}

impl Signature {
    /// The first reason why the call does not fit. `is_bound` says that it is made on an object.
    pub fn mismatch(
        &self,
        language: &Language,
        call: &CallShape,
        is_bound: bool,
    ) -> Option<CallMismatch> {
        let as_hash = language.has(LanguageFeature::KeywordsAsHash);
        let mut given = call.positional.saturating_sub(usize::from(self.takes_self && !is_bound));
        let mut keywords = call.keywords.as_slice();
        if as_hash && self.keyword_only.is_empty() && !self.takes_any_keyword {
            given += usize::from(!std::mem::take(&mut keywords).is_empty());
        }
        let nameable = if as_hash { &[][..] } else { &self.positional };
        for keyword in keywords {
            let is_named = |parameter: &Parameter| parameter.name == *keyword;
            // A variadic parameter collects named arguments where no other kind of parameter does.
            let is_collected = self.takes_any_keyword
                || (self.takes_more && language.has(LanguageFeature::SurplusArguments));
            match nameable.iter().position(is_named) {
                Some(place) if place < given && !self.takes_any_keyword => {
                    return Some(CallMismatch::GivenTwice(keyword.clone()));
                }
                None if !is_collected && !self.keyword_only.iter().any(is_named) => {
                    return Some(CallMismatch::UnknownKeyword(keyword.clone()));
                }
                _ => {}
            }
        }
        if given > self.positional.len() && !self.takes_more {
            return Some(CallMismatch::TooMany { given, most: self.positional.len() });
        }
        // Where optional parameters may come first, the required ones are filled before them.
        let filled = self.positional.iter().filter(|parameter| parameter.is_required || !as_hash);
        let mut unfilled = filled.skip(given).chain(&self.keyword_only);
        let lacking =
            unfilled.find(|parameter| parameter.is_required && !keywords.contains(&parameter.name));
        lacking
            .filter(|_| !call.spreads)
            .map(|parameter| CallMismatch::Lacks(parameter.name.clone()))
    }

    /// Whether the same calls fit both, leaving aside the names that none can use.
    pub fn takes_the_same(&self, other: &Self, has_keywords: bool) -> bool {
        let nameless = |signature: &Self| {
            let mut signature = signature.clone();
            signature.positional.iter_mut().for_each(|parameter| parameter.name.clear());
            signature
        };
        self == other || (!has_keywords && nameless(self) == nameless(other))
    }
}
