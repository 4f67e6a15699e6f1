//! Users' elementwise functions, as C functions that a fused kernel calls.

use super::{Source, c_strings, emit};
use crate::ir::Function;

pub(super) fn namespace(number: usize) -> String {
    format!("cupric_function{number}")
}

/// Defines `cupric_call`, which takes the inputs and returns a struct of the outputs. Functions
/// fused into one kernel see none of each other's names or macros.
pub(super) fn define(source: &mut Source, function: &Function, number: usize) {
    match function {
        Function::C(function) => c_strings::define(source, function, &namespace(number)),
        Function::Rust(function) => {
            let name = namespace(number);
            include_rust(source, &name, &function.code);
            emit!(source, "namespace {name} = cupric::rust::{name};");
            let new = function.options.iter().filter(|option| !source.options.contains(option));
            source.options.extend(new.cloned().collect::<Vec<_>>());
        }
    }
}

/// Adds code that was translated from Rust to a source, in a namespace of `cupric::rust`. The
/// `#include` lines of `code` come first and end at an `@`, since they must stay outside it.
pub(crate) fn include_rust(source: &mut Source, namespace: &str, code: &str) {
    let (headers, code) = code.split_once('@').unwrap_or(("", code));
    emit!(source, "{headers}\nnamespace cupric::rust::{namespace} {{\n{code}}}");
    source.resume_lines();
}
