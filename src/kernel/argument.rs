//! What a raw kernel can be given, and how each becomes the bytes of a parameter.

use smallvec::SmallVec;

use crate::array::{Array, Expr, IntoExpr, ViewMut};
use crate::dtype::for_tuples;
use crate::dtype::{DType, Element, Number, Scalar};
use crate::error::Result;
use crate::exec;
use crate::graph::{self, NodeRef};
use crate::layout::Layout;

pub(super) enum Given<'a> {
    Read(DType, Result<NodeRef>),
    /// An array, and a slice of its row-major order.
    Write(&'a mut NodeRef, Result<Layout>),
    Number(Scalar),
    Bytes(Vec<u8>),
    Null,
}

/// Arguments without their Rust types. No other crate can name it.
pub struct List<'a>(pub(super) SmallVec<[Given<'a>; 6]>);

/// One argument of a [`RawKernel`](crate::RawKernel).
///
/// | Rust | C |
/// |---|---|
/// | `&Array`, `Array`, `Expr`, `&Expr` | a pointer that the kernel only reads through |
/// | `&mut Array`, [`ViewMut`] | a pointer that it may write through |
/// | `Option` of any of those | the same, with `None` as a null pointer |
/// | a number; `usize`, `isize` | a number of the same kind and size; `size_t`, `ptrdiff_t` |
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
    fn push_to(self, list: &mut List<'a>);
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
            fn push_to(self, list: &mut List<'a>) {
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
    Pointer [T: Element] Array<T> => |array| Given::Read(T::DTYPE, array.into_expr().node);
    Pointer [T: Element] &Array<T> => |array| Given::Read(T::DTYPE, array.into_expr().node);
    Pointer [T: Element] Expr<T> => |expr| Given::Read(T::DTYPE, expr.node);
    Pointer [T: Element] &Expr<T> => |expr| Given::Read(T::DTYPE, expr.node.clone());
    Pointer ['b: 'a, T: Element] &'b mut Array<T> => |array| written(array.view_all());
    Pointer ['b: 'a, T: Element] ViewMut<'b, T> => |view| written(view);
    Pointer ['b: 'a, T: Element] &'b mut ViewMut<'_, T>
        => |view| Given::Write(&mut view.array.node, view.slice.clone());
    [T: Number] T => |number| Given::Number(Scalar::new(number));
    [] usize => |number| Given::Number(Scalar::new(number as u64));
    [] isize => |number| Given::Number(Scalar::new(number as i64));
    [T: bytemuck::NoUninit] ByValue<T> => |value| Given::Bytes(bytemuck::bytes_of(&value.0).into());
}

fn written<T: Element>(view: ViewMut<'_, T>) -> Given<'_> {
    Given::Write(&mut view.array.node, view.slice)
}

impl<'a, P: Pointer<'a>> Argument<'a> for Option<P> {
    fn push_to(self, list: &mut List<'a>) {
        match self {
            Some(pointer) => pointer.push_to(list),
            None => list.0.push(Given::Null),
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
    fn push_all_to(self, list: &mut List<'a>);
}

impl<'a, A: Argument<'a>> Arguments<'a> for A {
    fn push_all_to(self, list: &mut List<'a>) {
        self.push_to(list);
    }
}

impl<'a> Arguments<'a> for () {
    fn push_all_to(self, _: &mut List<'a>) {}
}

macro_rules! tuple {
    ($($item:ident)*) => {
        impl<'a, $($item: Argument<'a>),*> Arguments<'a> for ($($item,)*) {
            fn push_all_to(self, list: &mut List<'a>) {
                let ($($item,)*) = self;
                $($item.push_to(list);)*
            }
        }
    };
}
for_tuples!(tuple: A B C D E F G H I J K L M N O P Q R S T U V W X Y Z AA AB AC AD AE AF);

/// Evaluates what a launch reads, so that it makes no array that is written need a copy. A view of
/// such an array is copied instead, if it is the smaller.
pub(super) fn evaluate_reads(given: &mut [Given]) -> Result<()> {
    for k in 0..given.len() {
        let Given::Read(dtype, node) = &given[k] else { continue };
        let mut node = exec::evaluate_one(node.as_ref().map_err(Clone::clone)?)?;
        let is_written = |other: &Given| match other {
            Given::Write(array, _) => {
                array.shares_buffer_with(&node) && node.layout.len() < array.layout.len()
            }
            _ => false,
        };
        if given.iter().any(is_written) {
            node = exec::evaluate_one(&graph::copy(node))?;
        }
        given[k] = Given::Read(*dtype, Ok(node));
    }
    Ok(())
}

/// An argument that is ready for a launch.
pub(super) struct Bound<'a> {
    /// The parameter's bytes, aligned for any type that a vector load needs.
    pub value: SmallVec<[u128; 1]>,
    /// What the pointer points into, where the caller's borrow does not keep it alive.
    held: Option<NodeRef>,
    /// Where `held` goes after the launch.
    copy_back: Option<(&'a mut NodeRef, Layout)>,
}

impl<'a> Bound<'a> {
    /// An array is copied unless it is aligned, and either in row-major order or `strided`.
    pub fn new(given: Given<'a>, alignment: usize, strided: bool) -> Result<Self> {
        let suits = |layout: &Layout| strided || layout.is_contiguous();
        let is_passable = |node: &NodeRef| {
            node.buffer().is_some()
                && suits(&node.layout)
                && exec::address_of(node).is_multiple_of(alignment as u64)
        };
        let (node, copy_back) = match given {
            Given::Number(scalar) => return Ok(Self::of_bytes(scalar.bytes())),
            Given::Bytes(bytes) => return Ok(Self::of_bytes(&bytes)),
            Given::Null => return Ok(Self::of_bytes(&[0; 8])),
            Given::Read(_, node) => (exec::evaluate_one(&node?)?, None),
            Given::Write(array, slice) => {
                let slice = slice?;
                exec::make_writable(array, suits)?;
                (graph::part(array, &slice), Some((array, slice)))
            }
        };
        let (held, copy_back) = match is_passable(&node) {
            true => (node, None),
            false => (exec::evaluate_one(&graph::copy(node))?, copy_back),
        };
        let value = Self::of_bytes(&exec::address_of(&held).to_le_bytes()).value;
        Ok(Self { value, held: Some(held), copy_back })
    }

    /// The address and layout of an array.
    pub fn array(&self) -> Option<(u64, &Layout)> {
        self.held.as_ref().map(|node| (exec::address_of(node), &node.layout))
    }

    fn of_bytes(bytes: &[u8]) -> Self {
        let mut value = SmallVec::from_elem(0u128, bytes.len().div_ceil(16));
        bytemuck::cast_slice_mut(&mut value)[..bytes.len()].copy_from_slice(bytes);
        Self { value, held: None, copy_back: None }
    }

    /// Finishes the argument's part in a launch.
    pub fn release(self) -> Result<()> {
        match self.copy_back.zip(self.held) {
            Some(((array, slice), written)) => exec::assign(array, &slice, written),
            None => Ok(()),
        }
    }
}
