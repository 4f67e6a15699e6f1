//! `#[device]` on a struct or an enum, and the description that it shares with `#[derive(Record)]`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Data, DeriveInput, Error, Expr, Fields, Ident, Meta, Path, Result, Token, Type, parse_quote,
};

use super::record;
use crate::body::member_name;
use crate::function::{allowances, imports, kept};
use crate::launchers::struct_argument;
use crate::tidy::{Ungroup, as_arguments};

const TAG_TYPES: [&str; 10] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "usize", "isize"];

/// What a type's `repr` attributes say.
#[derive(Default)]
pub struct Representation {
    pub is_c: bool,
    /// The integer type of an enum's tag.
    pub tag: Option<Ident>,
    /// Anything else, such as `packed`.
    pub others: Vec<Path>,
}

impl Representation {
    pub fn of(input: &DeriveInput) -> Result<Self> {
        let mut representation = Self::default();
        for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("repr")) {
            for meta in
                attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)?
            {
                match meta.path().get_ident() {
                    Some(name) if name == "C" || name == "transparent" => {
                        representation.is_c = true
                    }
                    Some(name) if TAG_TYPES.iter().any(|own| name == own) => {
                        representation.tag = Some(name.clone())
                    }
                    _ => representation.others.push(meta.path().clone()),
                }
            }
        }
        Ok(representation)
    }

    /// Whether the generated C can lay the type out in the same way.
    pub fn is_portable(&self) -> bool {
        self.others.is_empty() && (self.is_c || self.tag.is_some())
    }

    pub fn tag_type(&self) -> TokenStream {
        match &self.tag {
            Some(tag) => quote!(#tag),
            None if self.is_c => quote!(::core::ffi::c_int),
            None => quote!(isize),
        }
    }
}

/// One variant of an enum, or a whole struct.
pub struct Variant<'a> {
    pub name: String,
    pub path: TokenStream,
    pub fields: &'a Fields,
    /// An expression of type `i128`.
    pub discriminant: TokenStream,
}

pub fn variants<'a>(input: &'a DeriveInput, representation: &Representation) -> Vec<Variant<'a>> {
    let data = match &input.data {
        Data::Enum(data) => data,
        Data::Struct(data) => {
            let (name, fields) = (input.ident.to_string(), &data.fields);
            return vec![Variant { name, path: quote!(Self), fields, discriminant: quote!(0) }];
        }
        Data::Union(_) => return Vec::new(),
    };
    let written = representation.tag.as_ref().map_or(quote!(isize), Ident::to_token_stream);
    let (mut base, mut distance) = (quote!(0), 0i128);
    let each = data.variants.iter().map(|syn::Variant { ident, fields, discriminant, .. }| {
        if let Some((_, value)) = discriminant {
            (base, distance) = (quote!(::core::convert::identity::<#written>(#value) as i128), 0);
        }
        let discriminant = quote!(#base + #distance);
        distance += 1;
        Variant {
            name: syn::ext::IdentExt::unraw(ident).to_string(),
            path: quote!(Self::#ident),
            fields,
            discriminant,
        }
    });
    each.collect()
}

/// A `repr` for a type that has none, with which arrays can hold it.
fn default_representation(input: &DeriveInput) -> Option<TokenStream> {
    let Data::Enum(data) = &input.data else { return Some(quote!(C)) };
    let mut greatest = 0;
    for (_, value) in data.variants.iter().filter_map(|variant| variant.discriminant.as_ref()) {
        match value {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. })
                if number.suffix().is_empty() =>
            {
                greatest = number.base10_parse().unwrap_or(u64::MAX).max(greatest);
            }
            _ => greatest = u64::MAX,
        }
    }
    match greatest.saturating_add(data.variants.len() as u64) {
        0 => None,
        1..=256 => Some(quote!(u8)),
        _ => Some(quote!(isize)),
    }
}

/// Takes `Record` out of the type's `derive`s, since `#[device]` does its work. Gives all that they named.
fn take_derives(input: &mut DeriveInput) -> Result<Vec<Path>> {
    let mut all = Vec::new();
    for attribute in input.attrs.iter_mut().filter(|attribute| attribute.path().is_ident("derive"))
    {
        let named = attribute.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)?;
        let others = named.iter().filter(|path| !ends_in(path, "Record"));
        *attribute = parse_quote!(#[derive(#(#others),*)]);
        all.extend(named);
    }
    Ok(all)
}

fn ends_in(path: &Path, name: &str) -> bool {
    path.segments.last().is_some_and(|last| last.ident == name)
}

pub fn expand(mut input: DeriveInput) -> Result<TokenStream> {
    let mut ungroup = Ungroup::default();
    ungroup.visit_data_mut(&mut input.data);
    ungroup.errors.pop().map_or(Ok(()), Err)?;
    let borrows = input.generics.lifetimes().next().is_some();
    if !borrows && !input.attrs.iter().any(|attribute| attribute.path().is_ident("repr")) {
        input.attrs.extend(
            default_representation(&input)
                .map(|own| -> syn::Attribute { parse_quote!(#[repr(#own)]) }),
        );
    }
    let representation = Representation::of(&input)?;
    if let Some(packed) = representation.others.iter().find(|path| path.is_ident("packed")) {
        return Err(Error::new_spanned(packed, "a packed struct cannot be used on the device"));
    }
    let derives = take_derives(&mut input)?;
    if let Some(path) = derives.iter().find(|path| ends_in(path, "Record")) {
        let impls = record::derive(input.clone(), &derives)?;
        return Ok(
            quote!(#input #impls const _: () = { #[allow(unused_imports)] use #path as _; };),
        );
    }
    let storage = (!borrows).then(|| record::if_storable(&input, &representation));
    let (description, argument) =
        (description(&input, &representation, &derives), struct_argument(&input));
    let allowances = allowances();
    Ok(quote!(#input #allowances const _: () = { #description #storage #argument };))
}

/// Each type that is written within a type, and that one itself.
fn written_types(ty: &Type) -> Vec<Type> {
    struct Collector(Vec<Type>);
    impl VisitMut for Collector {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            // A lone name may be a const argument.
            let is_lone = matches!(ty, Type::Path(path) if path.path.get_ident().is_some());
            self.0.extend((!is_lone || self.0.is_empty()).then(|| ty.clone()));
            visit_mut::visit_type_mut(self, ty);
        }
    }
    let mut collector = Collector(Vec::new());
    collector.visit_type_mut(&mut ty.clone());
    collector.0
}

/// The impls of `Described` and `DeviceValue`.
pub fn description(
    input: &DeriveInput,
    representation: &Representation,
    derives: &[Path],
) -> TokenStream {
    let (name, private) = (&input.ident, quote!(::cupric::__private));
    let (mut outlines, mut arms, mut types) = (Vec::new(), Vec::new(), Vec::new());
    for (number, Variant { name, path, fields, discriminant }) in
        variants(input, representation).into_iter().enumerate()
    {
        let members = Vec::from_iter(fields.members());
        let (names, own_types) =
            (members.iter().map(member_name), Vec::from_iter(fields.iter().map(|field| &field.ty)));
        outlines.push(quote!(#private::VariantOutline {
            name: #name,
            discriminant: #discriminant,
            fields: ::std::vec![#((#names, #private::TypeName::of::<#own_types>())),*],
        }));
        let bound = Vec::from_iter((0..members.len()).map(|k| format_ident!("__cupric_field{k}")));
        arms.push(quote!(#path { #(#members: ref #bound),* } => (#number, ::std::vec![#(#private::address_of(#bound)),*])));
        types.extend(own_types);
    }
    let mentions = types.iter().flat_map(|ty| written_types(ty)).map(|ty| {
        let slot = quote_spanned!(ty.span()=> ::cupric::__private::facts::slot::<#ty>());
        quote_spanned!(ty.span()=> #slot.cupric_enrol(); #slot.cupric_refuse_heap();)
    });
    let tag = crate::body::optional(matches!(input.data, Data::Enum(_)).then(|| {
        let tag = representation.tag_type();
        quote!(#private::tag_type::<#tag>())
    }));
    let repr = match (representation.is_portable(), representation.is_c) {
        (false, _) => quote!(Unspecified),
        (true, true) => quote!(C),
        (true, false) => quote!(Integer),
    };
    let [clone, default, partial_eq, partial_ord, ord] =
        ["Clone", "Default", "PartialEq", "PartialOrd", "Ord"]
            .map(|name| derives.iter().any(|path| ends_in(path, name)));

    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let mut of_values = input.generics.clone();
    of_values
        .type_params_mut()
        .for_each(|own| own.bounds.push(parse_quote!(::cupric::traits::DeviceValue)));
    let of_values = of_values.split_for_impl().0;
    let argument = match input.generics.lifetimes().next() {
        Some(_) => quote!(::cupric::traits::StructArgument<'__launch, Self>),
        None => quote!(Self),
    };
    let is_concrete = input.generics.lifetimes().count() == input.generics.params.len();
    let extremes = match ord && is_concrete {
        true => {
            quote!(#private::is_of_ord(Self::min) && #private::is_of_ord(Self::max) && #private::is_of_ord(Self::clamp))
        }
        false => quote!(false),
    };
    let listed = is_concrete.then(|| {
        let mut lasting = input.generics.clone();
        lasting
            .lifetimes_mut()
            .for_each(|own| own.lifetime = syn::Lifetime::new("'static", Span::call_site()));
        let arguments = as_arguments(&lasting);
        kept(quote!(|| { #private::describe::<#name #arguments>(); }))
    });
    let imports = imports();
    quote! {
        #imports
        #[automatically_derived]
        unsafe impl #generics #private::Described for #name #arguments #bounds {
            fn outline() -> #private::Outline {
                #(#mentions)*
                #private::Outline {
                    variants: ::std::vec![#(#outlines),*],
                    tag: #tag,
                    repr: #private::Repr::#repr,
                    derives: #private::Derives {
                        clone: #clone, default: #default, partial_eq: #partial_eq, partial_ord: #partial_ord, ord: #ord,
                        extremes: #extremes,
                    },
                    clones_by_copying: ::core::option::Option::Some(|| __cupric::slot::<Self>().cupric_clones_by_copying()),
                }
            }

            fn take_apart(&self) -> (usize, ::std::vec::Vec<*const u8>) {
                match *self { #(#arms,)* }
            }
        }

        #[automatically_derived]
        unsafe impl #of_values ::cupric::traits::DeviceValue for #name #arguments #bounds {
            type Argument<'__launch> = #argument;

            fn describe_all(__cupric_found: &mut ::std::vec::Vec<#private::Description>) {
                if #private::describe_once::<Self>(__cupric_found) {
                    #(__cupric::slot::<#types>().cupric_describe(__cupric_found);)*
                }
            }
        }
        #listed
    }
}
