//! The function through which a fused kernel calls a ufunc. It takes and gives only elements, so a fixed
//! array is passed item by item.

use super::{Writer, c_identifier};
use crate::codegen::{Site, join};
use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::ir::{MAX_FUNCTION_COST, RustFunction};
use crate::lang::lower::{Entry, lower};
use crate::lang::parameters::ArrayParameter;
use crate::lang::types::Type;

/// The most elements that a ufunc takes, and the most that it gives. A fused kernel has room for both.
const MAX_ELEMENTS: usize = 32;

/// What a fused kernel passes for one parameter of a ufunc.
pub(crate) enum UfuncParameter {
    /// The items of a fixed array of this shape, in row-major order. One element has no axes.
    Elements(Vec<usize>),
    /// The address of a whole array in row-major order, and then the extents of an `Nd` or else its length.
    Whole(ArrayParameter),
    /// A value of the host that a closure captures, packed in `u64`s.
    Captured(Type),
}

pub(crate) struct TranslatedUfunc {
    pub function: RustFunction,
    pub parameters: Vec<(&'static str, UfuncParameter)>,
    /// The shape of each result's fixed array. The function gives all their items, in order.
    pub results: Vec<Vec<usize>>,
    /// The places where it can fault or print.
    pub sites: Vec<Site>,
}

/// The shape of a fixed array, and the type of its elements.
fn fixed_shape(ty: &Type) -> (Vec<usize>, &Type) {
    let Type::Array(item, len) = ty else { return (Vec::new(), ty) };
    let (inner, element) = fixed_shape(item);
    ([&[*len], &inner[..]].concat(), element)
}

/// The C type that a fused kernel has for an element.
fn fused_type(element: &Type) -> String {
    let layout = element.layout();
    element.number().map_or(format!("Opaque<{}, {}>", layout.size, layout.alignment), DType::c_name)
}

fn recast(code: &str, from: &Type, to: &str) -> String {
    if *from == Type::BOOL { format!("{code} != 0") } else { format!("reinterpret<{to}>({code})") }
}

/// Adds the start and the end of each part of a record that is not padding. An enum has none, since it is
/// made from zeros.
fn filled_ranges(ty: &Type, start: usize, bounds: &mut Vec<usize>) {
    match ty {
        Type::Array(item, len) if item.number().is_none() => {
            (0..*len).for_each(|k| filled_ranges(item, start + k * item.size(), bounds));
        }
        Type::Named(_) if !ty.is_enum() => {
            let fields = ty.fields(0).into_iter().zip(ty.layout().offsets.remove(0));
            fields.for_each(|(field, offset)| filled_ranges(&field, start + offset, bounds));
        }
        _ => bounds.extend([start, start + ty.size()]),
    }
}

/// Wraps a record's value so that its padding is zeroed. Otherwise those bytes would be left
/// unwritten in a new array.
fn with_zero_padding(value: String, ty: &Type) -> String {
    let mut bounds = vec![0];
    filled_ranges(ty, 0, &mut bounds);
    bounds.push(ty.size());
    let gaps = join(bounds.chunks(2).filter(|gap| gap[0] < gap[1]).flatten(), ", ");
    if gaps.is_empty() { value } else { format!("zero_gaps<{gaps}>({value})") }
}

/// The C that reaches each element of a fixed array.
fn element_paths(value: String, shape: &[usize]) -> Vec<String> {
    let Some((&len, inner)) = shape.split_first() else { return vec![value] };
    (0..len).flat_map(|k| element_paths(format!("{value}.at[{k}]"), inner)).collect()
}

/// The entry point's parameters so far, and the statements that make the root's arguments of them.
#[derive(Default)]
struct Inputs {
    declarations: Vec<String>,
    statements: Vec<String>,
}

impl Inputs {
    fn add(&mut self, c_type: &str) -> String {
        let name = format!("in{}", self.declarations.len());
        self.declarations.push(format!("{c_type} {name}"));
        name
    }

    /// Sets the variable `name` to a parameter's value.
    fn receive(
        &mut self,
        writer: &mut Writer,
        name: &str,
        ty: &Type,
        is_captured: bool,
    ) -> UfuncParameter {
        let c_type = writer.c_type(ty);
        if is_captured {
            // The host sends what a captured reference points to.
            let sent = if let Type::Reference(target) = ty { target } else { ty };
            let count = sent.size().div_ceil(8);
            let words = join((0..count).map(|_| self.add("Size")), ", ");
            let address = if sent == ty { "" } else { "&" };
            self.statements.push(format!(
                "auto {name}_sent = reinterpret<{}>(Array<Size, {count}>{{{{{words}}}}}); \
                 {c_type} {name} = {address}{name}_sent;",
                writer.c_type(sent)
            ));
            return UfuncParameter::Captured(sent.clone());
        }
        if let Some(array) = ArrayParameter::of(ty) {
            let data = self.add(&format!("const {}*", fused_type(&array.element)));
            let data = format!("({}*){data}", writer.c_type(&array.element));
            let extents = join(
                (0..array.rank.unwrap_or(1)).map(|_| format!("Size({})", self.add("long long"))),
                ", ",
            );
            self.statements.push(match array.rank {
                None => format!("{c_type} {name} = {{{data}, {extents}}};"),
                Some(_) => {
                    format!("{c_type} {name} = {c_type}::row_major({data}, {{{{{extents}}}}});")
                }
            });
            return UfuncParameter::Whole(array);
        }
        let (shape, element) = fixed_shape(ty);
        self.statements.push(format!("{c_type} {name};"));
        for path in element_paths(name.into(), &shape) {
            let input = self.add(&fused_type(element));
            self.statements
                .push(format!("{path} = {};", recast(&input, element, &writer.c_type(element))));
        }
        UfuncParameter::Elements(shape)
    }
}

/// The function's last `captured` parameters are values of the host.
pub(crate) fn translate_ufunc(entry: &Entry, captured: usize) -> Result<TranslatedUfunc> {
    let lowered = lower(entry, false)?;
    let mut writer = Writer::new(&lowered.program, false);
    let root = writer.root();
    let results = match &root.result {
        Type::Tuple(items) => {
            (0..).zip(items).map(|(k, ty)| (format!("result.f{k}"), ty)).collect()
        }
        only => vec![("result".into(), only)],
    };
    let count = |ty: &Type| fixed_shape(ty).0.iter().product::<usize>();
    let given = writer
        .root_parameters()
        .take(root.parameter_count - captured)
        .filter(|ty| ty.item().is_some());
    let taken = given.map(count).sum::<usize>();
    let made = results
        .iter()
        .filter(|(_, ty)| ty.item().is_some())
        .map(|(_, ty)| count(ty))
        .sum::<usize>();
    if taken.max(made) > MAX_ELEMENTS || results.iter().any(|(_, ty)| count(ty) == 0) {
        bail!(
            Compile,
            "it takes {taken} and gives {made} elements in fixed arrays, which must have from 1 to \
             {MAX_ELEMENTS} in all; for more, use `#[guvectorize]`"
        );
    }

    let (mut inputs, mut parameters) = (Inputs::default(), Vec::new());
    for ((k, ty), own) in writer.root_parameters().enumerate().zip(lowered.syntax.parameters) {
        let is_captured = k + captured >= root.parameter_count;
        parameters.push((own.name, inputs.receive(&mut writer, &format!("p{k}"), ty, is_captured)));
    }
    let (mut fields, mut values) = (Vec::new(), Vec::new());
    for (name, ty) in &results {
        let (shape, element) = fixed_shape(ty);
        for path in element_paths(name.clone(), &shape) {
            fields.push(format!("{} out{};", fused_type(element), fields.len()));
            values.push(with_zero_padding(recast(&path, element, &fused_type(element)), element));
        }
    }

    let reports = !lowered.program.sites.is_empty();
    match reports {
        true => inputs.declarations.insert(0, "Report report".into()),
        false => inputs.statements.push("const Report report = {};".into()),
    }
    let code = writer.finish(&format!(
        "struct Outputs {{ {} }};\nCUPRIC_INLINE Outputs cupric_call({}) {{\n  {}\n  bool has_failed = false;\n  \
         const auto result = {};\n  return {{{}}};\n}}\n",
        fields.join(" "),
        inputs.declarations.join(", "),
        inputs.statements.join("\n  "),
        writer.call_root((0..parameters.len()).map(|k| format!("p{k}"))),
        values.join(", ")
    ))?;
    let function = RustFunction {
        name: c_identifier(lowered.syntax.name),
        code,
        options: lowered.compiler_options,
        reports,
        cost: root.weight.cost.clamp(1, MAX_FUNCTION_COST).div_ceil(values.len() as u32),
    };
    let results = results.iter().map(|(_, ty)| fixed_shape(ty).0).collect();
    Ok(TranslatedUfunc { function, parameters, results, sites: lowered.program.sites.clone() })
}
