//! Labels the connected parts of a mask. `kernels/ndimage/label.cuh` describes the method.

use cupric::ext::{ArrayType, CallSite, KernelArgument, PlanBuilder, PlannedArray, Primitive};
use cupric::ndarray::{ArrayD, Dimension};
use cupric::{self as cp, Array, DType, Expr, Grid, IntoExpr, RealNumber, Result};

use crate::ndimage::Options;
use crate::ndimage::arguments::members;
use crate::scipy_style::{fail, tuple, two_forms};

const SOURCE: &str = include_str!("../../../kernels/ndimage/label.cuh");
const WORD_BITS: usize = 32;
/// The words whose roots share a count. They fill one sector of memory.
const SPAN: usize = 8;
/// The counts that one thread adds up, at each level of their prefix sum.
const GROUP: usize = 32;
/// The labels that one thread writes.
const VECTOR: usize = 4;
/// Each pair of opposite neighbours is written into the kernel. A full box of 6 axes has this many.
const MAX_PAIRS: usize = 364;

two_forms! {
    /// Gives each connected part of the elements that are not 0 a number, and returns the labels and their
    /// count. The others get 0. Parts are numbered from 1, in the row-major order of their first elements.
    /// It waits for the count.
    ///
    /// ```
    /// use cupric::ndimage::{self, Options};
    /// use cupric::{self as cp};
    ///
    /// let mask = cp::asarray(&[[1, 1, 0], [0, 0, 1]])?;
    /// let (labels, count) = ndimage::label(&mask)?;
    /// assert_eq!((labels.to_vec()?, count), (vec![1, 1, 0, 0, 0, 2], 2));
    /// assert_eq!(ndimage::label_with(&mask, Options::new().structure([[1; 3]; 3]))?.1, 1);
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    /// A `Shape` or a `Value` error unless the structure is symmetric, with 3 elements along each axis, or
    /// if there are 2³¹ parts or more.
    fn label, label_with[T: RealNumber](
        x: impl IntoExpr<Element = T>
    ) -> Result<(Array<i32>, usize)>;
    options(structure, axes) run |call, options| {
        let mask = x.into_expr().cast::<bool>();
        let axes = options.axes_of(mask.shape()?)?;
        let connectivity = match &options.structure {
            Some(given) => Connectivity::of(&members(&given.clone()?), &axes)?,
            None => Connectivity(axes.iter().map(|axis| [1 << axis, 0]).collect()),
        };
        labelled(call, mask, &connectivity)
    };
}

/// The neighbours that come before an element in row-major order. Each has a bit for the axes along which
/// it is one step back, and one for those along which it is one step ahead.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::ndimage) struct Connectivity(Vec<[u64; 2]>);

impl Connectivity {
    /// The structure has an axis for each of the image's `axes`.
    pub fn of(structure: &ArrayD<bool>, axes: &[usize]) -> Result<Self> {
        if structure.shape() != vec![3; axes.len()] {
            fail!(
                Shape,
                "`structure` has shape {}, and needs {}",
                tuple(structure.shape()),
                tuple(&vec![3; axes.len()])
            );
        }
        let elements = Vec::from_iter(structure);
        if !elements.iter().eq(elements.iter().rev()) {
            fail!(Value, "`structure` must be symmetric about its centre");
        }
        let mut neighbours = Vec::new();
        for (place, _) in structure.indexed_iter().filter(|&(_, &is_member)| is_member) {
            let axes_at = |wanted| {
                axes.iter()
                    .zip(place.slice())
                    .filter(|&(_, &index)| index == wanted)
                    .map(|(axis, _)| 1u64 << axis)
                    .sum()
            };
            let [back, ahead]: [u64; 2] = [axes_at(0), axes_at(2)];
            neighbours
                .extend((back.trailing_zeros() < ahead.trailing_zeros()).then_some([back, ahead]));
        }
        if neighbours.len() > MAX_PAIRS {
            fail!(
                Value,
                "`structure` has {} neighbours, and the limit is {}",
                2 * neighbours.len(),
                2 * MAX_PAIRS
            );
        }
        Ok(Self(neighbours))
    }
}

pub(in crate::ndimage) fn labelled(
    call: CallSite<'static>,
    mask: Expr<bool>,
    connectivity: &Connectivity,
) -> Result<(Array<i32>, usize)> {
    let shape = mask.shape()?.to_vec();
    if shape.is_empty() || shape.contains(&0) {
        return Ok((mask.clone().cast().eval()?, mask.any(..).item()?.into()));
    }
    let results: (Expr<i32>, Expr<u64>) = call.apply(Label(connectivity.clone()), mask)?;
    let (labels, count) = cp::eval(results)?;
    match count.item()? {
        count if count <= i32::MAX as u64 => Ok((labels, count as usize)),
        count => fail!(Value, "there are {count} parts, and an i32 can number {}", i32::MAX),
    }
}

/// Takes a mask with at least one axis and one element, and gives its labels and their count.
#[derive(Debug, PartialEq)]
struct Label(Connectivity);

// SAFETY: `spread_labels` writes every label, and the last `sum_groups` the count. The other kernels write
// only temporaries and labels.
unsafe impl Primitive for Label {
    fn name(&self) -> &'static str {
        "label"
    }

    fn results(&self, inputs: &[ArrayType]) -> Result<Vec<ArrayType>> {
        Ok(vec![
            ArrayType::new(DType::Int32, inputs[0].shape()),
            ArrayType::new(DType::UInt64, &[]),
        ])
    }

    fn can_read(&self, _: usize, array: &PlannedArray) -> bool {
        array.is_contiguous() && array.alignment() == 16
    }

    fn can_write(&self, _: usize, array: &PlannedArray) -> bool {
        self.can_read(0, array)
    }

    fn plan(
        &self,
        builder: &mut PlanBuilder,
        inputs: &[PlannedArray],
        results: &[PlannedArray],
    ) -> Result<()> {
        let (mask, labels, total) = (&inputs[0], &results[0], &results[1]);
        let (rank, len) = (mask.shape().len(), mask.shape().iter().product::<usize>());
        let words = len.div_ceil(WORD_BITS);
        // The first element of a run ends with the run's label either way, so the result can hold the parents.
        let (parents, index) = match len + WORD_BITS < 1 << 32 {
            true => (labels.clone(), "unsigned"),
            false => (builder.temporary(DType::UInt64, &[len])?, "unsigned long long"),
        };
        let mut bits = || builder.temporary(DType::UInt32, &[words]);
        let (set, starts) = (bits()?, bits()?);
        // Once the runs are joined, the mask's bits give way to those of the roots.
        let roots = set.clone();
        // The first level has a count for each span of words, and each later one for each group of the one before.
        let spans = words.div_ceil(SPAN);
        let mut levels = vec![builder.temporary(DType::UInt64, &[spans])?];
        while let count @ 2.. = levels[levels.len() - 1].shape()[0] {
            levels.push(builder.temporary(DType::UInt64, &[count.div_ceil(GROUP)])?);
        }
        levels.push(total.clone());

        let joins_rows = self.0.0.contains(&[1 << (rank - 1), 0]);
        let steps = self.0.0.iter().map(|[back, ahead]| format!(", Step<{back}, {ahead}>"));
        let image = format!("{index}, {rank}, {joins_rows}");
        let mut launch = |kernel: &str, threads: usize, arguments: &[&dyn KernelArgument]| {
            // SAFETY: each kernel gets its number of threads, or the mask's shape, and stays within those.
            // Threads share only `parents`, each of whose values is at all times the start of a run of the
            // same part.
            unsafe { builder.launch(SOURCE, kernel, Grid::over(threads), arguments) }
        };
        launch(&format!("find_runs<{image}>"), words, &[&mask.strided(), &set, &starts, &parents])?;
        let join = format!("join_runs<{image}{}>", String::from_iter(steps));
        launch(&join, words, &[&mask.strided(), &set, &starts, &parents])?;
        launch(&format!("find_roots<{index}>"), words, &[&words, &starts, &parents, &roots])?;
        launch(&format!("count_roots<{SPAN}>"), spans, &[&words, &roots, &levels[0]])?;
        for pair in levels.windows(2) {
            let count = pair[0].shape()[0];
            launch("sum_groups", count.div_ceil(GROUP), &[&count, &pair[0], &pair[1]])?;
        }
        for pair in levels[..levels.len() - 1].windows(2).rev() {
            let count = pair[0].shape()[0];
            launch("add_earlier_groups", count, &[&count, &pair[0], &pair[1]])?;
        }
        launch(
            &format!("number_runs<{index}, {SPAN}>"),
            words,
            &[&words, &starts, &roots, &levels[0], &parents],
        )?;
        launch(
            &format!("spread_labels<{index}>"),
            len.div_ceil(VECTOR),
            &[&len, mask, &starts, &parents, labels],
        )
    }
}
