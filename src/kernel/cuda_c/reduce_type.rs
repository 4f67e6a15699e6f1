//! The type in which a `ReductionKernel` accumulates.

use super::call::Lists;
use super::parameter_list::{self, TypeName};
use crate::codegen::{is_identifier_char, split_identifier};
use crate::dtype::DType;
use crate::error::{Result, bail};

/// What carries a struct between the steps: 32 bytes, aligned as words. The planner knows neither
/// the struct's size nor its fields.
pub(super) const STRUCT_CARRIER: DType = DType::Str(8);

/// The numeric types whose names mean something else to NumPy, or nothing.
const C_NAMES: &[(&str, DType)] = &[
    ("float", DType::Float32),
    ("int", DType::Int32),
    ("unsigned", DType::UInt32),
    ("unsigned int", DType::UInt32),
    ("char", DType::Int8),
    ("signed char", DType::Int8),
    ("unsigned char", DType::UInt8),
    ("unsigned short", DType::UInt16),
    ("long long", DType::Int64),
    ("ptrdiff_t", DType::Int64),
    ("unsigned long", DType::UInt64),
    ("unsigned long long", DType::UInt64),
    ("size_t", DType::UInt64),
    ("complex<float>", DType::Complex64),
    ("complex<double>", DType::Complex128),
];

/// CUDA's vector types are these names with a length after them.
const VECTOR_ELEMENTS: &str =
    "char uchar short ushort int uint long ulong longlong ulonglong float double";

#[derive(Clone, Debug)]
pub(super) enum ReduceType {
    Number(TypeName),
    /// Any other type, as C spells it.
    Struct(String),
}

impl ReduceType {
    pub fn parse(name: &str, lists: &Lists, preamble: &str) -> Result<Self> {
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        let bare = name.strip_prefix("thrust::").unwrap_or(&name);
        if let Some(&(_, dtype)) = C_NAMES.iter().find(|(known, _)| *known == bare) {
            return Ok(Self::Number(TypeName::Fixed(dtype)));
        }
        // `int32_t` and its kin are NumPy's names with a suffix.
        let number = match parameter_list::parse_type(bare.trim_end_matches("_t"), "a") {
            Ok(found @ TypeName::Fixed(_)) => Some(found),
            Ok(found) => lists.all().any(|it| it.type_name == found).then_some(found),
            Err(_) => None,
        };
        if let Some(number) = number {
            return Ok(Self::Number(number));
        }
        if !is_known_struct(bare, preamble) {
            bail!(
                Type,
                "`{name}` is not a numeric type, a placeholder that a parameter has, a vector \
                 type, or a type of the preamble, which must be set first"
            );
        }
        Ok(Self::Struct(name))
    }
}

fn is_known_struct(name: &str, preamble: &str) -> bool {
    let (first, rest) = split_identifier(name);
    let element = first.strip_suffix(['2', '3', '4']);
    let is_vector = VECTOR_ELEMENTS.split(' ').any(|known| Some(known) == element);
    let is_declared = preamble.split(|c| !is_identifier_char(c)).any(|word| word == first);
    // The name is pasted into a typedef, which it must not be able to end.
    let is_type =
        !first.is_empty() && rest.chars().all(|c| is_identifier_char(c) || " :<>,".contains(c));
    is_type && (is_vector || is_declared || name.starts_with("complex<"))
}
