//! Terms, as C expressions that need no further parentheses.

use super::Writer;
use super::types::{little_endian, member};
use crate::codegen::join;
use crate::dtype::{DType, Kind, Scalar, Value};
use crate::lang::typed::{Term, TermNode};
use crate::lang::types::Type;

impl Writer<'_> {
    pub fn terms(&mut self, terms: &[Term]) -> Vec<String> {
        terms.iter().map(|term| self.term(term)).collect()
    }

    pub fn term(&mut self, term: &Term) -> String {
        match &*term.node {
            TermNode::Number(scalar) => self.number(*scalar),
            TermNode::Variable(number) => self.variable_name(*number),
            TermNode::Table(number) => format!("(*({}*)table{number})", self.c_type(&term.ty)),
            TermNode::Field(base, variant, number) => {
                format!("{}.{}", self.term(base), member(&base.ty, *variant, *number))
            }
            TermNode::Item(base, index) => {
                let items = if base.ty.is_unsized() { "data" } else { "at" };
                format!("{}.{items}[{}]", self.term(base), self.term(index))
            }
            // A reference to an unsized type is the same C value as its target.
            TermNode::Dereference(reference) if term.ty.is_unsized() => self.term(reference),
            TermNode::Borrow(place) if place.ty.is_unsized() => self.term(place),
            TermNode::Dereference(reference) => format!("(*{})", self.term(reference)),
            TermNode::Borrow(place) => format!("(&{})", self.term(place)),
            TermNode::Build(variant, parts) => self.built(&term.ty, *variant, parts),
            TermNode::Is(value, variant) => self.is_variant(value, *variant),
            TermNode::Binary(operator, left, right) => {
                let template = binary_template(operator, &left.ty);
                self.typed(&template, &[left.clone(), right.clone()], &term.ty)
            }
            TermNode::Not(test) => format!("Bool(!{})", self.term(test)),
            TermNode::Select(test, then, otherwise) => {
                format!("({} ? {} : {})", self.term(test), self.term(then), self.term(otherwise))
            }
            TermNode::BuiltIn(template, arguments) => self.typed(template, arguments, &term.ty),
        }
    }

    /// A template's value, converted to its type.
    fn typed(&mut self, template: &str, arguments: &[Term], ty: &Type) -> String {
        let (c_type, text) = (self.c_type(ty), self.filled(template, arguments, ty));
        if template.starts_with('{') {
            format!("{c_type}{text}")
        } else {
            format!("(({c_type})({text}))")
        }
    }

    /// A template of `built_in`, with its arguments and types in place.
    pub fn filled(&mut self, template: &str, arguments: &[Term], result: &Type) -> String {
        let values = self.terms(arguments);
        let mut parts = template.split('$');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (key, rest) = part.split_at(1);
            text += &match key {
                "A" => values.join(", "),
                "T" => self.c_type(&arguments[0].ty),
                "R" => self.c_type(result),
                digit => values[digit.parse::<usize>().expect("a template numbers its arguments")]
                    .clone(),
            };
            text += rest;
        }
        text
    }

    fn built(&mut self, ty: &Type, variant: usize, parts: &[Term]) -> String {
        let (c_type, list) = (self.c_type(ty), self.terms(parts).join(", "));
        match ty {
            Type::Array(..) => format!("{c_type}{{{{{list}}}}}"),
            Type::Option(_) if variant == 1 => format!("{c_type}{{1, {list}}}"),
            Type::Named(named) if named.tag.is_some() => format!("{c_type}::make{variant}({list})"),
            _ => format!("{c_type}{{{list}}}"),
        }
    }

    fn is_variant(&mut self, value: &Term, variant: usize) -> String {
        let own = self.term(value);
        let Some((named, tag)) = value.ty.named().and_then(|named| Some((named, named.tag?)))
        else {
            return format!("Bool({own}.is_some {} 0)", if variant == 1 { "!=" } else { "==" });
        };
        let mut test = |operator: &str, variant: usize| {
            let discriminant = self.term(&Term::integer(named.variants[variant].discriminant, tag));
            format!("{own}.tag {operator} {discriminant}")
        };
        // Memory may hold a tag that names no variant. That counts as the first, as it does on the host.
        let tests = match variant == 0 && value.ty.is_plain() {
            true => {
                join((1..named.variants.len()).map(|other| test("!=", other) + " && "), "") + "true"
            }
            false => test("==", variant),
        };
        format!("Bool({tests})")
    }

    /// A number as a C expression. It is exact, since floats are written as their bits.
    fn number(&mut self, scalar: Scalar) -> String {
        let (dtype, bytes) = (scalar.dtype(), scalar.bytes());
        let c_type = self.c_type(&Type::Element(dtype));
        match scalar.value() {
            Value::Bool(value) => format!("Bool({})", u8::from(value)),
            Value::Integer(value) if dtype == DType::Int32 && value >= 0 => value.to_string(),
            Value::Integer(value @ -0x7fff_ffff..=0x7fff_ffff) => format!("(({c_type}){value})"),
            Value::Integer(value) => format!("(({c_type}){}ull)", value as u64),
            Value::Float(value) => {
                let word = ["unsigned short", "unsigned", "Size"][bytes.len() / 4];
                format!(
                    "reinterpret<{c_type}>(({word}){:#x} /* {value:?} */)",
                    little_endian(bytes)
                )
            }
            Value::Complex(_) => {
                let parts = bytes
                    .chunks(bytes.len() / 2)
                    .map(|part| Scalar::from_bytes(dtype.real(), part));
                format!("{c_type}{{{}}}", join(parts.map(|part| self.number(part)), ", "))
            }
        }
    }
}

/// The C for an operator whose left operand has this type. Integers wrap, and a `bool` may be any byte.
fn binary_template(operator: &str, left: &Type) -> String {
    match (operator, left.number().map(DType::kind)) {
        ("+" | "-" | "*", Some(Kind::Signed | Kind::Unsigned)) => {
            format!("wide($0) {operator} wide($1)")
        }
        ("<<", _) => "wrapping_shl($A)".into(),
        (">>", _) => "wrapping_shr($A)".into(),
        ("%", Some(Kind::Floating)) => "fmod(+$0, +$1)".into(),
        ("==" | "!=" | "<" | "<=" | ">" | ">=", Some(Kind::Bool)) => {
            format!("($0 != 0) {operator} ($1 != 0)")
        }
        _ => format!("$0 {operator} $1"),
    }
}
