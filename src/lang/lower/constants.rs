//! The host's constants, as values.

use super::body::{Body, Flow, LARGE_BYTES, Storage, Value};
use super::folding;
use crate::dtype::DType;
use crate::lang::Constant;
use crate::lang::definition::Fact;
use crate::lang::syntax::FactId;
use crate::lang::typed::{Term, TermNode};
use crate::lang::types::Type;

impl Body<'_> {
    /// The value of a constant fact. For const generic number `generic`, it is the value that this
    /// instance was given.
    pub fn fact_value(&mut self, fact: FactId, generic: Option<usize>) -> Flow<Value> {
        let definition = self.definition();
        let (name, evaluated) = match &definition.facts[fact] {
            Fact::Constant(name, evaluated) => (*name, evaluated),
            Fact::Function(function) => {
                return Ok(Term::build(Type::Function(function.item), 0, Vec::new()).into());
            }
            _ => unreachable!("the macro made this fact a constant"),
        };
        let ty = self.type_named(name)?;
        match (generic, evaluated) {
            (Some(k), _) => self.constant(&ty, &self.frame.instance.generics[k].clone()),
            (None, Ok(constant)) => self.constant(&ty, constant),
            (None, Err(cause)) => self.refuse(cause),
        }
    }

    pub fn constant(&mut self, ty: &Type, constant: &Constant) -> Flow<Value> {
        if let Some(scalar) = constant.scalar(ty) {
            return Ok(Value { known: folding::known(scalar), ..Term::number(scalar).into() });
        }
        let (variant, parts, types) = match (constant, ty) {
            (_, Type::Reference(target)) => return self.constant_reference(target, constant),
            (Constant::Element(_) | Constant::Items(_), _) if ty.is_plain() => {
                return Ok(self.table(ty, constant));
            }
            _ if ty.size() > LARGE_BYTES && ty.is_plain() => return Ok(self.table(ty, constant)),
            (Constant::Items(items), Type::Array(item, len)) => {
                (0, items, vec![(**item).clone(); *len])
            }
            (Constant::Variant(variant, fields), _) => (*variant, fields, ty.fields(*variant)),
            _ => {
                return self
                    .refuse(format!("a `{ty}` cannot be a constant; make it in the function"));
            }
        };
        let parts = types.iter().zip(parts).map(|(ty, part)| Ok(self.constant(ty, part)?.term));
        let built = Term::build(ty.clone(), variant, parts.collect::<Flow<_>>()?);
        // Each use of a constant is a new value, which a write leaves as it was.
        Ok(Value { storage: Storage::Other, ..self.temporary(built) })
    }

    /// A constant in device memory. Equal ones share a table.
    fn table(&mut self, ty: &Type, constant: &Constant) -> Value {
        let table = (ty.clone(), constant.packed(ty).expect("a plain type has no references"));
        let tables = &mut self.unit.program.tables;
        let number = tables.iter().position(|known| *known == table).unwrap_or_else(|| {
            tables.push(table);
            tables.len() - 1
        });
        Value { storage: Storage::Table, ..Term::new(ty.clone(), TermNode::Table(number)).into() }
    }

    fn constant_reference(&mut self, target: &Type, constant: &Constant) -> Flow<Value> {
        let len = if let Constant::Items(items) = constant { items.len() } else { 0 };
        let stored = match target {
            Type::Text => Type::Array(Box::new(Type::Element(DType::UInt32)), len),
            Type::Slice(item) => Type::Array(item.clone(), len),
            other => other.clone(),
        };
        let place = self.constant(&stored, constant)?.into();
        let mut reference = if target.is_unsized() {
            self.as_slice(&place, false)?
        } else {
            self.borrow(&place, false)
        };
        reference.term.ty = target.clone().reference();
        Ok(Value { known: (*target == Type::Text).then_some(len as i128), ..reference })
    }
}
