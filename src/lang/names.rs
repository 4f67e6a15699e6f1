//! Reads what `std::any::type_name` gives.
//!
//! That name is all that generic code can learn about a type without a bound. It is the name that rustc
//! resolved, so aliases and imports play no part in it.

use std::any::type_name;

use crate::dtype::DType;

/// The crates whose functions the built-ins stand for.
const STANDARD_CRATES: [&str; 6] = ["core", "std", "half", "num_complex", "num_traits", "cupric"];

/// The outermost part of a type, with the names of the types within it.
#[derive(Debug, PartialEq)]
pub(super) enum Outer<'a> {
    /// `usize` and `isize` count as 64-bit integers.
    Element(DType),
    Text,
    Rng,
    Ordering,
    /// `PhantomData` and the errors of `TryFrom` count as `()`.
    Tuple(Vec<&'a str>),
    Array(&'a str, usize),
    Slice(&'a str),
    Reference(&'a str),
    Option(&'a str),
    Result(&'a str, &'a str),
    Reverse(&'a str),
    Range(&'a str),
    Nd(&'a str, usize),
    Other,
}

/// Splits a name at each separator that is outside all brackets.
fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, character) in text.char_indices() {
        match character {
            '<' | '(' | '[' => depth += 1,
            '>' if text[..at].ends_with('-') => {}
            '>' | ')' | ']' => depth -= 1,
            _ if depth == 0 && at >= start && text[at..].starts_with(separator) => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

fn before_generics(name: &str) -> &str {
    name.split('<').next().unwrap_or(name)
}

/// The segments of a path, without their generic arguments.
fn segments(path: &str) -> impl Iterator<Item = &str> {
    split(path, "::").into_iter().map(before_generics).filter(|&each| each != "{{constructor}}")
}

/// The last segment of a path, without its generic arguments.
pub(super) fn last_segment(path: &str) -> &str {
    segments(path).last().unwrap_or(path)
}

/// Whether a name looks like that of a struct or an enum, and not like a function's.
pub(crate) fn is_name_of_type(name: &str) -> bool {
    !name.ends_with("{{constructor}}") && last_segment(name).starts_with(char::is_uppercase)
}

/// How many references a type is behind, and the rest of its name.
pub(super) fn behind_references(name: &str) -> (usize, &str) {
    match Outer::of(name) {
        Outer::Reference(target) => {
            let (depth, rest) = behind_references(target);
            (depth + 1, rest)
        }
        _ => (0, name),
    }
}

impl<'a> Outer<'a> {
    pub fn of(name: &'a str) -> Self {
        let within = |open, close| name.strip_prefix(open)?.strip_suffix(close);
        if let Some(target) = name.strip_prefix('&') {
            return Self::Reference(target.strip_prefix("mut ").unwrap_or(target));
        }
        if let Some(items) = within('(', ')') {
            let items = split(items, ",").into_iter().map(str::trim);
            return Self::Tuple(items.filter(|item| !item.is_empty()).collect());
        }
        if let Some(inside) = within('[', ']') {
            return match split(inside, "; ")[..] {
                [item, len] => len.parse().map_or(Self::Other, |len| Self::Array(item, len)),
                _ => Self::Slice(inside),
            };
        }
        Self::of_path(name).unwrap_or(Self::Other)
    }

    fn of_path(name: &'a str) -> Option<Self> {
        let element = |dtype| Some(Self::Element(dtype));
        let Some((root, _)) = name.split_once("::") else {
            return match name {
                "str" => Some(Self::Text),
                "usize" => element(DType::UInt64),
                "isize" => element(DType::Int64),
                _ => element(*DType::NUMBERS.iter().find(|dtype| dtype.rust_name() == name)?),
            };
        };
        let last = *split(name, "::").last()?;
        let list = last.split_once('<').and_then(|(_, list)| list.strip_suffix('>'));
        let arguments = list.map_or(Vec::new(), |list| split(list, ", "));
        match (root, before_generics(last), &arguments[..]) {
            ("half", "f16", []) => element(DType::Float16),
            ("half", "bf16", []) => element(DType::BFloat16),
            ("num_complex", "Complex", ["f32"]) => element(DType::Complex64),
            ("num_complex", "Complex", ["f64"]) => element(DType::Complex128),
            ("cupric", "Str", [len]) => element(DType::Str(len.parse().ok()?)),
            ("cupric", "Bytes", [len]) => element(DType::Bytes(len.parse().ok()?)),
            ("cupric", "Nd", [item, rank]) => Some(Self::Nd(item, rank.parse().ok()?)),
            ("cupric", "Rng", []) => Some(Self::Rng),
            ("core", "Option", [item]) => Some(Self::Option(item)),
            ("core", "Reverse", [item]) => Some(Self::Reverse(item)),
            ("core", "Range", [item]) if name.starts_with("core::ops") => Some(Self::Range(item)),
            ("core", "Result", [value, error]) => Some(Self::Result(value, error)),
            ("core", "PhantomData" | "TryFromIntError" | "TryFromSliceError" | "Infallible", _) => {
                Some(Self::Tuple(Vec::new()))
            }
            _ => (name == type_name::<std::cmp::Ordering>()).then_some(Self::Ordering),
        }
    }
}

/// The name of a function item, such as `<f32 as core::convert::From<u8>>::from`.
#[derive(Debug, PartialEq)]
pub(super) struct FunctionPath<'a> {
    /// The type or the module that it belongs to.
    pub owner: &'a str,
    pub of_trait: Option<&'a str>,
    pub name: &'a str,
    /// The crate of its trait, or else its own.
    root: &'a str,
}

impl<'a> FunctionPath<'a> {
    pub fn parse(path: &'a str) -> Self {
        let path = path.strip_suffix("::{{constructor}}").unwrap_or(path);
        let parts = split(path, "::");
        let last = parts[parts.len() - 1];
        let mut owner = path[..path.len() - last.len()].trim_end_matches("::");
        let (mut of_trait, mut root) = (None, parts[0]);
        let qualifier = parts.iter().rev().nth(1).and_then(|part| part.strip_prefix('<'));
        if let Some(inside) = qualifier.and_then(|part| part.strip_suffix('>')) {
            owner = inside.strip_prefix("impl ").unwrap_or(inside);
            if let [ty, named] = split(inside, " as ")[..] {
                (owner, of_trait, root) = (ty, Some(named), split(named, "::")[0]);
            }
        }
        Self { owner, of_trait, name: before_generics(last), root }
    }

    pub fn is_standard(&self) -> bool {
        STANDARD_CRATES.contains(&self.root)
    }

    /// Whether the path is that of a type, or of one of its variants if `is_enum`.
    pub fn constructs(&self, ty: &str, is_enum: bool) -> bool {
        let own = segments(self.owner).chain((!is_enum).then_some(self.name));
        self.of_trait.is_none() && own.eq(segments(ty))
    }
}

#[cfg(test)]
mod tests {
    use std::any::type_name_of_val;

    use num_complex::Complex;

    use super::*;
    use crate::dtype::Str;

    #[test]
    fn a_type_is_taken_apart() {
        let of = Outer::of;
        assert_eq!(of(type_name::<&mut [(u8,); 3]>()), Outer::Reference("[(u8,); 3]"));
        assert_eq!(of("[(u8,); 3]"), Outer::Array("(u8,)", 3));
        assert_eq!(of("(u8,)"), Outer::Tuple(vec!["u8"]));
        assert_eq!(of(type_name::<Result<fn() -> u8, ()>>()), Outer::Result("fn() -> u8", "()"));
        assert_eq!(of(type_name::<Complex<f32>>()), Outer::Element(DType::Complex64));
        assert_eq!(of(type_name::<Str<4>>()), Outer::Element(DType::Str(4)));
        assert_eq!(of(type_name::<std::sync::atomic::Ordering>()), Outer::Other);
    }

    #[test]
    fn a_function_is_judged_by_its_trait_or_else_its_crate() {
        let parts = |name| {
            let path = FunctionPath::parse(name);
            (path.owner, path.name, path.is_standard())
        };
        assert_eq!(parts(type_name_of_val(&f32::sqrt)), ("f32", "sqrt", true));
        assert_eq!(parts(type_name_of_val(&<f64 as From<u8>>::from)), ("f64", "from", true));
        assert_eq!(parts(type_name_of_val(&<[u8]>::len)), ("[u8]", "len", true));
        assert_eq!(parts(type_name_of_val(&std::cmp::max::<u8>)), ("core::cmp", "max", true));
        assert_eq!(parts("<f32 as user::Own>::sqrt"), ("f32", "sqrt", false));
        let some = FunctionPath::parse(type_name_of_val(&Some::<u8>));
        assert!(some.name == "Some" && some.constructs(type_name::<Option<u8>>(), true));
    }
}
