//! What rustc knows about one instance of a device function.
//!
//! An *instance* is a function with particular generic arguments. Its syntax tree is the same for every
//! instance. What only rustc knows, such as a type, a constant or the function that a call resolves to, is
//! a numbered *fact*, which the tree refers to. `kernel::rust::facts` explains how the facts are found.

use super::Constant;
use super::syntax::Syntax;
use crate::codegen::Render;
use crate::dtype::TypeName;
use crate::registry::List;

/// An instance's identity, which is the type of its function item, and its signature.
#[derive(Clone)]
pub struct Header {
    pub function: TypeName,
    pub parameters: Vec<TypeName>,
    pub result: TypeName,
}

pub struct Definition {
    pub syntax: &'static Syntax,
    pub facts: Vec<Fact>,
    pub mismatches: Vec<Mismatch>,
}

/// A call that rustc has resolved to something other than what the device would run.
pub struct Mismatch {
    pub line: u32,
    pub reason: String,
}

/// A constant, or why it cannot be used on the device.
pub type Evaluated = Result<Constant, String>;

pub enum Fact {
    Type(TypeName),
    Constant(TypeName, Evaluated),
    /// The function that a path resolves to.
    Function(Function),
    Method(Method),
    /// The trait's function that an operator stands for.
    Operator(TypeName),
    /// Formats the values of a `println!` or a panic, on the host.
    Message(Render),
}

pub struct Function {
    pub item: TypeName,
    /// Calls the function on the host, if it takes no arguments.
    pub evaluate: Option<Box<dyn Fn() -> Evaluated + Send + Sync>>,
}

/// What rustc found for a method call.
pub struct Method {
    /// The device function of the name that the receiver has, if any.
    pub callee: Option<Callee>,
    /// The receiver's type as it is written, before any borrow or dereference.
    pub receiver: TypeName,
    /// What is behind the references that the calling code sees. A type parameter may hide more.
    pub target: TypeName,
    /// Whether the calling code sees a built-in type there, and not a type parameter.
    pub is_built_in: bool,
    /// Whether `Ord` or `Iterator` has the method for the receiver by value, which rustc tries first.
    pub is_standard_by_value: bool,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Function(TypeName),
    /// A method that a trait object could have. To keep it so, its companion names only the trait and the
    /// method, by this key. An [`Implementation`] supplies the rest.
    Keyed(TypeName),
}

/// The function that one type has for a [`Callee::Keyed`].
#[derive(Clone, Copy)]
pub struct Implementation {
    pub key: TypeName,
    /// The type that implements the trait, and the one that the method takes.
    pub owner: TypeName,
    pub receiver: TypeName,
    pub function: TypeName,
}

/// An entry of [`DEVICE_CODE`]. A header is cheap to make, and a definition evaluates constants.
#[derive(Clone, Copy)]
pub(crate) enum Listed {
    Function(fn() -> Header, fn() -> Definition),
    Implementation(fn() -> Implementation),
}

/// Each instance of a device function in the program.
pub(crate) static DEVICE_CODE: List<Listed> = List::new();
