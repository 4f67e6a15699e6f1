//! What another crate needs to add an operation that has kernels or library calls of its own, as
//! cupric's sorts and products do. [The manual](crate::manual::extending) walks through two.
//!
//! | To | Use |
//! |---|---|
//! | define the operation | [`Primitive`], whose work goes into a [`PlanBuilder`] |
//! | make it a lazy expression | [`CallSite::build`] and [`CallSite::apply`] |
//! | compute each element from a window of an array | [`CallSite::filter`], with a [`Window`] and a [`WindowFunction`] |
//! | report a mistake at the caller's line | [`error`], within [`CallSite::build`] or [`CallSite::run`] |
//! | read axes and shapes as cupric's functions do | [`axis`], [`axis_or_all`], [`axes`], [`shape`] |
//! | give an [`ElementwiseKernel`](crate::ElementwiseKernel) an argument for each axis | [`InputList`] |
//! | pass an array of any rank to a kernel | [`PlannedArray::strided`] |
//! | take scratch memory | [`PlanBuilder::temporary`], [`Context::scratch`] |
//! | load a library, and keep a handle for each stream | [`Library`], [`Context::with_handle`] |
//! | call a library at once, when only it knows the size of a result | [`Context::run`] |
//! | choose between a kernel for a GPU and one for the CPU device | [`prefers_cooperation`] |
//! | tell an array that is split among ranks, which a kernel cannot take | [`is_split`] |
//! | save a file whole or not at all | [`replace_file`] |
//!
//! An operation that can be written with expressions, ufuncs or [`RawKernel`](crate::RawKernel)
//! needs none of this, and expressions also fuse with their neighbours.

mod arguments;
mod expressions;
mod files;
mod input_list;
mod windows;

pub use crate::device::Library;
pub use crate::error::CallSite;
pub use crate::ir::Boundary;
pub use crate::primitive::{
    ArrayType, Context, KernelArgument, PlanBuilder, PlannedArray, Primitive, Strided,
};
pub use arguments::{axes, axis, axis_or_all, shape};
pub use expressions::Expressions;
pub use files::{error_about, io_error, replace_file};
pub use input_list::InputList;
pub use windows::{Window, WindowFunction};

use crate::device::Device;
use crate::error::{Error, ErrorKind};

/// Makes an error. The message should name the cause and the values involved. It gets the
/// function's name and the caller's line when it passes through a [`CallSite`].
///
/// ```
/// use cupric::{ErrorKind, ext};
///
/// #[track_caller]
/// fn check_sigma(sigma: f64) -> cupric::Result<()> {
///     ext::CallSite::here("blur").run(|| match sigma > 0.0 {
///         true => Ok(()),
///         false => Err(ext::error(ErrorKind::Value, format!("sigma is {sigma}, not positive"))),
///     })
/// }
/// let error = check_sigma(-1.0).unwrap_err();
/// assert!(error.to_string().starts_with("blur: sigma is -1, not positive"));
/// assert_eq!(error.location().unwrap().line(), line!() - 2);
/// ```
pub fn error(kind: ErrorKind, message: impl Into<String>) -> Error {
    Error::new(kind, message.into())
}

/// Whether kernels whose threads cooperate, through barriers and shared memory, suit a device. They do on a GPU.
/// On the CPU device a thread for each result is faster, so this is false there, unless `CUPRIC_CPU_SHUFFLE=1`
/// asks to test a GPU's kernels. It does not wait.
///
/// ```
/// let device = cupric::Device::current()?;
/// assert!(cupric::ext::prefers_cooperation(device) || !device.is_gpu());
/// # Ok::<(), cupric::Error>(())
/// ```
pub fn prefers_cooperation(device: Device) -> bool {
    device.profile().has_cheap_barriers
}

/// Whether an array, or the result of an expression, is split among ranks, by the feature `distributed`. Expressions
/// work on such an array. So does a [`Primitive`] that states its [reach](Primitive::reach) along the split axis, but no
/// other kernel. It runs nothing.
///
/// ```
/// assert!(!cupric::ext::is_split(&cupric::asarray(&[1, 2])?));
/// # Ok::<(), cupric::Error>(())
/// ```
pub fn is_split(x: impl crate::IntoExpr) -> bool {
    let node = x.into_expr().node;
    #[cfg(feature = "distributed")]
    return node.and_then(|node| crate::split::parts_of(&node)).is_ok_and(|parts| parts.is_some());
    #[cfg(not(feature = "distributed"))]
    node.is_ok_and(|node| node.reads_split())
}
