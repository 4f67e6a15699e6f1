//! The `s![]` macro and what it selects.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use ndarray::NewAxis;

use super::{Layout, Position, Tuple, check_shape};
use crate::error::{Result, bail};

/// Selects part of an array, with ndarray's syntax.
///
/// | Item | Selects | NumPy |
/// |---|---|---|
/// | `2`, `-1` | one position, and drops the axis | `2`, `-1` |
/// | `..`, `1..-1`, `2..`, `..=4` | a range, clamped to the axis | `:`, `1:-1`, `2:`, `:5` |
/// | `1..;2` | every second element of a range | `1::2` |
/// | `..;-1` | the whole axis, backwards | `::-1` |
/// | `NewAxis`, `None` | a new axis of length 1 | `None` |
///
/// Positions may be of any [integer type](crate::traits::Position), and a minus sign works on a
/// `usize` too, as in `k..-k`. As in NumPy, `-0` is the start of the axis.
///
/// Trailing axes may be left out. A negative step goes only with `..`, because ndarray and NumPy
/// disagree on what it means beside a bound: slice first, then reverse.
///
/// ```
/// use cupric::{self as cp, prelude::*};
///
/// let a = cp::arange(0, 12, 1).reshape([3, 4]).eval()?;
/// let border: usize = 1;
/// assert_eq!(a.slice(s![-1, border..-border]).to_vec()?, [9, 10]);
/// assert_eq!(a.slice(s![..;-2, NewAxis, 0]).to_vec()?, [8, 0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[macro_export]
macro_rules! s {
    () => {
        [$crate::SliceItem::from(..); 0]
    };
    ($($items:tt)+) => {{
        #[allow(clippy::reversed_empty_ranges)]
        let items = $crate::__private::slice_items!($crate $($items)+);
        items
    }};
}

/// What to select along one axis. [`s!`] builds an array of these; where the rank is known only
/// at run time, collect them in a `Vec`.
///
/// ```
/// use cupric::{self as cp, SliceItem};
///
/// let cube = cp::zeros::<f32>([4, 4, 4]).eval()?;
/// let interior = vec![SliceItem::from(1..3); cube.ndim()];
/// assert_eq!(cube.slice(interior).shape()?, [2, 2, 2]);
/// assert_eq!(cube.slice([SliceItem::stepped(.., 2)]).shape()?, [2, 4, 4]);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SliceItem(Item);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Item {
    Position(i128),
    Range { bounds: Bounds, step: i128 },
    NewAxis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    start: Option<i128>,
    end: Option<i128>,
}

/// A range of [`Position`]s, or `..`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range of integers, so it takes no step"
)]
pub trait SliceRange {
    #[doc(hidden)]
    fn bounds(self) -> Bounds;
}

impl SliceItem {
    /// Every `step`th element of a range, as `s![range;step]` selects. See [`SliceItem`] for an
    /// example.
    pub fn stepped(range: impl SliceRange, step: impl Position) -> Self {
        Self(Item::Range { bounds: range.bounds(), step: step.widen() })
    }

    pub(crate) fn position(self) -> Option<i128> {
        if let Item::Position(position) = self.0 { Some(position) } else { None }
    }

    pub(crate) fn is_new_axis(self) -> bool {
        self.0 == Item::NewAxis
    }
}

/// The conversion that `s!` applies to each item. It is `Into<SliceItem>` with a better error
/// message.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an item of `s![]`",
    note = "write an integer, a range, or `NewAxis` for NumPy's `None`",
    note = "index by an array or a list with `take` or `at`, and by a mask with `extract`"
)]
pub trait Selects: Sized {
    fn item(self) -> SliceItem;
}

#[diagnostic::do_not_recommend]
impl<I: Into<SliceItem>> Selects for I {
    fn item(self) -> SliceItem {
        self.into()
    }
}

impl From<NewAxis> for SliceItem {
    fn from(_: NewAxis) -> Self {
        Self(Item::NewAxis)
    }
}

impl<P: Position> From<P> for SliceItem {
    fn from(position: P) -> Self {
        Self(Item::Position(position.widen()))
    }
}

macro_rules! ranges {
    ($($type:ident $(<$position:ident>)? |$range:pat_param| $start:expr, $end:expr;)*) => {$(
        impl $(<$position: Position>)? SliceRange for $type $(<$position>)? {
            fn bounds(self) -> Bounds {
                let $range = self;
                Bounds { start: $start, end: $end }
            }
        }
        impl $(<$position: Position>)? From<$type $(<$position>)?> for SliceItem {
            fn from(range: $type $(<$position>)?) -> Self {
                Self::stepped(range, 1)
            }
        }
    )*};
}

ranges! {
    RangeFull |_| None, None;
    Range<P> |range| Some(range.start.widen()), Some(range.end.widen());
    RangeFrom<P> |range| Some(range.start.widen()), None;
    RangeTo<P> |range| None, Some(range.end.widen());
    RangeInclusive<P> |range| Some(range.start().widen()), end_after(range.end().widen());
    RangeToInclusive<P> |range| None, end_after(range.end.widen());
}

/// The exclusive end of a range whose inclusive end is `last`. After `-1` comes the end of the
/// axis, and not position 0.
fn end_after(last: i128) -> Option<i128> {
    (last != -1).then_some(last + 1)
}

impl Bounds {
    /// The first position and the number of positions that this selects from an axis.
    #[inline]
    fn select(self, extent: usize, step: i128) -> Result<(usize, usize)> {
        if let (None, None, 1) = (self.start, self.end, step) {
            return Ok((0, extent));
        }
        if step == 0 {
            bail!(Index, "a slice's step cannot be 0");
        }
        if step < 0 && (self.start.is_some() || self.end.is_some()) {
            let [start, end] = [self.start, self.end].map(|b| b.map(|b| b.to_string()));
            let range = format!("{}..{}", start.unwrap_or_default(), end.unwrap_or_default());
            bail!(
                Index,
                "`{range};{step}` has a negative step beside a bound, which ndarray and NumPy read \
                 differently; slice and then reverse: `.slice(s![{range}]).slice(s![..;{step}])`"
            );
        }
        let extent = extent as i128;
        let clamp = |bound: i128| (if bound < 0 { bound + extent } else { bound }).clamp(0, extent);
        let start = self.start.map_or(0, clamp);
        let end = self.end.map_or(extent, clamp);
        let len = match ((end - start).max(0) as usize, step) {
            (span, 1) => span,
            (span, _) => span.div_ceil(usize::try_from(step.abs()).unwrap_or(usize::MAX)),
        };
        let first = match len {
            0 => 0,
            _ if step < 0 => end - 1,
            _ => start,
        };
        Ok((first as usize, len))
    }
}

impl Layout {
    /// The part of this layout that the items of an `s![]` select.
    pub fn sliced(&self, items: &[SliceItem]) -> Result<Self> {
        let rank = self.shape.len();
        let whole = Tuple(&self.shape);
        // The axes that remain are moved to the front, and the new ones are added afterwards.
        let mut layout = self.clone();
        let Self { shape, strides, offset } = &mut layout;
        let (extents, steps) = (&mut shape[..], &mut strides[..rank]);
        let mut axis = 0;
        let mut remaining = 0;
        for item in items {
            match item.0 {
                Item::NewAxis => continue,
                _ if axis == rank => {
                    let indexed = items.iter().filter(|item| item.0 != Item::NewAxis).count();
                    bail!(
                        Index,
                        "too many indices: {indexed} for shape {whole}, which has {rank} axes"
                    );
                }
                Item::Position(position) => {
                    let extent = extents[axis] as i128;
                    if !(-extent..extent).contains(&position) {
                        bail!(
                            Index,
                            "index {position} is out of range for axis {axis} of shape {whole}"
                        );
                    }
                    *offset +=
                        (position + if position < 0 { extent } else { 0 }) as isize * steps[axis];
                }
                Item::Range { bounds, step } => {
                    let (first, len) = bounds.select(extents[axis], step)?;
                    // A step past the end of the axis is never taken, and might overflow.
                    let step = if len > 1 { step as isize } else { 1 };
                    *offset += first as isize * steps[axis];
                    extents[remaining] = len;
                    steps[remaining] = step * steps[axis];
                    remaining += 1;
                }
            }
            axis += 1;
        }
        for untouched in axis..rank {
            extents[remaining] = extents[untouched];
            steps[remaining] = steps[untouched];
            remaining += 1;
        }
        shape.truncate(remaining);
        strides.truncate(remaining);
        if axis < items.len() {
            layout.add_new_axes(items)?;
        }
        Ok(layout)
    }

    /// Adds an axis for each `NewAxis`, to a layout that the other items have selected.
    fn add_new_axes(&mut self, items: &[SliceItem]) -> Result<()> {
        let axes = items.iter().filter(|item| !matches!(item.0, Item::Position(_)));
        for (axis, _) in axes.enumerate().filter(|(_, item)| item.0 == Item::NewAxis) {
            self.shape.insert(axis, 1);
            self.strides.insert(axis, 0);
        }
        check_shape(&self.shape).map(drop)
    }
}
