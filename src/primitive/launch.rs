//! The launch of a primitive's kernel. One list of arguments gives the bytes that are passed, and
//! the types that `source` has the compiler check against the kernel's parameters.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::PlannedArray;
use super::source::{ArgumentType, Code, Form};
use crate::codegen::Source;
use crate::device::Grid;
use crate::dtype::{DType, Number, Scalar};

/// What [`PlanBuilder::launch`](super::PlanBuilder::launch) can pass to a kernel.
///
/// | Rust | The kernel's parameter |
/// |---|---|
/// | [`PlannedArray`] | a pointer to its first element, which must be `const` for an input |
/// | [`PlannedArray::strided`] | `cupric::Strided<T, RANK>`, with a `const T` for an input |
/// | a number | a number of the same kind and size; an integer may differ in sign |
/// | `usize` | `long long` or `size_t` |
///
/// An argument that does not fit its parameter is a compile error that names it.
pub trait KernelArgument: sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        fn describe(&self) -> super::Argument;
    }
}

/// An array with its shape and strides, as a kernel's argument. See [`PlannedArray::strided`].
#[derive(Clone, Copy, Debug)]
pub struct Strided<'a>(pub(super) &'a PlannedArray);

/// An array that a kernel can do without.
pub(crate) struct OrNull<'a> {
    array: Option<&'a PlannedArray>,
    dtype: DType,
}

/// A pointer to the array if there is one, and otherwise a null pointer to elements of this type.
pub(crate) fn or_null(array: &Option<PlannedArray>, dtype: DType) -> OrNull<'_> {
    OrNull { array: array.as_ref(), dtype }
}

/// Arrays to read, each with two numbers, for a parameter of type `cupric::ArrayTable<len>`. There
/// must be at least one, and at most `len`.
pub(crate) struct ArrayTable<'a> {
    pub entries: &'a [(&'a PlannedArray, [usize; 2])],
    pub len: usize,
}

/// One argument of a launch. No other crate can name it.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    form: Form,
    dtype: DType,
    pub(crate) is_writable: bool,
    /// The buffers whose addresses are added to the first words when the plan runs.
    pub(crate) slots: SmallVec<[usize; 1]>,
    pub(crate) bytes: SmallVec<[u8; 16]>,
}

impl Argument {
    pub(super) fn of(argument: &dyn KernelArgument) -> Self {
        argument.describe()
    }

    pub(super) fn argument_type(&self) -> ArgumentType {
        ArgumentType { form: self.form, dtype: self.dtype, is_writable: self.is_writable }
    }

    fn number(scalar: Scalar) -> Self {
        let bytes = SmallVec::from_slice(scalar.bytes());
        Self {
            form: Form::Number,
            dtype: scalar.dtype(),
            is_writable: false,
            slots: smallvec![],
            bytes,
        }
    }
}

macro_rules! arguments {
    ($([$($generics:tt)*] $type:ty => |$this:ident| $argument:expr;)*) => {$(
        impl<$($generics)*> KernelArgument for $type {}
        impl<$($generics)*> sealed::Sealed for $type {
            fn describe(&self) -> Argument {
                let $this = self;
                $argument
            }
        }
    )*};
}

arguments! {
    [T: Number] T => |number| Argument::number(Scalar::new(*number));
    [] usize => |number| Argument::number(Scalar::new(*number as u64));
    [] PlannedArray => |array| Argument {
        form: Form::Pointer,
        dtype: array.dtype,
        is_writable: array.is_writable,
        slots: smallvec![array.slot],
        bytes: SmallVec::from_slice(&array.byte_offset().to_le_bytes()),
    };
    [] OrNull<'_> => |optional| match optional.array {
        Some(array) => array.describe(),
        None => Argument {
            form: Form::Pointer,
            dtype: optional.dtype,
            is_writable: true,
            slots: smallvec![],
            bytes: smallvec![0; 8],
        },
    };
    [] Strided<'_> => |strided| {
        let (array, rank) = (strided.0, strided.0.shape().len());
        let mut argument = Argument { form: Form::Strided { rank }, ..array.describe() };
        let extents = array.shape().iter().map(|&extent| extent as isize);
        let unused = (rank == 0).then_some([1, 0]).into_iter().flatten();
        let words = extents.chain(array.strides().iter().copied()).chain(unused);
        argument.bytes.extend(words.flat_map(isize::to_le_bytes));
        argument
    };
    [] ArrayTable<'_> => |table| {
        let ArrayTable { entries, len } = *table;
        assert!(entries.len() <= len, "the table has room");
        let mut words = vec![0; 3 * len];
        for (place, (array, numbers)) in entries.iter().enumerate() {
            words[place] = array.byte_offset() as usize;
            words[len + 2 * place..][..2].copy_from_slice(numbers);
        }
        Argument {
            form: Form::Table { len },
            dtype: entries[0].0.dtype,
            is_writable: false,
            slots: entries.iter().map(|(array, _)| array.slot).collect(),
            bytes: words.into_iter().flat_map(usize::to_le_bytes).collect(),
        }
    };
}

/// One launch of a primitive's kernel.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Launch {
    /// The kernel, as C++ names it.
    pub kernel: String,
    pub grid: Grid,
    pub arguments: Vec<Argument>,
    /// Whether the first argument is replaced by the word that says where to report faults.
    pub reports: bool,
    pub(super) code: Code,
    /// The translation unit that it shares with the primitive's other launches from the same code.
    /// The builder fills it in last.
    pub source: Arc<Source>,
}

impl Launch {
    /// The kernel's number in its source.
    pub fn kernel_number(&self) -> usize {
        let number = self.source.kernels.iter().position(|kernel| *kernel == self.kernel);
        number.expect("the source has each launch's kernel")
    }
}
