//! Records: structs and enums as elements.

use std::fmt;

use super::{DType, Element, Sealed, Storable, Stored};
use crate::error::{Result, bail};

/// A struct or an enum that arrays can hold and kernels can use.
///
/// It is `Copy`, and its fields are elements, `usize`, `isize`, or arrays of those. Such a type is a record
/// if it has `#[device]`, or a `repr` and `#[derive(Record)]`.
///
/// ```
/// use cupric::{self as cp, Record, Str};
///
/// #[derive(Clone, Copy, Record)]
/// #[repr(C)]
/// struct Star {
///     name: Str<8>,
///     position: [f32; 3],
///     mass: f64,
/// }
///
/// let stars = cp::asarray(&[Star { name: "Vega".into(), position: [1.0, 2.0, 3.0], mass: 2.1 }])?;
/// assert_eq!((stars.field::<f64>("mass") * 2).to_vec()?, [4.2]);
/// assert_eq!(stars.to_string(), "[('Vega', [1.0, 2.0, 3.0], 2.1)]");
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Safety
/// Only those macros may implement it.
pub unsafe trait Record: Storable {}

impl<R: Record> Sealed for R {}

#[diagnostic::do_not_recommend]
impl<R: Record> Element for R {
    const DTYPE: DType = match R::STORED {
        Stored::Element(dtype) if size_of::<R>() != 0 => dtype,
        _ => panic!("a record cannot be empty"),
    };
}

/// The layout of a [`Record`], as [`DType::Record`] holds it. It prints as the struct's name.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct RecordType {
    pub(crate) name: &'static str,
    pub(crate) size: usize,
    /// An enum has the field `tag`, and then any other bytes as `payload`.
    pub(crate) fields: &'static [Field],
    /// It is empty for a struct.
    pub(crate) variants: &'static [StoredVariant],
}

#[derive(Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct StoredVariant {
    pub name: &'static str,
    pub discriminant: i128,
    pub fields: &'static [Field],
}

#[derive(Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub stored: Stored,
}

/// Builds a record's layout, for the macros.
pub const fn record_type(
    name: &'static str,
    size: usize,
    fields: &'static [Field],
    variants: &'static [StoredVariant],
) -> RecordType {
    RecordType { name, size, fields, variants }
}

/// Where C puts the last of some fields, which have these sizes and alignments and follow `start`.
pub const fn field_offset(start: usize, fields: &[(usize, usize)]) -> usize {
    match fields {
        [] => start,
        [(_, alignment)] => start.next_multiple_of(*alignment),
        [(size, alignment), rest @ ..] => {
            field_offset(start.next_multiple_of(*alignment) + *size, rest)
        }
    }
}

impl RecordType {
    /// The variant that an enum's tag stands for. A device may have left any bytes there, and those
    /// that name no variant stand for the first.
    pub(crate) fn variant(&self, tag: &[u8]) -> &'static StoredVariant {
        let is_named =
            |variant: &&StoredVariant| variant.discriminant.to_le_bytes().starts_with(tag);
        self.variants.iter().find(is_named).unwrap_or(&self.variants[0])
    }

    pub(crate) fn tag_size(&self) -> usize {
        self.fields[0].stored.size()
    }

    /// The fields of a struct, or those of all an enum's variants and its tag.
    pub(crate) fn all_fields(&self) -> impl Iterator<Item = &'static Field> {
        self.fields.iter().chain(self.variants.iter().flat_map(|variant| variant.fields))
    }
}

impl fmt::Display for RecordType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

impl DType {
    /// The offset and type of the element that a path such as `inner.position.2` names.
    pub(crate) fn find_field(self, path: &str) -> Result<(usize, DType)> {
        let (mut offset, mut stored) = (0, Stored::Element(self));
        for name in path.split('.') {
            let (further, inner) = match stored {
                Stored::Element(DType::Record(record)) => {
                    let Some(field) = record.fields.iter().find(|field| field.name == name) else {
                        let names: Vec<_> = record.fields.iter().map(|field| field.name).collect();
                        bail!(Value, "`{record}` has no field {name:?}, only {}", names.join(", "));
                    };
                    (field.offset, field.stored)
                }
                Stored::Array(item, len) => match name.parse::<usize>() {
                    Ok(index) if index < len => (index * item.size(), *item),
                    _ => bail!(Index, "in {path:?}, {name:?} is not an index below {len}"),
                },
                Stored::Element(dtype) => {
                    bail!(Value, "in {path:?}, {dtype} has no field {name:?}")
                }
            };
            (offset, stored) = (offset + further, inner);
        }
        match stored {
            Stored::Element(dtype) => Ok((offset, dtype)),
            Stored::Array(..) => {
                bail!(Value, "{path:?} is an array: name an item, as in \"{path}.0\"")
            }
        }
    }
}
