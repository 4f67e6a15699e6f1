//! The left side of an assignment in `ix!`.

use super::subscripts::{Arrays, Subscripts};
use crate::array::{Array, Expr, IntoExpr, Operand, ViewMut};
use crate::dtype::{Element, Fits};
use crate::error::{CallSite, Result, bail};
use crate::layout::Layout;

/// A slice of an array, and what any arrays in the last brackets select from it.
pub struct Target<'a, T: Element> {
    view: ViewMut<'a, T>,
    arrays: Arrays,
}

#[diagnostic::on_unimplemented(
    message = "within `ix!`, only an `Array` or a `ViewMut` can be written, and this is `{Self}`",
    label = "this cannot be written",
    note = "for an `Expr`, call `.eval()?` first; for anything else, assign outside `ix!`"
)]
pub trait Writable {
    type Element: Element;

    fn target(&mut self) -> Target<'_, Self::Element>;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Writable for Array<T> {
    type Element = T;

    fn target(&mut self) -> Target<'_, T> {
        Target { view: self.view_all(), arrays: Arrays::None }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element> Writable for ViewMut<'_, T> {
    type Element = T;

    fn target(&mut self) -> Target<'_, T> {
        let view = ViewMut { array: self.array, slice: self.slice.clone() };
        Target { view, arrays: Arrays::None }
    }
}

/// Borrows a place mutably. As a method, it reborrows a `&mut` that is not in a `mut` variable.
pub trait Reborrow {
    fn cupric_mut(&mut self) -> &mut Self {
        self
    }
}

impl<T> Reborrow for T {}

/// `array = value`.
#[track_caller]
pub fn replace<T: Element>(array: &mut Array<T>, value: impl IntoExpr<Element = T>) -> Result<()> {
    value.into_expr().eval().map(|value| *array = value)
}

impl<T: Element> Target<'_, T> {
    #[track_caller]
    pub fn select(mut self, subscripts: Subscripts) -> Self {
        let narrowed = CallSite::here("ix!").run(|| {
            let slice = self.view.slice.as_ref().map_err(Clone::clone)?;
            if !matches!(self.arrays, Arrays::None) {
                bail!(Index, "a mask or an array of indices gives a copy, so a write cannot have brackets after it");
            }
            let (items, arrays) = subscripts.resolve(&slice.shape)?;
            self.arrays = arrays;
            slice.sliced(&items)
        });
        self.view.slice = narrowed;
        self
    }

    #[track_caller]
    pub fn read(&self) -> Expr<T> {
        self.arrays.read(Expr::from(&self.view))
    }

    #[track_caller]
    pub fn write(self, value: impl Operand<T, Out: Fits<T>>) -> Result<()> {
        let Self { mut view, arrays } = self;
        let is_whole = |slice: &Layout| *slice == Layout::contiguous(view.array.shape());
        let mut part = match arrays {
            Arrays::None => return view.assign(value),
            _ if view.slice.as_ref().is_ok_and(is_whole) => None,
            // A scatter needs a whole array, so it goes to a copy of the slice.
            _ => Some(Expr::from(&view).copy().eval()?),
        };
        let array = part.as_mut().unwrap_or(view.array);
        match arrays {
            Arrays::Mask(mask) => array.place(Expr::<bool>::new(Ok(mask)), value)?,
            Arrays::Indices(list) => array.put_at(list, value)?,
            Arrays::None => unreachable!("that has returned"),
        }
        part.map_or(Ok(()), |part| view.write("assign", part.erase()))
    }
}
