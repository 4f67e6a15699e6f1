//! The types that the host can hand to device code, and how a struct or an enum describes itself.

use std::any::{TypeId, type_name};
use std::cmp::{Ordering, Reverse};
use std::marker::PhantomData;
use std::ops::Range;

use num_complex::Complex;

use super::{Bytes, DType, Storable, Stored, Str};
use crate::registry::{List, Member, enrol};

/// A type that the host can hand to a `#[vectorize]` or `#[kernel]` function, as an argument or a
/// type parameter: a [`Storable`] type, a `#[device]` struct or enum, or a tuple,
/// array, slice, `Option`, `Result` or reference of such.
///
/// # Safety
/// Only cupric and its macros may implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used on the device",
    note = "use numbers, tuples, arrays, slices, `Option`, `Str`, `Bytes`, or a struct or enum with `#[device]`",
    note = "for a `char` use a `u32`, and for a `Vec` a fixed array"
)]
pub unsafe trait DeviceValue {
    /// What a launch takes for a parameter of this type.
    #[doc(hidden)]
    type Argument<'a>: ?Sized;

    /// Adds the description of each struct, enum and tuple within the type.
    #[doc(hidden)]
    fn describe_all(_found: &mut Vec<Description>) {}
}

/// The identity and the name of a type, which any type has, even in generic code with no bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct TypeName {
    pub(crate) id: TypeId,
    pub(crate) name: &'static str,
}

#[doc(hidden)]
impl TypeName {
    pub fn of<T: ?Sized>() -> Self {
        Self { id: typeid::of::<T>(), name: type_name::<T>() }
    }
}

/// A struct, an enum or a tuple that can list its fields. It asks nothing of their types.
///
/// # Safety
/// The outline is the type's own, and `take_apart` follows it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used on the device",
    note = "put `#[cupric::device]` on its declaration"
)]
#[doc(hidden)]
pub unsafe trait Described: Sized {
    fn outline() -> Outline;

    /// The number of the value's variant, and the address of each of its fields.
    fn take_apart(&self) -> (usize, Vec<*const u8>);
}

#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Outline {
    /// A struct has one.
    pub variants: Vec<VariantOutline>,
    /// The type of an enum's discriminant.
    pub tag: Option<DType>,
    pub repr: Repr,
    pub derives: Derives,
    /// Tests the type's `clone`, where no `derive` of it could be seen.
    pub clones_by_copying: Option<fn() -> bool>,
}

#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct VariantOutline {
    pub name: &'static str,
    pub discriminant: i128,
    pub fields: Vec<(&'static str, TypeName)>,
}

/// How the host lays a type out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Repr {
    #[default]
    Unspecified,
    /// A struct as in C, or an enum's tag and then a union of its variants.
    C,
    /// An enum with `repr(u8)` or the like: each variant is a C struct that starts with the tag.
    Integer,
}

/// The standard traits that are known to work field by field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Derives {
    pub clone: bool,
    pub default: bool,
    pub partial_eq: bool,
    pub partial_ord: bool,
    pub ord: bool,
    /// Whether the type has no `min`, `max` or `clamp` of its own to hide those of `Ord`.
    pub extremes: bool,
}

/// All that is known of a [`Described`] type.
#[derive(Clone, Debug)]
pub struct Description {
    pub(crate) ty: TypeName,
    pub(crate) size: usize,
    pub(crate) needs_drop: bool,
    pub(crate) outline: Outline,
    pub(crate) take_apart: unsafe fn(*const u8) -> (usize, Vec<*const u8>),
}

/// The described types that the program mentions to the device.
pub(crate) static DESCRIBED: List<fn() -> Description> = List::new();

/// Describes a type, and has it listed in `DESCRIBED`.
pub fn describe<T: Described>() -> Description {
    struct Listed<T>(PhantomData<T>);
    impl<T: Described> Member for Listed<T> {
        fn join() {
            DESCRIBED.push(describe::<T>);
        }
    }
    enrol::<Listed<T>>();
    Description {
        ty: TypeName::of::<T>(),
        size: size_of::<T>(),
        needs_drop: std::mem::needs_drop::<T>(),
        outline: T::outline(),
        // SAFETY: whoever calls it gives the address of a `T`.
        take_apart: |value| unsafe { &*value.cast::<T>() }.take_apart(),
    }
}

/// Adds a type's description to a list, and says whether it is new there.
pub fn describe_once<T: Described>(found: &mut Vec<Description>) -> bool {
    let is_new = found.iter().all(|known| known.ty != TypeName::of::<T>());
    found.extend(is_new.then(describe::<T>));
    is_new
}

/// The element type for an enum's tag, which is an integer.
pub fn tag_type<T: Storable>() -> DType {
    match T::STORED {
        Stored::Element(dtype) => dtype,
        Stored::Array(..) => unreachable!("a tag is an integer"),
    }
}

/// Whether a function item is a method of `Ord`.
pub fn is_of_ord<F>(_: F) -> bool {
    type_name::<F>().contains(" as core::cmp::Ord>::")
}

/// The address of a field, for [`Described::take_apart`].
pub fn address_of<T>(field: &T) -> *const u8 {
    std::ptr::from_ref(field).cast()
}

macro_rules! values {
    ($([$($generics:tt)*] $type:ty $(=> $($part:ty),*)?;)*) => {$(
        // SAFETY: the translator knows each of these by its name.
        unsafe impl<$($generics)*> DeviceValue for $type {
            type Argument<'a> = Self;

            $(fn describe_all(found: &mut Vec<Description>) {
                $(<$part>::describe_all(found);)*
            })?
        }
    )*};
}

macro_rules! reals {
    ($($type:ty),*) => { values! { $([] $type;)* } };
}
reals!(bool, i8, u8, i16, u16, i32, u32, i64, u64, isize, usize, half::f16, half::bf16, f32, f64);

values! {
    [] str;
    [] ();
    [T: ?Sized] PhantomData<T>;
    [const N: usize] Str<N>;
    [const N: usize] Bytes<N>;
    [T: DeviceValue, const N: usize] [T; N] => T;
    [T: DeviceValue] [T] => T;
    [T: DeviceValue + ?Sized] &T => T;
    [T: DeviceValue + ?Sized] &mut T => T;
}

/// Each row has a type's parameters, and a pattern for each variant with its fields' types.
macro_rules! described {
    ($([$($part:ident)*] $type:ty { $($pattern:pat => $name:literal $($field:ident: $of:ty),*;)* })*) => {$(
        // SAFETY: the row lists the type's variants and fields.
        unsafe impl<$($part),*> Described for $type {
            fn outline() -> Outline {
                let variants = vec![$(VariantOutline {
                    name: $name,
                    discriminant: 0,
                    fields: vec![$((stringify!($field), TypeName::of::<$of>())),*],
                }),*];
                let derives = Derives { clone: true, partial_eq: true, ..Derives::default() };
                Outline { variants, derives, ..Outline::default() }
            }

            #[allow(irrefutable_let_patterns, reason = "a struct has one variant")]
            fn take_apart(&self) -> (usize, Vec<*const u8>) {
                let each = [$(
                    if let $pattern = self { Some(vec![$(address_of($field)),*]) } else { None }
                ),*];
                (0..).zip(each).find_map(|(k, fields)| Some((k, fields?))).expect("one matches")
            }
        }

        // SAFETY: the type is described.
        unsafe impl<$($part: DeviceValue),*> DeviceValue for $type {
            type Argument<'a> = Self;

            fn describe_all(found: &mut Vec<Description>) {
                found.push(describe::<Self>());
                $($part::describe_all(found);)*
            }
        }
    )*};
}

// `Complex<T>` is a device value for any `T`, so that generic code can use it. Only with `f32` and
// `f64` does it have arithmetic.
described! {
    [T] Complex<T> { Complex { re, im } => "Complex" re: T, im: T; }
    [T] Range<T> { Range { start, end } => "Range" start: T, end: T; }
    [T] Reverse<T> { Reverse(item) => "Reverse" item: T; }
    [T] Option<T> { None => "None"; Some(value) => "Some" value: T; }
    [T E] Result<T, E> { Ok(value) => "Ok" value: T; Err(error) => "Err" error: E; }
    [] Ordering {
        Ordering::Less => "Less";
        Ordering::Equal => "Equal";
        Ordering::Greater => "Greater";
    }
}

macro_rules! tuple {
    ($($item:ident)*) => {
        described! { [$($item)*] ($($item,)*) { ($($item,)*) => "" $($item: $item),*; } }
    };
}
super::for_tuples!(tuple: A B C D E F G H I J K L);
