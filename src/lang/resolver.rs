//! Finds the [`Type`] for a type that rustc has named.
//!
//! A closure's name does not tell it from its neighbours, and a standard iterator is built differently
//! here. So a type that holds either has no answer, and whoever asks goes by the type of a value instead.

use std::any::TypeId;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Catalogue;
use super::names::Outer;
use super::types::{Adapter, Named, Origin, Type, Variant};
use crate::dtype::{Description, TypeName};

/// A type, or why there is none.
pub(super) type Resolved = Result<Type, String>;

pub(super) struct Resolver {
    catalogue: &'static Catalogue,
    /// The types that have been met by identity, which decides among those of one name.
    met: HashSet<TypeId>,
    declared: HashMap<TypeId, Type>,
    /// The types whose fields are being resolved.
    open: Vec<TypeId>,
}

impl Resolver {
    pub fn new(catalogue: &'static Catalogue, met: &[Description]) -> Self {
        let met = met.iter().map(|description| description.ty.id).collect();
        Self { catalogue, met, declared: HashMap::new(), open: Vec::new() }
    }

    pub fn resolve(&mut self, ty: TypeName) -> Resolved {
        if Outer::of(ty.name) != Outer::Other {
            return self.by_name(ty.name);
        }
        self.met.insert(ty.id);
        let description = self.catalogue.description(ty.name, |id| id == ty.id)?;
        self.declared(description)
    }

    pub fn by_name(&mut self, name: &str) -> Resolved {
        let mut boxed = |name| self.by_name(name).map(Box::new);
        Ok(match Outer::of(name) {
            Outer::Element(dtype) => Type::Element(dtype),
            Outer::Text => Type::Text,
            Outer::Rng => Type::Rng,
            Outer::Ordering => Type::ordering(),
            Outer::Array(item, len) => Type::Array(boxed(item)?, len),
            Outer::Slice(item) => Type::Slice(boxed(item)?),
            Outer::Reference(target) => Type::Reference(boxed(target)?),
            Outer::Option(item) => Type::Option(boxed(item)?),
            Outer::Result(value, error) => Type::result(*boxed(value)?, *boxed(error)?),
            Outer::Reverse(item) => {
                Type::structure("Reverse", Origin::Reverse, vec![("0", *boxed(item)?)])
            }
            Outer::Range(item) => {
                let fields = vec![("start", *boxed(item)?), ("end", *boxed(item)?)];
                Type::structure("iterator", Origin::Iterator(Adapter::Range), fields)
            }
            Outer::Nd(item, rank) => Type::Nd(boxed(item)?, rank),
            Outer::Tuple(items) => {
                let items = items.into_iter().map(|item| self.by_name(item));
                Type::Tuple(items.collect::<Result<_, _>>()?)
            }
            Outer::Other => {
                let description = self.catalogue.description(name, |id| self.met.contains(&id))?;
                self.declared(description)?
            }
        })
    }

    fn declared(&mut self, description: &Description) -> Resolved {
        let TypeName { id, name } = description.ty;
        if let Some(known) = self.declared.get(&id) {
            return Ok(known.clone());
        }
        if self.open.contains(&id) {
            return Err(format!("`{name}` refers to itself; on the device, link by indices"));
        }
        self.open.push(id);
        let resolved = self.with_fields(description, &|_, _| None);
        self.open.pop();
        resolved.inspect(|ty| drop(self.declared.insert(id, ty.clone())))
    }

    /// A described type. `given` has the type of a field's value, by the names of the variant and the
    /// field, for a field whose own name is not enough.
    pub fn with_fields(
        &mut self,
        Description { ty, size, needs_drop, outline, .. }: &Description,
        given: &dyn Fn(&str, &str) -> Option<Type>,
    ) -> Resolved {
        let mut variants = Vec::new();
        for own in &outline.variants {
            let mut fields = Vec::new();
            for &(name, field) in &own.fields {
                let resolved =
                    self.resolve(field).or_else(|cause| given(own.name, name).ok_or(cause));
                fields.push((name, resolved?));
            }
            variants.push(Variant { name: own.name, discriminant: own.discriminant, fields });
        }
        if *needs_drop {
            return Err(format!("`{}` has a destructor, which the device would not run", ty.name));
        }
        let (repr, mut derives) = (outline.repr, outline.derives);
        derives.clone = derives.clone || outline.clones_by_copying.is_some_and(|test| test());
        let origin = Origin::Declared { ty: *ty, repr, size: *size, derives };
        Ok(Type::Named(Arc::new(Named { name: ty.name, origin, tag: outline.tag, variants })))
    }
}
