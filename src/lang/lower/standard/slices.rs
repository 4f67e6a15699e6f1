//! The methods of arrays and slices.

use super::{Arguments, writes_receiver};
use crate::dtype::DType;
use crate::lang::built_in::{Owner, TableRow, WITHIN};
use crate::lang::lower::body::{Body, Flow, Storage, Value};
use crate::lang::lower::comparisons::{Relation, discriminant, outcome};
use crate::lang::lower::places::Place;
use crate::lang::resolver::Resolved;
use crate::lang::typed::Term;
use crate::lang::types::Type;

/// Up to this length, a slice is sorted by insertion alone. The host does the same, so equal items then
/// end in the same order.
const MAX_INSERTION_LEN: usize = 20;

impl Body<'_> {
    pub(super) fn slice_method(
        &mut self,
        name: &str,
        receiver: Place,
        arguments: Arguments,
        result: Resolved,
    ) -> Flow<Value> {
        let Some(row) = TableRow::find(Owner::Slice, name) else {
            return self.refuse_method(receiver.ty(), name);
        };
        match (receiver.ty(), name) {
            (&Type::Array(_, len), "len") => return Ok(Value::integer(len as i128, DType::UInt64)),
            (Type::Array(..), "map") => {
                let array = self.load(receiver).term;
                let function = arguments.evaluate(self)?.remove(0);
                return self.fill_array(self.required(result)?, function, |k| array.item(k));
            }
            _ => {}
        }
        let slice = self.as_slice(&receiver, writes_receiver(name))?;
        let mut values = arguments.evaluate(self)?;
        let items = Place::from(slice.clone()).target();
        match name {
            "iter" | "iter_mut" => self.iterator_over(slice),
            "chunks" | "chunks_mut" | "chunks_exact" | "chunks_exact_mut" | "windows" => {
                Ok(self.pieces(name, slice, values.remove(0)))
            }
            "get" | "get_mut" if *values[0].ty() != Type::USIZE => {
                let bounds = self.bounds(&slice.term, values.remove(0))?;
                let parts = [&bounds.is_outside.not(), &bounds.of(&slice.term)];
                Ok(self.temporary(Term::built_in(slice.ty().clone().optional(), "{$A}", &parts)))
            }
            "get_unchecked" | "get_unchecked_mut" if *values[0].ty() != Type::USIZE => {
                let bounds = self.bounds(&slice.term, values.remove(0))?;
                Ok(self.temporary(bounds.of(&slice.term)))
            }
            "contains" => self.joined(|this, end| {
                this.count_up_to(&items.term.len(), |this, k| {
                    let is_found =
                        this.compare("==", &items.item(&k), &values[0].clone().into())?;
                    this.leave_if(is_found.term, end, Value::bool(true))
                })?;
                Ok(Value::bool(false))
            }),
            "is_sorted" => self.is_sorted(&items),
            _ if name.starts_with("sort") => self.sort(name, &items, values),
            _ if name.starts_with("select") => {
                let index = self.pin(values.remove(0)).term;
                self.check(&WITHIN, &[&items.term.len(), &index]);
                self.sort(name, &items, values)?;
                let parts = "{{$0.data, $1}, &$0.data[$1], {$0.data + $1 + 1, $0.len - $1 - 1}}";
                Ok(self.temporary(Term::built_in(
                    self.required(result)?,
                    parts,
                    &[&slice.term, &index],
                )))
            }
            _ if row.template.is_empty() => self.search(name, &items, values),
            _ => {
                if name == "fill" {
                    let item = self.coerce_if_known(values.remove(0), items.ty().item())?;
                    values.push(self.clone_of(item.into())?);
                }
                let pinned = values
                    .into_iter()
                    .map(|own| if *own.ty() == Type::USIZE { self.pin(own) } else { own });
                let arguments = std::iter::once(slice).chain(pinned).collect();
                self.row(row, name, arguments, self.required(result)?)
            }
        }
    }

    /// `array::from_fn`.
    pub(super) fn array_from(&mut self, function: Value, ty: Type) -> Flow<Value> {
        self.fill_array(ty, function, Term::clone)
    }

    /// An array of what a function gives for each index's argument.
    fn fill_array(
        &mut self,
        ty: Type,
        function: Value,
        argument: impl Fn(&Term) -> Term,
    ) -> Flow<Value> {
        let (array, function) = (self.variable("", ty), self.changeable(function.term));
        self.count_up_to(&array.len(), |this, k| {
            let argument = this.temporary(argument(&k));
            let item = this.apply(&function, vec![argument])?;
            let item = this.coerce_if_known(item, array.ty.item())?;
            this.assign(&array.item(&k), &item.term);
            Ok(())
        })?;
        Ok(Value { storage: Storage::Own, ..array.into() })
    }

    fn is_sorted(&mut self, items: &Place) -> Flow<Value> {
        self.joined(|this, end| {
            this.count_up_to(&items.term.len(), |this, k| {
                this.when(k.compare("!=", &Term::usize(0)), |this| {
                    let before = items.item(&k.binary("-", &Term::usize(1)));
                    let is_in_order = this.compare("<=", &before, &items.item(&k))?;
                    this.leave_if(is_in_order.term.not(), end, Value::bool(false))
                })
            })?;
            Ok(Value::bool(true))
        })
    }

    /// Shell's sort, which needs no stack. Its gaps are 1, 4, 13 and so on, and for a stable sort only 1.
    fn sort(&mut self, name: &str, items: &Place, mut arguments: Vec<Value>) -> Flow<Value> {
        let function = arguments.pop().map(|own| self.changeable(own.term));
        let len = items.term.len();
        let gap = self.changeable(Term::usize(1)).term;
        self.repeat(|this, end| {
            let most = if name.contains("unstable") { MAX_INSERTION_LEN } else { usize::MAX };
            let is_long = len.compare(">", &Term::usize(most));
            let can_grow =
                gap.compare("<", &len.binary("/", &Term::usize(3))).binary("&&", &is_long);
            this.leave_if(can_grow.not(), end, Value::unit())?;
            this.assign(&gap, &Term::built_in(Type::USIZE, "3 * $0 + 1", &[&gap]));
            Ok(())
        })?;
        self.repeat(|this, end| {
            this.count_up_to(&len, |this, first| {
                let at = this.changeable(first).term;
                let sunk = this.repeat(|this, placed| {
                    this.leave_if(at.compare("<", &gap), placed, Value::unit())?;
                    let pair = [items.item(&at), items.item(&at.binary("-", &gap))];
                    let is_less = this.is_less(name, function.as_ref(), &pair)?;
                    this.leave_if(is_less.not(), placed, Value::unit())?;
                    let references = pair.iter().map(|item| this.borrow(item, true)).collect();
                    this.exchange("swap", references)?;
                    this.assign(&at, &at.binary("-", &gap));
                    Ok(())
                });
                sunk.map(drop)
            })?;
            this.assign(&gap, &gap.binary("/", &Term::usize(3)));
            this.leave_if(gap.compare("==", &Term::usize(0)), end, Value::unit())
        })
    }

    /// Whether one item sorts before another, for a method that may end in `_by` or `_by_key`.
    fn is_less(&mut self, name: &str, function: Option<&Place>, pair: &[Place; 2]) -> Flow<Term> {
        let Some(function) = function else {
            return Ok(self.compare("<", &pair[0], &pair[1])?.term);
        };
        let [a, b] = pair.each_ref().map(|item| self.borrow(item, false));
        if name.ends_with("_by") {
            return Ok(
                discriminant(&self.apply(function, vec![a, b])?.term).compare("<", &outcome(0))
            );
        }
        let (a, b) = (self.apply(function, vec![a])?, self.apply(function, vec![b])?);
        Ok(self.compare("<", &a.into(), &b.into())?.term)
    }

    /// `binary_search` and its kin. It halves as the host does, and so finds the same of equal items.
    fn search(&mut self, name: &str, items: &Place, arguments: Vec<Value>) -> Flow<Value> {
        let arguments = Vec::from_iter(arguments.into_iter().map(|own| self.changeable(own.term)));
        let order_at = |this: &mut Self, index: &Term| {
            let item = this.borrow(&items.item(index), false);
            let probed = match name {
                "binary_search" => item,
                _ => this.apply(&arguments[arguments.len() - 1], vec![item])?,
            };
            Ok(match name {
                "binary_search_by" => discriminant(&probed.term),
                "partition_point" => probed.term.select(&outcome(-1), &outcome(1)),
                _ => this.relate(Relation::Ord, &probed.into(), &arguments[0])?.term,
            })
        };
        let (base, size) =
            (self.changeable(Term::usize(0)).term, self.changeable(items.term.len()).term);
        let order = self.changeable(outcome(1)).term;
        self.when(size.compare("!=", &Term::usize(0)), |this| {
            this.repeat(|this, end| {
                this.leave_if(size.compare("<=", &Term::usize(1)), end, Value::unit())?;
                let half = this.temporary(size.binary("/", &Term::usize(2))).term;
                let middle = this.temporary(base.binary("+", &half)).term;
                let is_past = order_at(this, &middle)?.compare(">", &outcome(0));
                this.assign(&base, &is_past.select(&base, &middle));
                this.assign(&size, &size.binary("-", &half));
                Ok(())
            })?;
            order_at(this, &base).map(|last| this.assign(&order, &last))
        })?;
        let index =
            self.temporary(base.binary("+", &order.compare("<", &outcome(0)).cast(&Type::USIZE)));
        if name == "partition_point" {
            return Ok(index);
        }
        let ty = Type::result(Type::USIZE, Type::USIZE);
        let [found, missed] =
            [0, 1].map(|variant| Term::build(ty.clone(), variant, vec![index.term.clone()]));
        Ok(self.temporary(order.compare("==", &outcome(0)).select(&found, &missed)))
    }
}
