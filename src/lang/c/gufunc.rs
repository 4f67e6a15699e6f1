//! The function through which the kernel of a generalised ufunc calls it for one set of cores.

use super::Writer;
use crate::codegen::{Site, Source, include_rust, join};
use crate::error::{Result, bail};
use crate::lang::lower::{Entry, lower};
use crate::lang::types::Type;

pub(crate) struct TranslatedGufunc {
    /// It defines `cupric_call`, which takes the report and each operand's address and `Nd`, and `Element<k>`, the
    /// type of each operand's elements. Both are in the namespace `cupric::rust::unit`.
    pub source: Source,
    /// The places where it can fault or print.
    pub sites: Vec<Site>,
}

/// The operands are the function's parameters, and then any scalars that it returns.
pub(crate) fn translate_gufunc(entry: &Entry) -> Result<TranslatedGufunc> {
    let lowered = lower(entry, false)?;
    if lowered.program.views_slice_as_array {
        bail!(
            Compile,
            "a core may be strided, so `try_into` cannot give a `&[T; N]`; ask for a `[T; N]`"
        );
    }
    let mut writer = Writer::new(&lowered.program, false);
    writer.headers.insert("gufunc");
    let (mut operands, mut arguments, mut stores) = (Vec::new(), Vec::new(), String::new());
    for (k, ty) in writer.root_parameters().enumerate() {
        let (element, rank, argument) = match (ty, ty.target()) {
            (_, Type::Slice(item)) => (&**item, 1, format!("as_slice(core{k})")),
            (_, Type::Nd(item, rank)) => (&**item, *rank, format!("core{k}")),
            (Type::Reference(_), element) => (element, 0, format!("core{k}.data")),
            (element, _) => (element, 0, format!("*core{k}.data")),
        };
        operands.push((element, rank));
        arguments.push(argument);
    }
    let returned = match &writer.root().result {
        Type::Tuple(items) => {
            (0..).zip(items).map(|(k, ty)| (format!("result.f{k}"), ty)).collect()
        }
        only => vec![("result".into(), only)],
    };
    for (value, ty) in returned {
        let value = if *ty == Type::BOOL { value + " != 0" } else { value };
        stores += &format!(" *core{}.data = {value};", operands.len());
        operands.push((ty, 0));
    }
    let elements = (0..)
        .zip(&operands)
        .map(|(k, (ty, _))| format!("typedef {} Element{k};\n", writer.c_type(ty)));
    let elements = join(elements, "");
    // With `__restrict__`, a loop's loads need not wait for its stores. No output overlaps another operand.
    let cores = (0..).zip(&operands).map(|(k, (_, rank))| {
        format!(", Element{k}* __restrict__ data{k}, Nd<Element{k}, {rank}> core{k}")
    });
    let restricted = join((0..operands.len()).map(|k| format!("core{k}.data = data{k}; ")), "");
    let code = writer.finish(&format!(
        "{elements}CUPRIC_INLINE void cupric_call(Report report{}) {{\n  {restricted}\n  \
         bool has_failed = false;\n  const auto result = {};{stores}\n}}\n",
        join(cores, ""),
        writer.call_root(arguments)
    ))?;
    let mut source = Source { options: lowered.compiler_options.clone(), ..Source::default() };
    source.options.extend(lowered.syntax.options.fastmath.then(|| "--use_fast_math".into()));
    include_rust(&mut source, "unit", &code);
    Ok(TranslatedGufunc { source, sites: lowered.program.sites.clone() })
}
