//! `as`, `From`, `Clone`, `Default` and their kin.

use crate::dtype::{DType, Kind};
use crate::lang::Constant;
use crate::lang::built_in::Check;
use crate::lang::lower::body::{Body, Flow, Value};
use crate::lang::lower::comparisons::discriminant;
use crate::lang::lower::folding;
use crate::lang::lower::places::Place;
use crate::lang::resolver::Resolved;
use crate::lang::typed::{Statement, Term};
use crate::lang::types::Type;

const TOO_LONG: Check =
    Check::with("$0.len > $1", "a string of length {} does not fit in {}", &["$0.len", "$1"]);

/// A user's type within this one whose `clone` may do more than copy.
fn with_own_clone(ty: &Type) -> Option<Type> {
    match ty {
        _ if ty.derives().is_some_and(|derives| !derives.clone) => Some(ty.clone()),
        Type::Array(item, _) => with_own_clone(item),
        _ => ty
            .variants()
            .flat_map(|variant| ty.fields(variant))
            .find_map(|own| with_own_clone(&own)),
    }
}

impl Body<'_> {
    /// A conversion method, such as `into` or `to_f32`.
    pub(super) fn conversion(
        &mut self,
        name: &str,
        receiver: Place,
        result: Resolved,
    ) -> Flow<Value> {
        if name == "clone" {
            let mut places = std::iter::successors(Some(receiver.clone()), Place::dereferenced);
            let cloned = places.find(|place| result.as_ref() == Ok(place.ty()));
            return self.clone_of(cloned.unwrap_or(receiver.target()));
        }
        let (value, result) = (self.load(receiver), self.required(result)?);
        if name.starts_with("try_") {
            self.try_convert(value, result)
        } else {
            self.convert_by_from(value, result)
        }
    }

    /// Converts as `TryFrom` does. The type is that of its `Result`.
    fn try_convert(&mut self, value: Value, ty: Type) -> Flow<Value> {
        let (to, source) = (ty.fields(0).remove(0), Place::from(value.clone()).target());
        let is_integer = |ty: &Type| ty.number().is_some_and(DType::is_integer);
        let fits = match (source.ty(), to.target()) {
            (Type::Slice(_), &Type::Array(_, len)) => {
                source.term.len().compare("==", &Term::usize(len))
            }
            (from, to) if is_integer(from) && is_integer(to) => {
                Term::built_in(Type::BOOL, "holds($A)", &[&source.term.cast(to), &source.term])
            }
            _ if self.implementations("try_from", &[value.ty().clone()], Some(&ty)).is_empty()
                && ty.fields(1) == [Type::UNIT] =>
            {
                let converted = self.convert_by_from(value, to)?;
                return self.build(&ty, 0, vec![converted]);
            }
            _ => return self.call_implementation("try_from", vec![value], Some(&ty)),
        };
        self.branch(fits.into(), |this, fits| {
            let converted = match to {
                _ if !fits => return this.build(&ty, 1, vec![Value::unit()]),
                Type::Reference(_) => {
                    this.unit.program.views_slice_as_array = true;
                    source.item(&Term::usize(0)).term.borrow().cast(&to)
                }
                Type::Array(..) => {
                    let array = this.variable("", to.clone());
                    let copy = Term::built_in(
                        Type::UNIT,
                        "copy(as_slice($0), $1)",
                        &[&array.borrow(), &source.term],
                    );
                    this.emit(Statement::Run(copy));
                    array
                }
                _ => source.term.cast(&to),
            };
            this.build(&ty, 0, vec![converted.into()])
        })
    }

    /// Converts as `From` does, which a user's type may implement.
    pub fn convert_by_from(&mut self, value: Value, to: Type) -> Flow<Value> {
        let is_users = value.ty().target().derives().or(to.derives()).is_some();
        if !is_users || *value.ty() == to || value.ty().clone().optional() == to {
            return self.convert(value, to);
        }
        let has_into = !self.implementations("into", &[value.ty().clone()], Some(&to)).is_empty();
        self.call_implementation(if has_into { "into" } else { "from" }, vec![value], Some(&to))
    }

    pub(super) fn clone_of(&mut self, place: Place) -> Flow<Value> {
        let Some(own) = with_own_clone(place.ty()) else { return Ok(self.load(place)) };
        let reference = self.borrow(&place, false);
        match self.implementations("clone", &[reference.ty().clone()], None)[..] {
            [function] => self.invoke(function, vec![reference]),
            _ => self.refuse(format!(
                "the `clone` of `{own}` does not give a copy, as far as can be seen; put `#[device]` \
                 above its `derive`, or on its impl and clone it alone"
            )),
        }
    }

    /// `Default::default()`, where the host cannot be asked.
    pub fn default_of(&mut self, ty: &Type) -> Flow<Value> {
        let types = match ty {
            Type::Element(dtype) => {
                return self.constant(ty, &Constant::Element(vec![0; dtype.size()]));
            }
            Type::Array(item, len) => vec![(**item).clone(); *len],
            Type::Tuple(_) | Type::Option(_) => ty.fields(0),
            _ if !ty.is_enum() && ty.derives().is_some_and(|derives| derives.default) => {
                ty.fields(0)
            }
            _ => return self.call_implementation("default", Vec::new(), Some(ty)),
        };
        let parts = types.iter().map(|ty| self.default_of(ty)).collect::<Flow<_>>()?;
        self.build(ty, 0, parts)
    }

    /// Converts between built-in types.
    pub fn convert(&mut self, value: Value, to: Type) -> Flow<Value> {
        let from = value.ty().clone();
        let with = |template, to: &Type| Term::built_in(to.clone(), template, &[&value.term]);
        let converted = match (&from, &to) {
            _ if from == to => return Ok(value),
            (_, Type::Option(item)) if from == **item => return self.build(&to, 1, vec![value]),
            (Type::Reference(_), Type::Element(DType::Str(room) | DType::Bytes(room)))
                if !matches!(from.target(), Type::Element(_)) =>
            {
                return self.string(value, *room, to.clone());
            }
            (Type::Reference(_), Type::Reference(_)) => return self.coerce(value, &to),
            (Type::Reference(target), _) if !target.is_unsized() => {
                let inner = self.unreferenced(value);
                return self.convert(inner, to);
            }
            (Type::Named(_), Type::Element(_)) if from.is_enum() => {
                discriminant(&value.term).cast(&to)
            }
            // num-traits' conversions give an `Option`, which for floats is always `Some`.
            (_, Type::Option(item)) if from.number().is_some() => {
                let converted = self.convert(value.clone(), (**item).clone())?.term;
                let is_integer = item.number().is_some_and(DType::is_integer);
                let template = if is_integer { "{holds($0, $1), $0}" } else { "{1, $0}" };
                Term::built_in(to.clone(), template, &[&converted, &value.term])
            }
            _ => match (from.number().map(DType::kind), to.number()) {
                (Some(Kind::Floating), Some(dtype)) if dtype.kind() == Kind::Complex => {
                    with("{$0, 0}", &to)
                }
                (
                    Some(Kind::Bool | Kind::Signed | Kind::Unsigned | Kind::Floating),
                    Some(dtype),
                ) => {
                    if let Some(known) =
                        value.known.and_then(|known| folding::wrapped(known, dtype))
                    {
                        return Ok(Value::integer(known, dtype));
                    }
                    with("convert<$R>($0)", &to)
                }
                _ => return self.refuse(format!("`{from}` cannot become `{to}` on the device")),
            },
        };
        Ok(self.temporary(converted))
    }

    /// Converts a string or byte-string literal to a `Str` or `Bytes` that has `room` units.
    fn string(&mut self, literal: Value, room: usize, to: Type) -> Flow<Value> {
        let place = Place::from(literal.clone()).target();
        let (units, len) = match *place.ty() {
            Type::Array(_, len) => (self.as_slice(&place, false)?.term, Some(len as i128)),
            _ => (place.term, literal.known),
        };
        match len {
            Some(len) if len > room as i128 => {
                return self.refuse(format!("a string of length {len} is too long for a `{to}`"));
            }
            Some(_) => {}
            None => self.check(&TOO_LONG, &[&units, &Term::usize(room)]),
        }
        Ok(self.temporary(Term::built_in(to, "$R::from($0)", &[&units])))
    }
}
