//! The `__global__` function of a `#[kernel]`.

use super::{Writer, c_identifier, line_directive};
use crate::codegen::{MAX_PARAMETER_BYTES, Site, Source, include_rust, join};
use crate::error::{Result, bail};
use crate::lang::lower::{Entry, lower};
use crate::lang::parameters::{ArrayParameter, KernelParameter, LayoutWord};
use crate::lang::syntax::Syntax;

/// A `#[kernel]` as CUDA C, with what a launch needs to know about it.
pub(crate) struct TranslatedKernel {
    pub source: Source,
    pub syntax: &'static Syntax,
    /// One for each parameter of the Rust function.
    pub parameters: Vec<KernelParameter>,
    /// The places where it can fault or print.
    pub sites: Vec<Site>,
}

/// The C for the entry point's parameter number `k`: the declarations in its signature, and the
/// expression that it passes to the translated function.
fn declare(
    writer: &mut Writer,
    k: usize,
    parameter: &KernelParameter,
    is_read_only: bool,
) -> (String, String) {
    let ArrayParameter { element, rank, words } = match parameter {
        KernelParameter::Value { ty, .. } => {
            return (format!("{} p{k}", writer.c_type(ty)), format!("p{k}"));
        }
        KernelParameter::Array(array) => array,
    };
    let element = writer.c_type(element);
    // `__restrict__` holds, since a launch never writes an array that it also reads.
    let mut declarations = match is_read_only {
        true => format!("const {element}* __restrict__ p{k}"),
        false => format!("{element}* p{k}"),
    };
    let mut extents = Vec::new();
    let mut strides = Vec::new();
    for (number, word) in words.iter().enumerate() {
        let name = format!("p{k}_{number}");
        declarations += &format!(", Size {name}");
        match word {
            LayoutWord::Len | LayoutWord::Extent(_) => extents.push(name),
            LayoutWord::Stride(_) => strides.push(format!("(long long){name}")),
        }
    }
    // The fields of a `Slice` or an `Nd` of kernels/rust/values.cuh.
    let layout = match rank {
        None => extents.join(", "),
        Some(_) => format!("{{{{{}}}}}, {{{{{}}}}}", extents.join(", "), strides.join(", ")),
    };
    (declarations, format!("{{({element}*)p{k}, {layout}}}"))
}

pub(crate) fn translate_kernel(entry: &Entry) -> Result<TranslatedKernel> {
    let lowered = lower(entry, true)?;
    let (syntax, options) = (lowered.syntax, lowered.syntax.options);
    let mut writer = Writer::new(&lowered.program, true);
    let parameters: Vec<_> = writer.root_parameters().map(KernelParameter::of).collect();
    let bytes = KernelParameter::total_bytes(&parameters);
    if bytes > MAX_PARAMETER_BYTES {
        bail!(
            Compile,
            "its parameters take {bytes} bytes; past {MAX_PARAMETER_BYTES}, pass an array"
        );
    }
    let declared = (0..).zip(&parameters).zip(syntax.parameters);
    let declared =
        declared.map(|((k, parameter), own)| declare(&mut writer, k, parameter, own.is_read_only));
    let (declarations, arguments): (Vec<_>, Vec<_>) = declared.unzip();

    let name = format!("cupric_kernel_{}", c_identifier(syntax.name));
    let bounds = match options.launch_bounds {
        [] => String::new(),
        bounds => format!("__launch_bounds__({}) ", join(bounds, ", ")),
    };
    let has_lines = !lowered.compiler_options.is_empty();
    let line = if has_lines { line_directive((syntax.file, syntax.line)) } else { String::new() };
    let declarations = join(declarations.iter().map(|own| format!(", {own}")), "");
    let code = writer.finish(&format!(
        "{line}extern \"C\" __global__ void {bounds}{name}(Report report{declarations}) {{ {}; }}\n",
        writer.call_root(arguments)
    ))?;

    let kernels = vec![name.clone()];
    let mut source = Source { kernels, options: lowered.compiler_options, ..Source::default() };
    source.options.extend(options.fastmath.then(|| "--use_fast_math".into()));
    source.options.extend(options.max_registers.map(|most| format!("--maxrregcount={most}")));
    include_rust(&mut source, "unit", &code);
    source.text += &format!("using cupric::rust::unit::{name};\n");
    Ok(TranslatedKernel { source, syntax, parameters, sites: lowered.program.sites })
}
