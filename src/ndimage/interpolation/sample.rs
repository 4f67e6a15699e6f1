//! Evaluates an image's spline at some coordinates.

use std::cell::RefCell;
use std::collections::HashMap;

use cupric::ext::{CallSite, InputList};
use cupric::{self as cp, ElementwiseKernel, Expr, Number, Pad, Result};

use super::spline::{coefficients, mode_of, order_of};
use crate::ndimage::{Mode, Options};
use crate::scipy_style::{fail, in_working_type, index_along, tuple};

/// The prefilter knows no constant or nearest boundary. SciPy pads the image by this much instead.
const PADDING: usize = 12;
/// The most samples that one point may need, which a cubic spline of 8 axes does.
const MAX_SAMPLES: usize = 1 << 16;

/// The image's values at some points, which make a result of `shape`. `coordinates` has the points' coordinates
/// along each of `axes`. Along any other axis, a point has its own index.
pub(super) fn sample<T: Number>(
    call: CallSite<'static>,
    x: Expr<T>,
    axes: &[usize],
    coordinates: Vec<Expr<f64>>,
    shape: &[usize],
    options: &Options,
) -> Result<Expr<T>> {
    let (order, mode) = (order_of(options)?, mode_of(options, Mode::Constant)?);
    let image = x.shape()?.to_vec();
    if shape.contains(&0) {
        return Ok(cp::zeros(shape));
    }
    if image.is_empty() || image.contains(&0) {
        fail!(Shape, "an image of shape {} has nothing to interpolate", tuple(&image));
    }
    if (order + 1).saturating_pow(axes.len() as u32) > MAX_SAMPLES {
        let count = axes.len();
        fail!(
            Value,
            "a spline of order {order} along {count} axes needs over {MAX_SAMPLES} samples for each point"
        );
    }
    let is_filtered = order > 1 && options.prefilter.unwrap_or(true);
    let padding =
        if is_filtered && matches!(mode, Mode::Nearest | Mode::GridConstant) { PADDING } else { 0 };
    let padding_along = |axis| if axes.contains(&axis) { padding } else { 0 };
    let len: usize =
        image.iter().enumerate().map(|(axis, len)| len + 2 * padding_along(axis)).product();
    let form = Form {
        orders: (0..image.len()).map(|axis| axes.contains(&axis).then_some(order)).collect(),
        blends_cval: mode == Mode::GridConstant,
        is_wide: len > i32::MAX as usize,
    };

    let cval = options.cval.unwrap_or_default();
    let mut inputs = match is_filtered {
        false => InputList::new().with(x),
        true => in_working_type!(T::DTYPE, W => {
            let widths = Vec::from_iter((0..image.len()).map(|axis| (padding_along(axis), padding_along(axis))));
            let padded = match mode {
                Mode::GridConstant => {
                    let is_inside = cp::ones::<bool>(&image[..]).pad(&widths, Pad::Constant(false));
                    cp::where_(is_inside, x.cast::<W>().pad(&widths, Pad::Edge), cp::full([], cval).cast::<W>())
                }
                Mode::Nearest => x.cast::<W>().pad(&widths, Pad::Edge),
                _ => x.cast::<W>(),
            };
            InputList::new().with(coefficients(call, padded, axes, order, mode)?)
        }),
    };
    inputs = inputs.with(mode_number(mode)).with(cval);
    for axis in 0..image.len() {
        inputs = match axes.iter().position(|&other| other == axis) {
            Some(k) if padding == 0 => inputs.with(coordinates[k].clone().broadcast_to(shape)),
            Some(k) => inputs.with((&coordinates[k] + padding as f64).broadcast_to(shape)),
            None => inputs.with(index_along(shape, axis)),
        };
    }
    Ok(form.kernel()?.call::<T>(inputs))
}

/// The mode's number in `sample.cuh`.
fn mode_number(mode: Mode) -> i32 {
    match mode {
        Mode::Reflect | Mode::GridMirror => 0,
        Mode::Constant => 1,
        Mode::Nearest => 2,
        Mode::Mirror => 3,
        Mode::Wrap => 4,
        Mode::GridConstant => 5,
        Mode::GridWrap => 6,
    }
}

/// What a kernel's text depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Form {
    /// The order along each axis, or `None` for an axis of the stack.
    orders: Vec<Option<usize>>,
    blends_cval: bool,
    /// Whether offsets need 64 bits.
    is_wide: bool,
}

impl Form {
    /// Plans know a kernel by its address, so each is made once.
    fn kernel(&self) -> Result<ElementwiseKernel> {
        thread_local! {
            static KERNELS: RefCell<HashMap<Form, Result<ElementwiseKernel>>> = RefCell::default();
        }
        let kept = KERNELS.try_with(|all| {
            all.borrow_mut().entry(self.clone()).or_insert_with(|| self.make()).clone()
        });
        kept.unwrap_or_else(|_| self.make())
    }

    fn make(&self) -> Result<ElementwiseKernel> {
        let mut inputs = String::from("raw S x, int32 mode, complex128 cval");
        let mut taps = String::new();
        for (axis, order) in self.orders.iter().enumerate() {
            inputs += &format!(", {} at{axis}", if order.is_some() { "float64" } else { "int64" });
            taps += &match order {
                Some(order) => format!(", image.template taps<{order}>({axis}, at{axis})"),
                None => format!(", image.own_index({axis}, at{axis})"),
            };
        }
        let (index, rank) = (if self.is_wide { "long long" } else { "int" }, self.orders.len());
        let body = format!(
            "const Image<S, T, {index}, {rank}, {}> image(x, mode, cval); y = image.sample({})",
            self.blends_cval,
            &taps[2..]
        );
        // SAFETY: `taps` folds every index into its axis, whatever the coordinate is, and a stack's axis has
        // the image's length.
        unsafe {
            let kernel = ElementwiseKernel::new(&inputs, "T y", &body, "interpolate")?;
            Ok(kernel.with_preamble(include_str!("../../../kernels/ndimage/sample.cuh")))
        }
    }
}
