//! A raw kernel's parameters, as the compiler describes them, and what each may be given.

use crate::dtype::{DType, Kind, Scalar, Value};
use crate::kernel::argument::ErasedArgument;

/// One `Description` of `kernels/cupric/signature.cuh`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Parameter {
    is_pointer: bool,
    /// The type of the value, or of what the pointer points to. `None` for `void`, vectors and
    /// structs.
    dtype: Option<DType>,
    size: usize,
    pub alignment: usize,
}

/// Parses the array of descriptions for one kernel.
pub(super) fn parse(descriptions: &[u8]) -> Vec<Parameter> {
    let parameters = descriptions.chunks_exact(size_of::<[u32; 4]>()).map(|bytes| {
        let [is_pointer, letter, size, alignment]: [u32; 4] = bytemuck::pod_read_unaligned(bytes);
        // The letter is NumPy's for the kind of number, as in "f4". bfloat16 has one of its own.
        let dtype = match letter as u8 {
            b'E' => Some(DType::BFloat16),
            letter => format!("{}{size}", char::from(letter)).parse().ok(),
        };
        Parameter {
            is_pointer: is_pointer != 0,
            dtype: dtype.filter(|dtype: &DType| dtype.is_number() && dtype.size() == size as usize),
            size: size as usize,
            alignment: alignment as usize,
        }
    });
    // The last entry only keeps the array from being empty.
    parameters.take_while(|parameter| parameter.alignment != 0).collect()
}

impl Parameter {
    /// If an argument does not fit this parameter, says what the parameter takes and what it was
    /// given.
    pub fn mismatch(&self, given: &ErasedArgument) -> Option<String> {
        let is_byte = |dtype: DType| dtype.is_integer() && dtype.size() == 1;
        let array_fits =
            |given| self.is_pointer && self.dtype.is_none_or(|own| own == given || is_byte(own));
        let (fits, what) = match given {
            ErasedArgument::Read(dtype, _) => (array_fits(*dtype), Described::Array(*dtype)),
            ErasedArgument::Write(node, _) => {
                (array_fits(node.dtype), Described::Array(node.dtype))
            }
            ErasedArgument::Null => (self.is_pointer, Described::Null),
            ErasedArgument::Number(scalar) => {
                (self.takes_number(scalar), Described::Number(*scalar))
            }
            ErasedArgument::Size(size) => (self.narrowed(size).is_some(), Described::Size(*size)),
            ErasedArgument::Texture(..) => {
                (!self.is_pointer && self.dtype == Some(DType::UInt64), Described::Texture)
            }
            ErasedArgument::Bytes(bytes) => (
                !self.is_pointer && self.dtype.is_none() && self.size == bytes.len(),
                Described::Bytes(bytes.len()),
            ),
        };
        (!fits).then(|| format!("takes {}, and was given {what}", self.wanted()))
    }

    /// A `usize` or an `isize` in this parameter's type, if that is an integer that can hold it.
    pub fn narrowed(&self, size: &Scalar) -> Option<Scalar> {
        let own = self.dtype.filter(|own| !self.is_pointer && own.is_integer())?;
        size.value().to_scalar(own).ok()
    }

    /// Whether a scalar fits this parameter. An integer of the other signedness fits too, if both
    /// types can hold its value.
    fn takes_number(&self, scalar: &Scalar) -> bool {
        let same_value = |own: DType| {
            own.kind() != Kind::Bool
                && matches!(scalar.value(), value @ Value::Integer(_) if own.is_integer() && value.to_scalar(own).is_ok())
        };
        !self.is_pointer
            && self.size == scalar.bytes().len()
            && match self.dtype {
                Some(own) => own == scalar.dtype() || same_value(own),
                // A complex number may be passed as a vector of its size, such as a `float2`.
                None => scalar.dtype().kind() == Kind::Complex,
            }
    }

    fn wanted(&self) -> String {
        match (self.is_pointer, self.dtype) {
            (true, Some(dtype)) => format!("an array of {}", dtype.rust_name()),
            (true, None) => "an array".into(),
            (false, Some(dtype)) => format!("a scalar {}", dtype.rust_name()),
            (false, None) => format!("a `ByValue` of {} bytes", self.size),
        }
    }
}

/// An argument as an error message describes it.
enum Described {
    Array(DType),
    Number(Scalar),
    Size(Scalar),
    Texture,
    Bytes(usize),
    Null,
}

impl std::fmt::Display for Described {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Array(dtype) => write!(f, "an array of {}", dtype.rust_name()),
            Self::Number(scalar) => {
                write!(f, "the {} {}", scalar.dtype().rust_name(), scalar.value())
            }
            Self::Size(size) => {
                let name = if size.dtype() == DType::UInt64 { "usize" } else { "isize" };
                write!(f, "the {name} {}", size.value())
            }
            Self::Texture => f.write_str("a texture"),
            Self::Bytes(len) => write!(f, "{len} bytes by value"),
            Self::Null => f.write_str("`None`"),
        }
    }
}
