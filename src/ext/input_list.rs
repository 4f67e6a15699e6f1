//! Arguments whose number is known only as the program runs.

use std::fmt;

use crate::array::{Erased, IntoExpr};
use crate::dtype::DType;
use crate::kernel::Inputs;

/// Any number of arguments for an [`ElementwiseKernel`](crate::ElementwiseKernel), in place of a tuple.
///
/// ```
/// use cupric::{self as cp, ElementwiseKernel, ext::InputList};
///
/// let terms = [cp::asarray(&[1, 2])?, cp::asarray(&[10, 20])?];
/// // SAFETY: the body touches only its parameters.
/// let kernel = unsafe { ElementwiseKernel::new("T gain, T a, T b", "T y", "y = gain * (a + b)", "total")? };
/// let inputs = terms.iter().fold(InputList::new().with(2), InputList::with);
/// assert_eq!(kernel.call::<i32>(inputs).to_vec()?, [22, 44]);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct InputList(Vec<(Erased, DType)>);

impl InputList {
    /// An empty list. See [`InputList`] for an example.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an array, an expression or a scalar at the end. Nothing waits.
    ///
    /// See [`InputList`] for an example.
    pub fn with(mut self, input: impl IntoExpr) -> Self {
        self.0.extend(input.erase_all());
        self
    }
}

impl Inputs for InputList {
    fn erase_all(self) -> Vec<(Erased, DType)> {
        self.0
    }
}

impl fmt::Debug for InputList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(_, dtype)| dtype)).finish()
    }
}
