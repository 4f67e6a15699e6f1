//! The syntax tree of a device function, as the macros describe it. It is the same for every instance, and
//! refers to each instance's [facts](super::definition) by number.

/// An index into [`Definition::facts`](super::definition::Definition::facts).
pub type FactId = usize;
/// The number of a loop or a labelled block, which `break` and `continue` refer to.
pub type Label = usize;
type Child = &'static Node;
type Children = &'static [Node];

pub struct Syntax {
    pub name: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub options: Options,
    pub generics: &'static [ConstGeneric],
    pub parameters: &'static [Parameter],
    /// `None` for a function of `cupric::gpu`, which is a row of the built-in table.
    pub body: Option<Node>,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub lineinfo: bool,
    pub debug: bool,
    pub fastmath: bool,
    pub unchecked: bool,
    /// The most threads in a block, and then the fewest blocks on a multiprocessor.
    pub launch_bounds: &'static [usize],
    pub max_registers: Option<usize>,
}

pub struct ConstGeneric {
    pub name: &'static str,
    /// Its position among all the type and const parameters.
    pub position: usize,
    pub value: FactId,
    /// Whether it is used other than as a value, as in an array's length. Facts may then depend on
    /// it, so the translator cannot give it another value.
    pub shapes_types: bool,
}

pub struct Parameter {
    pub name: &'static str,
    pub pattern: Pattern,
    /// Whether it is a shared reference.
    pub is_read_only: bool,
}

/// An expression or a statement, with its line.
pub struct Node(pub u32, pub Form);

pub enum Form {
    Constant(FactId),
    Bool(bool),
    /// Whether the function is built with `debug`.
    IsDebug,
    Generic(usize),
    Variable(usize),
    Tuple(Children),
    Array(FactId, Children),
    Repeat(FactId, Child),
    /// A struct literal: its type, the last name of its path, its fields, and any `..base`.
    Struct(FactId, &'static str, &'static [(&'static str, Node)], Option<Child>),
    Range {
        start: Option<Child>,
        end: Option<Child>,
        is_inclusive: bool,
    },
    Closure(&'static Closure),
    Field(Child, &'static str),
    Index(Child, Child),
    Dereference(Child),
    Borrow {
        mutable: bool,
        place: Child,
    },
    Unary(&'static str, FactId, Child),
    Binary(&'static str, FactId, Child, Child),
    Cast(FactId, Child),
    Assign(Child, Child),
    /// An operator such as `+=`, without its `=`. Its second fact is whether the code sees two primitive operands.
    Compound(&'static str, [FactId; 2], Child, Child),
    /// A call by a path: the function, the result's type, the const arguments that are computed from the
    /// caller's (by position), and the arguments.
    Call(FactId, FactId, &'static [(usize, Node)], Children),
    /// A call of a value, such as a closure: the value, the result's type, and the arguments.
    CallValue(Child, FactId, Children),
    /// A method call: its name, what rustc found for it, its result's type, and its arguments, of which the
    /// receiver is the first.
    Method(&'static str, FactId, FactId, Children),
    /// The operator `?`.
    Try(Child),
    Block(Option<Label>, Children, Option<Child>),
    Let(&'static Binding),
    If(Child, Child, Child),
    Match(Child, &'static [Arm]),
    Loop(Label, Child),
    For(Label, &'static Pattern, Child, Child),
    Break(Label, Child),
    Continue(Label),
    Return(Child),
    Print(FactId, Children),
    Panic(FactId, Children),
}

/// A `let` statement. `otherwise` is its `else` block.
pub struct Binding {
    pub pattern: Pattern,
    pub ty: Option<FactId>,
    pub value: Option<Node>,
    pub otherwise: Option<Node>,
}

pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Node>,
    pub body: Node,
}

pub struct Closure {
    /// Each parameter's pattern and type.
    pub parameters: &'static [(Pattern, FactId)],
    pub result: FactId,
    pub is_move: bool,
    /// The outer variables that it names, and for each whether it is only indexed, dereferenced, or asked
    /// for a field or a method.
    pub captures: &'static [(usize, bool)],
    pub body: Node,
}

pub enum Pattern {
    Any,
    Bind {
        variable: usize,
        name: &'static str,
        mutable: bool,
        by_reference: bool,
        also: &'static Pattern,
    },
    /// A struct or a variant with named fields: the last name of its path, and patterns for the fields.
    Struct(&'static str, &'static [(&'static str, Pattern)]),
    /// A tuple struct or such a variant: the last name of its path, its constructor if rustc could be asked,
    /// and the `Items` pattern for its fields.
    TupleStruct(&'static str, Option<FactId>, &'static Pattern),
    /// Patterns for the items of a tuple, an array or a slice: those from the start, any after
    /// a `..`, and the pattern for what the `..` stands for.
    Items(&'static [Pattern], Option<&'static [Pattern]>, &'static Pattern),
    Reference(&'static Pattern),
    /// A constant, or a variant with no fields.
    Constant(FactId),
    /// A literal or a range, as comparisons that must all hold.
    Compared(&'static [(&'static str, Bound)]),
    Either(&'static [Pattern]),
}

pub enum Bound {
    /// The digits of a number, which takes the type of what it is compared with.
    Literal(&'static str),
    Constant(FactId),
}
