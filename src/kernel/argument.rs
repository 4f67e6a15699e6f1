//! The arguments that a kernel can be launched with.

use smallvec::SmallVec;

use crate::array::{Array, Expr, ViewMut};
use crate::dtype::{DType, Element, Number, Scalar, for_tuples};
use crate::error::Result;
use crate::graph::NodeRef;
use crate::layout::Layout;

/// One argument, without its Rust type.
pub(super) enum ErasedArgument<'a> {
    /// An array or an expression that the kernel only reads.
    Read(DType, Result<NodeRef>),
    /// An array that the kernel may write. A layout selects the part of it that a `ViewMut` covers,
    /// and is boxed to keep this enum small.
    Write(&'a mut NodeRef, Option<Box<Result<Layout>>>),
    Number(Scalar),
    /// A `usize` or an `isize`, which suits any integer parameter that can hold it.
    Size(Scalar),
    /// The array that owns a texture, and the texture's handle.
    Texture(NodeRef, u64),
    Bytes(Vec<u8>),
    Null,
}

/// The arguments of a launch, without their Rust types. No other crate can name this type.
pub struct ArgumentList<'a>(pub(super) SmallVec<[ErasedArgument<'a>; 6]>);

/// One argument of a [`RawKernel`](crate::RawKernel).
///
/// | Rust | C |
/// |---|---|
/// | `&Array`, `Array`, `Expr`, `&Expr` | a pointer that the kernel only reads through |
/// | `&mut Array`, [`ViewMut`] | a pointer that it may write through |
/// | `Option` of any of those | the same, with `None` as a null pointer |
/// | a number | a number of the same kind and size |
/// | `usize`, `isize` | any integer that can hold the value |
/// | [`&Texture`](crate::texture::Texture) | a `cudaTextureObject_t` |
/// | [`ByValue`] | a struct or a vector type |
///
/// The pointer is always to aligned elements in row-major order. An array in any other layout is
/// copied, and a `ViewMut` is copied back after the launch.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    note = "pass arrays as `&a` or `&mut a`, numbers as they are, and structs as `cupric::ByValue(x)`"
)]
pub trait Argument<'a> {
    #[doc(hidden)]
    fn push_to(self, list: &mut ArgumentList<'a>);
}

/// Passes plain data to a struct or vector parameter of the same size: `ByValue([0.0f32; 4])`
/// suits a `float4`.
#[derive(Clone, Copy, Debug)]
pub struct ByValue<T>(pub T);

/// An [`Argument`] that becomes a pointer.
pub trait Pointer<'a>: Argument<'a> {}

macro_rules! arguments {
    ($($($pointer:ident)? [$($generics:tt)*] $type:ty => |$this:ident| $given:expr;)*) => {$(
        arguments!(@marker $($pointer)? [$($generics)*] $type);
        impl<'a, $($generics)*> Argument<'a> for $type {
            fn push_to(self, list: &mut ArgumentList<'a>) {
                let $this = self;
                list.0.push($given);
            }
        }
    )*};
    (@marker [$($generics:tt)*] $type:ty) => {};
    (@marker $pointer:ident [$($generics:tt)*] $type:ty) => {
        impl<'a, $($generics)*> $pointer<'a> for $type {}
    };
}

arguments! {
    Pointer [T: Element] Array<T> => |array| ErasedArgument::Read(T::DTYPE, Ok(array.node));
    Pointer [T: Element] &Array<T> => |array| ErasedArgument::Read(T::DTYPE, Ok(array.node.clone()));
    Pointer [T: Element] Expr<T> => |expr| ErasedArgument::Read(T::DTYPE, expr.node);
    Pointer [T: Element] &Expr<T> => |expr| ErasedArgument::Read(T::DTYPE, expr.node.clone());
    Pointer ['b: 'a, T: Element] &'b mut Array<T> => |array| ErasedArgument::Write(&mut array.node, None);
    Pointer ['b: 'a, T: Element] ViewMut<'b, T> => |view| ErasedArgument::Write(&mut view.array.node, Some(view.slice.into()));
    Pointer ['b: 'a, T: Element] &'b mut ViewMut<'_, T>
        => |view| ErasedArgument::Write(&mut view.array.node, Some(view.slice.clone().into()));
    [T: Number] T => |number| ErasedArgument::Number(Scalar::new(number));
    [] usize => |number| ErasedArgument::Size(Scalar::new(number as u64));
    [] isize => |number| ErasedArgument::Size(Scalar::new(number as i64));
    [T: bytemuck::NoUninit] ByValue<T> => |value| ErasedArgument::Bytes(bytemuck::bytes_of(&value.0).into());
}

impl<'a, P: Pointer<'a>> Argument<'a> for Option<P> {
    fn push_to(self, list: &mut ArgumentList<'a>) {
        match self {
            Some(pointer) => pointer.push_to(list),
            None => list.0.push(ErasedArgument::Null),
        }
    }
}

/// All the arguments of a launch: one [`Argument`], or a tuple of up to 32.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the arguments of a kernel",
    note = "pass a tuple, such as `(&x, &mut y, 2.0f32)`"
)]
pub trait Arguments<'a> {
    #[doc(hidden)]
    fn push_all_to(self, list: &mut ArgumentList<'a>);
}

impl<'a, A: Argument<'a>> Arguments<'a> for A {
    fn push_all_to(self, list: &mut ArgumentList<'a>) {
        self.push_to(list);
    }
}

impl<'a> Arguments<'a> for () {
    fn push_all_to(self, _: &mut ArgumentList<'a>) {}
}

/// The arrays that [`call_into`](crate::ElementwiseKernel::call_into) writes: a `&mut` [`Array`], a
/// [`ViewMut`], or a tuple of those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the outputs of a kernel",
    note = "pass `&mut array` or `array.slice_mut(..)`, or a tuple of them; an `Expr` needs `.eval()?` first"
)]
pub trait Targets<'a>: Arguments<'a> {}

impl<'a, 'b: 'a, T: Element> Targets<'a> for &'b mut Array<T> {}
impl<'a, 'b: 'a, T: Element> Targets<'a> for ViewMut<'b, T> {}
impl<'a, 'b: 'a, T: Element> Targets<'a> for &'b mut ViewMut<'_, T> {}

macro_rules! tuple {
    ($($item:ident)*) => {
        impl<'a, $($item: Argument<'a>),*> Arguments<'a> for ($($item,)*) {
            fn push_all_to(self, list: &mut ArgumentList<'a>) {
                let ($($item,)*) = self;
                $($item.push_to(list);)*
            }
        }

        impl<'a, $($item: Argument<'a> + Targets<'a>),*> Targets<'a> for ($($item,)*) {}
    };
}
for_tuples!(tuple: A B C D E F G H I J K L M N O P Q R S T U V W X Y Z AA AB AC AD AE AF);
