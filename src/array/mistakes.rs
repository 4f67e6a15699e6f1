//! Helpful compile errors for what NumPy's users write first, and Rust cannot allow.
//!
//! Each method and impl here has a bound on a trait that no type implements. Using one fails to
//! compile, and that trait's message says what to write instead.

use std::cmp::Ordering;
use std::ops;

use super::{Array, Expr};
use crate::dtype::Element;

/// The bound that refuses a write to an expression.
#[diagnostic::on_unimplemented(
    message = "an `Expr` is a recipe, and cannot be written to",
    label = "the target must be an `Array`",
    note = "call `.eval()?` on the expression first, as in `let mut a = cupric::zeros::<f64>([3]).eval()?`",
    note = "to go on with the recipe, write `e = e + value`",
    note = "to write part of an array, use `a.assign(s![..2], value)?` or `a.slice_mut(s![..2])`"
)]
pub trait Written {}

/// The bound that refuses a comparison operator.
#[diagnostic::on_unimplemented(
    message = "`<`, `==` and their kin give one `bool` in Rust, so they do not work on arrays",
    label = "use a method",
    note = "within `cupric::ix!(..)`, they give a mask",
    note = "for a mask, use `lt`, `le`, `gt`, `ge`, `equal` or `not_equal`, as in `a.lt(0.0)`, or for a `&Expr` `cupric::lt(e, 0.0)`",
    note = "for a condition, download first, as in `a.sum(..).item()? > 0.0` or `a.array_equal(&b).item()?`"
)]
pub trait Compared {}

/// An indirection from an operand's type to a bound here. With a direct bound, rustc blames the
/// operand, and prints its own message when both sides of a comparison have one type.
pub trait Side {
    type Any;
}

#[diagnostic::do_not_recommend]
impl<B> Side for B {
    type Any = ();
}

/// The bound that refuses indexing with brackets.
#[diagnostic::on_unimplemented(
    message = "an array's elements are on its device, so `[]` cannot reach them",
    label = "use a method",
    note = "NumPy's brackets work within `cupric::ix!(..)`",
    note = "read with `a.slice(s![i, j]).item()?`, `a.at(&indices)` or `a.extract(mask)?`, or download all with `a.to_ndarray()?`",
    note = "write with `a.assign(s![i, j], value)?`, `a.put_at(&indices, values)?` or `a.assign_where(mask, value)?`"
)]
pub trait Subscript {}

/// The bound that refuses a method that has another name in cupric.
#[diagnostic::on_unimplemented(
    message = "cupric spells `astype` as `cast::<T>()`, and `ln` as `log()`"
)]
pub trait Spelled {}

macro_rules! refuse_reads {
    ($($type:ident)*) => {$(
        #[doc(hidden)]
        impl<T: Element> $type<T> {
            pub fn astype<U: Element + Spelled>(&self) -> Expr<U> {
                unreachable!()
            }

            pub fn ln(&self) -> Expr<T>
            where
                T: Spelled,
            {
                unreachable!()
            }
        }

        #[doc(hidden)]
        impl<T: Element, B: Side<Any: Compared>> PartialEq<B> for $type<T> {
            fn eq(&self, _: &B) -> bool {
                unreachable!()
            }
        }

        #[doc(hidden)]
        impl<T: Element, I: Subscript> ops::Index<I> for $type<T> {
            type Output = T;

            fn index(&self, _: I) -> &T {
                unreachable!()
            }
        }

        #[doc(hidden)]
        impl<T: Element, I: Subscript> ops::IndexMut<I> for $type<T> {
            fn index_mut(&mut self, _: I) -> &mut T {
                unreachable!()
            }
        }
    )*};
}
refuse_reads!(Array Expr);

// `Array` has no such impl: on a `&mut Array`, `PartialOrd::lt` would hide the elementwise `lt`.
#[doc(hidden)]
impl<T: Element, B: Side<Any: Compared>> PartialOrd<B> for Expr<T> {
    fn partial_cmp(&self, _: &B) -> Option<Ordering> {
        unreachable!()
    }
}

macro_rules! refuse_writes {
    ($($trait:ident $operator:ident)*; $($method:ident)*) => {
        $(
            #[doc(hidden)]
            impl<T: Element, B: Side<Any: Written>> ops::$trait<B> for Expr<T> {
                fn $operator(&mut self, _: B) {}
            }
        )*

        #[doc(hidden)]
        impl<T: Element> Expr<T> {$(
            pub fn $method<A, B>(&self, _: A, _: B) -> crate::Result<()> where T: Side<Any: Written> {
                unreachable!()
            }
        )*}
    };
}
refuse_writes! {
    AddAssign add_assign SubAssign sub_assign MulAssign mul_assign DivAssign div_assign
    RemAssign rem_assign BitAndAssign bitand_assign BitOrAssign bitor_assign BitXorAssign bitxor_assign
    ShlAssign shl_assign ShrAssign shr_assign;
    assign assign_where assign_add assign_sub assign_mul assign_div put put_at add_at place
    maximum_at minimum_at assign_field
}
