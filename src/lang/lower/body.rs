//! The state of one function while it is lowered: its statements, its variables and its faults.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::control::{Join, JoinId};
use super::places::Place;
use super::{Instance, Unit, check_length};
use crate::codegen::{MESSAGE_BYTES, Render, Site};
use crate::dtype::{DType, TypeName, from_bytes};
use crate::error::{Error, ErrorKind, Result, error};
use crate::lang::Constant;
use crate::lang::built_in::{Check, Level};
use crate::lang::definition::{Definition, Fact};
use crate::lang::jump_threading::thread_jumps;
use crate::lang::resolver::Resolved;
use crate::lang::syntax::{FactId, Label};
use crate::lang::typed::{Block, Function, Statement, Term, TermNode, Variable, Weight};
use crate::lang::types::Type;

/// Values above this size live in local memory, so copying them is worth avoiding.
pub(super) const LARGE_BYTES: usize = 64;

/// Why an expression has no value, so that the code after it is not lowered.
pub(super) enum Stop {
    /// The expression never finishes, as with `return`, `break` or a panic.
    Diverged,
    Failed(Error),
}

/// The result of lowering a piece of code. With `?`, whatever follows a `return` or a panic is skipped.
pub(super) type Flow<T> = std::result::Result<T, Stop>;

/// A term with no side effects, whose value no later statement can change.
#[derive(Clone)]
pub(super) struct Value {
    pub term: Term,
    /// An integer or a `bool` that is known now, or the length of a constant string.
    pub known: Option<i128>,
    pub storage: Storage,
}

/// Where a value lives, which decides whether binding or borrowing it needs a copy.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storage {
    /// A temporary that nothing else uses.
    Own,
    /// A constant in device memory.
    Table,
    Other,
}

impl From<Term> for Value {
    fn from(term: Term) -> Self {
        Self { term, known: None, storage: Storage::Other }
    }
}

impl Value {
    pub fn unit() -> Self {
        Term::build(Type::UNIT, 0, Vec::new()).into()
    }

    pub fn integer(value: i128, dtype: DType) -> Self {
        Self { known: Some(value), ..Term::integer(value, dtype).into() }
    }

    pub fn bool(value: bool) -> Self {
        Self::integer(value.into(), DType::Bool)
    }

    pub fn ty(&self) -> &Type {
        &self.term.ty
    }
}

/// The code that names mean something in: the function's own, or that of one which is expanded in it.
pub(super) struct Frame {
    pub instance: Instance,
    pub variables: HashMap<usize, Place>,
    /// For each loop or labelled block, where `break` goes, and where `continue` does.
    pub labels: HashMap<Label, (JoinId, Option<JoinId>)>,
    /// Where `return` goes, and the type that it takes.
    pub exit: JoinId,
    pub result: TypeName,
    pub line: u32,
}

impl Frame {
    pub fn new(instance: &Instance, result: TypeName, line: u32) -> Self {
        let (variables, labels) = Default::default();
        Self { instance: instance.clone(), variables, labels, exit: 0, result, line }
    }
}

pub(super) struct Body<'a> {
    pub unit: &'a mut Unit,
    pub frame: Frame,
    pub variables: Vec<Variable>,
    /// The innermost block so far.
    pub statements: Block,
    pub joins: Vec<Join>,
    pub weight: Weight,
}

impl<'a> Body<'a> {
    pub fn lower(
        unit: &'a mut Unit,
        instance: &Instance,
        types: Vec<Type>,
        constants: &[(usize, Constant)],
    ) -> Result<Function> {
        let syntax = instance.definition.syntax;
        let wants_lines =
            [unit.options, syntax.options].iter().any(|own| own.lineinfo || own.debug);
        let frame = Frame::new(instance, instance.header.result, syntax.line);
        let (variables, statements, joins, weight) = Default::default();
        let mut body = Self { unit, frame, variables, statements, joins, weight };
        let parameter_count = types.len();
        let parameters = Vec::from_iter(types.into_iter().map(|ty| body.variable("", ty)));
        let run = || {
            let mut arguments = Vec::new();
            for (k, term) in parameters.into_iter().enumerate() {
                arguments.push(match constants.iter().find(|(position, _)| *position == k) {
                    Some((_, constant)) => body.constant(&term.ty, constant)?,
                    None => Value { storage: Storage::Own, ..term.into() },
                });
            }
            let result = body.type_named(instance.header.result)?;
            Ok((body.expand_function(instance, arguments), result))
        };
        let (returned, result) = match { run }() {
            Ok((Ok(value), result)) => (Some(value.term), result),
            Ok((Err(Stop::Diverged), result)) => (None, result),
            Ok((Err(Stop::Failed(error)), _)) | Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::Diverged) => unreachable!("a constant always has a value"),
        };
        let Self { variables, statements: body, weight, joins, .. } = body;
        let (name, line) = (syntax.name, (syntax.file, syntax.line));
        let mut function = Function {
            name,
            line,
            wants_lines,
            variables,
            parameter_count,
            body,
            returned,
            result,
            weight,
        };
        thread_jumps(&mut function, joins.len());
        Ok(function)
    }

    /// Lowers code in another frame, and gives what it returns.
    pub fn in_frame(
        &mut self,
        frame: Frame,
        inside: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        check_length(self.weight.statements).map_err(Stop::Failed)?;
        let result = self.unit.resolver.resolve(frame.result).ok();
        let outer = std::mem::replace(&mut self.frame, frame);
        let outcome = self.joined_as(result, |this, exit| {
            this.frame.exit = exit;
            inside(this)
        });
        self.frame = outer;
        outcome
    }

    pub fn definition(&self) -> Arc<Definition> {
        self.frame.instance.definition.clone()
    }

    pub fn name_of(&self, fact: FactId) -> TypeName {
        match self.frame.instance.definition.facts[fact] {
            Fact::Type(ty) => ty,
            _ => unreachable!("the macro made this fact a type"),
        }
    }

    /// The type of a fact, unless only a value can give it.
    pub fn resolved(&mut self, fact: FactId) -> Resolved {
        self.unit.resolver.resolve(self.name_of(fact))
    }

    pub fn type_named(&mut self, ty: TypeName) -> Flow<Type> {
        let resolved = self.unit.resolver.resolve(ty);
        self.required(resolved)
    }

    pub fn required<T>(&self, outcome: std::result::Result<T, String>) -> Flow<T> {
        outcome.or_else(|cause| self.refuse(cause))
    }

    pub fn is_debug(&self) -> bool {
        self.unit.options.debug || self.frame.instance.definition.syntax.options.debug
    }

    /// Whether to use the fast, approximate functions. For a whole kernel, `fastmath` is also
    /// passed to the compiler.
    pub fn is_fast(&self) -> bool {
        self.unit.options.fastmath || self.frame.instance.definition.syntax.options.fastmath
    }

    fn location(&self) -> String {
        format!("{}:{}", self.frame.instance.definition.syntax.file, self.frame.line)
    }

    /// Fails the translation, for code that rustc allowed and the macro could not refuse without
    /// types.
    pub fn refuse<T>(&self, reason: impl std::fmt::Display) -> Flow<T> {
        Err(Stop::Failed(error!(Compile, "at {}, {reason}", self.location())))
    }

    pub fn emit(&mut self, statement: Statement) {
        self.weight.statements = self.weight.statements.saturating_add(1);
        let line = (self.frame.instance.definition.syntax.file, self.frame.line);
        self.statements.push((line, statement));
    }

    pub fn add_cost(&mut self, cost: u32) {
        self.weight.cost = self.weight.cost.saturating_add(cost);
    }

    /// A new variable, with no value yet.
    pub fn variable(&mut self, name: &'static str, ty: Type) -> Term {
        let size = ty.size();
        if size > LARGE_BYTES && ty.indirections() == 0 {
            self.weight.local_bytes = self.weight.local_bytes.saturating_add(size);
        }
        self.variables.push(Variable { name, ty: ty.clone(), is_shared: false });
        Term::new(ty, TermNode::Variable(self.variables.len() - 1))
    }

    pub fn assign(&mut self, place: &Term, value: &Term) {
        self.emit(Statement::Assign(place.clone(), value.clone()));
    }

    /// Computes a term now, into a new temporary.
    pub fn temporary(&mut self, term: Term) -> Value {
        let variable = self.variable("", term.ty.clone());
        self.assign(&variable, &term);
        self.add_cost(1);
        Value { storage: Storage::Own, ..variable.into() }
    }

    /// A new variable that starts with this value, and may be changed.
    pub fn changeable(&mut self, term: Term) -> Place {
        Place::changeable(self.temporary(term).term)
    }

    /// Emits a check that faults where Rust would panic, unless the options turn it off.
    pub fn check(&mut self, check: &Check, arguments: &[&Term]) {
        let is_wanted = match check.level {
            Level::Overflow => self.is_debug(),
            Level::Safety => !self.unit.options.unchecked,
            Level::Always => true,
        };
        if !is_wanted {
            return;
        }
        let message = check.message;
        let render = move |bytes: &[u8]| {
            let values = bytes.chunks(8).map(|word| from_bytes::<u64>(word).to_string());
            values.fold(message.to_owned(), |text, value| text.replacen("{}", &value, 1))
        };
        let values =
            check.values.iter().map(|&value| Term::built_in(Type::USIZE, value, arguments));
        let values = values.collect();
        let fault = self.nested(|this| this.report(true, values, Arc::new(render), message)).0;
        self.emit(Statement::If(
            Term::built_in(Type::BOOL, check.when, arguments),
            fault,
            Vec::new(),
        ));
    }

    /// Emits a `println!` or a panic. The kernel sends only these values, and the host formats the
    /// text.
    pub fn emit_message(&mut self, is_fault: bool, message: FactId, values: Vec<Term>) -> Flow<()> {
        let Fact::Message(render) = &self.definition().facts[message] else {
            unreachable!("the macro made this fact a message")
        };
        let (bytes, most) = (message_bytes(&values), MESSAGE_BYTES - 8);
        if bytes > most {
            return self
                .refuse(format!("a message has {bytes} bytes of values; the limit is {most}"));
        }
        self.report(is_fault, values, render.clone(), &message.to_string());
        Ok(())
    }

    /// Emits a fault or a print, and registers its site.
    fn report(&mut self, is_fault: bool, values: Vec<Term>, render: Render, text: &str) {
        let place = format!("{} faulted at {}: ", self.unit.title, self.location());
        let (bytes, sites) = (message_bytes(&values), &mut self.unit.program.sites);
        let mut hasher = DefaultHasher::new();
        (&place, self.frame.instance.header.function.name, sites.len(), bytes, text)
            .hash(&mut hasher);
        let number = hasher.finish() | 1;
        let heading = if is_fault { place } else { String::new() };
        sites.push(Site { number, kind: ErrorKind::Fault, call: None, heading, bytes, render });
        self.weight.can_fault |= is_fault;
        self.emit(Statement::Report { site: number, is_fault, values });
    }
}

fn message_bytes(values: &[Term]) -> usize {
    values.iter().map(|value| value.ty.size().next_multiple_of(8)).sum()
}
