//! Types whose bytes mean the same on the host and on a device.

use std::mem::MaybeUninit;

use smallvec::SmallVec;

use super::{DType, DeviceValue, Element, with_numbers};

/// Plain data that moves between the host and a device as it is: an [`Element`](crate::Element),
/// `usize`, `isize`, or an array of those. Records' fields, kernels' by-value parameters, shared
/// memory and printed values have such types.
///
/// # Safety
/// Only cupric and its macros may implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data that can move to or from the device",
    note = "use a number, `Str`, `Bytes`, a `Copy` struct or enum of those with `#[device]`, or an array of those",
    note = "dereference a reference with `*`, and take a tuple apart"
)]
pub unsafe trait Storable: DeviceValue + Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const STORED: Stored;
}

/// The layout of a [`Storable`] type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Stored {
    Element(DType),
    Array(&'static Stored, usize),
}

macro_rules! numbers {
    ($($type:ty: $variant:ident),*) => {$(
        // SAFETY: this is the type's own row of the table.
        unsafe impl Storable for $type {
            const STORED: Stored = Stored::Element(DType::$variant);
        }
    )*};
}
with_numbers!(numbers);
numbers!(usize: UInt64, isize: Int64);
const _: () = assert!(size_of::<usize>() == 8, "cupric needs a 64-bit host");

// SAFETY: an array is its items in a row.
unsafe impl<T: Storable, const N: usize> Storable for [T; N] {
    const STORED: Stored = Stored::Array(&T::STORED, N);
}

impl Stored {
    pub(crate) fn size(self) -> usize {
        match self {
            Self::Element(dtype) => dtype.size(),
            Self::Array(item, len) => item.size() * len,
        }
    }

    /// The alignment that Rust gives it.
    pub(crate) fn alignment(self) -> usize {
        match self {
            Self::Element(DType::Record(record)) => {
                record.all_fields().map(|field| field.stored.alignment()).max().unwrap_or(1)
            }
            Self::Element(DType::Str(_)) => 4,
            Self::Element(DType::Bytes(_)) => 1,
            Self::Element(number) => number.real().size(),
            Self::Array(item, _) => item.alignment(),
        }
    }

    /// Calls `each` for every number and string in a value of this layout, with its byte offset
    /// plus `start`. An enum's payload counts as bytes.
    pub(crate) fn visit(self, start: usize, each: &mut impl FnMut(usize, DType)) {
        match self {
            Self::Element(DType::Record(record)) => {
                record
                    .fields
                    .iter()
                    .for_each(|field| field.stored.visit(start + field.offset, each));
            }
            Self::Element(dtype) => each(start, dtype),
            Self::Array(item, len) => {
                (0..len).for_each(|k| item.visit(start + k * item.size(), each))
            }
        }
    }

    fn holds_enum(self) -> bool {
        match self {
            Self::Element(DType::Record(record)) => {
                !record.variants.is_empty()
                    || record.fields.iter().any(|field| field.stored.holds_enum())
            }
            Self::Element(_) => false,
            Self::Array(item, _) => item.holds_enum(),
        }
    }

    /// Copies a value to zeroed bytes, without its padding, and makes its `bool`s and enums valid.
    ///
    /// # Safety
    /// Each byte of the value is initialised, unless it is padding.
    unsafe fn copy_valid(self, from: &[MaybeUninit<u8>], to: &mut [u8]) {
        let copy = |len: usize, to: &mut [u8]| {
            // SAFETY: numbers, strings and tags have no padding.
            (0..len).for_each(|k| to[k] = unsafe { from[k].assume_init() });
        };
        let part = |stored: Self, offset: usize, to: &mut [u8]| {
            // SAFETY: the part is within the value.
            unsafe { stored.copy_valid(&from[offset..], &mut to[offset..]) }
        };
        match self {
            Self::Element(DType::Record(record)) => {
                let mut fields = record.fields;
                if !record.variants.is_empty() {
                    let len = record.tag_size();
                    copy(len, to);
                    let variant = record.variant(&to[..len]);
                    to[..len].copy_from_slice(&variant.discriminant.to_le_bytes()[..len]);
                    fields = variant.fields;
                }
                fields.iter().for_each(|field| part(field.stored, field.offset, to));
            }
            Self::Element(DType::Bool) => {
                copy(1, to);
                to[0] = to[0].min(1);
            }
            Self::Element(dtype) => copy(dtype.size(), to),
            Self::Array(item, len) => (0..len).for_each(|k| part(*item, k * item.size(), to)),
        }
    }

    /// Makes each `bool` and each enum in a sequence of such values valid, since a device may have left
    /// any bytes there.
    ///
    /// # Safety
    /// The bytes are initialised, and are whole values.
    pub(crate) unsafe fn repair(self, bytes: &mut [MaybeUninit<u8>]) {
        if self.holds_enum() {
            let mut valid = vec![0; self.size()];
            for value in bytes.chunks_exact_mut(self.size().max(1)) {
                valid.fill(0);
                // SAFETY: the caller vouches for the bytes.
                unsafe { self.copy_valid(value, &mut valid) };
                value.iter_mut().zip(&valid).for_each(|(byte, &own)| *byte = MaybeUninit::new(own));
            }
            return;
        }
        let mut offsets = Vec::new();
        self.visit(0, &mut |offset, dtype| {
            offsets.extend((dtype == DType::Bool).then_some(offset))
        });
        for offset in offsets {
            for byte in bytes.iter_mut().skip(offset).step_by(self.size()) {
                // SAFETY: the caller vouches for the byte.
                byte.write(unsafe { byte.assume_init() }.min(1));
            }
        }
    }
}

/// The bytes of some values, padding included.
pub(crate) fn raw_bytes<T: Storable>(values: &[T]) -> &[MaybeUninit<u8>] {
    // SAFETY: any memory may be seen as bytes that may be uninitialised.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

/// The bytes of a value, with zeros for its padding.
pub(crate) fn to_bytes<T: Storable>(value: &T) -> SmallVec<[u8; 16]> {
    let raw = raw_bytes(std::slice::from_ref(value));
    let mut bytes = SmallVec::from_elem(0, size_of::<T>());
    // SAFETY: the bytes are those of a value.
    unsafe { T::STORED.copy_valid(raw, &mut bytes) };
    bytes
}

/// The bytes of a number, which has no padding.
#[inline]
pub(crate) fn number_bytes<T: Element>(number: &T) -> &[u8] {
    assert!(T::DTYPE.is_number());
    // SAFETY: each byte of a number is initialised.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(number).cast(), size_of::<T>()) }
}

/// The value at the start of some bytes that a device wrote.
pub(crate) fn from_bytes<T: Storable>(bytes: &[u8]) -> T {
    let mut own: Vec<_> = bytes[..size_of::<T>()].iter().copied().map(MaybeUninit::new).collect();
    // SAFETY: these are one value's bytes, and any are valid once its bools and enums are.
    unsafe {
        T::STORED.repair(&mut own);
        own.as_ptr().cast::<T>().read_unaligned()
    }
}
