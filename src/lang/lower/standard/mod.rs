//! The standard library's functions and methods, and those of the num crates and `cupric::gpu`.
//!
//! This file picks one by its name and its receiver's type. Most are rows of the built-in table. Those that
//! take a closure, or that depend on the parts of a type, are written out in the files beside this one.

mod conversions;
mod iterators;
mod options;
mod orderings;
mod rows;
mod slices;

use super::body::{Body, Flow, Value};
use super::places::Place;
use crate::dtype::{DType, Kind};
use crate::lang::built_in::{Owner, TableRow};
use crate::lang::names::{FunctionPath, Outer, last_segment};
use crate::lang::resolver::Resolved;
use crate::lang::syntax::Node;
use crate::lang::types::{Origin, Type};

/// The operator traits' methods, which can be passed as functions.
const OPERATORS: [(&str, &str); 10] = [
    ("add", "+"),
    ("sub", "-"),
    ("mul", "*"),
    ("div", "/"),
    ("rem", "%"),
    ("bitand", "&"),
    ("bitor", "|"),
    ("bitxor", "^"),
    ("shl", "<<"),
    ("shr", ">>"),
];

/// The methods that `f16` and `bf16` have themselves, and those that only some integers have.
const OF_HALVES: &str = "to_bits to_le_bytes to_f32 to_f64 is_nan is_infinite is_finite is_normal \
    is_sign_negative is_sign_positive signum copysign min max clamp total_cmp";
const OF_SIGNED: &str =
    "abs wrapping_abs unsigned_abs signum is_positive is_negative cast_unsigned";
const OF_UNSIGNED: &str = "div_ceil next_multiple_of is_multiple_of is_power_of_two \
    next_power_of_two wrapping_add_signed checked_add_signed saturating_add_signed cast_signed";

fn is_among(name: &str, list: &str) -> bool {
    list.split_whitespace().any(|own| own == name)
}

/// The arguments after a receiver, which are evaluated only once that has been read.
pub(super) enum Arguments<'a> {
    Nodes(&'a [Node]),
    Values(Vec<Value>),
}

impl Arguments<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Nodes(nodes) => nodes.len(),
            Self::Values(values) => values.len(),
        }
    }

    fn evaluate(self, body: &mut Body) -> Flow<Vec<Value>> {
        match self {
            Self::Nodes(nodes) => body.values(nodes),
            Self::Values(values) => Ok(values),
        }
    }
}

/// Whether a standard method takes `&mut self`.
pub(super) fn writes_receiver(name: &str) -> bool {
    name.contains("_mut")
        || ["sort", "select", "get_or", "next", "uniform", "normal"]
            .iter()
            .any(|start| name.starts_with(start))
            && !is_among(name, "next_power_of_two next_multiple_of")
        || is_among(name, "swap fill reverse rotate_left rotate_right copy_from_slice replace peek")
}

/// The name of the type that a built-in type's own method takes as `self`, if it has that method.
pub(super) fn inherent_receiver(ty: &str, name: &str) -> Option<String> {
    let borrowed = |ty: &str| format!("&{}{ty}", if writes_receiver(name) { "mut " } else { "" });
    let (owner, receiver) = match Outer::of(ty) {
        Outer::Element(dtype) => match dtype.kind() {
            Kind::Floating if dtype.is_half() => {
                return is_among(name, OF_HALVES).then(|| ty.into());
            }
            Kind::Floating => (Owner::Float, ty.into()),
            Kind::Signed if !is_among(name, OF_UNSIGNED) => (Owner::Integer, ty.into()),
            Kind::Unsigned if !is_among(name, OF_SIGNED) => (Owner::Integer, ty.into()),
            Kind::Complex => (Owner::Complex, ty.into()),
            Kind::Opaque => (Owner::String, borrowed(ty)),
            _ => return None,
        },
        Outer::Array(..) if name == "map" => return Some(ty.into()),
        Outer::Array(item, _) | Outer::Slice(item) if name != "map" => {
            (Owner::Slice, borrowed(&format!("[{item}]")))
        }
        Outer::Option(_) | Outer::Result(..) => (Owner::Option, ty.into()),
        Outer::Nd(..) => (Owner::Nd, borrowed(ty)),
        Outer::Rng => (Owner::Rng, borrowed(ty)),
        _ => return None,
    };
    TableRow::find(owner, name).map(|_| receiver)
}

impl Body<'_> {
    /// A standard function that is called by its path.
    pub fn standard_function(
        &mut self,
        path: &FunctionPath,
        mut values: Vec<Value>,
        result: Resolved,
    ) -> Flow<Value> {
        let name = path.name;
        let operator = OPERATORS.iter().find(|(own, _)| *own == name && path.of_trait.is_some());
        let module = if path.of_trait.is_none() && path.owner.starts_with("core::") {
            path.owner
        } else {
            ""
        };
        match (last_segment(module), name, &values[..]) {
            (_, _, [a, b]) if operator.is_some() => {
                return self.binary(operator.expect("it was just seen").1, a.clone(), b.clone());
            }
            (_, "neg" | "not", [a]) => {
                return self.unary(if name == "neg" { "-" } else { "!" }, a.clone());
            }
            (_, "default", []) => return self.default_of(&self.required(result)?),
            ("mem", "drop", _) => return Ok(Value::unit()),
            ("convert", "identity", [only]) => return Ok(only.clone()),
            ("mem", "swap" | "replace" | "take", _) => return self.exchange(name, values),
            ("array", "from_fn", [make]) => {
                return self.array_from(make.clone(), self.required(result)?);
            }
            (_, "once" | "repeat" | "zip", _)
                if module.starts_with("core::iter::") && !module.contains('<') =>
            {
                return self.iterator_function(name, values);
            }
            _ => {}
        }
        let constructor =
            result.as_ref().ok().and_then(|ty| match (ty, ty.number().map(DType::kind)) {
                (_, Some(Kind::Complex)) => TableRow::find(Owner::NewComplex, name),
                (_, Some(_)) => TableRow::find(Owner::NewNumber, name),
                (Type::Rng, _) => TableRow::find(Owner::NewRng, name),
                _ => None,
            });
        if let Some(row) = constructor {
            return self.row(row, name, values, self.required(result)?);
        }
        // A module's other functions, and a type's that are not methods, take no receiver.
        let is_method = path.of_trait.is_some()
            || last_segment(module) == "cmp"
            || Outer::of(path.owner) != Outer::Other
            || path.owner.contains('<');
        if values.is_empty() || !is_method {
            return self.refuse(format!("the device has no `{}::{name}`", path.owner));
        }
        let receiver = values.remove(0).into();
        self.standard_method(name, receiver, Arguments::Values(values), result)
    }

    /// The type of a standard function's result, where it is passed to a method such as `map`.
    pub fn evident_result(&mut self, path: &FunctionPath, arguments: &[Value]) -> Resolved {
        let name = path.name;
        let changes_type =
            ["to_", "checked_", "overflowing_", "count_", "leading_", "trailing_", "ilog", "cast_"];
        match arguments.first().map(Value::ty) {
            _ if name.starts_with("from") || name == "default" => {
                self.unit.resolver.by_name(path.owner)
            }
            _ if name.starts_with("is_") => Ok(Type::BOOL),
            _ if name == "total_cmp" => Ok(Type::ordering()),
            Some(first) if name == "clone" => Ok(first.target().clone()),
            Some(first @ Type::Element(dtype))
                if dtype.kind() != Kind::Complex
                    && !is_among(name, "into sin_cos abs_diff unsigned_abs")
                    && (is_among(name, "to_degrees to_radians")
                        || !changes_type.iter().any(|start| name.starts_with(start))) =>
            {
                Ok(first.clone())
            }
            _ => Err(format!("`{name}` cannot be passed as it is; call it in a closure")),
        }
    }

    pub fn standard_method(
        &mut self,
        name: &str,
        receiver: Place,
        arguments: Arguments,
        result: Resolved,
    ) -> Flow<Value> {
        let has = |owner| TableRow::find(owner, name).is_some();
        let target = receiver.clone().target();
        let is_iterator = target.ty().adapter().is_some() || target.ty().derives().is_some();
        // `min` and `max` take one argument in `Ord`, and none in `Iterator`.
        let is_of_numbers =
            result.as_ref().is_ok_and(|ty| ty.number().is_some_and(|own| own != DType::Bool));
        if has(Owner::Conversion) {
            self.conversion(name, receiver, result)
        } else if has(Owner::Order)
            && arguments.len() > 0
            && (name.ends_with("cmp") || !is_of_numbers)
        {
            self.order_method(name, receiver, arguments, result)
        } else if name == "into_iter" {
            let value = self.load(receiver);
            self.iterator_over(value)
        } else if is_iterator && has(Owner::Iterator) {
            self.iterator_method(name, receiver, arguments, result)
        } else if matches!(target.ty(), Type::Option(_))
            || target.ty().origin() == Some(&Origin::Result)
        {
            self.option_method(name, target, arguments, result)
        } else if has(Owner::Verdict) && [Type::BOOL, Type::ordering()].contains(target.ty()) {
            self.verdict_method(name, target, arguments)
        } else if matches!(target.ty(), Type::Array(..) | Type::Slice(_)) {
            self.slice_method(name, target, arguments, result)
        } else {
            self.row_method(name, target, arguments, result)
        }
    }

    fn refuse_method<T>(&self, ty: &Type, name: &str) -> Flow<T> {
        self.refuse(format!(
            "`{ty}` has no such `{name}` on the device; write a `#[device]` function"
        ))
    }
}
