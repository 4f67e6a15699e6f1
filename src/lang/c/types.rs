//! Types and tables of constants, as C declarations. They follow [`Type::layout`].

use super::{Writer, c_identifier};
use crate::codegen::join;
use crate::dtype::{DType, Kind};
use crate::lang::names::last_segment;
use crate::lang::typed::Term;
use crate::lang::types::{Named, Origin, Type};

/// The C that reaches a field from its value.
pub(super) fn member(ty: &Type, variant: usize, number: usize) -> String {
    match ty {
        Type::Element(_) => ["re", "im"][number].into(),
        Type::Option(_) => "value".into(),
        Type::Named(named) if named.tag.is_some() => format!("v{variant}.f{number}"),
        Type::Named(named) => {
            format!("f{number}_{}", c_identifier(named.variants[0].fields[number].0))
        }
        _ => format!("f{number}"),
    }
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

fn word_of(bytes: usize) -> &'static str {
    ["unsigned char", "unsigned short", "unsigned", "Size"][bytes.ilog2() as usize]
}

impl Writer<'_> {
    /// The C for a type, which is declared if need be. A reference to an unsized type has the same
    /// C type as its target: a pointer with a length or a shape.
    pub fn c_type(&mut self, ty: &Type) -> String {
        match ty {
            Type::Element(DType::Bool) => "Bool".into(),
            Type::Element(DType::Str(len)) => format!("String<unsigned, {len}>"),
            Type::Element(DType::Bytes(len)) => format!("String<unsigned char, {len}>"),
            Type::Element(dtype) if dtype.kind() == Kind::Complex => {
                self.headers.insert("complex");
                format!("Complex<{}>", dtype.real().c_name())
            }
            Type::Element(DType::UInt64) => "Size".into(),
            Type::Element(dtype) => dtype.c_name(),
            Type::Tuple(items) if items.is_empty() => "Unit".into(),
            Type::Function(_) => "Unit".into(),
            Type::Tuple(_) | Type::Named(_) => self.structure(ty),
            Type::Array(item, len) => format!("Array<{}, {len}>", self.c_type(item)),
            Type::Option(item) => format!("Option<{}>", self.c_type(item)),
            Type::Reference(target) if target.is_unsized() => self.c_type(target),
            Type::Reference(target) => self.c_type(target) + "*",
            Type::Slice(item) => format!("Slice<{}>", self.c_type(item)),
            Type::Nd(item, rank) => format!("Nd<{}, {rank}>", self.c_type(item)),
            Type::Text => "Slice<unsigned>".into(),
            Type::Rng => {
                self.headers.insert("random");
                "Rng".into()
            }
        }
    }

    /// Declares a C type for a tuple, a struct or an enum, unless that has been done, and returns its name.
    fn structure(&mut self, ty: &Type) -> String {
        if let Some(name) = self.structs.get(ty) {
            return name.clone();
        }
        let each =
            |variant| Vec::from_iter(ty.fields(variant).iter().map(|field| self.c_type(field)));
        let fields = Vec::from_iter(ty.variants().map(each));
        let label = ty.named().map_or("tuple", |named| last_segment(named.name));
        let name = format!("S{}_{}", self.structs.len(), c_identifier(label));
        let mut declaration = match ty.named().filter(|named| named.tag.is_some()) {
            Some(named) => self.enumeration(ty, named, &name, &fields),
            None => {
                let members =
                    (0..).zip(&fields[0]).map(|(k, own)| format!("{own} {}; ", member(ty, 0, k)));
                format!("struct {name} {{ {}}};\n", join(members, ""))
            }
        };
        if let Some(Origin::Declared { size, .. }) = ty.origin().filter(|_| ty.is_plain()) {
            // C gives an empty array one item, which would move the fields after it.
            let is_empty = |field: &Type| matches!(field, Type::Array(_, 0));
            if ty.variants().any(|variant| ty.fields(variant).iter().rev().skip(1).any(is_empty)) {
                declaration += "#error on the device, a record cannot hold an array of length 0\n";
            }
            declaration +=
                &format!("static_assert(sizeof({name}) == {size}, \"as on the host\");\n");
        }
        self.declarations += &declaration;
        self.structs.insert(ty.clone(), name.clone());
        name
    }

    /// An enum has a member for its tag and for each variant with fields, and a function that makes each
    /// variant. If it is plain, those members overlap.
    fn enumeration(
        &mut self,
        ty: &Type,
        named: &Named,
        name: &str,
        fields: &[Vec<String>],
    ) -> String {
        let (tag, layout) = (named.tag.expect("an enum has a tag"), ty.layout());
        let overlaps = ty.is_plain() && fields.iter().any(|own| !own.is_empty());
        let mut lines = Vec::new();
        if overlaps {
            // This is first, so that `{}` zeroes it all.
            lines.push(format!(
                "{} words[{}];",
                word_of(layout.alignment),
                layout.size / layout.alignment
            ));
        }
        lines.push(format!("{} tag;", self.c_type(&Type::Element(tag))));
        for (variant, types) in fields.iter().enumerate() {
            let numbered = |form: fn(usize, &str) -> String, separator| {
                join(types.iter().enumerate().map(|(k, own)| form(k, own)), separator)
            };
            if let Some(first) = layout.offsets[variant].first() {
                let gap =
                    if overlaps { format!("unsigned char gap[{first}]; ") } else { String::new() };
                let members = numbered(|k, own| format!("{own} f{k};"), " ");
                lines.push(format!("struct {{ {gap}{members} }} v{variant};"));
            }
            let parameters = numbered(|k, own| format!("{own} p{k}"), ", ");
            let stores =
                join((0..types.len()).map(|k| format!("made.v{variant}.f{k} = p{k}; ")), "");
            let discriminant = self.term(&Term::integer(named.variants[variant].discriminant, tag));
            lines.push(format!(
                "static CUPRIC_INLINE {name} make{variant}({parameters}) {{ {name} made = {{}}; \
                 made.tag = {discriminant}; {stores}return made; }}"
            ));
        }
        let keyword = if overlaps { "union" } else { "struct" };
        format!("{keyword} {name} {{\n  {}\n}};\n", lines.join("\n  "))
    }

    pub fn declare_table(&mut self, number: usize) {
        let (ty, bytes) = &self.program.tables[number];
        let unit = ty.layout().alignment;
        let words = join(bytes.chunks(unit).map(|word| format!("{}u", little_endian(word))), ", ");
        // A warp's threads usually read the same character of a string, which suits constant
        // memory, but different items of other tables.
        let is_text = matches!(ty.item(), Some(Type::Element(DType::UInt8 | DType::UInt32)));
        let space = if is_text && bytes.len() <= 256 { "__constant__" } else { "__device__ const" };
        let (word, len) = (word_of(unit), bytes.len() / unit);
        self.declarations += &format!("{space} {word} table{number}[{len}] = {{{words}}};\n");
    }
}
