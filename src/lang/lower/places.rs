//! Places: variables, fields, items and what references point to.

use super::body::{Body, Flow, Storage, Value};
use crate::lang::built_in::{Check, WITHIN};
use crate::lang::syntax::{Form, Node};
use crate::lang::typed::{Term, TermNode};
use crate::lang::types::{Adapter, Type};

const AXIS: Check = Check::with(
    "$1 >= $0",
    "index out of bounds: axis {} has length {} but the index is {}",
    &["$2", "$0", "$1"],
);
const RANGE: Check = Check::with(
    "$3",
    "range out of bounds: the length is {} but the range is {}..{}",
    &["$0.len", "$1", "$2"],
);

/// A place, in Rust's sense.
#[derive(Clone)]
pub(super) struct Place {
    pub term: Term,
    pub known: Option<i128>,
    /// Whether nothing may write to it: an immutable variable, a constant or a temporary.
    pub is_immutable: bool,
    /// Whether it can be borrowed where it is.
    pub has_address: bool,
}

impl Place {
    pub fn changeable(term: Term) -> Self {
        Self { term, known: None, is_immutable: false, has_address: true }
    }

    pub fn ty(&self) -> &Type {
        &self.term.ty
    }

    fn part(&self, term: Term) -> Self {
        Self { term, known: None, ..*self }
    }

    pub fn field(&self, variant: usize, number: usize) -> Self {
        self.part(self.term.field(variant, number))
    }

    /// An item of an array or a slice, with no bounds check.
    pub fn item(&self, index: &Term) -> Self {
        self.part(self.term.item(index))
    }

    pub fn dereferenced(&self) -> Option<Self> {
        let Type::Reference(target) = self.ty() else { return None };
        Some(Self::changeable(Term::new(
            (**target).clone(),
            TermNode::Dereference(self.term.clone()),
        )))
    }

    /// The place that is reached by following all of this one's references.
    pub fn target(self) -> Self {
        self.dereferenced().map_or(self, Self::target)
    }
}

impl From<Value> for Place {
    fn from(Value { term, known, storage }: Value) -> Self {
        Self { term, known, is_immutable: true, has_address: storage != Storage::Other }
    }
}

/// The part of a slice that a range selects.
pub(super) struct Bounds {
    pub start: Term,
    pub end: Term,
    pub is_outside: Term,
}

impl Bounds {
    /// A reference to that part of the slice which `whole` refers to.
    pub fn of(&self, whole: &Term) -> Term {
        Term::built_in(
            whole.ty.clone(),
            "{$0.data + $1, $2 - $1}",
            &[whole, &self.start, &self.end],
        )
    }
}

impl Body<'_> {
    pub fn place(&mut self, node: &Node) -> Flow<Place> {
        self.place_for(node, false)
    }

    /// `is_written` chooses between a user's `Index` and `IndexMut`.
    pub fn place_for(&mut self, node: &Node, is_written: bool) -> Flow<Place> {
        self.at(node, |this| match &node.1 {
            Form::Variable(variable) => Ok(this.frame.variables[variable].clone()),
            Form::Field(base, name) => {
                let base = this.place_for(base, is_written)?.target();
                this.field_named(&base, 0, name)
            }
            Form::Index(base, index) => {
                let base = this.place_for(base, is_written)?.target();
                let index = this.value(index)?;
                this.index(base, index, is_written)
            }
            Form::Dereference(reference) => {
                let reference = Place::from(this.value(reference)?);
                let refuse = || this.refuse("`*` needs a reference; the device has no `Deref`");
                reference.dereferenced().map_or_else(refuse, Ok)
            }
            _ => Ok(this.value(node)?.into()),
        })
    }

    pub fn field_named(&self, base: &Place, variant: usize, name: &str) -> Flow<Place> {
        match base.ty().field_number(variant, name) {
            Some(number) => Ok(base.field(variant, number)),
            None => self.refuse(format!("`{}` has no field `{name}` of its own", base.ty())),
        }
    }

    /// Copies an index into a temporary, so that the value that is checked is the one that is used,
    /// even if another thread writes its source.
    pub fn pin(&mut self, index: Value) -> Value {
        if index.known.is_some() || self.unit.options.unchecked {
            return index;
        }
        self.temporary(Term::built_in(Type::USIZE, "pinned($0)", &[&index.term]))
    }

    fn index(&mut self, base: Place, index: Value, is_written: bool) -> Flow<Place> {
        match base.ty() {
            Type::Nd(..) => Ok(self.element_of_view(&base, index)),
            Type::Array(..) | Type::Slice(_) if *index.ty() == Type::USIZE => {
                let is_inside = matches!(
                    (base.ty(), index.known), (Type::Array(_, len), Some(at)) if at < *len as i128
                );
                let index = self.pin(index).term;
                if !is_inside {
                    self.check(&WITHIN, &[&base.term.len(), &index]);
                }
                Ok(base.item(&index))
            }
            Type::Array(..) | Type::Slice(_) => {
                let whole = self.as_slice(&base, is_written)?.term;
                let bounds = self.bounds(&whole, index)?;
                self.check(&RANGE, &[&whole, &bounds.start, &bounds.end, &bounds.is_outside]);
                Ok(Place::from(self.temporary(bounds.of(&whole))).target())
            }
            _ => {
                let name = if is_written { "index_mut" } else { "index" };
                let arguments = vec![self.borrow(&base, is_written), index];
                let reference = Place::from(self.call_implementation(name, arguments, None)?);
                Ok(reference.dereferenced().expect("`index` gives a reference"))
            }
        }
    }

    fn element_of_view(&mut self, view: &Place, index: Value) -> Place {
        let Type::Nd(item, rank) = view.ty() else { unreachable!("the caller has seen a view") };
        let offset_type = Type::Element(crate::dtype::DType::Int64);
        let mut offset = Term::usize(0).cast(&offset_type);
        for axis in (0..*rank).map(Term::usize) {
            let at = if index.ty().item().is_some() {
                index.term.item(&axis).into()
            } else {
                index.clone()
            };
            let at = self.pin(at).term;
            let extent = Term::built_in(Type::USIZE, "$0.shape.at[$1]", &[&view.term, &axis]);
            self.check(&AXIS, &[&extent, &at, &axis]);
            let template = "$0 + (long long)$1 * $2.strides.at[$3]";
            offset =
                Term::built_in(offset_type.clone(), template, &[&offset, &at, &view.term, &axis]);
        }
        let address =
            Term::built_in(item.clone().reference(), "$0.data + $1", &[&view.term, &offset]);
        Place::from(Value::from(address)).target()
    }

    /// The bounds that a range of any form gives within a slice.
    pub fn bounds(&mut self, whole: &Term, range: Value) -> Flow<Bounds> {
        use Adapter::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
        let is_inclusive = match range.ty().adapter() {
            Some(RangeInclusive | RangeToInclusive) => true,
            Some(Range | RangeFrom | RangeTo | RangeFull) => false,
            _ => return self.refuse(format!("a slice cannot be indexed by `{}`", range.ty())),
        };
        let mut bound = |name, otherwise| match range.ty().field_number(0, name) {
            Some(number) => self.pin(range.term.field(0, number).into()).term,
            None => otherwise,
        };
        let (start, last) = (bound("start", Term::usize(0)), bound("end", whole.len()));
        let (end, is_past) = match is_inclusive {
            true => (last.binary("+", &Term::usize(1)), last.compare(">=", &whole.len())),
            false => (last.clone(), last.compare(">", &whole.len())),
        };
        let is_outside = start.compare(">", &end).binary("||", &is_past);
        Ok(Bounds { start, end, is_outside })
    }

    /// Borrows an array or a slice as a slice.
    pub fn as_slice(&mut self, place: &Place, mutable: bool) -> Flow<Value> {
        let reference = self.borrow(place, mutable);
        match place.ty() {
            Type::Array(item, _) => {
                let ty = Type::Slice(item.clone()).reference();
                Ok(self.temporary(Term::built_in(ty, "as_slice($0)", &[&reference.term])))
            }
            Type::Slice(_) => Ok(reference),
            other => self.refuse(format!("`{other}` is not an array or a slice")),
        }
    }

    pub fn borrow(&mut self, place: &Place, mutable: bool) -> Value {
        let needs_copy = !place.has_address || mutable && place.is_immutable;
        let term =
            if needs_copy { self.temporary(place.term.clone()).term } else { place.term.clone() };
        self.temporary(term.borrow())
    }

    /// Reads a place. It is copied to a temporary unless nothing can change it.
    pub fn load(&mut self, place: Place) -> Value {
        if place.is_immutable {
            return Value { known: place.known, ..place.term.into() };
        }
        self.temporary(place.term)
    }

    /// The value behind all of a value's references, unless that is unsized.
    pub fn unreferenced(&mut self, value: Value) -> Value {
        match Place::from(value.clone()).dereferenced() {
            Some(place) if !place.ty().is_unsized() => {
                let inner = self.load(place);
                self.unreferenced(inner)
            }
            _ => value,
        }
    }

    pub fn store(&mut self, place: &Place, value: Value) -> Flow<()> {
        // A write to a temporary is seen by nobody.
        if place.is_immutable {
            return Ok(());
        }
        let value = self.coerce(value, place.ty())?.term;
        if *place.ty() == Type::BOOL {
            self.assign(&place.term, &Term::built_in(Type::BOOL, "$0 != 0", &[&value]));
            return Ok(());
        }
        self.assign(&place.term, &value);
        self.repair_bools(&place.term)
    }

    pub fn coerce_if_known(&mut self, value: Value, to: Option<&Type>) -> Flow<Value> {
        to.map_or(Ok(value.clone()), |to| self.coerce(value, to))
    }

    /// Applies the coercions that Rust leaves unwritten.
    pub fn coerce(&mut self, value: Value, to: &Type) -> Flow<Value> {
        if value.ty() == to {
            return Ok(value);
        }
        let (found, from) = (value.ty().clone(), Place::from(value));
        match (&found, from.dereferenced(), to) {
            (Type::Reference(target), Some(inner), Type::Reference(wanted)) => match **target {
                Type::Reference(_) => {
                    let inner = self.load(inner);
                    return self.coerce(inner, to);
                }
                Type::Array(..) if wanted.is_unsized() && wanted.item() == target.item() => {
                    return self.as_slice(&inner, false);
                }
                _ => {}
            },
            (Type::Tuple(items), _, Type::Tuple(wanted)) if items.len() == wanted.len() => {
                let each = |(k, ty)| Ok(self.coerce(from.term.field(0, k).into(), ty)?.term);
                let parts = wanted.iter().enumerate().map(each).collect::<Flow<_>>()?;
                return Ok(self.temporary(Term::build(to.clone(), 0, parts)));
            }
            _ => {}
        }
        let is_callable = |ty: &Type| {
            matches!(ty, Type::Function(_))
                || matches!(ty.origin(), Some(crate::lang::types::Origin::Closure(_)))
        };
        if is_callable(&found) {
            return self.refuse("a function cannot be chosen at run time; branch, and call each");
        }
        self.refuse(format!("`{found}` stands for `{to}`; make the two the same, as with `&a[..]`"))
    }
}
