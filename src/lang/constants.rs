//! Values of the host: reading them, and laying them out for a device.

use super::Catalogue;
use super::definition::Evaluated;
use super::names::Outer;
use super::types::Type;
use crate::dtype::{Scalar, TypeName};
use crate::error::{Result, bail};

/// A value that the host has. A reference is represented by what it points to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// A number or a string.
    Element(Vec<u8>),
    /// The items of an array, a slice or a `str`.
    Items(Vec<Constant>),
    /// The fields of a tuple, a struct, or an enum's variant with this number.
    Variant(usize, Vec<Constant>),
    /// Stands for a reference to the next array of a launch.
    Array,
}

impl Constant {
    pub(crate) fn of<T>(value: &T) -> Evaluated {
        // SAFETY: the address is that of a value of the type.
        unsafe { Self::at(std::ptr::from_ref(value).cast(), TypeName::of::<T>()) }
    }

    /// # Safety
    /// There is a value of the type at the address.
    pub(crate) unsafe fn at(address: *const u8, ty: TypeName) -> Evaluated {
        // SAFETY: the caller vouches for the value.
        unsafe { read(address, ty.name, Some(ty)) }
    }

    /// The value of a number.
    pub(super) fn scalar(&self, ty: &Type) -> Option<Scalar> {
        match self {
            Self::Element(bytes) => Some(Scalar::from_bytes(ty.number()?, bytes)),
            _ => None,
        }
    }

    /// Writes the value to zeroed bytes, in the layout of C. `bind` gives the words of a reference to an
    /// array of the launch.
    pub(crate) fn pack(
        &self,
        ty: &Type,
        bytes: &mut [u8],
        bind: &mut dyn FnMut(&Type, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        match (self, ty) {
            (Self::Array, _) => bind(ty, bytes)?,
            (_, Type::Reference(_)) => {
                bail!(Type, "a `{ty}` points into the host's memory; pass the value, or an array")
            }
            (Self::Element(own), _) => bytes[..own.len()].copy_from_slice(own),
            (Self::Items(items), _) => {
                let item = ty.item().expect("only an array has items and a size");
                for (each, place) in items.iter().zip(bytes.chunks_mut(item.size())) {
                    each.pack(item, place, bind)?;
                }
            }
            (Self::Variant(variant, fields), _) => {
                if let Some((named, tag)) = ty.named().and_then(|own| Some((own, own.tag?.size())))
                {
                    let discriminant = named.variants[*variant].discriminant.to_le_bytes();
                    bytes[..tag].copy_from_slice(&discriminant[..tag]);
                } else if let Type::Option(_) = ty {
                    bytes[0] = *variant as u8;
                }
                let places =
                    ty.fields(*variant).into_iter().zip(ty.layout().offsets.remove(*variant));
                for (field, (ty, offset)) in fields.iter().zip(places) {
                    field.pack(&ty, &mut bytes[offset..], bind)?;
                }
            }
        }
        Ok(())
    }

    /// The bytes of a value that refers to no array.
    pub(crate) fn packed(&self, ty: &Type) -> Result<Vec<u8>> {
        let mut bytes = vec![0; ty.size()];
        self.pack(ty, &mut bytes, &mut |_, _| unreachable!("only a launch has arrays"))?;
        Ok(bytes)
    }
}

/// The size on the host of the type of this name.
fn size_of_named(name: &str) -> Result<usize, String> {
    Ok(match Outer::of(name) {
        Outer::Element(dtype) => dtype.size(),
        Outer::Array(item, len) => size_of_named(item)? * len,
        Outer::Reference(target) => match Outer::of(target) {
            Outer::Slice(_) | Outer::Text => size_of::<&[u8]>(),
            _ => size_of::<&u8>(),
        },
        Outer::Tuple(items) if items.is_empty() => 0,
        _ => Catalogue::current().description(name, |_| false)?.size,
    })
}

/// Reads a value by its type's name. `exact` tells types of one name apart.
///
/// # Safety
/// There is a value of that type at the address.
unsafe fn read(address: *const u8, name: &str, exact: Option<TypeName>) -> Evaluated {
    let items = |first: *const u8, item: &str, len: usize| {
        let size = size_of_named(item)?;
        // SAFETY: the items of an array or a slice follow each other.
        let all = (0..len).map(|k| unsafe { read(first.add(k * size), item, None) });
        all.collect::<Result<_, _>>().map(Constant::Items)
    };
    // SAFETY: each arm reads the value as the type that its name says. Numbers and strings have no padding.
    unsafe {
        match Outer::of(name) {
            Outer::Element(dtype) => {
                Ok(Constant::Element(std::slice::from_raw_parts(address, dtype.size()).into()))
            }
            Outer::Array(item, len) => items(address, item, len),
            Outer::Reference(target) => match Outer::of(target) {
                Outer::Text => {
                    let characters = (*address.cast::<&str>()).chars().map(u32::from);
                    let units = characters.map(|unit| Constant::Element(unit.to_le_bytes().into()));
                    Ok(Constant::Items(units.collect()))
                }
                Outer::Slice(item) => {
                    let slice = *address.cast::<*const [u8]>();
                    items(slice.cast(), item, slice.len())
                }
                _ => read(*address.cast::<*const u8>(), target, None),
            },
            Outer::Tuple(items) if items.is_empty() => Ok(Constant::Variant(0, Vec::new())),
            Outer::Rng => Err("an `Rng` cannot come from the host; make it on the device".into()),
            _ => {
                let is_meant = |id| exact.is_some_and(|exact| exact.id == id);
                let description = Catalogue::current().description(name, is_meant)?;
                if exact.is_some_and(|exact| exact != description.ty) {
                    return Err(format!("`{name}` needs `#[device]` to be used on the device"));
                }
                let (variant, addresses) = (description.take_apart)(address);
                let fields = description.outline.variants[variant].fields.iter().zip(addresses);
                let values = fields.map(|(&(_, ty), address)| Constant::at(address, ty));
                Ok(Constant::Variant(variant, values.collect::<Result<_, _>>()?))
            }
        }
    }
}
