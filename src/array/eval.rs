//! Turning expressions into arrays.

use smallvec::SmallVec;

use super::{Array, Expr, page};
use crate::dtype::Element;
use crate::dtype::for_tuples;
use crate::error::{CallSite, Result};
use crate::exec;
use crate::graph::NodeRef;
use crate::plan::Explanation;

/// A stack of nodes. An [`Evaluate`] pushes its expressions' roots in order, and later pops their
/// results in the same order, so the results are stacked in reverse. No other crate can name this
/// type, which seals the trait.
pub struct Nodes {
    nodes: SmallVec<[NodeRef; 2]>,
    /// Whether arrays are pushed too, though they need no evaluating.
    includes_arrays: bool,
}

/// What [`eval`](fn@eval) takes: an expression or an array, or a tuple, array or `Vec` of them,
/// which may be nested.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be evaluated",
    note = "pass an expression, or a tuple, array or `Vec` of expressions"
)]
pub trait Evaluate {
    /// The same structure, with an [`Array`] in place of each expression.
    type Arrays;
    #[doc(hidden)]
    fn push_roots(&self, roots: &mut Nodes) -> Result<()>;
    #[doc(hidden)]
    fn rebuild(&self, results: &mut Nodes) -> Self::Arrays;
    #[doc(hidden)]
    fn evaluate(&self) -> Result<Self::Arrays> {
        let roots = roots(self)?;
        let mut results = evaluate(&roots)?;
        // A view stays tracked, so that it does not make each write to its array a copy.
        for (result, root) in results.iter_mut().zip(roots).filter(|(_, root)| !root.is_anchored())
        {
            *result = root;
        }
        results.reverse();
        Ok(self.rebuild(&mut Nodes { nodes: results, includes_arrays: false }))
    }
}

/// Evaluates several expressions together, so that the work they share is done once. Those of one
/// shape are written by one kernel.
///
/// The result has the argument's structure, with an [`Array`] in place of each expression.
///
/// On a GPU it returns once the kernels are queued, and does not wait for them. It does wait where
/// an expression has to upload host data, such as a list of indices, or to download some, as
/// [`histogram`](fn@crate::histogram) does to find its range, and where memory has run out. On the
/// CPU device, the kernels have finished when it returns.
///
/// ```
/// use cupric as cp;
///
/// let angle = cp::linspace(0.0, 1.0, 100) * 3.0;
/// let (sine, is_late) = cp::eval((angle.clone().sin(), angle.gt(2.0)))?;
/// assert_eq!(sine.shape(), is_late.shape());
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// It returns the error that an expression holds, a `Device` error if the expressions read arrays
/// of two devices, an `OutOfMemory` error if the device has no room, and a `Compile` or `Setup`
/// error if a kernel cannot be compiled.
///
/// An error that a kernel finds while it runs, such as an index out of range, is a fault. The next
/// download or [`synchronize`](crate::synchronize) returns it.
#[track_caller]
pub fn eval<E: Evaluate>(expressions: E) -> Result<E::Arrays> {
    CallSite::here("eval").run(|| expressions.evaluate())
}

/// Explains what [`eval`](fn@eval) would do for these expressions: each kernel with its source,
/// each library call, and each temporary.
///
/// It runs nothing, and does not wait for the device.
///
/// See [`Explanation`] for an example.
///
/// # Errors
/// It returns the error that an expression holds, a `Device` error if the expressions read arrays
/// of two devices, and the error of an operation that their device cannot do.
pub fn explain(expressions: impl Evaluate) -> Result<Explanation> {
    let roots = roots(&expressions)?;
    #[cfg(feature = "distributed")]
    if roots.iter().any(|root| root.reads_split()) {
        return exec::split::explain(&roots);
    }
    Explanation::new(&roots)
}

/// An array for each root. Unlike `exec::evaluate`, whose callers go on to use a buffer, it may give split arrays.
#[inline]
fn evaluate(roots: &[NodeRef]) -> Result<SmallVec<[NodeRef; 2]>> {
    #[cfg(feature = "distributed")]
    if roots.iter().any(|root| root.reads_split()) {
        return exec::split::evaluate(roots);
    }
    exec::evaluate(roots)
}

/// The node of each expression.
fn roots(expressions: &(impl Evaluate + ?Sized)) -> Result<SmallVec<[NodeRef; 2]>> {
    let mut roots = Nodes { nodes: SmallVec::new(), includes_arrays: false };
    expressions.push_roots(&mut roots).map(|()| roots.nodes)
}

/// The node of each expression and array.
pub(crate) fn all_nodes(operands: &impl Evaluate) -> Result<SmallVec<[NodeRef; 2]>> {
    let mut all = Nodes { nodes: SmallVec::new(), includes_arrays: true };
    operands.push_roots(&mut all).map(|()| all.nodes)
}

/// # Evaluating
impl<T: Element> Array<T> {
    /// A clone of the array, which has its values already. It is here so that `eval` can be called
    /// on any operation's result.
    ///
    /// It runs nothing, and does not wait for the device.
    #[doc = page!(see(eval))]
    /// # Errors
    /// It never fails.
    pub fn eval(&self) -> Result<Self> {
        Ok(self.clone())
    }
}

/// # Evaluating
impl<T: Element> Expr<T> {
    /// Evaluates the expression, and gives an array of its shape and element type.
    #[doc = page!(queues, see(eval), errors, evaluates)]
    #[track_caller]
    pub fn eval(&self) -> Result<Array<T>> {
        CallSite::here("eval").run(|| self.evaluate())
    }

    /// Explains what [`eval`](Self::eval) would do: each kernel with its source,
    /// each library call, and each temporary.
    ///
    /// It runs nothing, and does not wait for the device.
    ///
    /// See [`Explanation`] for an example.
    ///
    /// # Errors
    /// It fails as [`explain`](fn@explain) does.
    pub fn explain(&self) -> Result<Explanation> {
        explain(self)
    }
}

impl<T: Element> Evaluate for Expr<T> {
    type Arrays = Array<T>;

    fn push_roots(&self, roots: &mut Nodes) -> Result<()> {
        self.node.clone().map(|node| roots.nodes.push(node))
    }

    fn rebuild(&self, results: &mut Nodes) -> Array<T> {
        Array::new(results.nodes.pop().expect("each root has a result"))
    }

    fn evaluate(&self) -> Result<Array<T>> {
        match self.root()? {
            view if !view.is_anchored() => Ok(Array::new(view.clone())),
            root if root.reads_split() => {
                Ok(Array::new(evaluate(std::slice::from_ref(root))?.swap_remove(0)))
            }
            root => exec::evaluate_one(root).map(Array::new),
        }
    }
}

impl<T: Element> Evaluate for Array<T> {
    type Arrays = Self;

    fn push_roots(&self, roots: &mut Nodes) -> Result<()> {
        roots.nodes.extend(roots.includes_arrays.then(|| self.node.clone()));
        Ok(())
    }

    fn rebuild(&self, _: &mut Nodes) -> Self {
        self.clone()
    }
}

impl<E: Evaluate + ?Sized> Evaluate for &E {
    type Arrays = E::Arrays;

    fn push_roots(&self, roots: &mut Nodes) -> Result<()> {
        E::push_roots(self, roots)
    }

    fn rebuild(&self, results: &mut Nodes) -> E::Arrays {
        E::rebuild(self, results)
    }
}

/// Implements [`Evaluate`] for each kind of list, given how to map a function over it.
macro_rules! lists {
    ($(
        [$($generics:tt)*] $type:ty => $arrays:ty, |$list:ident, $each:ident| $rebuilt:expr;
    )*) => {$(
        impl<E: Evaluate, $($generics)*> Evaluate for $type {
            type Arrays = $arrays;

            fn push_roots(&self, roots: &mut Nodes) -> Result<()> {
                self.iter().try_for_each(|item| item.push_roots(roots))
            }

            fn rebuild(&self, results: &mut Nodes) -> $arrays {
                let $list = self;
                let $each = |item: &E| item.rebuild(results);
                $rebuilt
            }
        }
    )*};
}

lists! {
    [] [E] => Vec<E::Arrays>, |list, each| list.iter().map(each).collect();
    [] Vec<E> => Vec<E::Arrays>, |list, each| list.iter().map(each).collect();
    [const N: usize] [E; N] => [E::Arrays; N], |list, each| list.each_ref().map(each);
}

macro_rules! tuple {
    ($($item:ident)*) => {
        impl<$($item: Evaluate),*> Evaluate for ($($item,)*) {
            type Arrays = ($($item::Arrays,)*);

            fn push_roots(&self, roots: &mut Nodes) -> Result<()> {
                let ($($item,)*) = self;
                $($item.push_roots(roots)?;)*
                Ok(())
            }

            fn rebuild(&self, results: &mut Nodes) -> Self::Arrays {
                let ($($item,)*) = self;
                ($($item.rebuild(results),)*)
            }
        }
    };
}
for_tuples!(tuple: A B C D E F G H I J K L);
