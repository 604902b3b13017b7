//! What a function takes, what a call passes, and whether the two fit.

use std::ops::Range;

use crate::{Language, LanguageFeature};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub positional: Vec<Parameter>,
    pub keyword_only: Vec<Parameter>,
    pub takes_more: bool,
    pub takes_any_keyword: bool,
    /// It declares its object, which a call on the class must pass first.
    pub takes_self: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub is_required: bool,
}

#[derive(Clone, Debug, Default)]
pub struct CallShape {
    /// Of its arguments.
    pub range: Range<usize>,
    pub positional: usize,
    pub keywords: Vec<String>,
    /// Some arguments come from a collection, so their number is unknown.
    pub spreads: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallMismatch {
    TooMany { given: usize, most: usize },
    Lacks(String),
    UnknownKeyword(String),
    GivenTwice(String),
}

impl Signature {
    /// The first reason why the call does not fit. `is_bound` says that it is made on an object.
    pub fn misfit(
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
        let filled = self.positional.iter().filter(|it| it.is_required || !as_hash);
        let mut unfilled = filled.skip(given).chain(&self.keyword_only);
        let lacking = unfilled.find(|it| it.is_required && !keywords.contains(&it.name));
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
