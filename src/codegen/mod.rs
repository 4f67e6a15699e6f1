//! Writes CUDA C. Generated structs and functions plug into the templates in `kernels/`.

pub(crate) mod arguments;
mod c_strings;
mod elements;
mod function;
mod headers;
mod kernel;
mod limits;
mod ramps;
mod raw;
mod rows;
mod site;
mod tape;
mod windows;

use std::fmt;

use crate::error::{Result, bail};

pub(crate) use c_strings::{BLOCK_SIZE as LOOP_BLOCK_SIZE, changes_machine_code, loop_source};
pub(crate) use function::include_rust;
pub(crate) use headers::{CPU_HEADERS, CPU_STAND_INS, HEADERS, STAND_INS};
pub(crate) use kernel::{kernel_name, kernel_source};
pub(crate) use limits::{
    MAX_BLOCK_SIZE, MAX_LOCAL_BYTES, MAX_PARAMETER_BYTES, MAX_STATIC_SHARED_BYTES, STACK_BYTES,
    WARP_SIZE, check_source, on_deep_stack,
};
pub(crate) use raw::{raw_source, signature_name};
pub(crate) use site::{MESSAGE_BYTES, Render, Site};

/// One translation unit, and what is wanted from it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub text: String,
    /// C++ expressions that name the kernels to launch.
    pub kernels: Vec<String>,
    /// NVRTC's options.
    pub options: Vec<String>,
    /// The parts of `text` that a user wrote.
    pub excerpts: Vec<Excerpt>,
    /// Whether each kernel begins with `await_earlier_work`, so that a GPU may start it early.
    pub uses_dependent_launch: bool,
}

/// A user's text, under the file name by which the compiler's log knows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Excerpt {
    pub file: String,
    pub text: String,
}

/// The name under which the compiler sees generated lines.
pub(crate) const GENERATED_FILE: &str = "generated.cu";

impl Source {
    fn line(&mut self, line: impl fmt::Display) {
        use fmt::Write;
        writeln!(self.text, "{line}").expect("writing to a String cannot fail");
    }

    /// Adds a user's text so that the compiler counts its lines as the user does.
    fn quote(&mut self, file: String, text: &str) {
        // If the user's last line ends in a backslash, the empty line keeps it from joining ours.
        self.line(format_args!("#line 1 \"{file}\"\n{text}\n"));
        self.resume_lines();
        self.excerpts.push(Excerpt { file, text: text.into() });
    }

    /// Makes the compiler go back to the generated file's own line numbers.
    fn resume_lines(&mut self) {
        let next = self.text.lines().count() + 2;
        self.line(format_args!("#line {next} \"{GENERATED_FILE}\""));
    }
}

/// Adds a formatted line to a [`Source`].
macro_rules! emit {
    ($source:expr, $($line:tt)+) => {
        $source.line(format_args!($($line)+))
    };
}
use emit;

pub(crate) fn join(items: impl IntoIterator<Item = impl fmt::Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The values of an NVRTC option, in any of its spellings.
pub(crate) fn option_values<'a>(options: &'a [String], short: &str, long: &str) -> Vec<&'a str> {
    options.iter().filter_map(|option| option_value(option, short, long)).collect()
}

fn option_value<'a>(option: &'a str, short: &str, long: &str) -> Option<&'a str> {
    let rest = option.strip_prefix(long).or_else(|| option.strip_prefix(short))?;
    Some(rest.strip_prefix('=').unwrap_or(rest).trim())
}

/// The name and the rest of each preprocessor directive in C source, with its line.
pub(crate) fn directives(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    text.lines().filter_map(|line| {
        let directive = line.trim_start().strip_prefix('#')?.trim_start();
        let (name, rest) = split_identifier(directive);
        Some((name, rest.trim(), line))
    })
}

/// Splits text after the C identifier that it starts with.
pub(crate) fn split_identifier(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_identifier_char(c)).unwrap_or(text.len()))
}

pub(crate) fn is_identifier_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Checks the name of a user's C++ function, which may have template arguments. It goes into a source,
/// so it must not be able to end the expression around it.
pub(crate) fn check_function_name(what: &str, name: &str) -> Result<()> {
    let is_allowed = |c| is_identifier_char(c) || " :<>,*-".contains(c);
    if name.trim().is_empty() || !name.chars().all(is_allowed) {
        bail!(Value, "{name:?} is not a {what}'s name, such as `scale` or `scale<float, 4>`");
    }
    Ok(())
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_identifier_char)
}
