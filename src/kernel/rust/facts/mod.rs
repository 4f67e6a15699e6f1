//! How the macros get types, constants and functions from rustc.
//!
//! A macro sees only syntax. So it copies the function's body into a closure that never runs, which
//! we call the *typed copy*. There, each literal, call and operand is *tied* to a [`Slot`], by
//! passing both to a function such as [`tie`]. Type inference then gives each slot its type, and a
//! function such as [`type_fact`] turns the slot into a [`Fact`] for the translator.
//!
//! For example, `x * 2.0` becomes `left(slot1, x) * right(slot1, tie(slot0, 2.0))`. If `x` is an `f32`,
//! then `constant_fact(slot0, &2.0)` is the constant 2 as an `f32`, and `operators::mul(slot1)` names
//! `<f32 as Mul>::mul`. No fact puts a bound on a type, so they serve in any generic code.

mod enrolment;
pub mod operators;

use std::hint::black_box;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::dtype::{Described, DeviceValue, Storable, TypeName, describe, from_bytes};
use crate::lang::definition::{Fact, Function, Method};
use crate::lang::{Constant, is_name_of_type};

pub use enrolment::*;

/// A value of no size, whose only purpose is to have its `T` inferred.
pub struct Slot<T: ?Sized>(PhantomData<fn() -> Box<T>>);

impl<T: ?Sized> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Slot<T> {}

pub const fn slot<T: ?Sized>() -> Slot<T> {
    Slot(PhantomData)
}

pub const fn slot_of<T: ?Sized>(_: &T) -> Slot<T> {
    slot()
}

/// Makes two slots have one type.
pub fn same<T: ?Sized>(_: Slot<T>, _: Slot<T>) {}

/// Returns `value`, and makes rustc infer its type for the slot.
pub fn tie<T>(_: Slot<T>, value: T) -> T {
    value
}

/// Like [`tie`], for a place that must not be moved out of.
pub fn tie_place<T: ?Sized>(_: Slot<T>, place: &T) -> &T {
    place
}

/// Panics, but the optimiser cannot know that, and so keeps the functions that later code mentions.
fn never<T>(what: &str) -> T {
    fn stop<T>(what: &str) -> T {
        panic!("{what}")
    }
    black_box(stop::<T> as fn(&str) -> T)(what)
}

/// Stands for a value of a slot's type, in code that never runs.
pub fn sample<T>(_: Slot<T>) -> T {
    never("the copy of a body never runs")
}

/// The same for a place.
pub fn place<'a, T: ?Sized>(_: Slot<T>) -> &'a mut T {
    sample(slot())
}

/// Panics. It stands in the host's version of a function for code that only a device can run.
pub fn device_only<T>(what: &str) -> T {
    never(&format!("{what} runs only on the device, in a kernel's launch"))
}

/// Gives a closure the types of its parameters: `takes` as a signature has them, and `like` as another has.
pub mod expect {
    use super::Slot;

    macro_rules! closures {
        ($($name:ident $like:ident($($parameter:ident)*);)*) => {$(
            pub fn $like<$($parameter,)* R, F: FnOnce($($parameter),*) -> R>(
                _: Slot<F>,
                _: impl FnOnce($($parameter),*) -> R,
            ) {
            }

            pub fn $name<$($parameter,)* R, F: FnOnce($($parameter),*) -> R>(closure: F) -> F {
                closure
            }
        )*};
    }
    closures! {
        takes0 like0(); takes1 like1(A); takes2 like2(A B); takes3 like3(A B C); takes4 like4(A B C D);
    }

    /// The same for the items of an `impl Iterator`.
    pub fn yields<T, I: IntoIterator<Item = T>>(iterator: I) -> I {
        iterator
    }
}

pub fn type_name<T: ?Sized>(_: Slot<T>) -> TypeName {
    TypeName::of::<T>()
}

pub fn type_fact<T: ?Sized>(_: Slot<T>) -> Fact {
    Fact::Type(TypeName::of::<T>())
}

/// A [`type_fact`] for the target of a cast.
pub fn cast_fact<T: DeviceValue>(slot: Slot<T>) -> Fact {
    type_fact(slot)
}

/// A [`type_fact`] for a struct literal.
pub fn struct_fact<T: Described>(slot: Slot<T>) -> Fact {
    black_box(describe::<T> as fn() -> _);
    type_fact(slot)
}

pub fn literal_fact<T: DeviceValue>(_: Slot<T>, value: T) -> Fact {
    Fact::Constant(TypeName::of::<T>(), Constant::of(&value))
}

/// The fact for a path that is used as a value, which may be a function.
pub fn constant_fact<T>(_: Slot<T>, value: &T) -> Fact {
    // A function item has no size. Nor has a unit struct, but its name is in capitals.
    let name = std::any::type_name::<T>();
    let is_function = size_of::<T>() == 0 && !is_name_of_type(name);
    match Constant::of(value) {
        Err(_) if is_function => {
            Fact::Function(Function { item: TypeName::of::<T>(), evaluate: None })
        }
        evaluated => Fact::Constant(TypeName::of::<T>(), evaluated),
    }
}

/// Names a function item. Given its address, the compiler must keep the function, which then enrols itself.
pub fn function_name<F>(_item: &F, address: *const ()) -> TypeName {
    black_box(address);
    TypeName::of::<F>()
}

pub fn function_fact(item: TypeName) -> Fact {
    Fact::Function(Function { item, evaluate: None })
}

/// A [`function_fact`] for a function with no parameters, which the translator may have the host call.
pub fn nullary_fact<R>(item: TypeName, function: unsafe fn() -> R) -> Fact {
    fn evaluate<R>(address: usize) -> Result<Constant, String> {
        // SAFETY: it is the function's address, and rustc has accepted the call in the user's code.
        Constant::of(&unsafe { std::mem::transmute::<usize, unsafe fn() -> R>(address)() })
    }
    // Going through an address drops any lifetime in `R`, which a constant has no part of.
    let (address, evaluate) = (function as usize, evaluate::<R> as fn(usize) -> _);
    Fact::Function(Function { item, evaluate: Some(Box::new(move || evaluate(address))) })
}

/// The arguments are for the fields of [`Method`].
pub fn method_fact<C: Companion, R: ?Sized, T: ?Sized>(
    _callee: Slot<C>,
    receiver: Slot<R>,
    target: Slot<T>,
    [is_built_in, is_standard_by_value]: [bool; 2],
) -> Fact {
    let (callee, receiver, target) = (C::callee(), type_name(receiver), type_name(target));
    Fact::Method(Method { callee, receiver, target, is_built_in, is_standard_by_value })
}

/// The bytes of the values that a kernel sent with a `println!` or a panic.
pub struct Values<'a>(&'a [u8]);

impl Values<'_> {
    pub fn take<T: Storable>(&mut self, _: Slot<T>) -> T {
        let (own, rest) = self.0.split_at(size_of::<T>().next_multiple_of(8));
        self.0 = rest;
        from_bytes(own)
    }
}

pub fn message_fact(format: impl Fn(&mut Values<'_>) -> String + Send + Sync + 'static) -> Fact {
    Fact::Message(Arc::new(move |bytes| format(&mut Values(bytes))))
}
