//! Lets rustc refuse a method that its receiver's type does not have on the device.
//!
//! The device's types fall into families, such as floats and slices. For each method that a body
//! calls, the macro builds a tuple with one [`Has`] for each family, from `lang::built_in`.
//! `cupric_require` then compiles only if the entry for the receiver's family is true.

use std::cmp::Ordering;
use std::iter::Peekable;
use std::{ops, slice};

use half::{bf16, f16};
use num_complex::Complex;

use crate::dtype::{Bytes, Str};
use crate::kernel::rust::facts::Slot;
use crate::kernel::rust::gpu::{Nd, Rng};

/// A type whose own methods are the standard library's.
#[diagnostic::on_unimplemented(
    message = "this method of `{Self}` does not run on the device",
    note = "put `#[cupric::device]` on its impl, and on any trait that declares it"
)]
pub trait BuiltIn {
    /// The [`Family`] that the type belongs to.
    type Family;
}

/// A family of types, by its index in the result of `families_with`. Family 8 is all other types,
/// whose methods are checked at the first launch.
pub struct Family<const PLACE: usize>;

macro_rules! built_in {
    ($($family:ty: $([$($generics:tt)*] $type:ty),*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> BuiltIn for $type {
            type Family = $family;
        }
    )*)*};
}

built_in! {
    Family<0>: [] f16, [] bf16, [] f32, [] f64;
    Family<1>: [] i8, [] u8, [] i16, [] u16, [] i32, [] u32, [] i64, [] u64, [] isize, [] usize;
    Family<2>: [] Complex<f32>, [] Complex<f64>;
    Family<3>: [T] Option<T>, [T, E] Result<T, E>;
    Family<4>: [T, const N: usize] [T; N], [T] [T];
    Family<5>: [T, const N: usize] Nd<T, N>;
    Family<6>: [const N: usize] Str<N>, [const N: usize] Bytes<N>;
    Family<7>: [] Rng;
    Family<8>: [] bool, [] str, [] (), [] Ordering, [T] slice::ChunksExact<'_, T>;
    Family<8>: [T] ops::Range<T>, [T] ops::RangeInclusive<T>, [T] ops::RangeFrom<T>;
    Family<8>: [T] ops::RangeTo<T>, [T] ops::RangeToInclusive<T>, [I: Iterator] Peekable<I>;
    T::Family: [T: BuiltIn + ?Sized] &T, [T: BuiltIn + ?Sized] &mut T;
}

/// Compiles only for a `BuiltIn` type.
pub fn require_built_in<T: BuiltIn + ?Sized>(_: Slot<T>) {}

/// Whether one family has a method.
pub struct Has<const IT: bool>;

/// Implemented by the tuple that describes a method, if family `F` has that method. `T` is there
/// only for the error message.
#[diagnostic::on_unimplemented(
    message = "this method of `{T}` is not available on the device",
    note = "write a `#[device]` function for it, and call that"
)]
pub trait Offers<F, T: ?Sized> {}

macro_rules! offers {
    ($([$($before:ident)*] $place:literal [$($after:ident)*])*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: ?Sized, $($before,)* $($after),*> Offers<Family<$place>, T> for ($($before,)* Has<true>, $($after),*) {}
    )*};
}

offers! {
    [] 0 [B C D E F G H] [A] 1 [C D E F G H] [A B] 2 [D E F G H] [A B C] 3 [E F G H]
    [A B C D] 4 [F G H] [A B C D E] 5 [G H] [A B C D E F] 6 [H] [A B C D E F G] 7 []
}

// With a second impl to consider, rustc reports a missing one, and not a mismatch of families.
#[diagnostic::do_not_recommend]
impl<T: ?Sized, Method> Offers<(), T> for Method {}

#[diagnostic::do_not_recommend]
impl<T: ?Sized, Method> Offers<Family<8>, T> for Method {}

impl<T: BuiltIn + ?Sized> Slot<T> {
    /// Compiles only if the type's family has the method.
    pub fn cupric_require<Method: Offers<T::Family, T>>(self) {}

    pub fn cupric_is_built_in(self) -> bool {
        true
    }
}

impl<T: Ord> Slot<T> {
    pub fn cupric_is_ord(self) -> bool {
        true
    }
}

impl<T: Iterator> Slot<T> {
    pub fn cupric_is_iterator(self) -> bool {
        true
    }
}

/// What the methods above do for a type that lacks their bound.
pub trait Lacking: Sized {
    fn cupric_require<Method>(self) {}

    fn cupric_is_built_in(self) -> bool {
        false
    }

    fn cupric_is_ord(self) -> bool {
        false
    }

    fn cupric_is_iterator(self) -> bool {
        false
    }
}

impl<T: ?Sized> Lacking for Slot<T> {}
