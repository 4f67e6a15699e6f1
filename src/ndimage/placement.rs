//! Where a filter's windows lie, by SciPy's rules for axes, modes and origins.

use cupric::ext::{Boundary, Window};
use cupric::ndarray::{ArrayD, Axis};
use cupric::{Complex, Result};

use super::arguments::{Neighbourhood, Values};
use super::{Mode, Options};
use crate::scipy_style::{fail, tuple};

#[derive(Clone)]
pub(super) struct Placement {
    rank: usize,
    /// The axes that are filtered. The two lists below have an entry for each.
    pub axes: Vec<usize>,
    pub boundaries: Vec<Boundary>,
    pub origins: Vec<i64>,
    pub cval: Complex<f64>,
    /// Whether windows are turned about their origins, as in a convolution or a dilation.
    is_flipped: bool,
}

impl Placement {
    pub fn new(shape: &[usize], options: &Options) -> Result<Self> {
        let axes = options.axes_of(shape)?;
        let modes = options.mode.as_ref().unwrap_or(&Values::One(Mode::Reflect));
        Ok(Self {
            rank: shape.len(),
            boundaries: modes.each("mode", axes.len())?.into_iter().map(Mode::boundary).collect(),
            origins: options
                .origin
                .as_ref()
                .unwrap_or(&Values::One(0))
                .each("origin", axes.len())?,
            axes,
            cval: options.cval.unwrap_or_default(),
            is_flipped: false,
        })
    }

    pub fn flipped_if(self, is_flipped: bool) -> Self {
        Self { is_flipped, ..self }
    }

    /// A box with a length for each filtered axis.
    pub fn window(&self, lens: &[usize]) -> Result<Window> {
        self.window_along(lens.iter().copied().enumerate())
    }

    /// A window that lies along filtered axis number `k` alone.
    pub fn line(&self, k: usize, len: usize) -> Result<Window> {
        self.window_along([(k, len)].into_iter())
    }

    fn window_along(&self, given: impl Iterator<Item = (usize, usize)>) -> Result<Window> {
        let (mut lens, mut starts) = (vec![1; self.rank], vec![0; self.rank]);
        let mut boundaries = vec![Boundary::Nearest; self.rank];
        for (k, len) in given {
            let (axis, origin) = (self.axes[k], self.origins[k]);
            let (before, after) = ((len / 2) as i64, (len.saturating_sub(1) / 2) as i64);
            if !(-before..=after).contains(&origin) {
                fail!(
                    Value,
                    "`origin` is {origin} along axis {axis}, and a window of {len} allows {} to {after}",
                    -before
                );
            }
            lens[axis] = len;
            starts[axis] = if self.is_flipped { origin - after } else { -origin - before } as isize;
            boundaries[axis] = self.boundaries[k];
        }
        Ok(Window::new(&lens).starts(&starts).boundaries(&boundaries).fill(self.cval))
    }

    /// Checks that an array which is laid over the filtered axes has one axis for each, and is not empty.
    pub fn check_overlay(&self, name: &str, shape: &[usize]) -> Result<()> {
        if shape.len() != self.axes.len() || shape.contains(&0) {
            let (shape, count) = (tuple(shape), self.axes.len());
            fail!(Shape, "`{name}` has shape {shape}, and needs {count} axes, none of them empty");
        }
        Ok(())
    }

    /// The order of such an array's axes that matches the image's.
    pub fn image_order(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.axes.len()).collect();
        order.sort_by_key(|&k| self.axes[k]);
        order
    }

    /// The elements of such an array, in the order of a window's places.
    pub fn in_window_order<T: Copy>(&self, overlay: &ArrayD<T>) -> Vec<T> {
        let mut view = overlay.view().permuted_axes(self.image_order());
        (0..view.ndim()).filter(|_| self.is_flipped).for_each(|axis| view.invert_axis(Axis(axis)));
        view.iter().copied().collect()
    }

    /// The lengths of a neighbourhood's box.
    pub fn lens_of(&self, neighbourhood: &Neighbourhood) -> Result<Vec<usize>> {
        match neighbourhood {
            Neighbourhood::Size(size) => size.counts("size", self.axes.len(), 1),
            Neighbourhood::Members(members) => {
                self.check_overlay("footprint", members.shape()).map(|()| members.shape().into())
            }
        }
    }

    /// A neighbourhood's window, and its number of elements.
    pub fn window_of(&self, neighbourhood: &Neighbourhood) -> Result<(Window, usize)> {
        let lens = self.lens_of(neighbourhood)?;
        let window = self.window(&lens)?;
        let Neighbourhood::Members(members) = neighbourhood else {
            return Ok((window, lens.into_iter().fold(1, usize::saturating_mul)));
        };
        match members.iter().filter(|&&is_member| is_member).count() {
            0 => fail!(Value, "`footprint` has no true element"),
            count => Ok((window.footprint(&self.in_window_order(members)), count)),
        }
    }
}
