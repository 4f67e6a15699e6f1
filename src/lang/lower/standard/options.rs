//! The methods of `Option` and `Result`, and the operator `?`. A *success* is a `Some` or an `Ok`.

use super::{Arguments, is_among};
use crate::lang::built_in::{Check, Level};
use crate::lang::lower::body::{Body, Flow, Value};
use crate::lang::lower::places::Place;
use crate::lang::resolver::Resolved;
use crate::lang::syntax::Node;
use crate::lang::types::Type;

const UNWRAP_NONE: Check =
    Check::new(Level::Always, "!$0", "called `unwrap` or `expect` on a `None` value");
const UNWRAP_ERR: Check =
    Check::new(Level::Always, "!$0", "called `unwrap` or `expect` on an `Err` value");
const UNWRAP_OK: Check = Check::new(Level::Always, "$0", "called `unwrap_err` on an `Ok` value");

/// The number of the variant for a success, or for a failure.
fn variant(ty: &Type, is_success: bool) -> usize {
    usize::from(matches!(ty, Type::Option(_)) == is_success)
}

impl Body<'_> {
    pub(super) fn some(&mut self, item: Value) -> Flow<Value> {
        self.build(&item.ty().clone().optional(), 1, vec![item])
    }

    /// What a success or a failure holds, which for `None` is nothing.
    fn payload(&mut self, place: &Place, is_success: bool) -> Vec<Value> {
        let variant = variant(place.ty(), is_success);
        let fields = 0..place.ty().fields(variant).len();
        fields.map(|k| self.load(place.field(variant, k))).collect()
    }

    pub fn question_mark(&mut self, operand: &Node) -> Flow<Value> {
        let tried = Place::from(self.value(operand)?);
        self.when(tried.term.is(variant(tried.ty(), false)), |this| {
            let returned = this.type_named(this.frame.result)?;
            let failure = variant(&returned, false);
            let mut errors = Vec::new();
            for (error, ty) in this.payload(&tried, false).into_iter().zip(returned.fields(failure))
            {
                errors.push(this.convert_by_from(error, ty)?);
            }
            let value = this.build(&returned, failure, errors)?;
            this.leave(this.frame.exit, value)
        })?;
        Ok(self.payload(&tried, true).remove(0))
    }

    pub(super) fn option_method(
        &mut self,
        name: &str,
        receiver: Place,
        arguments: Arguments,
        result: Resolved,
    ) -> Flow<Value> {
        let own_type = receiver.ty().clone();
        if is_among(name, "take replace") {
            let item = arguments.evaluate(self)?;
            let (new, old) =
                (self.build(&own_type, item.len(), item)?, self.load(receiver.clone()));
            return self.store(&receiver, new).map(|()| old);
        }
        if name.starts_with("iter") {
            let reference = self.borrow(&receiver, name == "iter_mut");
            return self.iterator_over(reference);
        }
        if name.starts_with("get_or_insert") {
            return self.get_or_insert(name, &receiver, arguments);
        }
        let receiver = if name.starts_with("as_") { receiver } else { self.load(receiver).into() };
        let succeeded = receiver.term.is(variant(&own_type, true));
        let arguments = arguments.evaluate(self)?;
        let check = match name {
            "is_some" | "is_ok" => return Ok(self.temporary(succeeded)),
            "is_none" | "is_err" => return Ok(self.temporary(succeeded.not())),
            "unwrap_err" => UNWRAP_OK,
            "unwrap" | "expect" if matches!(own_type, Type::Option(_)) => UNWRAP_NONE,
            "unwrap" | "expect" => UNWRAP_ERR,
            _ => {
                // A closure that is passed by value may change its own copy of what it captured.
                let arguments =
                    Vec::from_iter(arguments.into_iter().map(|own| self.changeable(own.term)));
                // Only a value can give the type of a closure or an iterator, so the success comes first.
                let mut result = result;
                return self.branch(succeeded.into(), |this, is_success| {
                    let value =
                        this.option_case(name, &receiver, is_success, &arguments, &result)?;
                    result = result.clone().or(Ok(value.ty().clone()));
                    Ok(value)
                });
            }
        };
        self.check(&check, &[&succeeded]);
        Ok(self.payload(&receiver, name != "unwrap_err").remove(0))
    }

    fn get_or_insert(&mut self, name: &str, option: &Place, arguments: Arguments) -> Flow<Value> {
        let option = Place::from(self.borrow(option, true)).target();
        let argument = arguments.evaluate(self)?.remove(0);
        let argument = self.changeable(argument.term);
        self.when(option.term.is(0), |this| {
            let is_lazy = name.ends_with("_with");
            let item = if is_lazy {
                this.apply(&argument, Vec::new())?
            } else {
                argument.term.clone().into()
            };
            this.build(option.ty(), 1, vec![item]).and_then(|some| this.store(&option, some))
        })?;
        Ok(self.borrow(&option.field(1, 0), true))
    }

    /// What a method gives for a success, or for a failure.
    fn option_case(
        &mut self,
        name: &str,
        receiver: &Place,
        is_success: bool,
        arguments: &[Place],
        result: &Resolved,
    ) -> Flow<Value> {
        let mut payload = self.payload(receiver, is_success);
        let wrap = |this: &mut Self, is_success: bool, payload: Vec<Value>| {
            let ty = match (receiver.ty(), &payload[..]) {
                (Type::Option(_), [item]) if result.is_err() && is_success => {
                    item.ty().clone().optional()
                }
                _ => this.required(result.clone())?,
            };
            let variant = variant(&ty, is_success);
            let kept = ty.fields(variant).len();
            this.build(&ty, variant, payload.into_iter().take(kept).collect())
        };
        let given = |k: usize| Value::from(arguments[k].term.clone());
        match (name, is_success) {
            ("unwrap_or" | "unwrap_or_else" | "unwrap_or_default" | "flatten", true) => {
                Ok(payload.remove(0))
            }
            ("unwrap_or" | "map_or" | "or" | "xor", false) | ("and", true) => {
                self.coerce_if_known(given(0), result.as_ref().ok())
            }
            ("unwrap_or_default", false) => self.default_of(&self.required(result.clone())?),
            ("unwrap_or_else" | "map_or_else" | "or_else" | "is_err_and", false)
            | ("and_then" | "is_some_and" | "is_ok_and" | "is_none_or", true) => {
                self.apply(&arguments[0], payload)
            }
            ("map_or" | "map_or_else", true) => self.apply(&arguments[1], payload),
            ("is_some_and" | "is_ok_and" | "is_none_or", false) => {
                Ok(Value::bool(name == "is_none_or"))
            }
            ("is_err_and", true) => Ok(Value::bool(false)),
            ("xor", true) => self.branch(arguments[0].term.is(0).into(), |this, is_alone| {
                wrap(this, is_alone, payload.clone())
            }),
            ("map", true) | ("map_err" | "ok_or_else", false) => {
                let mapped = self.apply(&arguments[0], payload)?;
                wrap(self, is_success, vec![mapped])
            }
            ("ok_or", false) => wrap(self, false, vec![given(0)]),
            ("err", _) => wrap(self, !is_success, payload),
            ("filter", true) => {
                let item = self.borrow(&payload[0].clone().into(), false);
                let is_kept = self.apply(&arguments[0], vec![item])?;
                self.branch(is_kept, |this, is_kept| wrap(this, is_kept, payload.clone()))
            }
            ("zip", true) => self.branch(arguments[0].term.is(1).into(), |this, has_both| {
                let pair =
                    this.tuple(vec![payload[0].clone(), arguments[0].term.field(1, 0).into()]);
                wrap(this, has_both, vec![pair])
            }),
            ("copied" | "cloned", true) => {
                let item =
                    Place::from(payload.remove(0)).dereferenced().expect("it holds a reference");
                let copy = if name == "cloned" { self.clone_of(item)? } else { self.load(item) };
                wrap(self, true, vec![copy])
            }
            ("as_ref" | "as_mut", _) => {
                let variant = variant(receiver.ty(), is_success);
                let fields =
                    (0..payload.len()).map(|k| self.borrow(&receiver.field(variant, k), false));
                let references = fields.collect();
                wrap(self, is_success, references)
            }
            _ => wrap(self, is_success, payload),
        }
    }
}
