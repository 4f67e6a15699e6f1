//! The items between a pair of brackets, and the elements that they read.

use std::ops::{Range, RangeFrom, RangeInclusive};

use smallvec::SmallVec;

use crate::array::{Array, Expr};
use crate::dtype::{DType, Element, Integer};
use crate::error::{CallSite, Result, bail};
use crate::graph::NodeRef;
use crate::layout::{Layout, Position, SliceItem, Tuple};
use crate::routines::index::selection::{IndexList, index_node};

type Items = SmallVec<[SliceItem; 4]>;

#[derive(Default)]
pub struct Subscripts {
    /// An array has `..` here.
    items: Items,
    /// For each `...`, how many items come before it.
    ellipses: SmallVec<[usize; 1]>,
    /// Each array of indices or mask, with the number of its item.
    arrays: Vec<(usize, Result<NodeRef>)>,
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot stand between an array's brackets",
    note = "write an integer, a range, `None`, `...`, or a mask, an array or a list of integers"
)]
pub trait Subscript {
    fn add_to(self, all: &mut Subscripts);
}

/// The element types of the arrays that can be subscripts.
pub trait Selects: Element {}

impl<T: Integer> Selects for T {}

impl Selects for bool {}

macro_rules! subscripts {
    ($([$($generics:tt)*] $type:ty => |$this:ident, $all:ident| $add:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Subscript for $type {
            fn add_to(self, $all: &mut Subscripts) {
                let $this = self;
                $add
            }
        }
    )*};
}

subscripts! {
    [I: Into<SliceItem>] I => |item, all| all.items.push(item.into());
    [P: Position] &Range<P> => |range, all| range.clone().add_to(all);
    [P: Position] &RangeFrom<P> => |range, all| range.clone().add_to(all);
    [P: Position] &RangeInclusive<P> => |range, all| range.clone().add_to(all);
    [const N: usize] [SliceItem; N] => |items, all| all.items.extend(items);
    [] &Vec<SliceItem> => |items, all| all.items.extend_from_slice(items);
    [T: Selects] Expr<T> => |array, all| all.push_array(array.node);
    [T: Selects] Array<T> => |array, all| all.push_array(Ok(array.node));
    [T: Selects] &Array<T> => |array, all| all.push_array(Ok(array.node.clone()));
    [P: Position, const N: usize] [P; N] => |list, all| all.push_array(index_node(list));
    [P: Position] &[P] => |list, all| all.push_array(index_node(list));
    [P: Position] &Vec<P> => |list, all| all.push_array(index_node(list));
}

/// The part of a selection that its arrays make, within the slice that its other items make.
pub(super) enum Arrays {
    None,
    /// One mask, over the slice's first axes.
    Mask(NodeRef),
    Indices(IndexList),
}

/// The number of axes that an array of indices or a mask stands for.
fn axes_of(array: &NodeRef) -> usize {
    if array.dtype == DType::Bool { array.shape().len() } else { 1 }
}

impl Subscripts {
    pub fn push(&mut self, item: impl Subscript) {
        item.add_to(self);
    }

    pub fn push_ellipsis(&mut self) {
        self.ellipses.push(self.items.len());
    }

    fn push_array(&mut self, array: Result<NodeRef>) {
        self.arrays.push((self.items.len(), array));
        self.items.push((..).into());
    }

    fn are_plain(&self) -> bool {
        self.arrays.is_empty() && self.ellipses.is_empty()
    }

    /// Whether a `...` stands between two arrays or integers.
    fn is_split_by_ellipsis(&self) -> bool {
        let is_index = |k: usize| {
            self.items[k].position().is_some() || self.arrays.iter().any(|(own, _)| *own == k)
        };
        let is_inside = |k: &&usize| (1..self.items.len()).contains(k);
        self.ellipses.iter().filter(is_inside).any(|&k| is_index(k - 1) && is_index(k))
    }

    /// The items with `..` for each axis of a `...` or a mask, and the arrays by their first items.
    fn spelled_out(self, shape: &[usize]) -> Result<(Items, Vec<(usize, NodeRef)>)> {
        let Self { items: given, ellipses, arrays } = self;
        if ellipses.len() > 1 {
            bail!(Index, "brackets can have one `...`, and these have {}", ellipses.len());
        }
        let mut widths = vec![1; given.len()];
        for (k, array) in &arrays {
            widths[*k] = axes_of(array.as_ref().map_err(Clone::clone)?);
        }
        if widths.contains(&0) {
            bail!(Index, "a mask needs an axis; for a single condition, use `where_`");
        }
        let new_axes = given.iter().filter(|item| item.is_new_axis()).count();
        let spare = shape.len().saturating_sub(widths.iter().sum::<usize>() - new_axes);
        let (mut items, mut placed, mut arrays) =
            (Items::new(), Vec::new(), arrays.into_iter().peekable());
        for (k, item) in given.into_iter().enumerate() {
            if ellipses.contains(&k) {
                items.extend(std::iter::repeat_n((..).into(), spare));
            }
            if let Some((_, array)) = arrays.next_if(|(own, _)| *own == k) {
                placed.push((items.len(), array?));
            }
            items.extend(std::iter::repeat_n(item, widths[k]));
        }
        Ok((items, placed))
    }

    /// The slice to take first, and what the arrays then select from that.
    pub(super) fn resolve(self, shape: &[usize]) -> Result<(Items, Arrays)> {
        if self.are_plain() {
            return Ok((self.items, Arrays::None));
        }
        let is_split = self.is_split_by_ellipsis();
        let (mut items, mut arrays) = self.spelled_out(shape)?;
        let has_position = items.iter().any(|item| item.position().is_some());
        match &arrays[..] {
            [] => return Ok((items, Arrays::None)),
            [(0, only)] if only.dtype == DType::Bool && !has_position => {
                return Ok((items, Arrays::Mask(arrays.remove(0).1)));
            }
            _ => Layout::contiguous(shape).sliced(&items)?,
        };
        // Beside an array, NumPy takes an integer for one too, which can move the result's axes.
        let mut list = vec![None; items.len()];
        for (item, indices) in items.iter_mut().zip(&mut list) {
            if let Some(position) = item.position() {
                (*item, *indices) = ((..).into(), Some(index_node(position as i64)?));
            }
        }
        let sliced = Layout::contiguous(shape).sliced(&items)?.shape;
        for (axis, array) in arrays {
            if array.dtype != DType::Bool {
                list[axis] = Some(array);
                continue;
            }
            if !sliced[axis..].starts_with(array.shape()) {
                let (mask, shape) = (Tuple(array.shape()), Tuple(&sliced));
                bail!(Shape, "a mask of shape {mask} does not match {shape} from axis {axis}");
            }
            for (k, indices) in Expr::<bool>::new(Ok(array)).nonzero()?.into_iter().enumerate() {
                list[axis + k] = Some(indices.node);
            }
        }
        if is_split {
            // Even a `...` of no axes parts the indices, whose axes then go first. An index into a new
            // first axis has that effect.
            items.insert(0, crate::NewAxis.into());
            list.insert(0, Some(index_node(0i64)?));
        }
        Ok((items, Arrays::Indices(IndexList(list))))
    }
}

impl Arrays {
    #[track_caller]
    pub(super) fn read<T: Element>(&self, slice: Expr<T>) -> Expr<T> {
        match self {
            Self::None => slice,
            Self::Mask(mask) => {
                let selected = slice.extract(Expr::<bool>::new(Ok(mask.clone())));
                Expr::new(selected.map(|array| array.node))
            }
            Self::Indices(list) => slice.at(list.clone()),
        }
    }
}

/// What brackets can follow.
#[diagnostic::on_unimplemented(
    message = "within `ix!`, brackets index a cupric array, and `{Self}` is not one",
    note = "put ordinary Rust in braces, as in `{{list[k]}}`; after a `Result`, add `?`"
)]
pub trait Indexed {
    type Element: Element;

    fn expression(self) -> Expr<Self::Element>;
}

macro_rules! indexed {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Element> Indexed for $type {
            type Element = T;

            fn expression(self) -> Expr<T> {
                crate::array::IntoExpr::into_expr(self)
            }
        }
    )*};
}
indexed!(Array<T>, &Array<T>, Expr<T>, &Expr<T>);

/// An array before its brackets. Those are a method, whose name has their place in the user's source.
pub struct Subscripted<T: Element>(Expr<T>);

pub fn indexed<A: Indexed>(array: A) -> Subscripted<A::Element> {
    Subscripted(array.expression())
}

impl<T: Element> Subscripted<T> {
    #[track_caller]
    pub fn cupric_select(self, subscripts: Subscripts) -> Expr<T> {
        let Self(array) = self;
        if subscripts.are_plain() {
            return array.slice(subscripts.items);
        }
        match CallSite::here("ix!").run(|| subscripts.resolve(array.shape()?)) {
            Ok((items, arrays)) => arrays.read(array.slice(items)),
            Err(error) => Expr::new(Err(error)),
        }
    }
}
