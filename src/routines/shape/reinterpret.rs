//! `view`, which reinterprets the bits of an array as another element type.

use smallvec::smallvec;

use crate::array::{Array, Expr, IntoExpr, methods, page};
use crate::dtype::{DType, Element, Number};
use crate::error::{Result, bail};
use crate::graph::{self, Node, NodeRef};
use crate::ir::Helper;
use crate::layout::{Dims, Layout, Tuple, check_shape};
use crate::primitive::{ArrayType, PlanBuilder, PlannedArray, Primitive};

const REINTERPRET: &Helper = &Helper::new("reinterpret", "cupric/base.cuh", 0);

/// The shape that the node's bytes have as elements of `dtype`. Only the last axis changes.
fn resized_shape(node: &Node, dtype: DType) -> Result<Dims> {
    let (from, to) = (node.dtype.size(), dtype.size());
    let mut shape = node.layout.shape.clone();
    match shape.last_mut() {
        _ if from == to => {}
        Some(last) if (*last * from).is_multiple_of(to) => *last = *last * from / to,
        _ => bail!(
            Shape,
            "{} of shape {} has no last axis that divides into elements of {to} bytes",
            node.dtype,
            Tuple(node.shape())
        ),
    }
    check_shape(&shape).map(|_| shape)
}

pub(in crate::routines) fn reinterpreted(node: NodeRef, dtype: DType) -> Result<NodeRef> {
    if node.dtype == dtype {
        return Ok(node);
    }
    // A `bool` in memory must be 0 or 1, so the bytes are converted and not shared.
    if dtype == DType::Bool {
        return Ok(graph::cast(reinterpreted(node, DType::UInt8)?, dtype));
    }
    let (from, to) = (node.dtype.size(), dtype.size());
    let shape = resized_shape(&node, dtype)?;
    if let Some((buffer, layout)) = node.elements()
        && let Some(layout) = layout.resized(from, to)
    {
        return Ok(Node::tracked(dtype, layout, buffer));
    }
    if from == to {
        return graph::helper(REINTERPRET, dtype, smallvec![node]);
    }
    graph::apply_one(Reinterpret(ArrayType::new(dtype, &shape)), smallvec![node])
}

/// Gives its input's bytes, in row-major order, as an array of this type and shape. An input that
/// was computed for it is not copied.
#[derive(Debug, PartialEq)]
struct Reinterpret(ArrayType);

// SAFETY: the copy fills the result, which has as many bytes as the input. Any bytes are a number
// of the result's type, which is never `bool`.
unsafe impl Primitive for Reinterpret {
    fn name(&self) -> &'static str {
        "view"
    }

    fn results(&self, _: &[ArrayType]) -> Result<Vec<ArrayType>> {
        Ok(vec![self.0.clone()])
    }

    fn can_read(&self, _: usize, _: &PlannedArray) -> bool {
        true
    }

    /// Only a new array is sure to be aligned for the input's type.
    fn can_write(&self, _: usize, _: &PlannedArray) -> bool {
        false
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let (dtype, layout) = (inputs[0].dtype, Layout::contiguous(inputs[0].shape()));
        builder.copy(&inputs[0], &PlannedArray { dtype, layout, ..results[0] })
    }
}

/// Reinterprets the bits of the array as elements of type `U`. As a `bool`, any byte but 0 is
/// `true`.
///
/// Between types of one size, it keeps the shape and fuses. Otherwise the last axis grows or
/// shrinks by the ratio of the sizes, and the result shares an array's memory if that axis is
/// contiguous and aligned, and is a stored copy if not.
#[doc = page!(lazy)]
/// ```
/// use cupric::{self as cp, Complex};
///
/// let a = cp::asarray(&[1.0f32, -2.0])?;
/// assert_eq!(a.view::<u32>().to_vec()?, [0x3f80_0000, 0xc000_0000]);
/// assert_eq!(a.view::<Complex<f32>>().to_vec()?, [Complex::new(1.0, -2.0)]);
/// # Ok::<(), cp::Error>(())
/// ```
///
/// # Errors
/// The expression holds a `Shape` error if the sizes differ and there is no last axis whose bytes
/// divide into whole elements of `U`.
#[doc(alias("bitcast", "reinterpret", "transmute"))]
#[track_caller]
pub fn view<U: Number>(x: impl IntoExpr<Element: Number>) -> Expr<U> {
    Expr::build("view", || reinterpreted(x.into_expr().node?, U::DTYPE))
}

methods! {
    /// Reinterprets the bits of the array as elements of type `U`. If the two types differ in size,
    /// the last axis grows or shrinks.
    #[doc = page!(lazy, see(view))]
    /// # Errors
    /// The expression holds a `Shape` error if the sizes differ and there is no last axis whose
    /// bytes divide into whole elements of `U`.
    fn view<U>(x) -> Expr<U> where [T: Number, U: Number] {
        view(x)
    }
}
