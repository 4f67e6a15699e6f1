//! Has rustc resolve what it will not name: a method call, and the type that a pattern matches.
//!
//! A function that is called by a path has a type of its own, which identifies it. A method call has no such
//! type. So each device method has a [companion](super::facts::Companion), which the typed copy calls in its
//! place. A standard method cannot have one. A call with such a name is first tried for a companion, and if
//! there is none, `search` makes it a compile error for rustc to find the method in any trait or impl of a
//! user's.

mod receivers;
mod search;

use std::any::type_name;
use std::rc::Rc;

use super::facts::{Slot, sample, slot};
use crate::dtype::Described;
use crate::lang::Constant;
use crate::lang::definition::{Evaluated, Mismatch};

pub use crate::lang::built_in::families_with;
pub use receivers::*;
pub use search::*;

/// The standard macros that device code can use. Generated code imports them by a glob, which makes
/// a user's macro of the same name ambiguous.
pub mod macros {
    pub use std::{assert, assert_eq, assert_ne, matches, print, println};
    pub use std::{debug_assert, debug_assert_eq, debug_assert_ne};
}

/// The receiver of the hidden method by which a device method with a standard name shows that it is there.
/// A decoy on `&Probe` comes one step later, and so clashes with nothing.
pub type Probe<T> = Rc<T>;

pub fn probe<T: ?Sized>(_: Slot<T>) -> Probe<T> {
    sample(slot())
}

/// A device method has been seen.
pub struct Yes;

/// The same, and it returns an `impl Trait`. No other function can return that type, so its companion gives `()`.
pub struct Opaque;
pub struct No;

pub trait Seen: Sized {
    type Or<Other: Seen>: Seen;
    type Pick<IfYes: ?Sized, IfNo: ?Sized>: ?Sized;
    type Result<R>;

    /// The slot for the result of the companion, given the method's.
    fn result<R>(&self, _: Slot<R>) -> Slot<Self::Result<R>> {
        slot()
    }

    fn or<Other: Seen>(self, _: Other) -> Self::Or<Other> {
        sample(slot())
    }

    fn pick<A: ?Sized, B: ?Sized>(&self, _: Slot<A>, _: Slot<B>) -> Slot<Self::Pick<A, B>> {
        slot()
    }
}

impl Seen for Yes {
    type Or<Other: Seen> = Self;
    type Pick<IfYes: ?Sized, IfNo: ?Sized> = IfYes;
    type Result<R> = R;
}

impl Seen for Opaque {
    type Or<Other: Seen> = Self;
    type Pick<IfYes: ?Sized, IfNo: ?Sized> = IfYes;
    type Result<R> = ();
}

impl Seen for No {
    type Or<Other: Seen> = Other;
    type Pick<IfYes: ?Sized, IfNo: ?Sized> = IfNo;
    type Result<R> = R;
}

impl<T: Described> Slot<T> {
    /// Gives a variant in a pattern the generic arguments of the enum that it matches.
    pub fn cupric_tie_variant(self, _: Self) {}
}

impl<T: ?Sized> Slot<&T> {
    pub fn cupric_peeled(self) -> Slot<T> {
        slot()
    }
}

impl<T: ?Sized> Slot<&mut T> {
    pub fn cupric_peeled(self) -> Slot<T> {
        slot()
    }
}

/// The fallbacks for a constant of any other type, and for a type that is not a reference.
pub trait AsItIs: Sized {
    fn cupric_tie_variant<U>(self, _: Slot<U>) {}

    fn cupric_peeled(self) -> Self {
        self
    }
}

impl<T: ?Sized> AsItIs for Slot<T> {}

/// Collects the mismatches that a function's checks found.
pub fn found<const N: usize>(checks: [Option<Mismatch>; N]) -> Vec<Mismatch> {
    checks.into_iter().flatten().collect()
}

/// Checks a method of `H`, if that is `f16` or `bf16`, by comparing results on sample values.
/// `on_host` is the call as it resolves in the user's scope, and `standard` is `Float`'s method.
pub fn check_half<H: Float>(
    _: Slot<H>,
    on_host: fn(H, H) -> Evaluated,
    standard: fn(H, H) -> Evaluated,
    name: &str,
    line: u32,
) -> Option<Mismatch> {
    let values = || (-24..24).filter_map(|k| H::from(f64::from(k).powi(3) / 512.0));
    let differs = |x| values().any(|y| on_host(x, y) != standard(x, y));
    // A call on any other type comes here as one on an `f32`.
    let is_half = size_of::<H>() == 2;
    (is_half && values().any(differs)).then(|| {
        let reason = format!(
            "this `{name}` of `{}` is not the standard one; its trait and impl need `#[device]`",
            type_name::<H>()
        );
        Mismatch { line, reason }
    })
}

pub fn constant_of<T>(value: T) -> Evaluated {
    Constant::of(&value)
}

/// Compiles only if the first type converts to the second through `Into`.
pub fn converts<From: Into<To>, To>(_: Slot<From>, _: Slot<To>) {}
