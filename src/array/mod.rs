//! [`Array`] and [`Expr`]: the typed, public wrappers around the untyped nodes of `graph`.

mod assign;
mod declare;
mod eval;
mod host;
mod mistakes;
mod operand;
mod pages;
mod pinned;
mod print;
mod replay;
pub(crate) mod state;
pub(crate) mod ufuncs;
pub(crate) mod views;

use std::marker::PhantomData;

use crate::device::Device;
use crate::dtype::{DType, Element};
use crate::error::{CallSite, Result, counted, error};
use crate::graph::NodeRef;
use crate::layout::Tuple;

pub use assign::ViewMut;
pub(crate) use declare::{methods, operations};
pub(crate) use eval::all_nodes;
pub use eval::{Evaluate, eval, explain};
pub use host::{HostArray, asarray};
pub(crate) use operand::Erased;
pub use operand::{IntoExpr, Operand, Operands, WeakInteger, WeakNumber, WeakScalar, scalar};
pub(crate) use pages::{page, paragraph};
pub use pinned::PinnedArray;
pub use replay::Graph;
pub use state::GraphState;
pub use views::*;

/// An n-dimensional array whose elements are in a device's memory.
///
/// An array is a value: cloning is cheap, and a write never changes another array or an expression
/// built earlier. Operations on it give an [`Expr`]. Compound assignments such as `+=` panic on
/// shapes that do not fit, and [`assign`](Self::assign) is the form that returns an error.
///
/// ```
/// use cupric::{self as cp, prelude::*};
///
/// let mut a = Array::from_slice(&[1, 2, 3, 4], [2, 2])?;
/// let before = a.clone();
/// a += a.t();
/// assert_eq!(a.to_vec()?, [2, 5, 5, 8]);
/// assert_eq!(before.to_string(), "[[1 2]\n [3 4]]");
/// assert_eq!((a.shape(), a.ndim(), a.len(), a.is_empty()), (&[2, 2][..], 2, 4, false));
/// assert_eq!((a.dtype(), a.device()), (cp::DType::Int32, cp::Device::current()?));
/// # Ok::<(), cp::Error>(())
/// ```
// rustc quotes the next line when it refuses `a < b`, which no message can be attached to.
#[rustfmt::skip]
pub struct Array<T: Element> { // For a mask, write `a.lt(&b)`, or `cupric::ix!(a < b)`.
    /// A stored node, which is one that has a buffer, or else a split array.
    pub(crate) node: NodeRef,
    element: PhantomData<T>,
}

/// A lazy expression: a recipe for an array. Nothing runs until it is evaluated, and then it runs
/// in as few kernels as possible.
///
/// - To keep or write to its values, make it an [`Array`] with [`eval`](Self::eval). An expression
///   keeps its result only if that is a small one of costly work, such as a sum. So in a loop,
///   evaluate once for each step: `u = (&u + du).eval()?`.
/// - Its methods consume it. To use it again, call the free function on a reference, as in
///   `&e / cp::sum(&e, -1)`, or clone it, which copies a pointer. Either way, one evaluation shares
///   the work.
///
/// ```
/// use cupric::{self as cp, prelude::*};
///
/// let column = cp::asarray(&[10.0f32, 20.0])?.slice(s![.., NewAxis]);
/// let table: Expr<f32> = (column + cp::arange(0.0f32, 3.0, 1.0)) * 2;
/// assert_eq!((table.shape()?, table.ndim()?, table.len()?), (&[2, 3][..], 2, 6));
/// assert_eq!(table.to_vec()?, [20.0, 22.0, 24.0, 40.0, 42.0, 44.0]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// An operation that is given bad arguments, such as shapes that do not broadcast, still returns an
/// expression. That expression holds the error, with the line that caused it, and so does every
/// expression built from it. Evaluating one, or asking for its [`shape`](Self::shape), returns the
/// error.
///
/// Each operation's page lists its own errors by their [`ErrorKind`](crate::ErrorKind). Besides
/// those, it is a `Device` error to mix arrays of two devices, a `Shape` error for a result to have
/// more than 32 axes or too many elements, and a `Value` error for an expression to grow more than
/// a million operations deep.
///
/// Some errors, such as an index out of range, are found only when a kernel runs. They are called
/// faults, and the next download or [`synchronize`](crate::synchronize) returns them.
#[must_use = "an expression does nothing until it is evaluated or assigned"]
pub struct Expr<T: Element> {
    /// The root of the expression's graph, or the first error in building it.
    pub(crate) node: Result<NodeRef>,
    element: PhantomData<T>,
}

impl<T: Element> Array<T> {
    pub(crate) fn new(node: NodeRef) -> Self {
        assert!(
            node.dtype == T::DTYPE && (node.buffer().is_some() || node.reads_split()),
            "an array holds its own type"
        );
        Self { node, element: PhantomData }
    }

    /// The length of each axis.
    ///
    /// See [`Array`] for an example.
    pub fn shape(&self) -> &[usize] {
        self.node.shape()
    }

    /// The number of axes.
    ///
    /// See [`Array`] for an example.
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements, as in ndarray. It is NumPy's `size`.
    ///
    /// See [`Array`] for an example.
    #[doc(alias = "size")]
    pub fn len(&self) -> usize {
        self.node.layout.len()
    }

    /// Whether the array has no elements, which is so if any axis has length 0.
    ///
    /// See [`Array`] for an example.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The shape as an array of `N` lengths, to unpack: `let [rows, columns] = a.dims()?`.
    ///
    /// It does not wait for the device.
    ///
    /// ```
    /// let [rows, columns] = cupric::asarray(&[[1, 2, 3], [4, 5, 6]])?.dims()?;
    /// assert_eq!((rows, columns), (2, 3));
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// It returns a `Shape` error unless there are `N` axes.
    #[track_caller]
    pub fn dims<const N: usize>(&self) -> Result<[usize; N]> {
        CallSite::here("dims").run(|| unpacked(self.shape()))
    }

    /// The element type, as a value.
    ///
    /// See [`Array`] for an example.
    pub fn dtype(&self) -> DType {
        T::DTYPE
    }

    /// The device whose memory holds the elements.
    ///
    /// See [`Array`] for an example.
    pub fn device(&self) -> Device {
        self.node.devices.device().expect("an array is on one device")
    }
}

impl<T: Element> Expr<T> {
    pub(crate) fn new(node: Result<NodeRef>) -> Self {
        debug_assert!(node.as_ref().map_or(true, |node| node.dtype == T::DTYPE));
        Self { node, element: PhantomData }
    }

    /// Makes an expression of the node that `build` gives. An error gets the operation's `name` and
    /// the user's call site.
    #[track_caller]
    pub(crate) fn build(name: &str, build: impl FnOnce() -> Result<NodeRef>) -> Self {
        let on_one_device = |node: NodeRef| node.devices.check().map(|_| node);
        Self::new(CallSite::here(name).run(|| build().and_then(on_one_device)))
    }

    /// The expression's node, or a copy of the error that it holds.
    pub(crate) fn root(&self) -> Result<&NodeRef> {
        self.node.as_ref().map_err(Clone::clone)
    }

    /// The length of each axis of the result.
    ///
    /// It evaluates nothing, and does not wait for the device.
    ///
    /// See [`Expr`] for an example.
    ///
    /// # Errors
    /// It returns the error that the expression holds, if there is one.
    pub fn shape(&self) -> Result<&[usize]> {
        Ok(self.root()?.shape())
    }

    /// The shape of the result as an array of `N` lengths, to unpack.
    ///
    /// It evaluates nothing, and does not wait for the device. See [`Array::dims`] for an example.
    ///
    /// # Errors
    /// It returns the error that the expression holds, and a `Shape` error unless there are `N` axes.
    #[track_caller]
    pub fn dims<const N: usize>(&self) -> Result<[usize; N]> {
        CallSite::here("dims").run(|| unpacked(self.shape()?))
    }

    /// The number of axes of the result.
    ///
    /// It evaluates nothing, and does not wait for the device. See [`Expr`] for an example.
    ///
    /// # Errors
    /// It returns the error that the expression holds, if there is one.
    pub fn ndim(&self) -> Result<usize> {
        Ok(self.shape()?.len())
    }

    /// The number of elements of the result. It is NumPy's `size`.
    ///
    /// It evaluates nothing, and does not wait for the device. See [`Expr`] for an example.
    ///
    /// # Errors
    /// It returns the error that the expression holds, if there is one.
    pub fn len(&self) -> Result<usize> {
        Ok(self.root()?.layout.len())
    }

    /// Whether the result has no elements.
    ///
    /// It evaluates nothing, and does not wait for the device. See [`Expr`] for an example.
    ///
    /// # Errors
    /// It returns the error that the expression holds, if there is one.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// The element type of the result, as a value.
    ///
    /// See [`Array`] for an example.
    pub fn dtype(&self) -> DType {
        T::DTYPE
    }
}

fn unpacked<const N: usize>(shape: &[usize]) -> Result<[usize; N]> {
    shape.try_into().map_err(|_| {
        error!(Shape, "shape {} does not unpack into {}", Tuple(shape), counted(N, "length"))
    })
}

impl<T: Element> Clone for Array<T> {
    fn clone(&self) -> Self {
        Self { node: self.node.clone(), element: PhantomData }
    }
}

impl<T: Element> Clone for Expr<T> {
    fn clone(&self) -> Self {
        Self::new(self.node.clone())
    }
}

impl<T: Element> From<Array<T>> for Expr<T> {
    fn from(array: Array<T>) -> Self {
        Self::new(Ok(array.node))
    }
}

impl<T: Element> From<&Array<T>> for Expr<T> {
    fn from(array: &Array<T>) -> Self {
        array.clone().into()
    }
}
