//! The types of the typed form, and how the generated C lays them out.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::lower::Instance;
use super::names::last_segment;
use super::syntax;
use crate::codegen::join;
use crate::dtype::{DType, Derives, Repr, Stored, TypeName};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    /// A number or a string. `usize` and `isize` count as 64-bit integers.
    Element(DType),
    Tuple(Vec<Type>),
    Array(Box<Type>, usize),
    Option(Box<Type>),
    Reference(Box<Type>),
    Slice(Box<Type>),
    Nd(Box<Type>, usize),
    /// `str`, held as a slice of characters.
    Text,
    Rng,
    /// A function item, which has no data.
    Function(TypeName),
    Named(Arc<Named>),
}

/// A struct or an enum. A closure is a struct of what it captures, and an iterator one of its state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Named {
    pub name: &'static str,
    pub origin: Origin,
    /// The type of an enum's discriminant.
    pub tag: Option<DType>,
    /// A struct has one.
    pub variants: Vec<Variant>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub name: &'static str,
    pub discriminant: i128,
    pub fields: Vec<(&'static str, Type)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// A user's type, with its layout and its size on the host.
    Declared {
        ty: TypeName,
        repr: Repr,
        size: usize,
        derives: Derives,
    },
    Result,
    Ordering,
    Reverse,
    Closure(Closure),
    Iterator(Adapter),
}

#[derive(Clone)]
pub(crate) struct Closure {
    /// The function that it is written in.
    pub parent: Instance,
    pub syntax: &'static syntax::Closure,
    /// One for each field.
    pub captures: Vec<Capture>,
}

#[derive(Clone, Copy)]
pub(crate) struct Capture {
    pub variable: usize,
    pub is_by_reference: bool,
    pub is_immutable: bool,
}

/// A standard range or iterator. `lower::standard::iterators` lists the state of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Adapter {
    Range,
    RangeInclusive,
    RangeFrom,
    RangeTo,
    RangeToInclusive,
    RangeFull,
    Items,
    Chunks,
    Windows,
    Repeat,
    Rev,
    StepBy,
    Take,
    Zip,
    Chain,
    Copied,
    Cloned,
    Enumerate,
    Map,
    Inspect,
    Filter,
    FilterMap,
    TakeWhile,
    SkipWhile,
    MapWhile,
    Scan,
    Flatten,
    Cycle,
    Peekable,
}

impl PartialEq for Closure {
    fn eq(&self, other: &Self) -> bool {
        self.parent == other.parent && std::ptr::eq(self.syntax, other.syntax)
    }
}

impl Eq for Closure {}

impl Hash for Closure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.syntax, state);
    }
}

impl fmt::Debug for Closure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the closure on line {}", self.syntax.body.0)
    }
}

const POINTER_BYTES: usize = 8;
/// The size of `Rng` in `kernels/rust/random.cuh`.
const RNG_BYTES: usize = 48;

impl Type {
    pub const UNIT: Self = Self::Tuple(Vec::new());
    pub const BOOL: Self = Self::Element(DType::Bool);
    pub const USIZE: Self = Self::Element(DType::UInt64);

    pub fn reference(self) -> Self {
        Self::Reference(Box::new(self))
    }

    pub fn optional(self) -> Self {
        Self::Option(Box::new(self))
    }

    pub fn structure(
        name: &'static str,
        origin: Origin,
        fields: Vec<(&'static str, Self)>,
    ) -> Self {
        let variants = vec![Variant { name, discriminant: 0, fields }];
        Self::Named(Arc::new(Named { name, origin, tag: None, variants }))
    }

    pub fn result(value: Self, error: Self) -> Self {
        let variant =
            |name, discriminant, ty| Variant { name, discriminant, fields: vec![("0", ty)] };
        let variants = vec![variant("Ok", 0, value), variant("Err", 1, error)];
        let (origin, tag) = (Origin::Result, Some(DType::UInt8));
        Self::Named(Arc::new(Named { name: "Result", origin, tag, variants }))
    }

    pub fn ordering() -> Self {
        let variant = |(name, discriminant)| Variant { name, discriminant, fields: Vec::new() };
        let variants = [("Less", -1), ("Equal", 0), ("Greater", 1)].map(variant).into();
        let (origin, tag) = (Origin::Ordering, Some(DType::Int8));
        Self::Named(Arc::new(Named { name: "Ordering", origin, tag, variants }))
    }

    /// The type, if it is a number.
    pub fn number(&self) -> Option<DType> {
        match self {
            Self::Element(dtype) if dtype.is_number() => Some(*dtype),
            _ => None,
        }
    }

    pub fn named(&self) -> Option<&Named> {
        if let Self::Named(named) = self { Some(named) } else { None }
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.named().map(|named| &named.origin)
    }

    /// What a user's type derives.
    pub fn derives(&self) -> Option<Derives> {
        if let Some(Origin::Declared { derives, .. }) = self.origin() {
            Some(*derives)
        } else {
            None
        }
    }

    pub fn adapter(&self) -> Option<Adapter> {
        if let Some(Origin::Iterator(adapter)) = self.origin() { Some(*adapter) } else { None }
    }

    /// The type of the items of an array, a slice or an `Nd`.
    pub fn item(&self) -> Option<&Self> {
        match self {
            Self::Array(item, _) | Self::Slice(item) | Self::Nd(item, _) => Some(item),
            _ => None,
        }
    }

    /// The type with all outer references removed.
    pub fn target(&self) -> &Self {
        if let Self::Reference(target) = self { target.target() } else { self }
    }

    /// The names of an enum's variants. Any other type has none.
    pub fn variant_names(&self) -> Vec<&'static str> {
        match self {
            Self::Option(_) => vec!["None", "Some"],
            Self::Named(named) if named.tag.is_some() => {
                named.variants.iter().map(|variant| variant.name).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn is_enum(&self) -> bool {
        matches!(self, Self::Option(_)) || self.named().is_some_and(|named| named.tag.is_some())
    }

    /// The numbers of the variants, of which anything but an enum has one.
    pub fn variants(&self) -> std::ops::Range<usize> {
        0..if self.is_enum() { self.variant_names().len() } else { 1 }
    }

    /// The types of a variant's fields.
    pub fn fields(&self, variant: usize) -> Vec<Self> {
        match self {
            Self::Tuple(items) => items.clone(),
            Self::Option(item) if variant == 1 => vec![(**item).clone()],
            Self::Element(dtype) if dtype.real() != *dtype => vec![Self::Element(dtype.real()); 2],
            Self::Named(named) => {
                named.variants[variant].fields.iter().map(|(_, ty)| ty.clone()).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The number of a variant's field, which for a tuple is its name.
    pub fn field_number(&self, variant: usize, name: &str) -> Option<usize> {
        let number = match self {
            Self::Element(_) => ["re", "im"].iter().position(|&own| own == name),
            Self::Named(named) => {
                named.variants[variant].fields.iter().position(|own| own.0 == name)
            }
            _ => name.parse().ok(),
        };
        number.filter(|&number| number < self.fields(variant).len())
    }

    /// The types directly within this one, in any variant.
    fn parts(&self) -> Vec<Self> {
        match self.item() {
            Some(item) => vec![item.clone()],
            None => self.variants().flat_map(|variant| self.fields(variant)).collect(),
        }
    }

    /// Whether C lays the type out as the host does, so that arrays can hold it.
    pub fn is_plain(&self) -> bool {
        match self {
            Self::Element(_) => true,
            Self::Array(item, _) => item.is_plain(),
            _ => {
                matches!(
                    self.origin(),
                    Some(Origin::Declared { repr: Repr::C | Repr::Integer, size: 1.., .. })
                ) && self.parts().iter().all(Self::is_plain)
            }
        }
    }

    /// Whether a value can be in an array's memory and has a `bool` that a kernel may read from there.
    pub fn holds_bool(&self) -> bool {
        match self {
            Self::Array(item, _) | Self::Slice(item) => item.holds_bool(),
            Self::Named(_) => {
                !self.is_enum() && self.parts().iter().any(Self::holds_bool) && self.is_plain()
            }
            other => *other == Self::BOOL,
        }
    }

    /// The greatest number of references that lie one behind another within the type.
    pub fn indirections(&self) -> usize {
        match self {
            Self::Reference(target) => 1 + target.indirections(),
            _ => self.parts().iter().map(Self::indirections).max().unwrap_or(0),
        }
    }

    /// Whether a reference to this type carries a length or a shape as well as an address.
    pub fn is_unsized(&self) -> bool {
        matches!(self, Self::Slice(_) | Self::Nd(..) | Self::Text)
    }

    pub fn size(&self) -> usize {
        self.layout().size
    }

    /// The layout in C. An enum that is not plain has its variants side by side. That keeps each field in
    /// a register of its own type, and lets no reference be read as a number, or the reverse.
    pub fn layout(&self) -> Layout {
        let leaf = |size, alignment| Layout { size, alignment, offsets: Vec::new() };
        match self {
            Self::Element(dtype) => leaf(dtype.size(), Stored::Element(*dtype).alignment()),
            Self::Array(item, len) => {
                let item = item.layout();
                leaf(item.size.saturating_mul((*len).max(1)), item.alignment)
            }
            Self::Reference(target) if target.is_unsized() => target.layout(),
            Self::Reference(_) => leaf(POINTER_BYTES, POINTER_BYTES),
            Self::Slice(_) | Self::Text => leaf(2 * POINTER_BYTES, POINTER_BYTES),
            Self::Nd(_, rank) => leaf((1 + 2 * rank.max(&1)) * POINTER_BYTES, POINTER_BYTES),
            Self::Rng => leaf(RNG_BYTES, POINTER_BYTES),
            _ => self.layout_of_fields(),
        }
    }

    fn layout_of_fields(&self) -> Layout {
        let tag = match self {
            Self::Option(_) => 1,
            _ => self.named().and_then(|named| named.tag).map_or(0, DType::size),
        };
        let each = |variant| Vec::from_iter(self.fields(variant).iter().map(Self::layout));
        let variants = Vec::from_iter(self.variants().map(each));
        let widest = |fields: &[Layout]| fields.iter().map(|own| own.alignment).max().unwrap_or(1);
        let payload_alignment = variants.iter().map(|fields| widest(fields)).max().unwrap_or(1);
        let overlaid = match self.origin() {
            Some(Origin::Declared { repr, .. }) if tag != 0 && self.is_plain() => Some(*repr),
            _ => None,
        };
        let (mut offsets, mut size) = (Vec::new(), tag);
        for fields in &variants {
            let mut end = match overlaid {
                Some(Repr::C) => tag.next_multiple_of(payload_alignment),
                Some(_) => tag,
                None => size,
            };
            let place = |field: &Layout| {
                let offset = end.checked_next_multiple_of(field.alignment).unwrap_or(end);
                end = offset.saturating_add(field.size);
                offset
            };
            offsets.push(fields.iter().map(place).collect());
            size = size.max(end);
        }
        let alignment = payload_alignment.max(tag);
        let size = size.max(1).checked_next_multiple_of(alignment).unwrap_or(size);
        Layout { size, alignment, offsets }
    }
}

pub(crate) struct Layout {
    pub size: usize,
    pub alignment: usize,
    /// For each variant, where its fields start. An enum's tag is at 0.
    pub offsets: Vec<Vec<usize>>,
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Element(dtype) => f.write_str(&dtype.rust_name()),
            Self::Tuple(items) => write!(f, "({})", join(items, ", ")),
            Self::Array(item, len) => write!(f, "[{item}; {len}]"),
            Self::Option(item) => write!(f, "Option<{item}>"),
            Self::Reference(target) => write!(f, "&{target}"),
            Self::Slice(item) => write!(f, "[{item}]"),
            Self::Nd(item, rank) => write!(f, "Nd<{item}, {rank}>"),
            Self::Text => f.write_str("str"),
            Self::Rng => f.write_str("Rng"),
            Self::Function(item) => write!(f, "fn {}", last_segment(item.name)),
            Self::Named(named) => match named.origin {
                Origin::Result => write!(f, "Result<{}>", join(self.parts(), ", ")),
                Origin::Iterator(adapter) => write!(f, "{adapter:?}"),
                _ => f.write_str(last_segment(named.name)),
            },
        }
    }
}
