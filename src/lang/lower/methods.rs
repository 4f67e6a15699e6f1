//! Method calls.
//!
//! rustc tries receiver types in order: `T`, `&T`, `&mut T`, and the same again after each dereference. We
//! call each of these a *step*. It has told us which device function it would find, and has refused any
//! other method of a user's. What is left is whether a standard method comes at an earlier step.

use super::body::{Body, Flow, Value};
use super::standard::{Arguments, inherent_receiver, writes_receiver};
use crate::lang::catalogue::DeviceFunction;
use crate::lang::definition::{Callee, Fact, Implementation, Method};
use crate::lang::names::{Outer, behind_references};
use crate::lang::syntax::{FactId, Node};

/// The name of the type at each step. The search goes no further than `target`, in which it sees no reference.
fn steps(receiver: &str, target: &str) -> Vec<String> {
    let mut steps = vec![receiver.into(), format!("&{receiver}"), format!("&mut {receiver}")];
    match Outer::of(receiver) {
        Outer::Reference(_) if receiver == target => steps[0].clear(),
        Outer::Reference(inner) => steps.extend(self::steps(inner, target)),
        Outer::Array(item, _) => steps.extend(self::steps(&format!("[{item}]"), target)),
        _ => {}
    }
    steps
}

impl Body<'_> {
    pub fn method(
        &mut self,
        name: &str,
        fact: FactId,
        result: FactId,
        arguments: &[Node],
    ) -> Flow<Value> {
        let Fact::Method(method) = &self.definition().facts[fact] else {
            unreachable!("the macro made this fact a method")
        };
        let Some(function) = self.device_method(name, method)? else {
            let receiver = self.place_for(&arguments[0], writes_receiver(name))?;
            let result = self.resolved(result);
            return self.standard_method(name, receiver, Arguments::Nodes(&arguments[1..]), result);
        };
        let wanted = function.header.parameters[0].name;
        let is_written = wanted.starts_with("&mut");
        let mut place = self.place_for(&arguments[0], is_written)?;
        let [have, want] = [method.receiver.name, wanted].map(|name| behind_references(name).0);
        for _ in want..have {
            place = place.dereferenced().expect("rustc has counted the references");
        }
        let mut values =
            vec![if want > have { self.borrow(&place, is_written) } else { self.load(place) }];
        values.extend(self.values(&arguments[1..])?);
        self.invoke(function, values)
    }

    /// The device function that a method call runs, or `None` if it runs a standard one.
    fn device_method(&self, name: &str, method: &Method) -> Flow<Option<&'static DeviceFunction>> {
        let (catalogue, steps) =
            (self.unit.catalogue, steps(method.receiver.name, method.target.name));
        let step_of = |receiver: &str| steps.iter().position(|step| step == receiver);
        let (item, receiver) = match method.callee {
            None => return Ok(None),
            Some(Callee::Function(item)) => {
                (item, catalogue.function(item).map(|own| own.header.parameters[0].name))
            }
            Some(Callee::Keyed(key)) => {
                // Closures share a name, so their identities decide among those at one step.
                let is_other =
                    |own: &Implementation| ![method.target, method.receiver].contains(&own.owner);
                let all = catalogue.implementations(key).iter();
                let mut found =
                    Vec::from_iter(all.filter_map(|own| {
                        Some(((step_of(own.receiver.name)?, is_other(own)), own))
                    }));
                found.sort_by_key(|(rank, _)| *rank);
                match found[..] {
                    [] => {
                        return self
                            .refuse("a method cannot be reached through `Deref` on the device");
                    }
                    [(first, _), (second, _), ..] if first == second => {
                        return self.refuse(format!(
                            "several impls have this `{name}`; call it by its path"
                        ));
                    }
                    [(_, own), ..] => (own.function, Some(own.receiver.name)),
                }
            }
        };
        let step = receiver.and_then(step_of).unwrap_or(0);
        let base = behind_references(method.receiver.name).1;
        let built_in_step = inherent_receiver(base, name).and_then(|own| step_of(&own));
        if method.is_standard_by_value && step > 0
            || method.is_built_in && built_in_step.is_some_and(|own| own <= step)
        {
            return Ok(None);
        }
        match catalogue.function(item) {
            None => {
                self.refuse(format!("this calls `{}`, whose impl needs `#[device]`", item.name))
            }
            found => Ok(found),
        }
    }
}
