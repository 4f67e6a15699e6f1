//! Element types: their table, NumPy's promotion rules, and single values.

mod device_value;
mod element;
mod promotion;
mod record;
mod scalar;
mod stored;
mod text;

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, error};

pub(crate) use device_value::DESCRIBED;
pub use device_value::{
    Derives, Described, Description, DeviceValue, Outline, Repr, TypeName, VariantOutline,
    address_of, describe, describe_once, is_of_ord, tag_type,
};
pub use element::{Bits, Element, Float, Integer, Mask, NonBool, Number, RealNumber};
pub(crate) use element::{Seal, Sealed, with_numbers};
pub use promotion::{Fits, Lookup, Promote};
pub use record::{Field, Record, RecordType, StoredVariant, field_offset, record_type};
pub(crate) use scalar::{Scalar, Value};
pub use stored::{Storable, Stored};
pub(crate) use stored::{from_bytes, number_bytes, raw_bytes, to_bytes};
pub use text::{Bytes, Str};
pub(crate) use text::{characters, escaped};

/// Calls a macro once for each length of tuple, from 1 up to the length of the list, with that many
/// of the names.
macro_rules! for_tuples {
    ($callback:ident:) => {};
    ($callback:ident: $first:ident $($rest:ident)*) => {
        #[allow(non_snake_case, reason = "each value is named after its type")]
        const _: () = { $callback!($first $($rest)*); };
        $crate::dtype::for_tuples!($callback: $($rest)*);
    };
}
pub(crate) use for_tuples;

/// The families that NumPy sorts numeric types into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Bool,
    Signed,
    Unsigned,
    Floating,
    Complex,
    /// Strings and records, which expressions only move.
    Opaque,
}

macro_rules! dtypes {
    ($($variant:ident $rust:literal $name:literal $c_name:literal $kind:ident $size:literal;)*) => {
        /// An element type as a value. It prints and parses as NumPy's name for the type.
        ///
        /// ```
        /// use cupric::DType;
        ///
        /// assert_eq!("int32".parse::<DType>()?, DType::Int32);
        /// assert_eq!(DType::Complex64.size(), 8);
        /// # Ok::<(), cupric::Error>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", $rust, "`")] $variant,)*
            /// [`Str`] of this many characters
            Str(usize),
            /// [`Bytes`] of this many bytes
            Bytes(usize),
            /// a [`Record`](trait@Record)
            Record(&'static RecordType),
        }

        impl DType {
            /// The numeric types, each after all that cast safely to it.
            pub(crate) const NUMBERS: &[DType] = &[$(DType::$variant),*];

            /// The number of bytes in one element, like NumPy's `itemsize`. See [`DType`] for an
            /// example.
            pub const fn size(self) -> usize {
                match self {
                    $(Self::$variant => $size,)*
                    Self::Str(len) => len.saturating_mul(4),
                    Self::Bytes(len) => len,
                    Self::Record(record) => record.size,
                }
            }

            pub(crate) const fn kind(self) -> Kind {
                match self { $(Self::$variant => Kind::$kind,)* _ => Kind::Opaque }
            }

            /// The index of a numeric type in [`DType::NUMBERS`].
            pub(crate) const fn position(self) -> usize {
                enum Place { $($variant,)* Beyond }
                (match self { $(Self::$variant => Place::$variant,)* _ => Place::Beyond }) as usize
            }

            /// A name that can be part of an identifier.
            pub(crate) const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* Self::Record(_) => "record", _ => "string" }
            }

            pub(crate) fn rust_name(self) -> String {
                match self {
                    $(Self::$variant => $rust.into(),)*
                    Self::Str(len) => format!("Str<{len}>"),
                    Self::Bytes(len) => format!("Bytes<{len}>"),
                    Self::Record(record) => record.to_string(),
                }
            }

            /// The C type that a generated kernel uses for it.
            pub(crate) fn c_name(self) -> String {
                match self {
                    $(Self::$variant => $c_name.into(),)*
                    _ => format!("Opaque<{}, {}>", self.size(), Stored::Element(self).alignment()),
                }
            }
        }
    };
}

dtypes! {
    // Columns: variant, Rust's name, NumPy's name, C type, kind, bytes.
    Bool       "bool"         "bool"       "bool"               Bool     1;
    Int8       "i8"           "int8"       "signed char"        Signed   1;
    UInt8      "u8"           "uint8"      "unsigned char"      Unsigned 1;
    Int16      "i16"          "int16"      "short"              Signed   2;
    UInt16     "u16"          "uint16"     "unsigned short"     Unsigned 2;
    Int32      "i32"          "int32"      "int"                Signed   4;
    UInt32     "u32"          "uint32"     "unsigned int"       Unsigned 4;
    Int64      "i64"          "int64"      "long long"          Signed   8;
    UInt64     "u64"          "uint64"     "unsigned long long" Unsigned 8;
    Float16    "f16"          "float16"    "float16"            Floating 2;
    BFloat16   "bf16"         "bfloat16"   "bfloat16"           Floating 2;
    Float32    "f32"          "float32"    "float"              Floating 4;
    Float64    "f64"          "float64"    "double"             Floating 8;
    Complex64  "Complex<f32>" "complex64"  "complex<float>"     Complex  8;
    Complex128 "Complex<f64>" "complex128" "complex<double>"    Complex  16;
}

impl DType {
    pub(crate) const fn is_number(self) -> bool {
        !matches!(self.kind(), Kind::Opaque)
    }

    /// Whether it is a string or record too large for registers, so that kernels avoid copying it.
    pub(crate) fn is_bulky(self) -> bool {
        self.size() > 1024
    }

    pub(crate) const fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// The cheaper of `i32` and `i64` that holds every count up to `most`.
    pub(crate) fn index_up_to(most: usize) -> Self {
        if most < i32::MAX as usize { Self::Int32 } else { Self::Int64 }
    }

    pub(crate) const fn is_half(self) -> bool {
        matches!(self, Self::Float16 | Self::BFloat16)
    }

    /// The type to compute in: `f32` for `f16` and `bf16`, so that their results are rounded only
    /// once, and otherwise the type itself.
    pub(crate) const fn at_least_single(self) -> Self {
        if self.is_half() { Self::Float32 } else { self }
    }

    /// The type of a complex number's parts; any other type is its own.
    pub(crate) const fn real(self) -> DType {
        match self {
            Self::Complex64 => Self::Float32,
            Self::Complex128 => Self::Float64,
            other => other,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Str(len) => f.pad(&format!("<U{len}")),
            Self::Bytes(len) => f.pad(&format!("|S{len}")),
            Self::Record(record) => fmt::Display::fmt(record, f),
            number => f.pad(number.name()),
        }
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bare = text.strip_prefix(['<', '|', '=']).unwrap_or(text);
        let width = |letter| bare.strip_prefix(letter)?.parse().ok().filter(|&len| len != 0);
        if let Some(string) = width('U').map(Self::Str).or(width('S').map(Self::Bytes)) {
            return Ok(string);
        }
        let name = match bare {
            "bool_" | "?" | "b1" => "bool",
            "byte" | "i1" => "int8",
            "ubyte" | "u1" => "uint8",
            "short" | "i2" => "int16",
            "ushort" | "u2" => "uint16",
            "intc" | "i4" => "int32",
            "uintc" | "u4" => "uint32",
            "int" | "int_" | "intp" | "long" | "longlong" | "i8" => "int64",
            "uint" | "uintp" | "ulong" | "ulonglong" | "u8" => "uint64",
            "half" | "f2" => "float16",
            "single" | "f4" => "float32",
            "float" | "double" | "f8" => "float64",
            "csingle" | "c8" => "complex64",
            "complex" | "cdouble" | "c16" => "complex128",
            name => name,
        };
        Self::NUMBERS.iter().copied().find(|dtype| dtype.name() == name).ok_or_else(|| {
            let known: Vec<_> = Self::NUMBERS.iter().map(|dtype| dtype.name()).collect();
            error!(Type, "{text:?} is not an element type; the types are {}", known.join(", "))
        })
    }
}
