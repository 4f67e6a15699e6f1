//! The parameters of a `#[kernel]`'s entry point.
//!
//! The translator writes the C signature from a list of [`KernelParameter`]s, and a launch packs its
//! arguments by walking the same list, so the two cannot disagree.

use super::types::Type;
use crate::layout::Layout;

/// The size of a pointer, a [`LayoutWord`] and the fault report's parameter.
const WORD_BYTES: usize = size_of::<u64>();

/// What the entry point takes for one parameter of the Rust function. These follow the fault
/// report, which is always the first C parameter.
pub(crate) enum KernelParameter {
    /// A value, as one C parameter. It may be a struct with references to arrays.
    Value {
        ty: Type,
        size: usize,
        /// Whether the host's bytes are C's, with no padding, so that a launch can copy them.
        is_dense: bool,
    },
    /// A pointer to the first element, followed by one C parameter for each layout word.
    Array(ArrayParameter),
}

/// A reference to an array, which in a struct too is a pointer and then the layout words.
pub(crate) struct ArrayParameter {
    pub element: Type,
    /// The number of axes of an `Nd`, which may have any strides. `None` for a slice, whose
    /// elements must be in row-major order.
    pub rank: Option<usize>,
    pub words: Vec<LayoutWord>,
}

impl ArrayParameter {
    /// `None` unless the type is a reference to a slice or an `Nd`.
    pub fn of(ty: &Type) -> Option<Self> {
        let Type::Reference(target) = ty else { return None };
        let (rank, words) = match **target {
            Type::Slice(_) => (None, vec![LayoutWord::Len]),
            Type::Nd(_, rank) => {
                let extents = (0..rank).map(LayoutWord::Extent);
                (Some(rank), extents.chain((0..rank).map(LayoutWord::Stride)).collect())
            }
            _ => return None,
        };
        Some(Self { element: target.item()?.clone(), rank, words })
    }
}

/// The bytes of a plain type that are not padding, if no enum makes that depend on its value.
fn filled_bytes(ty: &Type) -> usize {
    match ty {
        Type::Element(dtype) => dtype.size(),
        Type::Array(item, len) => filled_bytes(item) * len,
        _ if ty.is_enum() => 0,
        _ => ty.fields(0).iter().map(filled_bytes).sum(),
    }
}

/// One number of an array's layout, passed as 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LayoutWord {
    /// The number of elements.
    Len,
    /// The length of an axis.
    Extent(usize),
    /// The stride of an axis, in elements.
    Stride(usize),
}

impl KernelParameter {
    /// How a Rust parameter of this type is passed.
    pub fn of(ty: &Type) -> Self {
        let value = || {
            let size = ty.size();
            Self::Value {
                ty: ty.clone(),
                size,
                is_dense: ty.is_plain() && filled_bytes(ty) == size,
            }
        };
        ArrayParameter::of(ty).map_or_else(value, Self::Array)
    }

    /// The bytes that an entry point with these parameters takes, including its fault report.
    pub fn total_bytes(parameters: &[Self]) -> usize {
        let bytes = |parameter: &Self| match parameter {
            Self::Value { size, .. } => size.next_multiple_of(WORD_BYTES),
            Self::Array(array) => WORD_BYTES * (1 + array.words.len()),
        };
        WORD_BYTES + parameters.iter().map(bytes).sum::<usize>()
    }
}

impl LayoutWord {
    /// The word's value for an array whose rank suits the parameter.
    #[inline]
    pub fn value_in(self, layout: &Layout) -> u64 {
        match self {
            Self::Len => layout.len() as u64,
            Self::Extent(axis) => layout.shape[axis] as u64,
            Self::Stride(axis) => layout.strides[axis] as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_is_passed_with_its_length_or_with_its_shape_and_strides() {
        let layout = Layout::contiguous(&[2, 3]).flipped(1);
        let slice = Type::Slice(Box::new(Type::BOOL)).reference();
        let view = Type::Nd(Box::new(Type::BOOL), 2).reference();
        let parameters = [slice, view, Type::BOOL].map(|ty| KernelParameter::of(&ty));
        let values = parameters.each_ref().map(|parameter| match parameter {
            KernelParameter::Value { .. } => Vec::new(),
            KernelParameter::Array(array) => {
                array.words.iter().map(|word| word.value_in(&layout) as i64).collect()
            }
        });
        assert_eq!(values, [vec![6], vec![2, 3, 3, -1], vec![]]);
        assert_eq!(KernelParameter::total_bytes(&parameters), 8 + 16 + 40 + 8);
    }
}
