//! Morphology of masks. An erosion is the minimum over a footprint, and a dilation the maximum over its
//! mirror image.

use cupric::ext::{Boundary, CallSite};
use cupric::ndarray::{ArrayD, Dimension};
use cupric::{self as cp, Expr, IntoExpr, RealNumber, Result};

use crate::ndimage::Options;
use crate::ndimage::arguments::{Neighbourhood, members};
use crate::ndimage::filters::selection::Extreme::{self, Greatest, Least};
use crate::ndimage::measurements::components::{self, Connectivity};
use crate::ndimage::placement::Placement;
use crate::scipy_style::{fail, tuple, two_forms};

/// A structure has 3 to this power elements.
const MAX_STRUCTURE_RANK: usize = 15;
/// Each iteration is a kernel of one plan.
const MAX_ITERATIONS: usize = 10_000;
/// The iterations between two waits, when a dilation or an erosion goes on until nothing changes.
const ITERATIONS_PER_WAIT: usize = 8;

/// A structure of 3 elements along each of `rank` axes. Those that differ from the centre along at most
/// `connectivity` axes are true, so 1 gives a cross, and `rank` a full box. It is made on the host, so
/// nothing waits.
///
/// ```
/// let cross = cupric::ndimage::generate_binary_structure(2, 1)?;
/// assert_eq!(cross.mapv(u8::from).as_slice().unwrap(), [0, 1, 0, 1, 1, 1, 0, 1, 0]);
/// # Ok::<(), cupric::Error>(())
/// ```
///
/// # Errors
/// A `Value` error if the rank is above 15.
#[track_caller]
pub fn generate_binary_structure(rank: usize, connectivity: usize) -> Result<ArrayD<bool>> {
    CallSite::here("generate_binary_structure").run(|| structure_of(rank, connectivity))
}

fn structure_of(rank: usize, connectivity: usize) -> Result<ArrayD<bool>> {
    if rank > MAX_STRUCTURE_RANK {
        fail!(Value, "a structure's rank is {rank}, and the limit is {MAX_STRUCTURE_RANK}");
    }
    Ok(ArrayD::from_shape_fn(vec![3; rank], |place| {
        place.slice().iter().filter(|&&index| index != 1).count() <= connectivity.max(1)
    }))
}

two_forms! {
    /// Keeps the elements all of whose neighbours are set. Any element that is not 0 counts as set.
    /// Nothing waits, unless `iterations` is 0.
    ///
    /// ```
    /// use cupric::{self as cp, ndimage};
    ///
    /// let mask = cp::asarray(&[0, 1, 1, 1, 0, 1, 0, 0, 0])?;
    /// let digits = |mask: cp::Expr<bool>| mask.cast::<u8>().to_vec();
    /// assert_eq!(digits(ndimage::binary_erosion(&mask))?, [0, 0, 1, 0, 0, 0, 0, 0, 0]);
    /// assert_eq!(digits(ndimage::binary_dilation(&mask))?, [1, 1, 1, 1, 1, 1, 1, 0, 0]);
    /// assert_eq!(digits(ndimage::binary_opening(&mask))?, [0, 1, 1, 1, 0, 0, 0, 0, 0]);
    /// assert_eq!(digits(ndimage::binary_closing(&mask))?, [0, 1, 1, 1, 1, 1, 0, 0, 0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// The expression holds a `Shape` error if the structure or the mask does not suit the image.
    fn binary_erosion, binary_erosion_with[T: RealNumber](
        x: impl IntoExpr<Element = T>
    ) -> Expr<bool>;
    options(structure, iterations, mask, border_value, origin, axes) build |call, options| {
        in_turn(call, x, &[Least], options)
    };

    /// Sets the elements that have a neighbour which is set. Nothing waits, unless `iterations` is 0.
    ///
    /// See [`binary_erosion`] for an example.
    fn binary_dilation, binary_dilation_with[T: RealNumber](
        x: impl IntoExpr<Element = T>
    ) -> Expr<bool>;
    options(structure, iterations, mask, border_value, origin, axes) build |call, options| {
        in_turn(call, x, &[Greatest], options)
    };

    /// Erodes and then dilates, which removes specks. Nothing waits, unless `iterations` is 0.
    ///
    /// See [`binary_erosion`] for an example.
    fn binary_opening, binary_opening_with[T: RealNumber](
        x: impl IntoExpr<Element = T>
    ) -> Expr<bool>;
    options(structure, iterations, mask, border_value, origin, axes) build |call, options| {
        in_turn(call, x, &[Least, Greatest], options)
    };

    /// Dilates and then erodes, which closes gaps. Nothing waits, unless `iterations` is 0.
    ///
    /// See [`binary_erosion`] for an example.
    fn binary_closing, binary_closing_with[T: RealNumber](
        x: impl IntoExpr<Element = T>
    ) -> Expr<bool>;
    options(structure, iterations, mask, border_value, origin, axes) build |call, options| {
        in_turn(call, x, &[Greatest, Least], options)
    };

    /// Dilates the seeds within the option `mask`, until nothing changes. It waits for the device.
    ///
    /// ```
    /// use cupric::ndimage::{self, Options};
    /// use cupric::{self as cp};
    ///
    /// let (seeds, mask) = (cp::asarray(&[0, 1, 0, 0, 0])?, cp::asarray(&[1, 1, 1, 0, 1])?);
    /// let reached = ndimage::binary_propagation_with(&seeds, Options::new().mask(&mask));
    /// assert_eq!(reached.cast::<u8>().to_vec()?, [1, 1, 1, 0, 0]);
    /// assert_eq!(ndimage::binary_fill_holes(&mask).cast::<u8>().to_vec()?, [1; 5]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`binary_erosion`], and a `Value` error if the result never settles.
    fn binary_propagation, binary_propagation_with[T: RealNumber](
        seeds: impl IntoExpr<Element = T>
    ) -> Expr<bool>;
    options(structure, mask, border_value, origin, axes) build |call, options| {
        in_turn(call, seeds, &[Greatest], &options.clone().iterations(0))
    };

    /// Sets the elements from which no path of unset neighbours leads out of the image. It waits for the
    /// device.
    ///
    /// See [`binary_propagation`] for an example.
    fn binary_fill_holes, binary_fill_holes_with[T: RealNumber](
        x: impl IntoExpr<Element = T>
    ) -> Expr<bool>;
    options(structure, origin, axes) build |call, options| {
        let unset = !x.into_expr().cast::<bool>();
        let nothing = cp::zeros::<bool>(unset.shape()?);
        Ok(!in_turn(call, nothing, &[Greatest], &options.clone().iterations(0).mask(unset).border_value(true))?)
    };
}

fn in_turn<T: RealNumber>(
    call: CallSite<'static>,
    x: impl IntoExpr<Element = T>,
    steps: &[Extreme],
    options: &Options,
) -> Result<Expr<bool>> {
    let x = x.into_expr().cast::<bool>();
    let mut placement = Placement::new(x.shape()?, options)?;
    placement.boundaries.fill(Boundary::Constant);
    placement.cval = f64::from(options.border_value.unwrap_or(false)).into();
    let structure = match &options.structure {
        Some(given) => members(&given.clone()?),
        None => structure_of(placement.axes.len(), 1)?,
    };
    placement.check_overlay("structure", structure.shape())?;
    if let Some(mask) = &options.mask
        && mask.shape()? != x.shape()?
    {
        fail!(
            Shape,
            "`mask` has shape {}, and the image {}",
            tuple(mask.shape()?),
            tuple(x.shape()?)
        );
    }
    steps.iter().try_fold(x, |x, &extreme| {
        let placement = placement.clone().flipped_if(extreme == Greatest);
        let step =
            Step { call, extreme, structure: &structure, placement, mask: options.mask.as_ref() };
        match options.iterations.unwrap_or(1) {
            0 => step.until_settled(x),
            count @ ..=MAX_ITERATIONS => step.repeated(x, count),
            count => fail!(Value, "`iterations` is {count}, and the limit is {MAX_ITERATIONS}"),
        }
    })
}

/// One erosion or dilation.
struct Step<'a> {
    call: CallSite<'static>,
    extreme: Extreme,
    structure: &'a ArrayD<bool>,
    placement: Placement,
    mask: Option<&'a Expr<bool>>,
}

impl Step<'_> {
    fn repeated(&self, x: Expr<bool>, count: usize) -> Result<Expr<bool>> {
        let neighbourhood = Neighbourhood::Members(self.structure.clone());
        (0..count).try_fold(x, |x, _| {
            let changed = match self.structure.iter().any(|&is_member| is_member) {
                // A host's compiler vectorises loops over bytes, but not over `bool`s.
                true => self
                    .extreme
                    .over(self.call, x.clone().cast::<u8>(), &neighbourhood, &self.placement)?
                    .cast(),
                false => cp::full(x.shape()?, self.extreme == Least),
            };
            Ok(match self.mask {
                Some(mask) => cp::where_(mask, changed, x),
                None => changed,
            })
        })
    }

    fn until_settled(&self, x: Expr<bool>) -> Result<Expr<bool>> {
        if let Some(connectivity) = self.connectivity() {
            return self.flooded(x, &connectivity);
        }
        let mut x = x.eval()?;
        // Unless the result swings for ever, each iteration settles at least one more element.
        for _ in 0..=x.len().div_ceil(ITERATIONS_PER_WAIT) {
            let last = self.repeated(x.into_expr(), ITERATIONS_PER_WAIT - 1)?.eval()?;
            x = self.repeated((&last).into_expr(), 1)?.eval()?;
            if x.equal(&last).all(..).item()? {
                return Ok(x.into_expr());
            }
        }
        fail!(Value, "the result never settles, since the structure lacks its centre")
    }

    /// The neighbours, if this step only ever spreads a value to those on both sides.
    fn connectivity(&self) -> Option<Connectivity> {
        let is_centred = self.placement.origins.iter().all(|&origin| origin == 0)
            && self.structure.iter().nth(self.structure.len() / 2) == Some(&true);
        Connectivity::of(self.structure, &self.placement.axes).ok().filter(|_| is_centred)
    }

    /// The value that spreads fills each part of the mask that it reaches in one step, however far that goes.
    fn flooded(&self, x: Expr<bool>, connectivity: &Connectivity) -> Result<Expr<bool>> {
        let x = x.eval()?;
        let mask = self.mask.cloned().unwrap_or_else(|| cp::ones(x.shape()));
        let (labels, count) = components::labelled(self.call, mask, connectivity)?;
        let spreads = self.extreme == Greatest;
        let seeds = self.repeated((&x).into_expr(), 1)?.equal(spreads);
        let mut is_reached = cp::zeros::<bool>([count + 1]).eval()?;
        is_reached.put(cp::where_(seeds, &labels, 0), true)?;
        Ok(cp::where_(labels.gt(0), is_reached.at(&labels).equal(spreads), x))
    }
}
