//! Writes the [typed form](super::typed) as CUDA C.
//!
//! Every name is generated, so none can clash with C's, and each term is converted to its own type, so C's
//! promotions never apply. For `f32` values, `a * b + 1.0` becomes, in outline:
//!
//! ```text
//! v4 = (float)(v2_a * v3_b);
//! v5 = (float)(v4 + reinterpret<float>(0x3f800000));
//! ```
//!
//! This file writes the functions. `kernel`, `ufunc` and `gufunc` add the entry point that calls the root.

mod gufunc;
mod kernel;
mod terms;
mod types;
mod ufunc;

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use super::typed::{Block, Function, Line, Program, Statement, Term, TermNode};
use super::types::Type;
use crate::codegen::{check_source, is_identifier_char, join};
use crate::error::Result;

pub(crate) use gufunc::{TranslatedGufunc, translate_gufunc};
pub(crate) use kernel::{TranslatedKernel, translate_kernel};
pub(crate) use ufunc::{TranslatedUfunc, UfuncParameter, translate_ufunc};

/// On the CPU device, a function with more statements than this is not inlined.
const LONG_STATEMENTS: usize = 1024;

/// A loop of up to this many statements, with no loop in it, is cheap to unroll.
const SHORT_LOOP_STATEMENTS: usize = 128;

struct Writer<'a> {
    program: &'a Program,
    /// A kernel's thread ends at a fault. A ufunc gives zeros, since its thread must still write each
    /// element of the fused kernel's results: later kernels trust their bools and checked indices.
    is_kernel: bool,
    headers: BTreeSet<&'static str>,
    /// The C that declares the structs and the tables of constants.
    declarations: String,
    structs: HashMap<Type, String>,
    functions: String,
    /// The function that is being written.
    current: &'a Function,
}

impl<'a> Writer<'a> {
    /// Writes a program's tables and functions.
    fn new(program: &'a Program, is_kernel: bool) -> Self {
        let mut headers = program.headers.clone();
        headers.extend(["numbers", "report"]);
        let (declarations, structs, functions) = Default::default();
        let current = &program.functions[0];
        let mut writer =
            Self { program, is_kernel, headers, declarations, structs, functions, current };
        (0..program.tables.len()).for_each(|number| writer.declare_table(number));
        (0..program.functions.len()).for_each(|number| writer.function(number));
        writer
    }

    fn root(&self) -> &'a Function {
        &self.program.functions[self.program.functions.len() - 1]
    }

    fn root_parameters(&self) -> impl Iterator<Item = &'a Type> + use<'a> {
        self.root().variables[..self.root().parameter_count].iter().map(|variable| &variable.ty)
    }

    /// The C that calls a function. It names `report`, and in a ufunc `has_failed`.
    fn call(&self, number: usize, arguments: impl IntoIterator<Item = String>) -> String {
        let list = join(arguments.into_iter().map(|argument| format!(", {argument}")), "");
        let has_failed = if self.is_kernel { "" } else { ", has_failed" };
        format!("{}(report{has_failed}{list})", self.function_name(number))
    }

    fn call_root(&self, arguments: impl IntoIterator<Item = String>) -> String {
        self.call(self.program.functions.len() - 1, arguments)
    }

    /// The whole text: its `#include`s, then `@`, then its code and the entry point. `include_rust` splits
    /// it at the `@`, to put the code in a namespace.
    fn finish(&self, entry: &str) -> Result<String> {
        let headers =
            join(self.headers.iter().map(|name| format!("#include <rust/{name}.cuh>\n")), "");
        let code = format!("{headers}@{}{}{entry}", self.declarations, self.functions);
        check_source("its translation", &code).map(|()| code)
    }

    fn function_name(&self, number: usize) -> String {
        format!("f{number}_{}", c_identifier(self.program.functions[number].name))
    }

    fn variable_name(&self, number: usize) -> String {
        match self.current.variables[number].name {
            "" => format!("v{number}"),
            name => format!("v{number}_{}", c_identifier(name)),
        }
    }

    fn line(&mut self, line: Line, depth: usize, text: impl std::fmt::Display) {
        if self.current.wants_lines {
            self.functions += &line_directive(line);
        }
        writeln!(self.functions, "{}{text}", "  ".repeat(depth)).expect("a String takes any text");
    }

    fn function(&mut self, number: usize) {
        let function = &self.program.functions[number];
        self.current = function;
        let mut declared = Vec::new();
        for (k, variable) in function.variables.iter().enumerate() {
            let space = if variable.is_shared { "alignas(16) __shared__ " } else { "" };
            declared.push(format!(
                "{space}{} {}",
                self.c_type(&variable.ty),
                self.variable_name(k)
            ));
        }
        let locals = declared.split_off(function.parameter_count);
        let parameters = join(declared.iter().map(|parameter| format!(", {parameter}")), "");
        let is_long = function.weight.statements > LONG_STATEMENTS;
        let qualifier = if is_long { "CUPRIC_LONG" } else { "CUPRIC_INLINE" };
        let has_failed = if self.is_kernel { "" } else { ", bool& has_failed" };
        let (result, name) = (self.c_type(&function.result), self.function_name(number));
        let heading =
            format!("{qualifier} {result} {name}(Report report{has_failed}{parameters}) {{");
        self.line(function.line, 0, heading);
        locals.chunks(8).for_each(|some| self.line(function.line, 1, some.join("; ") + ";"));
        self.block(&function.body, 1);
        let returned = function.returned.as_ref().map_or("{}".into(), |term| self.term(term));
        let last_line = function.body.last().map_or(function.line, |(line, _)| *line);
        self.line(last_line, 1, format!("return {returned};"));
        self.functions += "}\n\n";
    }

    fn block(&mut self, block: &Block, depth: usize) {
        block.iter().for_each(|(line, statement)| self.statement(statement, *line, depth));
    }

    /// The statements in a block and in all that it runs, unless one is a loop.
    fn length(&self, block: &Block) -> Option<usize> {
        let each = block.iter().map(|(_, statement)| match statement {
            Statement::Loop(_) => None,
            Statement::Call { function, .. } => {
                Some(self.program.functions[*function].weight.statements)
            }
            other => {
                other.blocks().into_iter().map(|inner| self.length(inner)).chain([Some(1)]).sum()
            }
        });
        each.sum()
    }

    fn braced(&mut self, heading: &str, block: &Block, line: Line, depth: usize) {
        self.line(line, depth, format!("{heading}{{"));
        self.block(block, depth + 1);
        self.line(line, depth, "}");
    }

    fn statement(&mut self, statement: &Statement, line: Line, depth: usize) {
        let text = match statement {
            Statement::Assign(place, value) => {
                format!("{} = {};", self.term(place), self.term(value))
            }
            Statement::Set(variable, value) => {
                let is_widened = self.current.variables[*variable].ty.target() != value.ty.target();
                let value = if is_widened {
                    format!("as_slice({})", self.term(value))
                } else {
                    self.term(value)
                };
                format!("{} = {value};", self.variable_name(*variable))
            }
            Statement::Run(term) => {
                let TermNode::BuiltIn(template, arguments) = &*term.node else {
                    unreachable!("it is a row")
                };
                self.filled(template, arguments, &term.ty) + ";"
            }
            Statement::Call { function, arguments, result } => {
                let arguments = self.terms(arguments);
                let kept =
                    result.map_or(String::new(), |variable| self.variable_name(variable) + " = ");
                let stops = self.program.functions[*function].weight.can_fault && !self.is_kernel;
                let stop = if stops { " if (has_failed) return {};" } else { "" };
                format!("{kept}{};{stop}", self.call(*function, arguments))
            }
            Statement::If(test, then, otherwise) => {
                let heading = format!("if ({}) ", self.term(test));
                self.braced(&heading, then, line, depth);
                if !otherwise.is_empty() {
                    self.braced("else ", otherwise, line, depth);
                }
                return;
            }
            Statement::Loop(block) => {
                let is_short = self.length(block).is_some_and(|len| len <= SHORT_LOOP_STATEMENTS);
                let heading = if is_short { "CUPRIC_SHORT_LOOP for (;;) " } else { "for (;;) " };
                return self.braced(heading, block, line, depth);
            }
            Statement::Labelled(label, block) => {
                self.block(block, depth);
                format!("after{label}:;")
            }
            Statement::Leave(label) => format!("goto after{label};"),
            Statement::Report { site, is_fault, values } => self.report(*site, *is_fault, values),
        };
        self.line(line, depth, text);
    }

    fn report(&mut self, site: u64, is_fault: bool, values: &[Term]) -> String {
        let values = join(self.terms(values).iter().map(|value| format!(", {value}")), "");
        let arguments = format!("report, {site:#x}ull{values}");
        match (is_fault, self.is_kernel) {
            (false, _) => format!("print({arguments});"),
            (true, true) => format!("fail({arguments});"),
            (true, false) => format!("note_fault({arguments}); has_failed = true; return {{}};"),
        }
    }
}

fn line_directive((file, line): Line) -> String {
    let file = file.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, "?");
    format!("#line {line} \"{file}\"\n")
}

/// A Rust name, reduced to the characters that a C identifier can have after a prefix.
fn c_identifier(name: &str) -> String {
    name.trim_start_matches("r#").replace(|c| !is_identifier_char(c), "_")
}
