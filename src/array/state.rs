//! The state of a [`Graph`](super::Graph), and how it turns into a flat list of nodes and back.

use super::Array;
use crate::dtype::{Element, for_tuples};
use crate::error::{Result, bail};
use crate::graph::NodeRef;

/// What a [`Graph`](super::Graph) carries from step to step: an [`Array`], a
/// [`Generator`](crate::random::Generator), or a tuple, array or `Vec` of them, which may be nested. A struct
/// of them becomes one with [`derive(GraphState)`](derive@crate::GraphState).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the state of a graph",
    note = "use an `Array` or a `Generator`, or a tuple, array or `Vec` of them; evaluate expressions first",
    note = "a struct of those needs `#[derive(Clone, cupric::GraphState)]`"
)]
pub trait GraphState: Clone + Visit {}

/// Who is given a state.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holder {
    /// The step, while it is recorded. It cannot read anything from the device.
    Step,
    Caller,
}

/// What a state's type leaves open, but a graph's states must all share.
#[derive(Default)]
pub(crate) struct Outline {
    /// The length of each list.
    lengths: Vec<usize>,
    /// For each generator, whether `Generator::fast` made it.
    pub are_fast: Vec<bool>,
}

mod sealed {
    use super::{Holder, NodeRef, Outline, Result};

    /// The nodes of a state, in a fixed order. Other crates reach this type and the next only through
    /// the derive macro.
    #[derive(Default)]
    pub struct Parts {
        pub(crate) arrays: Vec<NodeRef>,
        pub(crate) outline: Outline,
    }

    /// The nodes that a state has yet to take, in the same order.
    pub struct Supply {
        pub(super) arrays: std::vec::IntoIter<NodeRef>,
        pub(crate) holder: Holder,
    }

    #[doc(hidden)]
    pub trait Visit {
        fn take_apart(self, parts: &mut Parts) -> Result<()>;

        fn refill(&mut self, supply: &mut Supply) -> Result<()>;
    }
}
pub use sealed::{Parts, Supply, Visit};

impl Supply {
    pub(crate) fn next_array(&mut self) -> NodeRef {
        self.arrays.next().expect("the count was checked")
    }
}

impl<T: Element> GraphState for Array<T> {}
impl<T: Element> Visit for Array<T> {
    fn take_apart(self, parts: &mut Parts) -> Result<()> {
        parts.arrays.push(self.node);
        Ok(())
    }

    fn refill(&mut self, supply: &mut Supply) -> Result<()> {
        *self = Self::new(supply.next_array());
        Ok(())
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<S: GraphState, $($generics)*> GraphState for $type {}
        impl<S: GraphState, $($generics)*> Visit for $type {
            fn take_apart(self, parts: &mut Parts) -> Result<()> {
                parts.outline.lengths.push(self.len());
                self.into_iter().try_for_each(|item| item.take_apart(parts))
            }

            fn refill(&mut self, supply: &mut Supply) -> Result<()> {
                self.iter_mut().try_for_each(|item| item.refill(supply))
            }
        }
    )*};
}

lists! {
    [] Vec<S>;
    [const N: usize] [S; N];
}

macro_rules! tuple {
    ($($item:ident)*) => {
        impl<$($item: GraphState),*> GraphState for ($($item,)*) {}
        impl<$($item: GraphState),*> Visit for ($($item,)*) {
            fn take_apart(self, parts: &mut Parts) -> Result<()> {
                let ($($item,)*) = self;
                $($item.take_apart(parts)?;)*
                Ok(())
            }

            fn refill(&mut self, supply: &mut Supply) -> Result<()> {
                let ($($item,)*) = self;
                $($item.refill(supply)?;)*
                Ok(())
            }
        }
    };
}
for_tuples!(tuple: A B C D E F G H I J K L);

/// A state's arrays as a flat list, and its outline. Two states of one type whose outlines agree have
/// their arrays in the same places.
pub(super) fn flatten(state: impl GraphState) -> Result<(Vec<NodeRef>, Outline)> {
    let mut parts = Parts::default();
    state.take_apart(&mut parts)?;
    Ok((parts.arrays, parts.outline))
}

/// A state's arrays as a flat list, or an error if its outline has changed.
pub(super) fn arrays_of(state: impl GraphState, first: &Outline) -> Result<Vec<NodeRef>> {
    let (arrays, outline) = flatten(state)?;
    let mut pairs = (1..).zip(outline.lengths.iter().zip(&first.lengths));
    if let Some((number, (now, first))) = pairs.find(|(_, (now, first))| now != first) {
        bail!(Shape, "list {number} of the state has {now} items, and had {first} at first");
    }
    let mut pairs = (1..).zip(outline.are_fast.iter().zip(&first.are_fast));
    if let Some((number, (&is_fast, _))) = pairs.find(|(_, (now, first))| now != first) {
        let [now, first] = if is_fast { ["fast", "new"] } else { ["new", "fast"] };
        bail!(
            Value,
            "generator {number} of the state is from `Generator::{now}`, and was from \
             `Generator::{first}` at first"
        );
    }
    Ok(arrays)
}

/// The inverse of [`flatten`]: a state that is nested as `structure` is, and holds these arrays.
pub(super) fn with_arrays<S: GraphState>(
    structure: &S,
    arrays: Vec<NodeRef>,
    holder: Holder,
) -> Result<S> {
    let mut state = structure.clone();
    state.refill(&mut Supply { arrays: arrays.into_iter(), holder })?;
    Ok(state)
}
