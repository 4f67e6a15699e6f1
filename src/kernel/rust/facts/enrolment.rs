//! Puts device functions and their types on the program's [lists](crate::registry).
//!
//! An instance is listed only if the compiler emits it, so a fact also mentions whatever it may lead to.
//! Where that depends on a bound which a type may lack, rustc chooses: it prefers an inherent method of
//! [`Slot`] to a trait's, and one that takes `self` to one that takes `&self`.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hint::black_box;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use super::Slot;
use crate::array::{Array, Expr};
use crate::dtype::{
    Described, DeviceValue, Element, Storable, TypeName, describe, for_tuples, from_bytes, to_bytes,
};
use crate::lang::definition::{Callee, DEVICE_CODE, Definition, Header, Implementation, Listed};
use crate::registry::{Member, enrol};

/// Calls a closure that the macros wrote, given only its type.
fn call<R, F: Fn() -> R + Copy>() -> R {
    const {
        assert!(
            size_of::<F>() == 0,
            "`map!` takes a name in capitals for a constant, so a variable that it uses needs another"
        )
    };
    // SAFETY: it has no size, and holds nothing but slots and function items.
    let closure: F = unsafe { std::mem::zeroed() };
    closure()
}

struct Function<H, D>(PhantomData<(H, D)>);

impl<H: Fn() -> Header + Copy, D: Fn() -> Definition + Copy> Member for Function<H, D> {
    fn join() {
        DEVICE_CODE.push(Listed::Function(call::<_, H>, call::<_, D>));
    }
}

/// Enrols a device function. The closures are written within it, and so have its generics.
#[inline(always)]
pub fn enrol_function<H: Fn() -> Header + Copy, D: Fn() -> Definition + Copy>(_: H, _: D) {
    enrol::<Function<H, D>>();
}

/// The same for a `const fn`, which cannot hold assembly.
#[inline(always)]
pub const fn enrol_const_function<H: Fn() -> Header + Copy, D: Fn() -> Definition + Copy>(
    _: H,
    _: D,
) {
    black_box(enrol::<Function<H, D>> as fn());
}

/// Enrols one type's function for a [`Key`].
pub fn enrol_implementation<F: Fn() -> Implementation + Copy>(_: F) {
    struct Keyed<F>(PhantomData<F>);
    impl<F: Fn() -> Implementation + Copy> Member for Keyed<F> {
        fn join() {
            DEVICE_CODE.push(Listed::Implementation(call::<_, F>));
        }
    }
    enrol::<Keyed<F>>();
}

/// Has the compiler emit a closure that is never called.
pub fn mention<F: Fn()>(closure: F) {
    black_box(&closure as &dyn Fn());
}

/// What the *companion* of a device method gives. That is a hidden method with the same receiver and
/// parameters, so rustc finds it wherever it finds the method itself.
pub trait Companion {
    fn callee() -> Option<Callee>;
}

impl<F: Fn() -> TypeName + Copy> Companion for F {
    fn callee() -> Option<Callee> {
        Some(Callee::Function(call::<_, F>()))
    }
}

/// Stands for a trait's method by a hash of where it is declared, and the trait's generic arguments.
pub struct Key<const PLACE: u64, Arguments>(pub PhantomData<Arguments>);

impl<const PLACE: u64, Arguments> Companion for Key<PLACE, Arguments> {
    fn callee() -> Option<Callee> {
        Some(Callee::Keyed(TypeName::of::<Self>()))
    }
}

/// The receiver has no device method of the name.
pub struct NoCompanion;

impl Companion for NoCompanion {
    fn callee() -> Option<Callee> {
        None
    }
}

impl<T: DeviceValue + ?Sized> Slot<T> {
    /// Enrols each type within this one.
    pub fn cupric_enrol(self) {
        black_box(T::describe_all as fn(&mut _));
    }

    /// Lists them too.
    pub fn cupric_describe(self, found: &mut Vec<crate::dtype::Description>) {
        T::describe_all(found);
    }
}

/// In generic code, only the outermost type may be known.
pub trait Outermost {
    fn cupric_enrol(self);
}

impl<T: Described> Outermost for Slot<T> {
    fn cupric_enrol(self) {
        black_box(describe::<T> as fn() -> _);
    }
}

// A generic callee may need a constant of any type in its signature, which only its caller can enrol.
macro_rules! signature {
    ($($parameter:ident)*) => {
        impl<$($parameter: DeviceValue,)* R> Slot<unsafe fn($($parameter),*) -> R> {
            pub fn cupric_enrol_parameters(self) {
                $(super::slot::<$parameter>().cupric_enrol();)*
            }
        }
    };
}
for_tuples!(signature: A B C D E F G H);

impl<T: IntoIterator> Slot<T> {
    /// Enrols the functions that a loop over this type calls.
    pub fn cupric_enrol_iterator(self) {
        black_box([T::into_iter as *const (), T::IntoIter::next as *const ()]);
    }
}

impl<T: Storable> Slot<T> {
    /// Whether the type's `clone` makes a plain copy, judged from a few sample values.
    pub fn cupric_clones_by_copying(self) -> bool {
        [0, 1, 0x41].into_iter().all(|byte| {
            let value: T = from_bytes(&vec![byte; size_of::<T>()]);
            to_bytes(&Clone::clone(&value)) == to_bytes(&value)
        })
    }
}

/// A type that owns memory which the device cannot reach.
pub trait OnTheHeap {}

macro_rules! on_the_heap {
    ($([$($generics:tt)*] $type:ty),*) => { $(impl<$($generics)*> OnTheHeap for $type {})* };
}
on_the_heap! {
    [T] Vec<T>, [T] VecDeque<T>, [] String, [T: ?Sized] Box<T>, [T: ?Sized] Rc<T>, [T: ?Sized] Arc<T>,
    [K, V, S] HashMap<K, V, S>, [K, V] BTreeMap<K, V>, [T: Element] Array<T>, [T: Element] Expr<T>,
    [T: OnTheHeap] &T, [T: OnTheHeap] &mut T
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used on the device, which has no heap",
    note = "use a fixed array, or take a cupric array as a parameter of type `&[T]`"
)]
pub trait HasNoHeap {}

impl<T: OnTheHeap> Slot<T> {
    /// This never compiles.
    pub fn cupric_refuse_heap(self)
    where
        T: HasNoHeap,
    {
    }
}

/// What the methods above do for a type that lacks their bound.
pub trait Otherwise {
    fn cupric_enrol(&self) {}
    fn cupric_enrol_parameters(&self) {}
    fn cupric_enrol_iterator(&self) {}
    fn cupric_describe(&self, _: &mut Vec<crate::dtype::Description>) {}
    fn cupric_refuse_heap(&self) {}
    fn cupric_clones_by_copying(&self) -> bool {
        false
    }
}

impl<T: ?Sized> Otherwise for Slot<T> {}
