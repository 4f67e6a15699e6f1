//! The strings of an `ElementwiseKernel` or a `ReductionKernel`, as a function that a fused kernel
//! calls, or as a kernel with a loop of its own.

use super::raw::as_directive;
use super::{Source, directives, emit, join, option_value, split_identifier};
use crate::ir::{CFunction, FunctionText, Parameter, Passing};

/// The threads of a block of a [`loop_source`] kernel. Code that combines a block's results after
/// the loop relies on this number, which is CuPy's.
pub(crate) const BLOCK_SIZE: usize = 128;

/// Headers that put these names in the global namespace would otherwise hide ours.
const VISIBLE_NAMES: &str = "using cupric::bfloat16; using cupric::complex; using cupric::float16;";
/// A preamble's overloads of these would otherwise hide the built-in ones.
const OVERLOADED_NAMES: &str =
    "CUPRIC_USING_MATH using ::atomicAdd; using ::atomicMin; using ::atomicMax;";

/// Whether an option must go to the compiler, where it applies to all the code of a kernel.
pub(crate) fn changes_machine_code(option: &str) -> bool {
    // The templates need C++17, which accepts what was written for these.
    let standard = option_value(option, "-std", "--std");
    as_directive(option).is_none()
        && !matches!(standard, Some("c++03" | "c++11" | "c++14" | "c++17"))
}

/// Defines `cupric_call` in a namespace. It takes the inputs, and returns a struct of the outputs.
pub(super) fn define(source: &mut Source, function: &CFunction, namespace: &str) {
    let CFunction { text, inputs, outputs, .. } = function;
    let macros = open_namespace(source, function, namespace);

    let mut parameters = Vec::new();
    let mut arguments = Vec::new();
    for (k, input) in inputs.iter().enumerate() {
        let (passed, argument) = receive(input, &format!("in{k}"));
        parameters.extend(passed);
        arguments.push(argument);
    }
    let mut first_values = Vec::new();
    let mut fields = Vec::new();
    for (k, output) in outputs.iter().enumerate() {
        let c_type = output.dtype.c_name();
        if function.updates {
            parameters.push(format!("{c_type} first{k}"));
            first_values.push(format!("first{k}"));
        }
        fields.push(format!("{} out{k};", stored_type(output)));
        arguments.push(format!("outputs.out{k}"));
    }

    let named_inputs = inputs.iter().map(|input| format!("{} {}", seen_type(input), input.name));
    let named_outputs = outputs.iter().map(|out| format!("{}& {}", stored_type(out), out.name));
    let named = join(named_inputs.chain(named_outputs), ", ");
    emit!(source, "CUPRIC_INLINE void cupric_body({named}) {{ {{");
    quote_statements(source, text, "loop_prep", &text.loop_prep);
    // In CuPy the body is a loop's, so `continue` ends it.
    emit!(source, "do {{");
    quote_statements(source, text, "body", &text.body);
    emit!(source, "}} while (0);");
    quote_statements(source, text, "after_loop", &text.after_loop);
    emit!(source, "}} }}");
    for name in macros {
        emit!(source, "#undef {name}");
    }
    emit!(source, "struct CupricOutputs {{ {} }};", join(fields, " "));
    emit!(source, "CUPRIC_INLINE CupricOutputs cupric_call({}) {{", parameters.join(", "));
    emit!(source, "  CupricOutputs outputs = {{{}}};", first_values.join(", "));
    emit!(source, "  cupric_body({});\n  return outputs;\n}}\n}}", arguments.join(", "));
}

/// A kernel that runs the body once for each element. It takes a `RawArray` for each array, a
/// number for each scalar, and last an `Indexer` with `rank` axes.
pub(crate) fn loop_source(function: &CFunction, rank: usize) -> Source {
    let CFunction { text, inputs, outputs, .. } = function;
    let (namespace, name) = ("cupric_function", format!("cupric_{}_loop", text.name));
    let mut source = Source { kernels: vec![format!("{namespace}::{name}")], ..Source::default() };

    let mut parameters = Vec::new();
    let mut elements = Vec::new();
    let all = inputs.iter().map(|it| (it, "const ")).chain(outputs.iter().map(|it| (it, "")));
    for (Parameter { name, dtype, passing }, constness) in all {
        let c_type = dtype.c_name();
        parameters.push(match *passing {
            Passing::Raw { rank } => {
                format!("cupric::RawArray<{constness}{c_type}, {rank}> {name}")
            }
            Passing::Element { rank, is_row_major } => {
                let reference = if constness.is_empty() { "&" } else { "" };
                let index = if is_row_major { "i" } else { "_ind.get()" };
                elements.push(format!("{c_type}{reference} {name} = _raw_{name}[{index}];"));
                format!("cupric::RawArray<{constness}{c_type}, {rank}, {is_row_major}> _raw_{name}")
            }
            _ => format!("{c_type} {name}"),
        });
    }
    parameters.push(format!("cupric::Indexer<{rank}> _ind"));

    open_namespace(&mut source, function, namespace);
    emit!(source, "__global__ void {name}({}) {{ {{", parameters.join(", "));
    quote_statements(&mut source, text, "loop_prep", &text.loop_prep);
    emit!(
        source,
        "for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < _ind.size(); \
         i += (long long)gridDim.x * blockDim.x) {{\n_ind.set(i);\n{}\n{{",
        elements.join("\n")
    );
    quote_statements(&mut source, text, "body", &text.body);
    emit!(source, "}} }}");
    quote_statements(&mut source, text, "after_loop", &text.after_loop);
    emit!(source, "}} }}\n}}");
    source
}

/// The parameters through which `cupric_call` takes an input, and the expression that makes of them
/// what the body sees.
fn receive(input: &Parameter, first: &str) -> (Vec<String>, String) {
    let c_type = stored_type(input);
    let (first_type, function, rank) = match input.passing {
        Passing::Raw { rank } => (format!("const {c_type}*"), "cupric::row_major_array", rank),
        Passing::Indexer { rank } => (c_type, "cupric::indexer_at", rank),
        Passing::Total => (c_type, "cupric::unpack_total<_type_reduce>", 0),
        Passing::Value | Passing::Element { .. } => (c_type, "", 0),
    };
    let mut parameters = vec![format!("{first_type} {first}")];
    let mut names = vec![first.to_string()];
    for axis in 0..rank {
        parameters.push(format!("long long {first}_extent{axis}"));
        names.push(format!("{first}_extent{axis}"));
    }
    (parameters, format!("{function}({})", names.join(", ")))
}

/// The type in which a fused kernel holds a parameter's value.
fn stored_type(parameter: &Parameter) -> String {
    let namespace = if parameter.dtype.is_number() { "" } else { "cupric::" };
    format!("{namespace}{}", parameter.dtype.c_name())
}

/// The type that an input has in the body.
fn seen_type(input: &Parameter) -> String {
    let c_type = input.dtype.c_name();
    match input.passing {
        Passing::Raw { rank } => format!("cupric::RawArray<const {c_type}, {rank}>"),
        Passing::Indexer { rank } => format!("cupric::Indexer<{rank}>"),
        Passing::Total => "_type_reduce".into(),
        Passing::Value | Passing::Element { .. } => c_type,
    }
}

/// Adds one of the user's strings of statements, whose last semicolon is optional. The body is added
/// even if it is empty, since an excerpt is what marks a source as having a user's code.
fn quote_statements(source: &mut Source, text: &FunctionText, part: &str, statements: &str) {
    if part == "body" || !statements.trim().is_empty() {
        source.quote(format!("{}.{part}", text.name), &format!("{statements}\n;"));
    }
}

/// Writes a function's options and includes, opens its namespace, and writes its placeholders and its
/// preamble there. Returns the names of the macros that the function defines.
fn open_namespace(source: &mut Source, function: &CFunction, namespace: &str) -> Vec<String> {
    let text = &function.text;
    emit!(source, "#include <cupric/c_function.cuh>");
    let from_options = join(text.options.iter().filter_map(|option| as_directive(option)), "\n");
    if !from_options.is_empty() {
        emit!(source, "{from_options}");
    }
    for option in text.options.iter().filter(|option| changes_machine_code(option)) {
        if !source.options.contains(option) {
            source.options.push(option.clone());
        }
    }
    // A header must not open inside our namespace. The directives around it go along, since they
    // may configure it or leave it out.
    let preamble = hoist_includes(source, &text.preamble);

    emit!(source, "namespace {namespace} {{\n{VISIBLE_NAMES}");
    for (placeholder, dtype) in &function.placeholders {
        emit!(source, "typedef {} {placeholder};", dtype.c_name());
    }
    if !preamble.trim().is_empty() {
        emit!(source, "{OVERLOADED_NAMES}");
        source.quote(format!("{}.preamble", text.name), &preamble);
    }
    let parts = [&from_options, &text.preamble, &text.loop_prep, &text.body, &text.after_loop];
    let defined = parts.into_iter().flat_map(|part| directives(part));
    let defined = defined.filter(|(name, ..)| *name == "define");
    defined.map(|(_, rest, _)| split_identifier(rest).0.into()).collect()
}

/// Writes the preamble's directives up to its last `#include`, and gives back the preamble with
/// blank lines where the includes were.
pub(super) fn hoist_includes(source: &mut Source, preamble: &str) -> String {
    let all: Vec<_> = directives(preamble).collect();
    let count = all.iter().rposition(|(name, ..)| *name == "include").map_or(0, |last| last + 1);
    let (mut open, mut defined) = (0usize, Vec::new());
    for &(name, rest, line) in &all[..count] {
        match name {
            "if" | "ifdef" | "ifndef" => open += 1,
            "endif" => open = open.saturating_sub(1),
            "define" if line.ends_with('\\') => continue,
            "define" => defined.push(split_identifier(rest).0),
            "include" | "else" | "elif" | "undef" => {}
            _ => continue,
        }
        emit!(source, "{line}");
    }
    (0..open).for_each(|_| emit!(source, "#endif"));
    defined.iter().for_each(|name| emit!(source, "#undef {name}"));
    let is_include = |line| directives(line).any(|(name, ..)| name == "include");
    join(preamble.lines().map(|line| if is_include(line) { "" } else { line }), "\n")
}
