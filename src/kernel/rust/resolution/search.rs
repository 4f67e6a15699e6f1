//! The types with which the macros repeat rustc's search for a method.
//!
//! rustc tries receiver types in order: `T`, `&T`, `&mut T`, and the same again after each
//! dereference. We call each of these a *step*. At each step an inherent method or one of a bound
//! wins, and otherwise the traits in scope are asked. So the macros call the method on each step's
//! type, with a *decoy* in scope: a trait of ours that every type implements, with a method of the
//! same name.
//!
//! | The step has | The call gives | The search |
//! |---|---|---|
//! | an inherent method, or one of a bound | its result | ends; the type must be built in, or the bound a known one |
//! | another trait's method | a compile error, since it is ambiguous | |
//! | neither | the decoy's [`Missed`] | goes on |
//!
//! A step is left out if it has a trait whose methods the device does implement, such as `Ord`. The
//! methods that do this are the *allowances* below.
//!
//! None of this runs. Each choice is made by rustc, which prefers an inherent method here to the
//! one of the same name in a trait such as [`Otherwise`].

use std::marker::PhantomData;
use std::ops::Deref;

use half::{bf16, f16};
use num_complex::Complex;
use num_traits::float::FloatCore;
use num_traits::ops::overflowing::{OverflowingAdd, OverflowingMul, OverflowingSub};
use num_traits::real::Real;
use num_traits::{self as num, PrimInt};

use super::Seen;
use crate::kernel::rust::facts::{Slot, slot};

pub use num_complex::ComplexFloat;
pub use num_traits::{Float, Inv, Pow, Signed, ToPrimitive};

/// The result of a decoy's method, which shows that the step has no real method of the name.
pub struct Missed;

/// A receiver type that has only the decoy.
pub struct Blank;

/// The result of the method of `Ended`, which shows that the search was over before.
pub struct Over;

/// A step at which a search is about to call the method, on an `S`.
///
/// `Ended` is a type with an inherent method of the name, which takes the place of `S` once the
/// search is over. `F` is the step that was left out for `Float`, and `O` is the one left out for
/// another trait of the num crates. Each is `Ended` if there was no such step. `At` is the step that had
/// the method, or else `()`.
pub struct Step<S: ?Sized, Ended, F: ?Sized, O: ?Sized, At: ?Sized>(
    PhantomData<(Slot<S>, Ended)>,
    PhantomData<(Slot<F>, Slot<O>, Slot<At>)>,
);

/// A step whose call gave an `R`.
pub struct Tried<R: ?Sized, Step>(PhantomData<(Slot<R>, Step)>);

/// A step that is tried outside any search.
pub type Alone<S, Ended> = Step<S, Ended, Ended, Ended, ()>;

fn step<S: ?Sized, E, F: ?Sized, O: ?Sized, At: ?Sized>() -> Step<S, E, F, O, At> {
    Step(PhantomData, PhantomData)
}

/// A search that has tried nothing yet, and is over if a device method has been seen.
pub fn start<D: Seen, Ended>(_: &D, _: Ended) -> Tried<D::Pick<Over, Missed>, Alone<Ended, Ended>> {
    Tried(PhantomData)
}

impl<S: ?Sized, E, F: ?Sized, O: ?Sized, At: ?Sized> Deref for Step<S, E, F, O, At> {
    type Target = S;

    fn deref(&self) -> &S {
        unreachable!("the copy of a body never runs")
    }
}

/// Records the type of what the call gave at a step.
pub fn tried<R, Step>(_: Step, _result: R) -> Tried<R, Step> {
    Tried(PhantomData)
}

/// Until the method is found, the next step is the type that is given.
impl<S: ?Sized, E, F: ?Sized, O: ?Sized, At: ?Sized> Tried<Missed, Step<S, E, F, O, At>> {
    pub fn cupric_next<Next: ?Sized>(self, _: Slot<Next>) -> Step<Next, E, F, O, At> {
        step()
    }
}

impl<S: ?Sized, E, F: ?Sized, O: ?Sized, At: ?Sized> Tried<Over, Step<S, E, F, O, At>> {
    pub fn cupric_next<Next: ?Sized>(self, _: Slot<Next>) -> Step<E, E, F, O, At> {
        step()
    }
}

/// Any other result is that of a real method.
pub trait Found<S: ?Sized, E, F: ?Sized, O: ?Sized>: Sized {
    fn cupric_next<Next: ?Sized>(self, _: Slot<Next>) -> Step<E, E, F, O, S> {
        step()
    }
}

impl<R, S: ?Sized, E, F: ?Sized, O: ?Sized, At: ?Sized> Found<S, E, F, O>
    for Tried<R, Step<S, E, F, O, At>>
{
}

#[diagnostic::on_unimplemented(
    message = "this is not a method that the device has for its receiver",
    note = "put `#[cupric::device]` on its impl, and on any trait that declares it"
)]
pub trait Succeeded {}
#[diagnostic::do_not_recommend]
impl<E, F: ?Sized, O: ?Sized, At: ?Sized> Succeeded for Step<E, E, F, O, At> {}

/// Compiles only if the search was over before this step.
pub fn require_found(_: &impl Succeeded) {}

/// The steps that were left out for `Float` and for another trait, and the one that had the method. The
/// macros call the method on each of the first two with that trait imported, which clashes with any other
/// trait that has it.
pub fn outcome<S: ?Sized, E, F: ?Sized, O: ?Sized, At: ?Sized>(
    _: Step<S, E, F, O, At>,
) -> (Alone<F, E>, Alone<O, E>, Slot<At>) {
    (step(), step(), slot())
}

/// Each row is a method that leaves out a step of that type, and gives the step to take in its place.
macro_rules! allowances {
    ($($(#[$doc:meta])* $name:ident: [$($generics:tt)*] $step:ty => $next:ty;)*) => {
        $(
            impl<$($generics)*, E, F: ?Sized, O: ?Sized, At: ?Sized> Step<$step, E, F, O, At> {
                $(#[$doc])*
                pub fn $name(self) -> $next {
                    step()
                }
            }
        )*

        /// A step that lacks the trait stays as it is.
        pub trait NotAllowed: Sized {
            $(fn $name(self) -> Self {
                self
            })*
        }
    };
}

allowances! {
    /// The prelude's traits are always in scope, so a user's would clash with them on the host too.
    cupric_allow_ord: [S: Ord] S => Step<E, E, F, O, At>;
    cupric_allow_cmp: [T: PartialOrd + ?Sized] &T => Step<E, E, F, O, At>;
    cupric_allow_clone: [T: Clone] &T => Step<E, E, F, O, At>;
    cupric_allow_iterator: [S: Iterator] S => Step<E, E, F, O, At>;
    cupric_allow_into_iterator: [S: IntoIterator] S => Step<E, E, F, O, At>;
    /// `f32` has these methods itself, so no later step counts.
    cupric_allow_float: [S: Float] S => Step<E, E, S, O, At>;
    /// The rest may not be in scope, so the search goes on.
    cupric_allow_signed: [T: Signed] &T => Step<Blank, E, F, &'static T, At>;
    cupric_allow_to_primitive: [T: ToPrimitive] &T => Step<Blank, E, F, &'static T, At>;
    cupric_allow_pow: [T: Pow<u32>] &T => Step<Blank, E, F, &'static T, At>;
    cupric_allow_complex_float: [T] Complex<T> => Step<Blank, E, F, Complex<T>, At>;
    cupric_allow_inv: [T] Complex<T> => Step<Blank, E, F, Complex<T>, At>;
    /// This narrows a further check of a step to the types that need it.
    cupric_skip_half: [S: Half] S => Step<E, E, F, O, At>;
}

impl<S: ?Sized, E, F: ?Sized, O: ?Sized, At: ?Sized> NotAllowed for Step<S, E, F, O, At> {}

/// Each row is a bound from the num crates, and the receiver that its methods take. Its method here puts
/// `()`, which is built in, in place of a step that has the bound.
macro_rules! known_bounds {
    ($($name:ident: $receiver:ty, $bound:path;)*) => {
        $(impl<T: $bound> Slot<$receiver> {
            pub fn $name(self) -> Slot<()> {
                slot()
            }
        })*

        pub trait Unbounded: Sized {
            $(fn $name(self) -> Self {
                self
            })*
        }
    };
}

known_bounds! {
    cupric_has_real: T, Real;
    cupric_has_float_core: T, FloatCore;
    cupric_has_complex_float: T, ComplexFloat;
    cupric_has_prim_int: T, PrimInt;
    cupric_has_saturating: T, num::Saturating;
    cupric_has_mul_add: T, num::MulAdd;
    cupric_has_inv: T, Inv;
    cupric_has_pow: T, Pow<u32>;
    cupric_has_pow_self: T, Pow<T>;
    cupric_has_pow_signed: T, Pow<i32>;
    cupric_has_euclid: &T, num::Euclid;
    cupric_has_to_le_bytes: &T, num::ToBytes;
    cupric_has_checked_add: &T, num::CheckedAdd;
    cupric_has_checked_sub: &T, num::CheckedSub;
    cupric_has_checked_mul: &T, num::CheckedMul;
    cupric_has_checked_div: &T, num::CheckedDiv;
    cupric_has_checked_rem: &T, num::CheckedRem;
    cupric_has_wrapping_add: &T, num::WrappingAdd;
    cupric_has_wrapping_sub: &T, num::WrappingSub;
    cupric_has_wrapping_mul: &T, num::WrappingMul;
    cupric_has_wrapping_neg: &T, num::WrappingNeg;
    cupric_has_wrapping_shl: &T, num::WrappingShl;
    cupric_has_wrapping_shr: &T, num::WrappingShr;
    cupric_has_saturating_add: &T, num::SaturatingAdd;
    cupric_has_saturating_sub: &T, num::SaturatingSub;
    cupric_has_saturating_mul: &T, num::SaturatingMul;
    cupric_has_overflowing_add: &T, OverflowingAdd;
    cupric_has_overflowing_sub: &T, OverflowingSub;
    cupric_has_overflowing_mul: &T, OverflowingMul;
}

impl<T: ?Sized> Unbounded for Slot<T> {}

/// `f16` and `bf16`. They get most methods from `Float`, `Real` or `FloatCore`, whichever is in
/// scope. Those traits clash with each other, so calls on these types are checked by `check_half`
/// at the first launch, and not by rustc.
pub trait Half {}
impl Half for f16 {}
impl Half for bf16 {}

impl<H: Half, E> Alone<H, E> {
    pub fn cupric_tie_half(&self, _: Slot<H>) {}
}

/// Any other type stands as an `f32`, whose methods are its own.
pub trait NotHalf {
    fn cupric_tie_half(&self, _: Slot<f32>) {}
}
impl<S: ?Sized, E> NotHalf for Alone<S, E> {}

/// `f32`, `f64`, or a literal that may become either.
pub trait Primitive {}

impl Primitive for f32 {}

impl Primitive for f64 {}

impl<T: Primitive> Slot<T> {
    pub fn cupric_float_or<Other>(self, _: Other) -> Self {
        self
    }
}

pub trait NoFloat: Sized {
    fn cupric_float_or<Other>(self, _: Other) -> Slot<Other> {
        slot()
    }
}

impl<T: ?Sized> NoFloat for Slot<T> {}

pub fn by_reference<T: ?Sized>(_: Slot<T>) -> Slot<&'static T> {
    slot()
}

pub fn by_mutable_reference<T: ?Sized>(_: Slot<T>) -> Slot<&'static mut T> {
    slot()
}

macro_rules! dereferences {
    ($([$($generics:tt)*] $from:ty => $to:ty;)*) => {$(
        impl<$($generics)*> Slot<$from> {
            pub fn cupric_dereferenced(self) -> Slot<$to> {
                slot()
            }
        }
    )*};
}

dereferences! {
    [T: ?Sized] &T => T;
    [T: ?Sized] &mut T => T;
    [T, const N: usize] [T; N] => [T];
}

/// The fallback for every other type of the device, which cannot be dereferenced and so leads to no
/// more steps.
pub trait Innermost: Sized {
    fn cupric_dereferenced(self) -> Slot<Blank> {
        slot()
    }
}
impl<T: ?Sized> Innermost for Slot<T> {}
