//! Closures. One is a struct of what it captures, and its body is expanded wherever it is called.

use super::body::{Body, Flow, Frame, LARGE_BYTES, Value};
use super::places::Place;
use crate::dtype::TypeName;
use crate::lang::definition::Fact;
use crate::lang::syntax::{self, FactId, Node};
use crate::lang::typed::Term;
use crate::lang::types::{Capture, Closure, Origin, Type};

impl Body<'_> {
    pub fn closure(&mut self, syntax: &'static syntax::Closure) -> Value {
        let (mut captures, mut parts) = (Vec::new(), Vec::new());
        for &(variable, is_only_projected) in syntax.captures {
            let place = self.frame.variables[&variable].clone();
            // A copy of what cannot change is as good as a reference, and stays in registers. Through a
            // reference, Rust captures what that points to, so the variable itself may change later.
            let is_by_reference = !syntax.is_move
                && match place.is_immutable {
                    true => place.ty().size() > LARGE_BYTES,
                    false => !(is_only_projected && matches!(place.ty(), Type::Reference(_))),
                };
            captures.push(Capture { variable, is_by_reference, is_immutable: place.is_immutable });
            parts.push(if is_by_reference { place.term.borrow() } else { place.term });
        }
        let origin =
            Origin::Closure(Closure { parent: self.frame.instance.clone(), syntax, captures });
        let fields = parts.iter().map(|part| ("", part.ty.clone())).collect();
        self.temporary(Term::build(Type::structure("closure", origin, fields), 0, parts))
    }

    pub fn call_of_value(
        &mut self,
        callee: &Node,
        result: FactId,
        arguments: &[Node],
    ) -> Flow<Value> {
        let callee = self.place(callee)?;
        let arguments = self.values(arguments)?;
        self.call_with_result(&callee, arguments, Some(self.name_of(result)))
    }

    /// Calls a closure or a function item, for a method of the standard library.
    pub fn apply(&mut self, callee: &Place, arguments: Vec<Value>) -> Flow<Value> {
        self.call_with_result(callee, arguments, None)
    }

    fn call_with_result(
        &mut self,
        callee: &Place,
        arguments: Vec<Value>,
        result: Option<TypeName>,
    ) -> Flow<Value> {
        let callee = callee.clone().target();
        match (callee.ty(), callee.ty().origin()) {
            (Type::Function(item), _) => self.call_item(*item, arguments, result),
            (_, Some(Origin::Closure(closure))) => self.expand_closure(closure, &callee, arguments),
            (other, _) => self.refuse(format!("a `{other}` cannot be called")),
        }
    }

    fn expand_closure(
        &mut self,
        closure: &Closure,
        state: &Place,
        arguments: Vec<Value>,
    ) -> Flow<Value> {
        let Closure { parent, syntax, captures } = closure;
        let Fact::Type(result) = parent.definition.facts[syntax.result] else {
            unreachable!("the macro made this fact a type")
        };
        let mut frame = Frame::new(parent, result, syntax.body.0);
        for (k, &Capture { variable, is_by_reference, is_immutable }) in captures.iter().enumerate()
        {
            let field = Place::changeable(state.term.field(0, k));
            let place = field.dereferenced().filter(|_| is_by_reference).unwrap_or(field);
            frame.variables.insert(variable, Place { is_immutable, ..place });
        }
        self.in_frame(frame, |this| {
            for ((pattern, ty), argument) in syntax.parameters.iter().zip(arguments) {
                let ty = this.resolved(*ty).ok();
                let argument = this.coerce_if_known(argument, ty.as_ref())?;
                this.bind_value(pattern, argument)?;
            }
            this.value(&syntax.body)
        })
    }
}
