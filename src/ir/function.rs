//! Users' elementwise functions.

use std::sync::Arc;

use super::Hashed;
use crate::dtype::DType;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    C(CFunction),
    Rust(Hashed<RustFunction>),
}

/// Functions that cost more than this are all treated alike: they are not unrolled or computed twice,
/// and few of them share a kernel.
pub(crate) const MAX_FUNCTION_COST: u32 = 1024;
/// A body in C is not analysed. It is taken to cost this much, or more if its text is long.
const LEAST_C_COST: usize = 32;
const C_BYTES_PER_COST: usize = 32;

impl Function {
    pub fn name(&self) -> &str {
        match self {
            Self::C(function) => &function.text.name,
            Self::Rust(function) => &function.name,
        }
    }

    pub fn cost(&self) -> u32 {
        match self {
            Self::C(function) => {
                let FunctionText { preamble, loop_prep, body, after_loop, .. } = &**function.text;
                let bytes = preamble.len() + loop_prep.len() + body.len() + after_loop.len();
                let by_length = bytes / C_BYTES_PER_COST;
                by_length.clamp(LEAST_C_COST, MAX_FUNCTION_COST as usize) as u32
            }
            Self::Rust(function) => function.cost,
        }
    }

    /// Whether the function can fault or print.
    pub fn reports(&self) -> bool {
        matches!(self, Self::Rust(function) if function.reports)
    }
}

/// A `#[vectorize]` function, translated to CUDA C.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct RustFunction {
    pub name: String,
    /// The C that defines `cupric_call` and all that it uses.
    pub code: String,
    /// NVRTC's options.
    pub options: Vec<String>,
    pub reports: bool,
    /// Roughly the GPU instructions for each output.
    pub cost: u32,
}

/// A function written as CUDA C, with the types and ranks of one call.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct CFunction {
    pub text: Arc<Hashed<FunctionText>>,
    pub placeholders: Vec<(String, DType)>,
    pub inputs: Vec<Parameter>,
    pub outputs: Vec<Parameter>,
    /// Whether the outputs start with given values, which are passed after the inputs.
    pub updates: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Parameter {
    pub name: String,
    pub dtype: DType,
    pub passing: Passing,
}

/// What the C code sees under a parameter's name, and what a call passes for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Passing {
    /// One number.
    Value,
    /// A whole row-major array, which is passed as its address and its extents.
    Raw { rank: usize },
    /// An indexer such as `_ind`, which is passed as a row-major position and the extents.
    Indexer { rank: usize },
    /// A struct of the type `_type_reduce`, which is passed in the parameter's bytes.
    Total,
    /// The current element of an array, in a kernel that has the whole array.
    Element { rank: usize, is_row_major: bool },
}

impl Parameter {
    pub fn new(name: &str, dtype: DType, passing: Passing) -> Self {
        Self { name: name.into(), dtype, passing }
    }
}

/// The strings of a function. All but the name may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct FunctionText {
    pub name: String,
    pub preamble: String,
    pub loop_prep: String,
    pub body: String,
    pub after_loop: String,
    /// NVRTC's options.
    pub options: Vec<String>,
}
