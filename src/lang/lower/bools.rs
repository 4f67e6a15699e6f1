//! Keeps each `bool` that a kernel stores 0 or 1.
//!
//! A `bool` can be any byte if it comes from shared memory that is unfilled or was written as
//! another type, or from a shuffle with a lane that has returned. The translated code copes with
//! that. But the kernels that count and compact by a mask do not, so no such byte may reach an
//! array. A reference does not say what memory it points to, so every store is repaired.

use super::body::{Body, Flow};
use crate::lang::typed::Term;
use crate::lang::types::Type;

impl Body<'_> {
    /// Emits code that sets each `bool` in a place to 0 or 1. Call it after writing the place.
    pub fn repair_bools(&mut self, place: &Term) -> Flow<()> {
        match &place.ty {
            ty if !ty.holds_bool() => Ok(()),
            Type::Element(_) => self.when(Term::built_in(Type::BOOL, "$0 > 1", &[place]), |this| {
                this.assign(place, &Term::bool(true));
                Ok(())
            }),
            Type::Array(..) | Type::Slice(_) => {
                self.count_up_to(&place.len(), |this, k| this.repair_bools(&place.item(&k)))
            }
            ty => (0..ty.fields(0).len()).try_for_each(|k| self.repair_bools(&place.field(0, k))),
        }
    }
}
