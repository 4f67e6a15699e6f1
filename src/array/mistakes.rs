//! What NumPy's users write first, and Rust cannot allow. Each item here has a bound that nothing
//! meets, so that the compiler's error says what to write instead.

use std::cmp::Ordering;
use std::ops;

use super::{Array, Expr};
use crate::dtype::Element;

#[diagnostic::on_unimplemented(
    message = "an `Expr` is a recipe, and cannot be written to",
    label = "this needs an `Array`",
    note = "call `.eval()?` on the expression first, as in `let mut a = cupric::zeros::<f64>([3]).eval()?`",
    note = "to write part of an array, use `a.assign(s![..2], value)?` or `a.slice_mut(s![..2])`"
)]
pub trait Written {}

#[diagnostic::on_unimplemented(
    message = "`<`, `==` and their kin give one `bool` in Rust, so they do not work on arrays",
    label = "use a method",
    note = "for a mask, use `lt`, `le`, `gt`, `ge`, `equal` or `not_equal`, as in `a.lt(0.0)`, or for a `&Expr` `cupric::lt(e, 0.0)`",
    note = "for a condition, download first, as in `a.sum(..).item()? > 0.0` or `a.array_equal(&b).item()?`"
)]
pub trait Compared {}

/// A step between, without which rustc prefers its own words when both sides have one type.
pub trait Side {
    type Any;
}

#[diagnostic::do_not_recommend]
impl<B> Side for B {
    type Any = ();
}

#[diagnostic::on_unimplemented(
    message = "an array's elements are on its device, so `[]` cannot reach them",
    label = "use a method",
    note = "read with `a.slice(s![i, j]).item()?`, `a.at(&indices)` or `a.extract(mask)?`, or download all with `a.to_ndarray()?`",
    note = "write with `a.assign(s![i, j], value)?`, `a.put_at(&indices, values)?` or `a.assign_where(mask, value)?`"
)]
pub trait Subscript {}

#[diagnostic::on_unimplemented(
    message = "cupric spells `astype` as `cast::<T>()`, and `ln` as `log()`"
)]
pub trait Spelled {}

macro_rules! reads {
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
reads!(Array Expr);

// On `Array`, this would hide the real `lt` from a `&mut Array`.
#[doc(hidden)]
impl<T: Element, B: Side<Any: Compared>> PartialOrd<B> for Expr<T> {
    fn partial_cmp(&self, _: &B) -> Option<Ordering> {
        unreachable!()
    }
}

macro_rules! writes {
    ($($trait:ident $operator:ident)*; $($method:ident)*) => {
        $(
            #[doc(hidden)]
            impl<T: Element, B: Written> ops::$trait<B> for Expr<T> {
                fn $operator(&mut self, _: B) {}
            }
        )*

        #[doc(hidden)]
        impl<T: Element> Expr<T> {$(
            pub fn $method<A>(&self, _: A, _: impl Written) -> crate::Result<()> {
                unreachable!()
            }
        )*}
    };
}
writes! {
    AddAssign add_assign SubAssign sub_assign MulAssign mul_assign DivAssign div_assign;
    assign assign_where assign_add assign_sub assign_mul assign_div put put_at add_at place
}
