//! The regions of an image that are to be measured, and reductions over each of them.

use cupric::{self as cp, Array, Expr, IntoExpr, NoWait, RealNumber, Result};

use crate::ndimage::Options;
use crate::ndimage::arguments::Index;
use crate::ndimage::filters::selection::Extreme;
use crate::scipy_style::{fail, index_along, tuple};

/// Listed labels get a bin for every integer between them, unless that makes more than this many bins, or
/// than this many times the labels. A search then finds each element's bin.
const MAX_DIRECT_BINS: i64 = 1 << 20;
const MAX_BINS_PER_LABEL: i64 = 4;

pub(super) struct Regions {
    /// The image's shape, once it is broadcast with the labels.
    shape: Vec<usize>,
    kind: Kind,
}

enum Kind {
    /// One region, which has every element of an image that is not empty.
    All,
    /// One region, which has the elements where this is true. Reductions measure it.
    One(Expr<bool>),
    /// Scatters measure these.
    Several {
        /// Each element's bin. Those of no region go to a spare one, whose number is `count`. So no
        /// scatter needs to wait for a check of them.
        bins: Expr<i64>,
        count: usize,
        /// The bin of each result.
        wanted: Expr<i64>,
    },
}

impl Regions {
    pub fn new(image: &[usize], options: &Options) -> Result<Self> {
        let Some(labels) = &options.labels else {
            if options.index.is_some() {
                fail!(Value, "`index` needs `labels`");
            }
            let kind = if image.contains(&0) { Kind::One(cp::ones([])) } else { Kind::All };
            return Ok(Self { shape: image.into(), kind });
        };
        let Ok(shape) = cp::broadcast_shapes([image, labels.shape()?]) else {
            fail!(
                Shape,
                "`labels` has shape {}, and the image {}",
                tuple(labels.shape()?),
                tuple(image)
            );
        };
        let labels = labels.clone().broadcast_to(&shape[..]);
        let kind = match options.index.clone().transpose()? {
            None => Kind::One(labels.gt(0)),
            Some(Index::Run(label, results)) if results.is_empty() => {
                Kind::One(labels.equal(label))
            }
            Some(Index::Run(first, results)) => {
                Kind::between(labels, first, results[0], cp::iota(results[0]))
            }
            Some(Index::Listed(index)) => Kind::listed(labels, &index.eval()?)?,
        };
        Ok(Self { shape, kind })
    }

    /// The sum over each bin. Like the other reductions, it gives a value for each bin, which
    /// [`results`](Self::results) picks from.
    pub fn sum(&self, values: impl IntoExpr<Element = f64>) -> Result<Expr<f64>> {
        let values = values.into_expr().broadcast_to(&self.shape[..]);
        match &self.kind {
            Kind::All => Ok(values.sum(..)),
            Kind::One(is_member) => Ok(cp::where_(is_member, values, 0.0).sum(..)),
            Kind::Several { bins, count, .. } => {
                let mut sums = cp::zeros::<f64>([count + 1]).eval()?;
                sums.add_at(NoWait(bins), values).map(|()| sums.into_expr())
            }
        }
    }

    /// The number of elements in each bin.
    pub fn sizes(&self) -> Result<Expr<f64>> {
        match &self.kind {
            Kind::All => Ok(cp::full([], self.len() as f64)),
            // Integer atomics are the faster.
            Kind::Several { bins, count, .. } if u32::try_from(self.len()).is_ok() => {
                let mut sizes = cp::zeros::<u32>([count + 1]).eval()?;
                sizes.add_at(NoWait(bins), 1).map(|()| sizes.cast())
            }
            _ => self.sum(1.0),
        }
    }

    /// The extreme of each bin, or NaN if it has one. An empty bin has the type's opposite extreme.
    pub fn extreme<T: RealNumber>(&self, values: Expr<T>, extreme: Extreme) -> Result<Expr<T>> {
        let is_least = extreme == Extreme::Least;
        let worst = match T::DTYPE {
            cp::DType::Bool => cp::full([], is_least).cast::<T>(),
            _ => cp::full([], if is_least { f64::INFINITY } else { f64::NEG_INFINITY }).cast(),
        };
        let values = values.broadcast_to(&self.shape[..]);
        match &self.kind {
            Kind::All => Ok(if is_least { values.min(..) } else { values.max(..) }),
            Kind::One(_) if self.len() == 0 => Ok(worst),
            Kind::One(is_member) => {
                let members = cp::where_(is_member, values, worst).cast::<T>();
                Ok(if is_least { members.min(..) } else { members.max(..) })
            }
            Kind::Several { bins, count, .. } => {
                let mut best = worst.broadcast_to([count + 1]).eval()?;
                if is_least {
                    best.minimum_at(NoWait(bins), values)?
                } else {
                    best.maximum_at(NoWait(bins), values)?
                };
                Ok(best.into_expr())
            }
        }
    }

    /// Gives each element its bin's value.
    pub fn spread<T: RealNumber>(&self, of_bins: Expr<T>) -> Expr<T> {
        match &self.kind {
            Kind::All | Kind::One(_) => of_bins,
            Kind::Several { bins, .. } => of_bins.at(bins),
        }
    }

    /// The values of the labels that were asked for, in the shape of `index`.
    pub fn results<T: RealNumber>(&self, of_bins: Expr<T>) -> Expr<T> {
        match &self.kind {
            Kind::All | Kind::One(_) => of_bins,
            Kind::Several { wanted, .. } => of_bins.at(wanted),
        }
    }

    pub fn is_whole_image(&self) -> bool {
        matches!(self.kind, Kind::All)
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Each element's index along each axis.
    pub fn indices(&self) -> impl Iterator<Item = Expr<i64>> {
        (0..self.shape.len()).map(|axis| index_along(&self.shape, axis))
    }
}

/// Gives each of `count` labels from `first` on a bin, and all others the spare one after those.
pub(super) fn bins_from(labels: Expr<i64>, first: i64, count: usize) -> Expr<i64> {
    // As unsigned numbers, the labels below the first are past the last.
    (labels - first).cast::<u64>().minimum(count as u64).cast()
}

impl Kind {
    /// A bin for each of `count` labels from `first` on.
    fn between(labels: Expr<i64>, first: i64, count: usize, wanted: Expr<i64>) -> Self {
        Self::Several { bins: bins_from(labels, first, count), count, wanted }
    }

    fn listed(labels: Expr<i64>, index: &Array<i64>) -> Result<Self> {
        let len = index.len();
        if len == 0 {
            return Ok(Self::between(labels, 0, 0, index.into_expr()));
        }
        let ends = cp::stack([index.min(..), index.max(..)], 0).to_vec()?;
        match ends[1].checked_sub(ends[0]) {
            Some(span) if span < MAX_DIRECT_BINS.max(MAX_BINS_PER_LABEL * len as i64) => {
                Ok(Self::between(labels, ends[0], span as usize + 1, index - ends[0]))
            }
            _ => {
                let sorted = index.ravel().sort(0).eval()?;
                let places = sorted.searchsorted(&labels).minimum(len as i64 - 1);
                let bins = cp::where_(sorted.at(&places).equal(labels), places, len as i64);
                Ok(Self::Several {
                    bins: bins.eval()?.into_expr(),
                    count: len,
                    wanted: sorted.searchsorted(index),
                })
            }
        }
    }
}
