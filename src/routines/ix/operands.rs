//! What a name, a number and a comparison mean within `ix!`.
//!
//! The macro sees no types, so rustc chooses: it prefers an inherent method to a trait's, and one that takes
//! `self` to one that takes `&self`. The choice also works for a literal whose type is still open.

use crate::array::{Array, Expr, IntoExpr, Operands, ViewMut, WeakInteger, WeakNumber, WeakScalar};
use crate::array::{scalar, ufuncs};
use crate::dtype::{Element, Number};
use crate::layout::Position;

/// An array or an expression, behind any references.
pub trait Arraylike {
    type Element: Element;
    /// What stands for it when it is named.
    type Lent<'a>
    where
        Self: 'a;

    fn lend(&self) -> Self::Lent<'_>;
}

impl<T: Element> Arraylike for Array<T> {
    type Element = T;
    type Lent<'a> = &'a Self;

    fn lend(&self) -> &Self {
        self
    }
}

// An expression's methods consume it, so it is cloned.
impl<T: Element> Arraylike for Expr<T> {
    type Element = T;
    type Lent<'a> = Self;

    fn lend(&self) -> Self {
        self.clone()
    }
}

impl<T: Element> Arraylike for ViewMut<'_, T> {
    type Element = T;
    type Lent<'a>
        = Expr<T>
    where
        Self: 'a;

    fn lend(&self) -> Expr<T> {
        self.into()
    }
}

macro_rules! references {
    ($($type:ty),*) => {$(
        impl<A: Arraylike> Arraylike for $type {
            type Element = A::Element;
            type Lent<'a> = A::Lent<'a> where Self: 'a;

            fn lend(&self) -> Self::Lent<'_> {
                A::lend(self)
            }
        }
    )*};
}
references!(&A, &mut A);

/// A variable or a field.
pub struct Named<'a, T: ?Sized>(pub &'a T);

impl<'a, A: Arraylike> Named<'a, A> {
    pub fn cupric_value(self) -> A::Lent<'a> {
        self.0.lend()
    }

    pub fn cupric_kind(self) -> IsArray {
        IsArray
    }
}

pub trait Copied<T> {
    fn cupric_value(self) -> T;
}

impl<T: Copy> Copied<T> for Named<'_, T> {
    fn cupric_value(self) -> T {
        *self.0
    }
}

pub trait Borrowed<'a, T: ?Sized> {
    fn cupric_value(&self) -> &'a T;
}

impl<'a, T: ?Sized> Borrowed<'a, T> for Named<'a, T> {
    fn cupric_value(&self) -> &'a T {
        self.0
    }
}

// The kinds of operand.
#[derive(Clone, Copy)]
pub struct IsArray;
#[derive(Clone, Copy)]
pub struct IsInteger;
#[derive(Clone, Copy)]
pub struct IsNumber;
#[derive(Clone, Copy)]
pub struct IsOther;

pub trait OfInteger: Sized {
    fn cupric_kind(self) -> IsInteger {
        IsInteger
    }
}

impl<P: Position> OfInteger for Named<'_, P> {}

pub trait OfNumber {
    fn cupric_kind(&self) -> IsNumber {
        IsNumber
    }
}

impl<S: WeakNumber> OfNumber for Named<'_, S> {}

pub trait OfOther {
    fn cupric_kind(&mut self) -> IsOther {
        IsOther
    }
}

impl<T> OfOther for Named<'_, T> {}

/// What an operand of this kind becomes beside one of the kind `Other`.
pub trait Beside<Other, V> {
    type Out;

    fn beside(self, other: Other, value: V) -> Self::Out;
}

macro_rules! beside {
    ($([$($generics:tt)*] $own:ty, $other:ty => $out:ty, |$value:ident| $made:expr;)*) => {$(
        impl<$($generics)*> Beside<$other, V> for $own {
            type Out = $out;

            fn beside(self, _: $other, $value: V) -> $out {
                $made
            }
        }
    )*};
}

beside! {
    [V: Position] IsInteger, IsArray => WeakScalar<WeakInteger>, |value| scalar(WeakInteger(value.widen()));
    [V: WeakNumber] IsNumber, IsArray => WeakScalar<V>, |value| scalar(value);
    [V, Other: OnHost] IsInteger, Other => V, |value| value;
    [V, Other: OnHost] IsNumber, Other => V, |value| value;
    [V, Other] IsArray, Other => V, |value| value;
    [V, Other] IsOther, Other => V, |value| value;
}

pub trait OnHost {}

impl OnHost for IsInteger {}

impl OnHost for IsNumber {}

impl OnHost for IsOther {}

/// `IsArray` if either kind is, and otherwise `IsOther`. That then makes a comparison.
pub trait Either<Other> {
    type Kind;

    fn either(self, other: Other) -> Self::Kind;
}

impl<Other> Either<Other> for IsArray {
    type Kind = Self;

    fn either(self, _: Other) -> Self {
        self
    }
}

impl<Own: OnHost> Either<IsArray> for Own {
    type Kind = IsArray;

    fn either(self, other: IsArray) -> IsArray {
        other
    }
}

impl<Own: OnHost, Other: OnHost> Either<Other> for Own {
    type Kind = IsOther;

    fn either(self, _: Other) -> IsOther {
        IsOther
    }
}

macro_rules! comparisons {
    ($($name:ident $trait:ident $operator:tt)*) => {
        impl IsArray {$(
            #[track_caller]
            pub fn $name<A: Operands<B, Out: Number>, B: IntoExpr>(self, a: A, b: B) -> Expr<bool> {
                ufuncs::$name(a, b)
            }
        )*}

        impl IsOther {$(
            pub fn $name<A: $trait<B>, B>(self, a: A, b: B) -> bool {
                a $operator b
            }
        )*}
    };
}
comparisons!(equal PartialEq == not_equal PartialEq != lt PartialOrd < le PartialOrd <= gt PartialOrd > ge PartialOrd >=);

impl IsArray {
    /// The value as one that borrows nothing, so that its array can be written next.
    pub fn detached<A: IntoExpr>(self, value: A) -> Expr<A::Element> {
        value.into_expr()
    }
}

pub trait Detached: Sized {
    fn detached<V>(self, value: V) -> V {
        value
    }
}

impl<Kind: OnHost> Detached for Kind {}
