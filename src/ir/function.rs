//! Users' elementwise functions.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use crate::dtype::DType;

/// A function written as CUDA C, with the types of one call.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Function {
    pub text: Arc<FunctionText>,
    pub placeholders: Vec<(String, DType)>,
    pub inputs: Vec<Parameter>,
    pub outputs: Vec<Parameter>,
    /// Whether the values that the outputs start with follow the inputs.
    pub updates: bool,
    /// Whether the element's index and the number of elements come last, as `i` and `_ind`.
    pub indexed: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Parameter {
    pub name: String,
    pub dtype: DType,
    /// Whether the body indexes the whole array itself. It is passed as an address and a length.
    pub raw: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct FunctionText {
    pub name: String,
    pub preamble: String,
    pub body: String,
    /// Taken once, so that a long text does not slow each launch.
    hash: u64,
}

impl FunctionText {
    pub fn new(name: &str, preamble: &str, body: &str) -> Self {
        let hash = FxBuildHasher.hash_one((name, preamble, body));
        Self { name: name.into(), preamble: preamble.into(), body: body.into(), hash }
    }
}

impl Hash for FunctionText {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}
