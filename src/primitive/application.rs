//! A primitive with its Rust type erased, as graphs and plans hold it.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use super::{Absorbed, ArrayType, InputOperation, PlanBuilder, PlannedArray, Primitive};
use crate::error::{CallSite, Result};

/// A primitive that has been applied to inputs of certain types and shapes.
#[derive(Debug)]
pub(crate) struct Application {
    pub primitive: Arc<dyn AnyPrimitive>,
    pub results: Vec<ArrayType>,
    /// The user's call, which is blamed if the primitive's work fails. Without one, the call that
    /// evaluates is blamed.
    pub call_site: Option<CallSite<'static>>,
}

impl Application {
    /// The outcome of some of the primitive's work, with any error blamed on the user's call.
    pub fn blamed<T>(&self, outcome: Result<T>) -> Result<T> {
        match self.call_site {
            Some(call_site) => call_site.run(|| outcome),
            None => outcome,
        }
    }

    /// The application whose primitive also does the last operation of one of its inputs.
    pub fn absorb(&self, input: usize, operation: InputOperation) -> Option<Self> {
        let primitive = self.primitive.absorb(input, &Absorbed(operation))?;
        Some(Self { primitive, results: self.results.clone(), call_site: self.call_site })
    }
}

/// Applications are equal if they compute the same, whichever lines made them.
impl PartialEq for Application {
    fn eq(&self, other: &Self) -> bool {
        self.primitive.equals(&*other.primitive) && self.results == other.results
    }
}

/// The methods of [`Primitive`] in a form that can be called through `dyn`.
pub(crate) trait AnyPrimitive: Any + Debug + Send + Sync {
    fn name(&self) -> &'static str;
    #[cfg(feature = "distributed")]
    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>>;
    fn can_read(&self, input: usize, array: &PlannedArray) -> bool;
    fn can_write(&self, result: usize, array: &PlannedArray) -> bool;
    fn reach(&self, input: usize, axis: usize) -> Option<[usize; 2]>;
    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()>;
    fn absorb(&self, input: usize, operation: &Absorbed) -> Option<Arc<dyn AnyPrimitive>>;
    fn reports(&self) -> bool;
    fn equals(&self, other: &dyn AnyPrimitive) -> bool;
}

impl<P: Primitive> AnyPrimitive for P {
    fn name(&self) -> &'static str {
        Primitive::name(self)
    }

    #[cfg(feature = "distributed")]
    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        Primitive::results(self, inputs)
    }

    fn can_read(&self, input: usize, array: &PlannedArray) -> bool {
        Primitive::can_read(self, input, array)
    }

    fn can_write(&self, result: usize, array: &PlannedArray) -> bool {
        Primitive::can_write(self, result, array)
    }

    fn reach(&self, input: usize, axis: usize) -> Option<[usize; 2]> {
        Primitive::reach(self, input, axis)
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        Primitive::plan(self, builder, inputs, results)
    }

    fn absorb(&self, input: usize, operation: &Absorbed) -> Option<Arc<dyn AnyPrimitive>> {
        Some(Arc::new(Primitive::absorb(self, input, operation)?))
    }

    fn reports(&self) -> bool {
        Primitive::reports(self)
    }

    fn equals(&self, other: &dyn AnyPrimitive) -> bool {
        (other as &dyn Any).downcast_ref() == Some(self)
    }
}
