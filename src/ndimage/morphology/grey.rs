//! Morphology of grey images.

use cupric::ext::CallSite;
use cupric::{self as cp, DType, Expr, Float, IntoExpr, Number, RealNumber, Result};

use crate::ndimage::arguments::Neighbourhood;
use crate::ndimage::filters::linear::truncated;
use crate::ndimage::filters::selection::Extreme::{self, Greatest, Least};
use crate::ndimage::placement::Placement;
use crate::ndimage::{Footprint, Options};
use crate::scipy_style::{fail, is_whole, tuple, two_forms};

two_forms! {
    /// The least element of each window, once the heights of the option `structure` are subtracted. Nothing
    /// waits, unless there are heights to upload.
    ///
    /// ```
    /// use cupric::{self as cp, ndimage};
    ///
    /// let x = cp::asarray(&[2, 2, 9, 2, 0, 2])?;
    /// assert_eq!(ndimage::grey_erosion(&x, 3).to_vec()?, [2, 2, 2, 0, 0, 0]);
    /// assert_eq!(ndimage::grey_dilation(&x, 3).to_vec()?, [2, 9, 9, 9, 2, 2]);
    /// assert_eq!(ndimage::white_tophat(&x, 3).to_vec()?, [0, 0, 7, 0, 0, 2]);
    /// assert_eq!(ndimage::black_tophat(&x, 3).to_vec()?, [0, 0, 0, 0, 2, 0]);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`minimum_filter`](super::super::minimum_filter), and a `Shape` error if the structure does
    /// not have the window's shape.
    fn grey_erosion, grey_erosion_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, size: impl Footprint
    ) -> Expr<T>;
    options(structure, mode, cval, origin, axes) build |call, options| {
        Grey::new(call, size, options)?.apply(x, &[Least])
    };

    /// The greatest element of each mirrored window, once the heights are added. It waits only to upload those.
    ///
    /// See [`grey_erosion`] for an example.
    fn grey_dilation, grey_dilation_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, size: impl Footprint
    ) -> Expr<T>;
    options(structure, mode, cval, origin, axes) build |call, options| {
        Grey::new(call, size, options)?.apply(x, &[Greatest])
    };

    /// Erodes and then dilates, which removes narrow peaks. It waits only to upload heights.
    ///
    /// See [`grey_erosion`] for an example.
    fn grey_opening, grey_opening_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, size: impl Footprint
    ) -> Expr<T>;
    options(structure, mode, cval, origin, axes) build |call, options| {
        Grey::new(call, size, options)?.apply(x, &[Least, Greatest])
    };

    /// Dilates and then erodes, which fills narrow pits. It waits only to upload heights.
    ///
    /// See [`grey_erosion`] for an example.
    fn grey_closing, grey_closing_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, size: impl Footprint
    ) -> Expr<T>;
    options(structure, mode, cval, origin, axes) build |call, options| {
        Grey::new(call, size, options)?.apply(x, &[Greatest, Least])
    };

    /// The image minus its opening, which leaves the narrow peaks. It waits only to upload heights.
    ///
    /// See [`grey_erosion`] for an example.
    fn white_tophat, white_tophat_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, size: impl Footprint
    ) -> Expr<T>;
    options(structure, mode, cval, origin, axes) build |call, options| {
        let x = x.into_expr();
        Ok(difference(x.clone(), Grey::new(call, size, options)?.apply(x, &[Least, Greatest])?))
    };

    /// The closing minus the image, which leaves the narrow pits. It waits only to upload heights.
    ///
    /// See [`grey_erosion`] for an example.
    fn black_tophat, black_tophat_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, size: impl Footprint
    ) -> Expr<T>;
    options(structure, mode, cval, origin, axes) build |call, options| {
        let x = x.into_expr();
        Ok(difference(Grey::new(call, size, options)?.apply(&x, &[Greatest, Least])?, x))
    };

    /// The dilation minus the erosion, which is large at edges. It waits only to upload heights.
    ///
    /// See [`grey_erosion`] for an example.
    fn morphological_gradient, morphological_gradient_with[T: RealNumber](
        x: impl IntoExpr<Element = T>, size: impl Footprint
    ) -> Expr<T>;
    options(structure, mode, cval, origin, axes) build |call, options| {
        let (x, grey) = (x.into_expr(), Grey::new(call, size, options)?);
        Ok(difference(grey.apply(&x, &[Greatest])?, grey.apply(x, &[Least])?))
    };
}

/// `a - b`, which wraps for integers, and for `bool`s says whether they differ.
fn difference<T: Number>(a: Expr<T>, b: Expr<T>) -> Expr<T> {
    match T::DTYPE {
        DType::Float64 => (a.cast::<f64>() - b.cast::<f64>()).cast(),
        dtype if is_whole(dtype) => (a.cast::<i64>() - b.cast::<i64>()).cast(),
        _ => (a.cast::<f32>() - b.cast::<f32>()).cast(),
    }
}

struct Grey<'a> {
    call: CallSite<'static>,
    neighbourhood: Neighbourhood,
    options: &'a Options,
}

impl<'a> Grey<'a> {
    fn new(call: CallSite<'static>, size: impl Footprint, options: &'a Options) -> Result<Self> {
        Ok(Self { call, neighbourhood: size.neighbourhood()?, options })
    }

    fn apply<T: Number>(
        &self,
        x: impl IntoExpr<Element = T>,
        steps: &[Extreme],
    ) -> Result<Expr<T>> {
        steps.iter().try_fold(x.into_expr(), |x, &extreme| {
            let placement =
                Placement::new(x.shape()?, self.options)?.flipped_if(extreme == Greatest);
            Ok(match T::DTYPE {
                _ if self.options.structure.is_none() => {
                    extreme.over(self.call, x, &self.neighbourhood, &placement)?
                }
                DType::Float64 => self.with_heights::<f64>(x.cast(), extreme, &placement)?.cast(),
                dtype if is_whole(dtype) => {
                    truncated::<T, f64>(self.with_heights(x.cast(), extreme, &placement)?).cast()
                }
                _ => self.with_heights::<f32>(x.cast(), extreme, &placement)?.cast(),
            })
        })
    }

    fn with_heights<F: Float>(
        &self,
        x: Expr<F>,
        extreme: Extreme,
        placement: &Placement,
    ) -> Result<Expr<F>> {
        let heights = self.options.structure.clone().expect("the caller has looked")?;
        let lens = placement.lens_of(&self.neighbourhood)?;
        if heights.shape() != lens {
            fail!(
                Shape,
                "`structure` has shape {}, and the window {}",
                tuple(heights.shape()),
                tuple(&lens)
            );
        }
        let heights = placement.in_window_order(&if extreme == Least { -heights } else { heights });
        let (window, _) = placement.window_of(&self.neighbourhood)?;
        extreme.with_heights(self.call, x, cp::asarray(&heights)?.cast(), &window)
    }
}
