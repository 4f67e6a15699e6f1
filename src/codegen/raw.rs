//! A user's own translation unit, followed by descriptions of its kernels.

use super::{Source, directives, emit};

/// The name under which the compiler sees a raw kernel's lines.
const RAW_FILE: &str = "kernel.cu";

/// The global that describes the parameters of a source's `number`th kernel.
pub(crate) fn signature_name(number: usize) -> String {
    format!("cupric_signature{number}")
}

pub(crate) fn raw_source(text: &str, kernels: &[String], options: &[String]) -> Source {
    let (kernels, options) = (kernels.to_vec(), options.to_vec());
    let mut source = Source { kernels: kernels.clone(), options, ..Source::default() };
    // Ahead of the user's text, so that no macro of theirs reaches into it.
    emit!(source, "#include <cupric/signature.cuh>");
    if wants_complex(text) {
        emit!(source, "#include <cupy/complex.cuh>");
    }
    source.quote(RAW_FILE.into(), text.trim_start_matches('\u{feff}'));
    emit!(source, "#include <cupric/toolkit_halves.cuh>");
    for (number, kernel) in kernels.iter().enumerate() {
        emit!(source, "CUPRIC_SIGNATURE({}, {kernel})", signature_name(number));
    }
    source
}

/// Whether the text uses `complex<T>` without saying where it comes from.
fn wants_complex(text: &str) -> bool {
    let defines =
        ["struct complex", "class complex", "using complex"].iter().any(|d| text.contains(d));
    let includes =
        directives(text).any(|(name, rest, _)| name == "include" && rest.contains("complex"));
    text.contains("complex<") && !defines && !includes
}
