//! The trait for an operation that has kernels or library calls of its own, and the types that it
//! plans with. `cupric::ext` exports them.
//!
//! A primitive runs nothing itself. It lists its launches, library calls and temporaries in a
//! [`PlanBuilder`]. `exec` keeps that list in the plan cache and runs it, and `explain` prints it.

mod application;
mod arrays;
mod builder;
mod context;
mod launch;
mod source;

use std::fmt::Debug;

use crate::error::Result;

pub(crate) use application::Application;
pub use arrays::{ArrayType, PlannedArray};
pub use builder::PlanBuilder;
pub(crate) use builder::{HostWork, LibraryCall, Request};
pub use context::Context;
pub(crate) use launch::{ArrayTable, Launch, or_null};
pub use launch::{KernelArgument, Strided};

/// An operation that has kernels or library calls of its own, such as a sort or a matrix product.
///
/// The value holds the operation's parameters, and its arrays are passed as inputs. Equal values
/// share a cached plan, and are computed once if an expression applies them to the same inputs.
/// [The manual](crate::manual::extending) has a whole example.
///
/// # Safety
/// - The work that [`plan`](Self::plan) lists writes a valid value to every element of every
///   result, and writes nothing but the results and its own temporaries.
/// - That work depends only on `self`, on the builder's device, and on what the [`PlannedArray`]s
///   of that call tell of themselves. Values that compare equal list the same work, so keep a
///   float parameter as its bits.
pub unsafe trait Primitive: Debug + PartialEq + Send + Sync + Sized + 'static {
    /// The name that [`explain`](crate::explain) shows.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    fn name(&self) -> &'static str;

    /// The type and shape of each result. It is called as the expression is built, and does not
    /// wait for the device.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    ///
    /// # Errors
    /// If the inputs do not suit the operation. The error is kept in each result's expression.
    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>>;

    /// Whether the primitive can read input number `input` in this layout. If not, it is given a
    /// copy that is row-major and aligned to 16 bytes. By default it reads any row-major array.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    fn can_read(&self, input: usize, array: &PlannedArray) -> bool {
        let _ = input;
        array.is_contiguous()
    }

    /// Whether the primitive can write result number `result` straight into this destination of
    /// an `assign`. If not, the result goes to a new array, which is row-major and aligned to 16
    /// bytes, and is then copied. By default it writes any row-major array.
    ///
    /// A failed `assign` must leave its target as it was. So cupric uses a destination only if
    /// nothing but the primitive's last launch or call touches that result, and such a call must
    /// not fail once it has begun to write.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    fn can_write(&self, result: usize, array: &PlannedArray) -> bool {
        let _ = result;
        array.is_contiguous()
    }

    /// How far the results reach into input number `input` along one of its axes: `Some([before, after])`
    /// if their elements at index `i` along that axis depend only on its elements from `i - before` to
    /// `i + after`. The work can then be split along the axis. By default they depend on all of it.
    /// [`explain`](crate::explain) shows what is stated.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    fn reach(&self, input: usize, axis: usize) -> Option<[usize; 2]> {
        let _ = (input, axis);
        None
    }

    /// Lists the work that computes the results from the inputs. Nothing runs or waits yet.
    ///
    /// It is not called if every result is empty. Otherwise an input or a result may still be empty.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    ///
    /// # Errors
    /// If the operation cannot be done on the builder's device. Evaluating gives the error.
    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()>;

    /// The primitive that also applies `operation` to an input as it reads it, if it can do so for
    /// free. The pass in `rewrite/operands.rs` asks.
    #[doc(hidden)]
    fn absorb(&self, input: usize, operation: &Absorbed) -> Option<Self> {
        let _ = (input, operation);
        None
    }

    /// Whether a kernel of the primitive can fault or print, as a user's function may.
    #[doc(hidden)]
    fn reports(&self) -> bool {
        false
    }
}

/// The argument of [`Primitive::absorb`]. No other crate can name it.
pub struct Absorbed(pub(crate) InputOperation);

/// The last operation of an input's expression.
pub(crate) enum InputOperation {
    Conjugate,
    /// A view of a computed array, which is stored in row-major order.
    View(crate::layout::Layout),
}
