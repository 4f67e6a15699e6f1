//! The facts for operators. Each function here names the method of its operator's trait.

use std::ops;

use super::{Slot, function_name};
use crate::lang::definition::Fact;

/// The slot of both operands of a binary operator.
pub type Operands<A, B> = Slot<(Slot<A>, Slot<B>)>;

pub fn left<A, B>(_: Operands<A, B>, value: A) -> A {
    value
}

pub fn right<A: ?Sized, B>(_: Operands<A, B>, value: B) -> B {
    value
}

pub fn left_place<A: ?Sized, B: ?Sized>(_: Operands<A, B>, place: &A) -> &A {
    place
}

pub fn right_place<A: ?Sized, B: ?Sized>(_: Operands<A, B>, place: &B) -> &B {
    place
}

pub trait Primitive {}

macro_rules! primitives {
    ($($type:ty)*) => { $(impl Primitive for $type {})* };
}
primitives!(bool i8 u8 i16 u16 i32 u32 i64 u64 isize usize f32 f64);

impl<A: Primitive, B: Primitive> Operands<A, B> {
    pub fn cupric_are_primitive(self) -> bool {
        true
    }
}

/// The fallback, which also holds for a type parameter, whatever it stands for.
pub trait NotPrimitive: Sized {
    fn cupric_are_primitive(self) -> bool {
        false
    }
}

impl<T: ?Sized> NotPrimitive for Slot<T> {}

macro_rules! binary {
    ($($trait:path $(, ?$unsized:ident)?: $($method:ident)*;)*) => {$(
        binary!(@each [$trait] [$(?$unsized)?] $($method)*);
    )*};
    (@each $trait:tt $bounds:tt $($method:ident)*) => { $(binary!(@one $trait $bounds $method);)* };
    (@one [$trait:path] [$($bounds:tt)*] $method:ident) => {
        pub fn $method<A: $trait + $($bounds)*, B: $($bounds)*>(_: Operands<A, B>) -> Fact {
            let function = function_name(&<A as $trait>::$method, <A as $trait>::$method as *const ());
            Fact::Operator(function)
        }
    };
}

binary! {
    ops::Add<B>: add;
    ops::Sub<B>: sub;
    ops::Mul<B>: mul;
    ops::Div<B>: div;
    ops::Rem<B>: rem;
    ops::BitAnd<B>: bitand;
    ops::BitOr<B>: bitor;
    ops::BitXor<B>: bitxor;
    ops::Shl<B>: shl;
    ops::Shr<B>: shr;
    ops::AddAssign<B>: add_assign;
    ops::SubAssign<B>: sub_assign;
    ops::MulAssign<B>: mul_assign;
    ops::DivAssign<B>: div_assign;
    ops::RemAssign<B>: rem_assign;
    ops::BitAndAssign<B>: bitand_assign;
    ops::BitOrAssign<B>: bitor_assign;
    ops::BitXorAssign<B>: bitxor_assign;
    ops::ShlAssign<B>: shl_assign;
    ops::ShrAssign<B>: shr_assign;
    PartialEq<B>, ?Sized: eq ne;
    PartialOrd<B>, ?Sized: lt le gt ge;
}

pub fn neg<A: ops::Neg>(_: Slot<A>) -> Fact {
    Fact::Operator(function_name(&A::neg, A::neg as *const ()))
}

pub fn not<A: ops::Not>(_: Slot<A>) -> Fact {
    Fact::Operator(function_name(&A::not, A::not as *const ()))
}
