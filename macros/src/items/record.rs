//! The impls by which arrays can hold a struct or an enum.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, Path, Result, parse_quote};

use super::data::{Representation, Variant, description, variants};
use crate::body::member_name;
use crate::function::allowances;

/// `#[derive(Record)]`, for which it is an error if they cannot. `derives` are the others, as far as known.
pub fn derive(mut input: DeriveInput, derives: &[Path]) -> Result<TokenStream> {
    let (name, representation) = (&input.ident, Representation::of(&input)?);
    let refuse = |message| Err(Error::new_spanned(name, message));
    match &input.data {
        Data::Union(_) => return refuse("a record is a struct or an enum"),
        Data::Enum(_) if !representation.is_portable() => {
            return refuse(
                "a record needs `#[repr(u8)]` or the like, to have one layout everywhere",
            );
        }
        _ if !representation.is_portable() => {
            return refuse(
                "a record needs `#[repr(C)]`, without `packed` or `align`, to have one layout everywhere",
            );
        }
        _ if is_empty(&input) => return refuse("a record needs a field"),
        _ => {}
    }
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::cupric::traits::Storable));
    }
    let (description, storage) =
        (description(&input, &representation, derives), storage(&input, &representation));
    let allowances = allowances();
    Ok(quote!(#allowances const _: () = { #description #storage };))
}

/// The impls for a `#[device]` type, which hold only if it is `Copy` and its fields are storable too.
pub fn if_storable(input: &DeriveInput, representation: &Representation) -> TokenStream {
    let types = variants(input, representation)
        .into_iter()
        .flat_map(|own| own.fields)
        .map(|field| &field.ty);
    if is_empty(input) || !representation.is_portable() {
        return TokenStream::new();
    }
    let mut bounded = input.clone();
    for parameter in bounded.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::cupric::traits::DeviceValue));
    }
    // Without `for`, a bound that does not hold would be an error.
    let bounds = &mut bounded.generics.make_where_clause().predicates;
    bounds.push(parse_quote!(for<'__any> Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static));
    bounds.extend(types.map(|ty| -> syn::WherePredicate {
        parse_quote!(for<'__any> #ty: ::cupric::traits::Storable)
    }));
    storage(&bounded, representation)
}

fn is_empty(input: &DeriveInput) -> bool {
    match &input.data {
        Data::Struct(data) => data.fields.is_empty(),
        Data::Enum(data) => data.variants.is_empty(),
        Data::Union(_) => true,
    }
}

fn field(name: &str, offset: TokenStream, stored: TokenStream) -> TokenStream {
    quote!(::cupric::__private::Field { name: #name, offset: #offset, stored: #stored })
}

/// The list of some fields. `offset` is given each one's number and member.
fn field_list(fields: &Fields, offset: impl Fn(usize, &syn::Member) -> TokenStream) -> TokenStream {
    let each = fields.iter().zip(fields.members()).enumerate().map(
        |(k, (syn::Field { ty, .. }, member))| {
            let stored = quote_spanned!(ty.span()=> <#ty as ::cupric::traits::Storable>::STORED);
            field(&member_name(&member), offset(k, &member), stored)
        },
    );
    quote!(&[#(#each),*])
}

/// The constants that lay an enum out: each has a name, a type and a value.
fn enum_layout(variants: &[Variant], representation: &Representation) -> Vec<[TokenStream; 3]> {
    let (private, tag) = (quote!(::cupric::__private), representation.tag_type());
    let extent =
        |ty: &syn::Type| quote!((::core::mem::size_of::<#ty>(), ::core::mem::align_of::<#ty>()));
    let tag_size = quote!(::core::mem::size_of::<#tag>());
    // With `repr(C)` the variants are a union, which is aligned for all of them.
    let start = match representation.is_c {
        true => quote!(#tag_size.next_multiple_of(::core::mem::align_of::<Self>())),
        false => tag_size.clone(),
    };
    let (mut constants, mut listed) = (Vec::new(), Vec::new());
    for (k, Variant { name, fields, discriminant, .. }) in variants.iter().enumerate() {
        let extents = Vec::from_iter(fields.iter().map(|field| extent(&field.ty)));
        let list = field_list(fields, |k, _| {
            let so_far = &extents[..=k];
            quote!(#private::field_offset(#start, &[#(#so_far),*]))
        });
        let constant = format_ident!("VARIANT{k}");
        constants.push([quote!(#constant), quote!([#private::Field]), list]);
        listed.push(quote!(#private::StoredVariant {
            name: #name, discriminant: #discriminant, fields: <Self as __CupricLayout>::#constant,
        }));
    }
    let mut fields =
        vec![field("tag", quote!(0), quote!(<#tag as ::cupric::traits::Storable>::STORED))];
    if variants.iter().any(|variant| !variant.fields.is_empty()) {
        let byte = quote!(&#private::Stored::Element(::cupric::DType::UInt8));
        let bytes =
            quote!(#private::Stored::Array(#byte, ::core::mem::size_of::<Self>() - #tag_size));
        fields.push(field("payload", tag_size, bytes));
    }
    constants.push([quote!(FIELDS), quote!([#private::Field]), quote!(&[#(#fields),*])]);
    constants.push([quote!(VARIANTS), quote!([#private::StoredVariant]), quote!(&[#(#listed),*])]);
    constants
}

fn storage(input: &DeriveInput, representation: &Representation) -> TokenStream {
    let (name, private) = (&input.ident, quote!(::cupric::__private));
    let mut constants = match &input.data {
        Data::Struct(data) => {
            let fields = field_list(&data.fields, |_, member| {
                quote!(::core::mem::offset_of!(Self, #member))
            });
            vec![
                [quote!(FIELDS), quote!([#private::Field]), fields],
                [quote!(VARIANTS), quote!([#private::StoredVariant]), quote!(&[])],
            ]
        }
        _ => enum_layout(&variants(input, representation), representation),
    };
    let (text, own) = (name.to_string(), quote!(<Self as __CupricLayout>));
    let record = quote!(&#private::record_type(#text, ::core::mem::size_of::<Self>(), #own::FIELDS, #own::VARIANTS));
    constants.push([quote!(TYPE), quote!(::cupric::RecordType), record]);
    let declared = constants.iter().map(|[name, ty, _]| quote!(const #name: &'static #ty;));
    let defined =
        constants.iter().map(|[name, ty, value]| quote!(const #name: &'static #ty = #value;));
    let (generics, _, bounds) = input.generics.split_for_impl();
    let arguments = crate::tidy::as_arguments(&input.generics);
    // Stable Rust keeps a borrow in a generic constant only if it is the whole value.
    quote! {
        trait __CupricLayout { #(#declared)* }
        impl #generics __CupricLayout for #name #arguments #bounds { #(#defined)* }
        #[automatically_derived]
        unsafe impl #generics ::cupric::traits::Storable for #name #arguments #bounds {
            const STORED: #private::Stored = #private::Stored::Element(::cupric::DType::Record(#own::TYPE));
        }
        #[automatically_derived]
        unsafe impl #generics ::cupric::Record for #name #arguments #bounds {}
    }
}
