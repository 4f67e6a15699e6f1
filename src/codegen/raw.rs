//! A user's own translation unit, followed by descriptions of its kernels.

use super::{Source, directives, emit, is_identifier_char, option_value};

/// The name under which the compiler sees a raw kernel's lines.
const RAW_FILE: &str = "kernel.cu";

/// The global that describes the parameters of a source's `number`th kernel.
pub(crate) fn signature_name(number: usize) -> String {
    format!("cupric_signature{number}")
}

pub(crate) fn raw_source(text: &str, kernels: &[String], options: &[String]) -> Source {
    let mut source = Source { kernels: kernels.to_vec(), ..Source::default() };
    // Our headers go ahead of the user's macros, which could otherwise reach into them.
    emit!(source, "#include <cupric/signature.cuh>");
    let everything = format!("{text}\n{}", kernels.join("\n"));
    let mentions = |words: &[&str]| words.iter().any(|word| everything.contains(word));
    if wants_complex(&everything) {
        emit!(source, "#include <cupy/complex.cuh>");
    } else if mentions(&["complex.cuh", "cuComplex.h"]) {
        emit!(source, "#include <cupric/complex.cuh>");
    }
    if mentions(&["carray.cuh", "float16.cuh", "atomics.cuh", "cuda_fp16.h", "cuda_bf16.h"]) {
        emit!(source, "#include <cupric/half.cuh>");
    }
    for option in options {
        match as_directive(option) {
            Some(directive) => emit!(source, "{directive}"),
            None => source.options.push(option.clone()),
        }
    }
    source.quote(RAW_FILE.into(), text.trim_start_matches('\u{feff}'));
    for (number, kernel) in kernels.iter().enumerate() {
        emit!(source, "CUPRIC_SIGNATURE({}, {kernel})", signature_name(number));
    }
    source
}

/// The line that does an option's work, unless the compiler's own headers must see it too.
pub(super) fn as_directive(option: &str) -> Option<String> {
    let option = option.replace(['\r', '\n'], " ");
    let is_the_users = |name: &&str| !name.starts_with("__") && !name.starts_with("NDEBUG");
    if let Some(definition) = option_value(&option, "-D", "--define-macro").filter(is_the_users) {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        return Some(format!("#define {name} {value}\n"));
    }
    let undefined = option_value(&option, "-U", "--undefine-macro").filter(is_the_users);
    let included = option_value(&option, "-include", "--pre-include");
    let included = included.filter(|_| !option.starts_with("-include-path"));
    let included = included.map(|file| format!("#include \"{file}\""));
    undefined.map(|name| format!("#undef {name}")).or(included)
}

/// Whether the text uses `complex<T>` without saying where it comes from.
fn wants_complex(text: &str) -> bool {
    let defines =
        ["struct complex", "class complex", "using complex"].iter().any(|d| text.contains(d));
    let includes =
        directives(text).any(|(name, rest, _)| name == "include" && rest.contains("complex"));
    let mut uses = text.match_indices("complex<");
    uses.any(|(at, _)| !text[..at].ends_with(is_identifier_char)) && !defines && !includes
}
