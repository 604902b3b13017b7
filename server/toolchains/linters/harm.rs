//! How serious a diagnostic is, by the harm that it shows and not by the level that its tool gives.
//!
//! Most of what a type checker reports would fail when run, so its other rules are listed. Most of
//! what a linter reports would not, so its rules that would are listed. Rules go by their own
//! names, whichever command reports them.

use super::formats::AnalyzerDiagnostic;
use base::finding::Severity;

/// The starts of the type checkers' rules about unused or redundant code, style, and types that are
/// only missing.
const UNTIDY: [&str; 3] = [
    // tsc
    "TS2578 TS4111 TS4114 TS4115 TS4116 TS6133 TS6138 TS619 TS6205 TS70 TS9",
    // mypy
    "annotation-unchecked comparison-overlap deprecated explicit-any explicit-override ignore-without-code \
     import-untyped mutable-override no-any- no-untyped- possibly-undefined redundant- truthy- type-arg \
     unimported-reveal unreachable unused-ignore untyped-decorator var-annotated",
    // pyright
    "reportCallInDefault reportConstantRedefinition reportDeprecated reportDuplicateImport reportImplicit \
     reportImportCycles reportIncompleteStub reportInvalidStringEscape reportInvalidStub reportInvalidTypeVarUse \
     reportMissingModuleSource reportMissingParameterType reportMissingSuperCall reportMissingType \
     reportPossiblyUnbound reportPrivate reportSelfCls reportShadowed reportTypeComment reportUninitialized \
     reportUnknown reportUnnecessary reportUnreachable reportUntyped reportUnusedC reportUnusedE \
     reportUnusedFunction reportUnusedImport reportUnusedVariable reportWildcard",
];
/// The rules among those that do show a fault.
const NOT_UNTIDY: [&str; 1] = ["reportUnusedCoroutine"];

/// The rules for an undefined name, a wrong type, or code that fails whenever it runs.
const FAILING: [&str; 6] = [
    // ruff and flake8
    "E999 F501 F502 F503 F505 F506 F507 F508 F509 F521 F524 F525 F701 F702 F704 F706 F707 F821 F822 F823 \
     PLE0115 PLE0117 PLE0118 PLE1142 PLE1300 PLE1307",
    // pylint
    "E0001 E0601 E0602 E0603 E1102 E1120 E1121 E1123",
    // ESLint
    "constructor-super import/named no-const-assign no-import-assign no-new-native-nonconstructor no-obj-calls \
     no-this-before-super no-undef react/jsx-no-undef",
    // Biome
    "correctness/noConstAssign correctness/noGlobalObjectCalls correctness/noInvalidBuiltinInstantiation \
     correctness/noInvalidConstructorSuper correctness/noUndeclaredVariables correctness/noUnreachableSuper \
     suspicious/noImportAssign",
    // PHPStan
    "argument.type arguments.count assign.propertyType binaryOp.invalid class.notFound classConstant.notFound \
     constant.notFound function.notFound interface.notFound method.nonObject method.notFound property.nonObject \
     property.notFound return.missing return.type staticMethod.notFound trait.notFound variable.undefined",
    // mypy, as a custom analyzer
    "arg-type assignment attr-defined call-arg call-overload name-defined operator return-value union-attr",
];
/// How tools without names for their rules begin to report an undefined name.
const UNDEFINED: [&str; 3] = ["undefined name", "undefined variable", "undefined: "];

/// The severity of what a type checker calls an error.
pub fn of_type_checker(rule: &str) -> Severity {
    let is_untidy =
        words(&UNTIDY).any(|start| rule.starts_with(start)) && !NOT_UNTIDY.contains(&rule);
    if is_untidy { Severity::Warning } else { Severity::Critical }
}

/// The diagnostic's severity, raised if it is a warning that shows that the code fails. What a
/// project has turned down to a hint stays one.
pub fn of(diagnostic: &AnalyzerDiagnostic) -> Severity {
    let AnalyzerDiagnostic { rule, message, severity, .. } = diagnostic;
    let message = message.to_lowercase();
    let fails = words(&FAILING).any(|failing| failing == rule)
        || (rule.is_empty() && UNDEFINED.iter().any(|start| message.starts_with(start)));
    // PHPStan has one rule for what is undefined and for what may be.
    let is_certain = !message.contains("might not be defined");
    if fails && is_certain && *severity == Severity::Warning {
        Severity::Critical
    } else {
        *severity
    }
}

fn words(lists: &[&'static str]) -> impl Iterator<Item = &'static str> {
    lists.iter().flat_map(|list| list.split_whitespace())
}
