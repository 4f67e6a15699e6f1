//! Expressions: the dispatch on each kind, and the kinds that build values, such as tuples and structs.

use super::body::{Body, Flow, Stop, Storage, Value};
use super::places::Place;
use crate::dtype::TypeName;
use crate::lang::names::Outer;
use crate::lang::resolver::Resolved;
use crate::lang::syntax::{FactId, Form, Node};
use crate::lang::typed::{Statement, Term};
use crate::lang::types::Type;

impl Body<'_> {
    /// Runs `work` with the current line set to a node's.
    pub fn at<T>(&mut self, node: &Node, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame.line, node.0);
        let outcome = work(self);
        self.frame.line = outer;
        outcome
    }

    pub fn values<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>) -> Flow<Vec<Value>> {
        nodes.into_iter().map(|node| self.value(node)).collect()
    }

    // Each arm is one call, which keeps the frame small: this recurses as deep as code nests.
    pub fn value(&mut self, node: &Node) -> Flow<Value> {
        self.at(node, |this| match node.1 {
            Form::Constant(fact) => this.fact_value(fact, None),
            Form::Bool(value) => Ok(Value::bool(value)),
            Form::IsDebug => Ok(Value::bool(this.is_debug())),
            Form::Generic(k) => {
                this.fact_value(this.definition().syntax.generics[k].value, Some(k))
            }
            Form::Variable(_) | Form::Field(..) | Form::Index(..) | Form::Dereference(_) => {
                this.place(node).map(|place| this.load(place))
            }
            Form::Tuple(items) => this.values(items).map(|values| this.tuple(values)),
            Form::Array(ty, items) => this.array(ty, items),
            Form::Repeat(ty, item) => this.repeated(ty, item),
            Form::Struct(ty, name, fields, base) => this.structure(ty, name, fields, base),
            Form::Range { start, end, is_inclusive } => this.range(start, end, is_inclusive),
            Form::Closure(closure) => Ok(this.closure(closure)),
            Form::Borrow { mutable, place } => {
                this.place_for(place, mutable).map(|place| this.borrow(&place, mutable))
            }
            Form::Unary(operator, fact, operand) => this.unary_of(operator, fact, operand),
            Form::Binary(operator, fact, left, right) => {
                this.binary_of(operator, fact, left, right)
            }
            Form::Cast(ty, operand) => this.cast(ty, operand),
            Form::Assign(target, value) => {
                this.value(value).and_then(|value| this.assignment(target, value))
            }
            Form::Compound(operator, fact, target, value) => {
                this.compound(operator, fact, target, value)
            }
            Form::Call(callee, result, generics, arguments) => {
                this.call(callee, result, generics, arguments)
            }
            Form::CallValue(callee, result, arguments) => {
                this.call_of_value(callee, result, arguments)
            }
            Form::Method(name, fact, result, arguments) => {
                this.method(name, fact, result, arguments)
            }
            Form::Try(operand) => this.question_mark(operand),
            Form::Block(label, statements, tail) => this.block(label, statements, tail),
            Form::Let(binding) => this.binding(binding),
            Form::If(condition, then, otherwise) => this.if_else(condition, then, otherwise),
            Form::Match(subject, arms) => this.match_arms(subject, arms),
            Form::Loop(label, body) => this.endless_loop(label, body),
            Form::For(label, pattern, items, body) => this.for_loop(label, pattern, items, body),
            Form::Break(label, value) => this.break_out(label, value),
            Form::Continue(label) => this.continue_loop(label),
            Form::Return(value) => this.return_from(value),
            Form::Print(message, arguments) => this.message(false, message, arguments),
            Form::Panic(message, arguments) => this.message(true, message, arguments),
        })
    }

    /// A value of a variant with these fields, or an array of these items.
    pub fn build(&mut self, ty: &Type, variant: usize, parts: Vec<Value>) -> Flow<Value> {
        let types =
            ty.item().map_or_else(|| ty.fields(variant), |item| vec![item.clone(); parts.len()]);
        let terms = parts.into_iter().zip(&types).map(|(part, ty)| Ok(self.coerce(part, ty)?.term));
        let built = Term::build(ty.clone(), variant, terms.collect::<Flow<_>>()?);
        Ok(self.temporary(built))
    }

    pub fn tuple(&mut self, values: Vec<Value>) -> Value {
        if values.is_empty() {
            return Value::unit();
        }
        let ty = Type::Tuple(values.iter().map(|value| value.ty().clone()).collect());
        self.temporary(Term::build(ty, 0, values.into_iter().map(|value| value.term).collect()))
    }

    fn array(&mut self, ty: FactId, items: &[Node]) -> Flow<Value> {
        let values = self.values(items)?;
        let of_first = |cause| {
            let first = values.first().ok_or(cause)?;
            Ok(Type::Array(Box::new(first.ty().clone()), values.len()))
        };
        let ty = self.resolved(ty).or_else(of_first);
        self.build(&self.required(ty)?, 0, values)
    }

    fn repeated(&mut self, ty: FactId, item: &Node) -> Flow<Value> {
        let ty = self.type_named(self.name_of(ty))?;
        let item = self.value(item).and_then(|value| self.coerce_if_known(value, ty.item()))?;
        let array = self.variable("", ty);
        let fill =
            Term::built_in(Type::UNIT, "fill(as_slice($0), $1)", &[&array.borrow(), &item.term]);
        self.emit(Statement::Run(fill));
        Ok(Value { storage: Storage::Own, ..array.into() })
    }

    fn structure(
        &mut self,
        ty: FactId,
        name: &str,
        fields: &[(&str, Node)],
        base: Option<&Node>,
    ) -> Flow<Value> {
        let values = self.values(fields.iter().map(|(_, node)| node))?;
        let base = base.map(|base| self.place(base)).transpose()?;
        let given = Vec::from_iter(fields.iter().map(|(name, _)| name.to_string()).zip(values));
        let ty = match &base {
            Some(base) => Ok(base.ty().clone()),
            None => self.type_built_from(self.name_of(ty), name, &given),
        };
        self.construct(&self.required(ty)?, name, given, base)
    }

    /// The type of a struct or an enum that is being built, whose fields may hold closures and iterators.
    pub fn type_built_from(
        &mut self,
        ty: TypeName,
        variant: &str,
        given: &[(String, Value)],
    ) -> Resolved {
        self.unit.resolver.resolve(ty).or_else(|cause| match (Outer::of(ty.name), given) {
            (Outer::Option(_), [(_, item)]) => Ok(item.ty().clone().optional()),
            (Outer::Other, _) => {
                let description = self.unit.catalogue.description(ty.name, |id| id == ty.id)?;
                let is_enum = description.outline.tag.is_some();
                self.unit.resolver.with_fields(description, &|own, field| {
                    let value = given.iter().find(|(name, _)| name == field);
                    value
                        .filter(|_| !is_enum || own == variant)
                        .map(|(_, value)| value.ty().clone())
                })
            }
            _ => Err(cause),
        })
    }

    /// The number of the variant that a path ends in, or 0 for a struct.
    pub fn variant_named(&self, ty: &Type, name: &str) -> Flow<usize> {
        match ty.variant_names().iter().position(|&own| own == name) {
            None if ty.is_enum() => {
                self.refuse(format!("`{ty}` has no variant `{name}`; here it needs its own name"))
            }
            found => Ok(found.unwrap_or(0)),
        }
    }

    /// Builds a struct or a variant from named fields, and takes any others from `base`.
    pub fn construct(
        &mut self,
        ty: &Type,
        name: &str,
        given: Vec<(String, Value)>,
        base: Option<Place>,
    ) -> Flow<Value> {
        let variant = self.variant_named(ty, name)?;
        let mut parts = Vec::new();
        for number in 0..ty.fields(variant).len() {
            let own =
                given.iter().find(|(field, _)| ty.field_number(variant, field) == Some(number));
            parts.push(match (own, &base) {
                (Some((_, value)), _) => value.clone(),
                (None, Some(base)) => self.load(base.field(0, number)),
                (None, None) => {
                    return self.refuse(format!("`{name}` is not that variant of `{ty}`"));
                }
            });
        }
        self.build(ty, variant, parts)
    }

    fn cast(&mut self, ty: FactId, operand: &Node) -> Flow<Value> {
        let value = self.value(operand)?;
        match self.resolved(ty) {
            Ok(ty) => self.convert(value, ty),
            // A function stays what it is when it is cast to a pointer.
            Err(_) if matches!(value.ty(), Type::Function(_)) => Ok(value),
            Err(cause) => self.refuse(cause),
        }
    }

    fn assignment(&mut self, target: &Node, value: Value) -> Flow<Value> {
        let Form::Tuple(targets) = target.1 else {
            let place = self.place_for(target, true)?;
            return self.store(&place, value).map(|()| Value::unit());
        };
        // Copied first, since the value may be one of the targets.
        let whole = self.temporary(value.term).into();
        for (k, target) in targets.iter().enumerate() {
            let part = self.load(super::patterns::positional(&whole, 0, k));
            self.assignment(target, part)?;
        }
        Ok(Value::unit())
    }

    fn message(&mut self, is_fault: bool, message: FactId, arguments: &[Node]) -> Flow<Value> {
        let values = self.values(arguments)?.into_iter().map(|value| value.term).collect();
        self.emit_message(is_fault, message, values)?;
        if is_fault { Err(Stop::Diverged) } else { Ok(Value::unit()) }
    }
}
