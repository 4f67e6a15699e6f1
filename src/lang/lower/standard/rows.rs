//! Calls of the rows of the built-in table.

use super::Arguments;
use crate::dtype::{DType, Kind};
use crate::lang::built_in::{Owner, TableRow};
use crate::lang::lower::body::{Body, Flow, Value};
use crate::lang::lower::folding;
use crate::lang::lower::places::Place;
use crate::lang::resolver::Resolved;
use crate::lang::typed::{Statement, Term, TermNode, Variable};
use crate::lang::types::Type;

/// The estimated cost of a float's method, most of which call the math library.
const MATH_COST: u32 = 16;
const SPECIAL_COST: u32 = 96;

impl Body<'_> {
    /// A call of a function of `cupric::gpu`.
    pub fn intrinsic(&mut self, name: &str, arguments: Vec<Value>, result: Type) -> Flow<Value> {
        if let Some(row) = TableRow::find(Owner::Function, name) {
            let is_special = row.template.starts_with("special::");
            self.unit.program.headers.extend(is_special.then_some("special"));
            self.add_cost(if is_special { SPECIAL_COST } else { MATH_COST });
            return self.row(row, name, arguments, result);
        }
        if !self.unit.is_kernel {
            return self
                .refuse(format!("`{name}` is for kernels; a ufunc sees only its arguments"));
        }
        self.unit.program.headers.insert("threads");
        if let ("shared", Type::Reference(ty)) = (name, &result) {
            self.unit.shared_bytes = self.unit.shared_bytes.saturating_add(ty.size());
            let memory = Term::new((**ty).clone(), TermNode::Variable(self.variables.len()));
            self.variables.push(Variable {
                name: "shared",
                ty: memory.ty.clone(),
                is_shared: true,
            });
            return Ok(self.temporary(memory.borrow()));
        }
        let row = TableRow::find(Owner::Thread, name).expect("each function of `gpu` has a row");
        self.row(row, name, arguments, result)
    }

    /// `mem::swap`, `mem::replace` or `mem::take`.
    pub(super) fn exchange(&mut self, name: &str, mut values: Vec<Value>) -> Flow<Value> {
        let first = Place::from(values[0].clone()).dereferenced().expect("it takes a reference");
        match name {
            "take" => values.push(self.default_of(first.ty())?),
            "replace" => values[1] = self.coerce(values[1].clone(), first.ty())?,
            _ => {}
        }
        let (name, result) =
            if name == "swap" { (name, Type::UNIT) } else { ("replace", first.term.ty) };
        self.row(TableRow::find(Owner::Function, name).expect("it is a row"), name, values, result)
    }

    /// A method of a number, a string, a view or a generator.
    pub(super) fn row_method(
        &mut self,
        name: &str,
        receiver: Place,
        others: Arguments,
        result: Resolved,
    ) -> Flow<Value> {
        let owners: &[Owner] = match receiver.ty() {
            Type::Element(DType::Float32) if self.is_fast() => &[Owner::Fast, Owner::Float],
            Type::Element(DType::Str(_) | DType::Bytes(_)) => &[Owner::String],
            Type::Element(dtype) => match dtype.kind() {
                Kind::Floating if dtype.is_half() => &[Owner::Half, Owner::Float],
                Kind::Floating => &[Owner::Float],
                Kind::Signed | Kind::Unsigned => &[Owner::Integer],
                Kind::Complex => &[Owner::Complex],
                _ => &[],
            },
            Type::Nd(..) => &[Owner::Nd],
            Type::Rng => &[Owner::Rng],
            _ => &[],
        };
        let Some(row) = owners.iter().find_map(|&owner| TableRow::find(owner, name)) else {
            return self.refuse_method(receiver.ty(), name);
        };
        let result = self.required(result)?;
        let mut arguments = vec![match row.owner {
            Owner::Nd | Owner::Rng => self.borrow(&receiver, true),
            Owner::String => self.borrow(&receiver, false),
            _ => self.load(receiver),
        }];
        for value in others.evaluate(self)? {
            // The num crates' traits take by reference what a number's own method takes by value.
            let is_by_value = row.owner == Owner::Integer;
            arguments.push(if is_by_value { self.unreferenced(value) } else { value });
        }
        if let (Owner::Integer, [a, b], Some(dtype)) = (row.owner, &arguments[..], result.number())
            && let Some(known) =
                a.known.zip(b.known).and_then(|(a, b)| folding::binary(name, a, b, dtype))
        {
            return Ok(Value::integer(known, dtype));
        }
        if matches!(row.owner, Owner::Float | Owner::Complex | Owner::Rng) {
            self.add_cost(MATH_COST);
        }
        if row.owner == Owner::Float && !name.ends_with("bytes") {
            let halves =
                arguments.iter_mut().filter(|own| own.ty().number().is_some_and(DType::is_half));
            halves.for_each(|half| *half = half.term.cast(&Type::Element(DType::Float32)).into());
        }
        self.row(row, name, arguments, result)
    }

    /// Emits a row's checks, and then its C.
    pub(super) fn row(
        &mut self,
        row: &TableRow,
        name: &str,
        arguments: Vec<Value>,
        result: Type,
    ) -> Flow<Value> {
        let terms = Vec::from_iter(arguments.iter().map(|value| &value.term));
        row.checks.iter().for_each(|check| self.check(check, &terms));
        let call = Term::built_in(result, row.template.replace("$F", name), &terms);
        let value = if call.ty == Type::UNIT {
            self.emit(Statement::Run(call));
            Value::unit()
        } else {
            self.temporary(call)
        };
        for written in arguments.into_iter().take(row.stores(name)) {
            let place =
                Place::from(written).dereferenced().expect("a row writes through references");
            self.repair_bools(&place.term)?;
        }
        Ok(value)
    }
}
