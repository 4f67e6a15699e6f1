//! Compiling a kernel for types that are known only at run time, for the tests that read kernels
//! from elsewhere.

use super::direct::DirectCall;
use super::{ElementwiseKernel, ReductionKernel};
use crate::array::Erased;
use crate::dtype::{DType, Value};
use crate::error::Result;
use crate::graph::{NodeRef, Term};
use crate::kernel::argument::{ArgumentList, ErasedArgument};
use crate::plan::Explanation;
use crate::{device, exec};

const SHAPE: &[usize] = &[2, 3];

/// The types of a call whose arrays all have two axes. Nothing is launched.
pub struct SampleCall {
    /// The type of each input, and whether it is a scalar.
    pub inputs: Vec<(DType, bool)>,
    /// The type of each output.
    pub outputs: Vec<DType>,
}

impl SampleCall {
    /// The PTX of `call_over_into` if an output is `raw`, and otherwise that of `call_over`.
    pub fn elementwise_ptx(&self, kernel: &ElementwiseKernel, architecture: u32) -> Result<String> {
        if !kernel.lists.outputs.iter().any(|output| output.raw) {
            let results = kernel.apply(Some(SHAPE), self.arguments(), &self.outputs)?;
            return ptx_of(&results, architecture);
        }
        let outputs = self.outputs.iter().map(|&dtype| exec::allocate(dtype, SHAPE));
        let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
        let targets = outputs.iter_mut().map(|node| ErasedArgument::Write(node, None)).collect();
        let call = DirectCall::new(kernel, Some(SHAPE), self.arguments(), ArgumentList(targets))?;
        device::ptx(&call.bind()?.source(), Some(architecture))
    }

    /// The PTX of a reduction along the last axis.
    pub fn reduction_ptx(&self, kernel: &ReductionKernel, architecture: u32) -> Result<String> {
        ptx_of(&kernel.apply(self.arguments(), -1, &self.outputs)?, architecture)
    }

    fn arguments(&self) -> Vec<(Erased, DType)> {
        let term = |dtype, is_scalar| match is_scalar {
            true => Ok(Term::Weak(Value::Bool(true))),
            false => exec::allocate(dtype, SHAPE).map(Term::Node),
        };
        self.inputs.iter().map(|&(dtype, scalar)| (Erased(term(dtype, scalar)), dtype)).collect()
    }
}

fn ptx_of(results: &[NodeRef], architecture: u32) -> Result<String> {
    Explanation::new(results)?.kernels().iter().map(|kernel| kernel.ptx_for(architecture)).collect()
}
