//! Generates the `map` of a `#[guvectorize]` function, and checks its signature against the function's.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, Ident, LitStr, Result, Type};

use super::vectorize::Inputs;
use super::{Launched, last_segment, viewed_element};

/// The axes of one operand's core, each a name or a number.
type Core = Vec<String>;

/// The cores of the inputs and of the outputs, from a signature such as `(m,n),(n)->(m)`.
fn parse(signature: &LitStr) -> Result<[Vec<Core>; 2]> {
    let text = signature.value().replace(char::is_whitespace, "");
    let cores = |list: &str| {
        let each = list.strip_prefix('(')?.strip_suffix(')')?.split("),(");
        let is_axis =
            |axis: &str| axis.parse::<usize>().is_ok() || syn::parse_str::<Ident>(axis).is_ok();
        let axes = |core: &str| match core {
            "" => Some(Vec::new()),
            _ => core.split(',').map(|axis| is_axis(axis).then(|| axis.to_owned())).collect(),
        };
        each.map(axes).collect::<Option<Vec<Core>>>()
    };
    let both =
        text.split_once("->").and_then(|(inputs, outputs)| Some([cores(inputs)?, cores(outputs)?]));
    both.ok_or_else(|| {
        let message = "write a signature such as \"(m,n),(n)->(m)\", whose axes are names or numbers; none is optional";
        Error::new(signature.span(), message)
    })
}

/// The type of a parameter's elements, and the number of its axes.
fn shape_of(ty: &Type) -> (Type, Option<usize>) {
    let Type::Reference(reference) = ty else { return (ty.clone(), Some(0)) };
    match (&*reference.elem, last_segment(&reference.elem)) {
        (view @ Type::Slice(_), _) => (viewed_element(view), Some(1)),
        (view, Some((name, arguments))) if name == "Nd" => (
            viewed_element(view),
            arguments.last().and_then(|rank| rank.to_token_stream().to_string().parse().ok()),
        ),
        (element, _) => (element.clone(), Some(0)),
    }
}

pub fn methods(launched: &Launched) -> Result<TokenStream> {
    let Launched { function, name, parameters, root, .. } = launched;
    let Some(signature) = &function.options.signature else { return Ok(TokenStream::new()) };
    let [inputs, outputs] = parse(signature)?;
    let returned = match &function.result {
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        only => vec![only],
    };
    if parameters.len() < inputs.len()
        || parameters.len() + returned.len() != inputs.len() + outputs.len()
    {
        let message = format!(
            "this has {} input(s) and {} output(s), and `{name}` has {} parameter(s) and returns {} value(s)",
            inputs.len(),
            outputs.len(),
            parameters.len(),
            returned.len()
        );
        return Err(Error::new(signature.span(), message));
    }
    let mut elements = Vec::new();
    let types = parameters.iter().map(|(_, ty)| ty).chain(returned);
    for (k, (ty, core)) in types.zip(inputs.iter().chain(&outputs)).enumerate() {
        let (element, rank) = shape_of(ty);
        let is_written = matches!(ty, Type::Reference(reference) if reference.mutability.is_some());
        let problem = match (k < inputs.len(), k < parameters.len()) {
            (true, _) if is_written => Some("an input cannot be `&mut`".into()),
            (false, true) if !is_written => {
                Some("an output is `&mut`, unless it is a scalar that is returned".into())
            }
            _ if rank != Some(core.len()) || matches!(element, Type::Array(..)) => Some(format!(
                "the core ({}) needs {}",
                core.join(","),
                ["a scalar".into(), "a slice".into(), format!("an `Nd<T, {}>`", core.len())]
                    [core.len().min(2)]
            )),
            _ => None,
        };
        problem.map_or(Ok(()), |message: String| Err(Error::new_spanned(ty, message)))?;
        elements.push(element);
    }
    let results = elements.split_off(inputs.len());

    let mut lengths = Vec::<&String>::new();
    for axis in outputs.iter().flatten() {
        let is_known =
            axis.parse::<usize>().is_ok() || inputs.iter().flatten().any(|own| own == axis);
        lengths.extend((!is_known && !lengths.contains(&axis)).then_some(axis));
    }
    let length_names = Vec::from_iter(
        lengths.iter().map(|axis| Ident::new(axis, proc_macro2::Span::mixed_site())),
    );
    let described = |core: &Core| {
        let axes = core.iter().map(|axis| match axis.parse::<usize>() {
            Ok(len) => quote!(::cupric::__private::Dimension::Fixed(#len)),
            Err(_) => quote!(::cupric::__private::Dimension::Named(#axis)),
        });
        quote!(&[#(#axes),*])
    };
    let (input_cores, output_cores) = (inputs.iter().map(described), outputs.iter().map(described));
    let input_names = parameters.iter().map(|(name, _)| name.to_string());

    let mut taken = Inputs::new(launched, elements);
    let (outputs, exprs) = taken.giving(&results, results.len() > 1);
    let Inputs { generics, bounds, declared, given } = taken;
    let (generics, title, unsafety) =
        (&generics.params, name.to_string(), function.signature.unsafety);
    let choices = super::vectorize::choices(launched);
    Ok(quote! {
        impl #name {
            /// Applies the function to each set of cores of its arguments, whose other axes broadcast. After
            /// the inputs come the lengths of any axes that only the outputs have.
            #[track_caller]
            pub #unsafety fn map<#generics>(#(#declared,)* #(#length_names: usize),*) -> #exprs #bounds {
                let __cupric_signature = ::cupric::__private::Signature {
                    text: #signature,
                    inputs: &[#((#input_names, #input_cores)),*],
                    outputs: &[#(#output_cores),*],
                };
                unsafe {
                    ::cupric::__private::gufunc::<#outputs>(#title, #root, &__cupric_signature, #given, &[#((#lengths, #length_names)),*])
                }
            }
        }
        #choices
    })
}
