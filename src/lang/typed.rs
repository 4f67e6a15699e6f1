//! The typed form: functions in which every call is resolved, every value has a type, and nothing is left
//! of patterns, closures, iterators or generics.
//!
//! A [`Term`] is an expression with no control flow. Each variable belongs to the whole function, so a
//! reference to one stays valid wherever Rust lets it be used.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::types::Type;
use crate::codegen::Site;
use crate::dtype::{DType, Scalar};

/// A kernel or a ufunc, with all that it calls.
#[derive(Default)]
pub(super) struct Program {
    /// Each comes after those that it calls, so the root is last.
    pub functions: Vec<Function>,
    /// The bytes of each constant in device memory.
    pub tables: Vec<(Type, Vec<u8>)>,
    /// The places that can fault or print.
    pub sites: Vec<Site>,
    /// The headers of `kernels/rust/` that its built-ins need.
    pub headers: BTreeSet<&'static str>,
    /// Whether it makes a reference to an array from a slice, whose items must then be adjacent.
    pub views_slice_as_array: bool,
}

pub(super) struct Function {
    pub name: &'static str,
    pub line: Line,
    /// Whether the C should carry Rust's line numbers.
    pub wants_lines: bool,
    /// The first ones are the parameters.
    pub variables: Vec<Variable>,
    pub parameter_count: usize,
    pub body: Block,
    /// It is `None` if the function never returns.
    pub returned: Option<Term>,
    pub result: Type,
    pub weight: Weight,
}

/// What a function comes to once its calls are inlined.
#[derive(Clone, Copy, Default)]
pub(super) struct Weight {
    /// An estimate of the work in one call, by which the planner decides whether to recompute a ufunc.
    pub cost: u32,
    pub statements: usize,
    /// The bytes of the large variables.
    pub local_bytes: usize,
    pub can_fault: bool,
}

pub(super) struct Variable {
    /// It is empty for a temporary.
    pub name: &'static str,
    pub ty: Type,
    pub is_shared: bool,
}

/// A file and a line of Rust.
pub(super) type Line = (&'static str, u32);
pub(super) type Block = Vec<(Line, Statement)>;

#[derive(Clone)]
pub(super) enum Statement {
    /// Stores a value in a place. A reference to an array may be stored as one to a slice.
    Assign(Term, Term),
    /// The same for a variable, whose type may be settled only later.
    Set(usize, Term),
    /// Runs a built-in that gives nothing.
    Run(Term),
    /// Calls one of the program's functions, and may keep its result in a variable.
    Call {
        function: usize,
        arguments: Vec<Term>,
        result: Option<usize>,
    },
    If(Term, Block, Block),
    Loop(Block),
    /// A block with a label, which `Leave` jumps to the end of.
    Labelled(usize, Block),
    Leave(usize),
    /// Sends the values to the host for a site. A fault also ends the thread, or a ufunc's call.
    Report {
        site: u64,
        is_fault: bool,
        values: Vec<Term>,
    },
}

#[derive(Clone)]
pub(super) struct Term {
    pub ty: Type,
    pub node: Rc<TermNode>,
}

pub(super) enum TermNode {
    Number(Scalar),
    Variable(usize),
    Table(usize),
    /// A field, by the numbers of its variant and of itself.
    Field(Term, usize, usize),
    /// An item of an array or a slice, with no check.
    Item(Term, Term),
    Dereference(Term),
    Borrow(Term),
    /// An array of these items, or a variant with these fields.
    Build(usize, Vec<Term>),
    /// Whether an enum is this variant.
    Is(Term, usize),
    /// An operator on numbers, with the meaning of release-mode Rust once it has been checked.
    Binary(&'static str, Term, Term),
    Not(Term),
    Select(Term, Term, Term),
    /// A template of `built_in`, with its arguments.
    BuiltIn(Cow<'static, str>, Vec<Term>),
}

impl Statement {
    /// The terms that it has itself, outside its blocks.
    pub fn terms(&self) -> Vec<&Term> {
        match self {
            Self::Assign(place, value) => vec![place, value],
            Self::Set(_, only) | Self::Run(only) | Self::If(only, ..) => vec![only],
            Self::Call { arguments: all, .. } | Self::Report { values: all, .. } => {
                all.iter().collect()
            }
            Self::Loop(_) | Self::Labelled(..) | Self::Leave(_) => Vec::new(),
        }
    }

    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Self::If(_, then, otherwise) => vec![then, otherwise],
            Self::Loop(only) | Self::Labelled(_, only) => vec![only],
            _ => Vec::new(),
        }
    }
}

impl Term {
    pub fn operands(&self) -> Vec<&Self> {
        use TermNode::*;
        match &*self.node {
            Number(_) | Variable(_) | Table(_) => Vec::new(),
            Field(only, ..) | Dereference(only) | Borrow(only) | Is(only, _) | Not(only) => {
                vec![only]
            }
            Item(first, second) | Binary(_, first, second) => vec![first, second],
            Select(test, then, otherwise) => vec![test, then, otherwise],
            Build(_, all) | BuiltIn(_, all) => all.iter().collect(),
        }
    }

    pub fn new(ty: Type, node: TermNode) -> Self {
        Self { ty, node: Rc::new(node) }
    }

    pub fn number(scalar: Scalar) -> Self {
        Self::new(Type::Element(scalar.dtype()), TermNode::Number(scalar))
    }

    /// An integer or a `bool`, from the low bytes of `value`.
    pub fn integer(value: i128, dtype: DType) -> Self {
        Self::number(Scalar::from_bytes(dtype, &value.to_le_bytes()[..dtype.size()]))
    }

    pub fn usize(value: usize) -> Self {
        Self::integer(value as i128, DType::UInt64)
    }

    pub fn bool(value: bool) -> Self {
        Self::integer(value.into(), DType::Bool)
    }

    pub fn build(ty: Type, variant: usize, parts: Vec<Self>) -> Self {
        Self::new(ty, TermNode::Build(variant, parts))
    }

    pub fn built_in(ty: Type, template: impl Into<Cow<'static, str>>, arguments: &[&Self]) -> Self {
        let arguments = arguments.iter().map(|&argument| argument.clone()).collect();
        Self::new(ty, TermNode::BuiltIn(template.into(), arguments))
    }

    pub fn field(&self, variant: usize, number: usize) -> Self {
        let ty = self.ty.fields(variant).swap_remove(number);
        Self::new(ty, TermNode::Field(self.clone(), variant, number))
    }

    pub fn item(&self, index: &Self) -> Self {
        let ty = self.ty.item().expect("the caller has seen items").clone();
        Self::new(ty, TermNode::Item(self.clone(), index.clone()))
    }

    /// The length of an array or a slice.
    pub fn len(&self) -> Self {
        match self.ty {
            Type::Array(_, len) => Self::usize(len),
            _ => Self::built_in(Type::USIZE, "$0.len", &[self]),
        }
    }

    pub fn borrow(&self) -> Self {
        Self::new(self.ty.clone().reference(), TermNode::Borrow(self.clone()))
    }

    pub fn is(&self, variant: usize) -> Self {
        Self::new(Type::BOOL, TermNode::Is(self.clone(), variant))
    }

    /// An arithmetic or logical operator, whose result has this term's type.
    pub fn binary(&self, operator: &'static str, right: &Self) -> Self {
        Self::new(self.ty.clone(), TermNode::Binary(operator, self.clone(), right.clone()))
    }

    pub fn compare(&self, operator: &'static str, right: &Self) -> Self {
        Self::new(Type::BOOL, TermNode::Binary(operator, self.clone(), right.clone()))
    }

    pub fn not(&self) -> Self {
        Self::new(Type::BOOL, TermNode::Not(self.clone()))
    }

    pub fn select(&self, then: &Self, otherwise: &Self) -> Self {
        Self::new(then.ty.clone(), TermNode::Select(self.clone(), then.clone(), otherwise.clone()))
    }

    /// The lesser of two integers.
    pub fn min(&self, other: &Self) -> Self {
        other.compare("<", self).select(other, self)
    }

    /// An integer with another integer type, as by `as`.
    pub fn cast(&self, ty: &Type) -> Self {
        if self.ty == *ty { self.clone() } else { Self::built_in(ty.clone(), "$0", &[self]) }
    }
}
