//! Operations that compute each element from a window of an array, in a kernel that cupric writes.

use std::cell::Cell;
use std::sync::Arc;

use num_complex::Complex;

use crate::array::{Evaluate, Expr, all_nodes};
use crate::codegen::{check_function_name, check_source};
use crate::dtype::{DType, Kind, Number, Scalar, Value};
use crate::error::{CallSite, Result, bail};
use crate::graph::{self, WindowNode};
use crate::ir::{self, Boundary, Halo, HaloAxis, WindowBody};
use crate::kernel::rust::ufunc::slice_function;
use crate::layout::{Tuple, check_shape};

/// The most elements in a window's box.
const MAX_BOX: usize = 1 << 24;
/// The most elements of a footprint with gaps, each of which is written into the kernel's source.
const MAX_FOOTPRINT: usize = 1 << 16;
/// The most bytes of a window that a thread copies for a Rust function.
const MAX_COPIED_BYTES: usize = 16 << 10;
/// The furthest that a window may start from its output.
const MAX_START: usize = 1 << 48;

/// Which elements of an array each element of a result is computed from: a box of them, or a part of
/// that box, which moves with the result's index.
///
/// See [the manual](crate::manual::extending) for an example.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Window {
    lens: Vec<usize>,
    starts: Vec<isize>,
    boundaries: Vec<Boundary>,
    fill: Complex<f64>,
    footprint: Option<Vec<bool>>,
    shape: Option<Vec<usize>>,
}

impl Window {
    /// A box with these lengths, one for each of the array's axes. Its element `len / 2` lies at the
    /// result's own index, and the array is [reflected](Boundary::Reflect) at its ends.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    pub fn new(lens: &[usize]) -> Self {
        Self {
            lens: lens.into(),
            starts: lens.iter().map(|len| -((len / 2) as isize)).collect(),
            boundaries: vec![Boundary::Reflect; lens.len()],
            fill: Complex::ZERO,
            footprint: None,
            shape: None,
        }
    }

    /// Sets where the box starts along each axis, counted from the result's own index.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    pub fn starts(self, starts: &[isize]) -> Self {
        Self { starts: starts.into(), ..self }
    }

    /// Sets how the array goes on past the ends of each axis.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    pub fn boundaries(self, boundaries: &[Boundary]) -> Self {
        Self { boundaries: boundaries.into(), ..self }
    }

    /// Sets the value beyond a [constant](Boundary::Constant) boundary, which is 0 by default. It is
    /// converted to the array's type as [`cast`](crate::cast) would.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    pub fn fill(self, value: impl Into<Complex<f64>>) -> Self {
        Self { fill: value.into(), ..self }
    }

    /// Says which of the box's elements, in row-major order, belong to the window.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    pub fn footprint(self, is_member: &[bool]) -> Self {
        Self { footprint: Some(is_member.into()), ..self }
    }

    /// Sets the result's shape, which is the array's by default.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    pub fn result_shape(self, shape: &[usize]) -> Self {
        Self { shape: Some(shape.into()), ..self }
    }

    /// Checks the window against an array, and gives the number of elements in its box.
    fn check(&self, array: &[usize], result: &[usize]) -> Result<usize> {
        let (lens, array_shape) = (Tuple(&self.lens), Tuple(array));
        let lists = [
            ("lengths", self.lens.len()),
            ("starts", self.starts.len()),
            ("boundaries", self.boundaries.len()),
            ("lengths for its result", result.len()),
        ];
        if let Some((what, count)) = lists.into_iter().find(|&(_, count)| count != array.len()) {
            bail!(Shape, "the window has {count} {what}, and the array has shape {array_shape}");
        }
        let len = self.lens.iter().copied().fold(1, usize::saturating_mul);
        if !(1..=MAX_BOX).contains(&len) {
            bail!(Value, "a window must have from 1 to {MAX_BOX} elements, and has shape {lens}");
        }
        if let Some(start) = self.starts.iter().find(|start| start.unsigned_abs() > MAX_START) {
            bail!(Value, "a window starts at {start}, and the limit is {MAX_START} either way");
        }
        if array.contains(&0) && !result.contains(&0) {
            bail!(Shape, "an empty array, of shape {array_shape}, has no windows");
        }
        Ok(len)
    }

    /// The places of the footprint's elements, unless it is the whole box of `len`.
    fn places(&self, len: usize) -> Result<Option<Vec<u32>>> {
        let Some(footprint) = &self.footprint else { return Ok(None) };
        if footprint.len() != len {
            let (given, lens) = (footprint.len(), Tuple(&self.lens));
            bail!(Shape, "the footprint has {given} elements, and the window has shape {lens}");
        }
        let places: Vec<_> = (0..len as u32).filter(|&place| footprint[place as usize]).collect();
        match places.len() {
            count if count == len => Ok(None),
            1..=MAX_FOOTPRINT => Ok(Some(places)),
            count => bail!(
                Value,
                "a footprint with gaps must have from 1 to {MAX_FOOTPRINT} true elements, and has {count}"
            ),
        }
    }

    fn halo(&self, array: &[usize], dtype: DType) -> Result<Halo> {
        let axes = array.iter().enumerate().map(|(axis, &extent)| HaloAxis {
            extent,
            len: self.lens[axis],
            start: self.starts[axis],
            boundary: self.boundaries[axis],
        });
        Ok(Halo { axes: axes.collect(), fill: cast_on_host(self.fill, dtype)?, span: None })
    }
}

fn cast_on_host(number: Complex<f64>, dtype: DType) -> Result<Scalar> {
    let values = 1i128 << (8 * dtype.size().min(8));
    let value = match dtype.kind() {
        Kind::Complex => Value::Complex(number),
        Kind::Bool => Value::Bool(number != Complex::ZERO),
        Kind::Signed => Value::Integer((number.re as i128).clamp(-values / 2, values / 2 - 1)),
        Kind::Unsigned => Value::Integer((number.re as i128).clamp(0, values - 1)),
        _ => Value::Float(number.re),
    };
    value.to_scalar(dtype)
}

/// What [`CallSite::filter`] computes from each [`Window`].
///
/// See [the manual](crate::manual::extending) for an example.
#[derive(Clone, Debug)]
#[must_use]
pub struct WindowFunction {
    body: WindowBody,
    /// For a Rust function, the types of its window's elements and of its result.
    types: Option<[DType; 2]>,
    cost: Option<u32>,
}

impl WindowFunction {
    /// A function template of some CUDA C. `name` may give its first template arguments, as in
    /// `weighted<true>`. [The manual](crate::manual::extending) says what it is called with. Nothing
    /// is compiled or waits yet.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    ///
    /// # Errors
    /// If `name` is not a name, or the source is past the [limits](crate::manual::limits).
    ///
    /// # Safety
    /// For every call that is evaluated, the function stays within its windows and its arrays, writes
    /// each of its results and nothing else, and uses no barrier or warp function.
    pub unsafe fn new(source: &'static str, name: &str) -> Result<Self> {
        thread_local! {
            /// Checking a source takes ten times as long as the rest of a small filter's call.
            static LAST_CHECKED: Cell<&'static str> = const { Cell::new("") };
        }
        if !std::ptr::eq(LAST_CHECKED.get(), source) {
            check_source("the source", source)?;
            LAST_CHECKED.set(source);
        }
        check_function_name("function", name)?;
        Ok(Self { body: WindowBody::C { source, name: name.into() }, types: None, cost: None })
    }

    /// A [`#[device]`](macro@crate::device) function, which gets the elements of each window in
    /// row-major order. It does not wait for the device.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    ///
    /// # Errors
    /// If the function is not a device function, or cannot be translated.
    pub fn from_rust<T: Number, U: Number>(function: impl Fn(&[T]) -> U) -> Result<Self> {
        let body = WindowBody::Rust(slice_function(function)?);
        Ok(Self { body, types: Some([T::DTYPE, U::DTYPE]), cost: None })
    }

    /// Says roughly how many instructions one result takes, if that is not one for each element of its
    /// window. A costly function gets shorter runs.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    pub fn cost(self, instructions: usize) -> Self {
        Self { cost: Some(instructions.clamp(1, MAX_BOX) as u32), ..self }
    }

    /// The function for windows of `count` elements, whose types are checked.
    fn applied(
        self,
        footprint: Option<Vec<u32>>,
        count: usize,
        types: [DType; 2],
    ) -> Result<ir::WindowFunction> {
        let mut cost = count as u32;
        if let (WindowBody::Rust(function), Some(own)) = (&self.body, self.types) {
            let ([from, to], [given, wanted]) = (own, types);
            if own != types {
                bail!(Type, "the function goes from {from} to {to}, not from {given} to {wanted}");
            }
            if count * from.size() > MAX_COPIED_BYTES {
                bail!(
                    Value,
                    "a window has {count} elements of {from}, and a Rust function can take \
                     {MAX_COPIED_BYTES} bytes"
                );
            }
            cost += function.cost();
        }
        Ok(ir::WindowFunction { body: self.body, footprint, cost: self.cost.unwrap_or(cost) })
    }
}

impl CallSite<'static> {
    /// An expression whose elements are a function of the windows of an array. What follows it fuses
    /// with it. `inputs` is that array, or a tuple in which it comes first. The function gets a
    /// pointer to each other input, in row-major order. Nothing runs or waits.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    ///
    /// # Errors
    /// The error that an input holds. It also fails if the window does not suit the array, or is past
    /// the [limits](crate::manual::limits), or the inputs are not numbers on one device.
    pub fn filter<U: Number>(
        self,
        function: WindowFunction,
        window: &Window,
        inputs: impl Evaluate,
    ) -> Result<Expr<U>> {
        let node =
            self.run(|| filter_node(function, window, all_nodes(&inputs)?.into_vec(), U::DTYPE));
        node.map(|node| Expr::new(Ok(node)))
    }
}

fn filter_node(
    function: WindowFunction,
    window: &Window,
    inputs: Vec<graph::NodeRef>,
    dtype: DType,
) -> Result<graph::NodeRef> {
    let Some(array) = inputs.first() else { bail!(Value, "a filter needs an array") };
    if let Some(other) = inputs.iter().find(|input| !input.dtype.is_number()) {
        bail!(Type, "a filter takes numbers, not {}", other.dtype);
    }
    if function.types.is_some() && inputs.len() > 1 {
        bail!(
            Value,
            "a Rust function takes only its window, and there are {} inputs",
            inputs.len()
        );
    }
    let shape = window.shape.as_deref().unwrap_or(array.shape());
    let len = window.check(array.shape(), shape)?;
    let places = window.places(len)?;
    let count = places.as_ref().map_or(len, Vec::len);
    let function = Arc::new(function.applied(places, count, [array.dtype, dtype])?);
    if check_shape(shape)? == 0 {
        return graph::zeros(dtype, shape);
    }
    let halo = Arc::new(window.halo(array.shape(), array.dtype)?);
    graph::window(WindowNode { function, halo }, dtype, shape, &inputs)
}
