//! Finds the elements that a median or a quantile lies between. A row is the elements behind one
//! result, and a position is an index into the row as a sort would leave it.

use crate::dtype::{DType, Kind, Number, Scalar};
use crate::error::Result;
use crate::graph::{self, NodeRef, Pick};
use crate::ir::{Helper, Op};
use crate::layout::{Axes, AxisSet, Dims};
use crate::routines::host_lists::list_node;
use crate::routines::order::select::select;
use crate::routines::order::sorting::sorted;
use crate::routines::reduce::reductions::nonzero_count;

/// Each position is a search of its own, so for more than this many, the rows are sorted.
const MAX_SELECTED_POSITIONS: usize = 5;
/// A row of up to this length goes through a sorting network inside a generated kernel. That reads
/// the elements where they are, so overlapping windows are never copied out.
const MAX_NETWORK_LEN: usize = 27;
/// Each length is a kernel to compile, which fewer rows than this do not repay.
const MIN_NETWORK_ROWS: usize = 1 << 14;

/// `nth_smallest(position, values...)`. Its cost is that of a network for about ten values.
const NTH_SMALLEST: &Helper =
    &Helper::new("nth_smallest", "cupric/routines/order/network.cuh", 100);

/// The input of a reduction, as one row for each result.
pub(super) struct Rows {
    node: NodeRef,
    reduced: AxisSet,
    pub len: usize,
    /// The shape of the reduction's result.
    pub shape: Dims,
}

/// Each row's element at some positions, and the next one, or the same again at the row's end.
pub(super) struct Neighbours {
    pub lower: NodeRef,
    pub upper: NodeRef,
    /// Each sorted row's last element, unless a NaN in a row has already made its neighbours NaN.
    last: Option<NodeRef>,
}

impl Neighbours {
    /// The results, but NaN for each row that has one.
    pub fn or_nan(&self, results: NodeRef) -> Result<NodeRef> {
        let Some(last) = &self.last else { return Ok(results) };
        let dtype = results.dtype;
        graph::select(graph::unary(Op::Isnan, last), last, results, dtype)
    }
}

impl Rows {
    pub fn new(node: NodeRef, axes: impl Axes) -> Result<Self> {
        let (reduced, keep) = axes.set_of(node.shape())?;
        Ok(Self::of(node, reduced, keep))
    }

    fn of(node: NodeRef, reduced: AxisSet, keep: bool) -> Self {
        let shape =
            if keep { reduced.collapse(node.shape()) } else { reduced.remove(node.shape()) };
        Self { len: reduced.len_in(node.shape()), node, reduced, shape }
    }

    /// What `statistic` gives for the rows, which has the shape of the reduction's result after any leading axes. Of a
    /// split array, each rank takes whole rows.
    pub fn each(
        self,
        statistic: impl Fn(&Self) -> Result<NodeRef> + Send + Sync + 'static,
    ) -> Result<NodeRef> {
        #[cfg(feature = "distributed")]
        if self.node.reads_split() {
            let (reduced, rank) = (self.reduced, self.node.shape().len());
            let keeps = self.shape.len() == rank;
            let with = move |node| statistic(&Self::of(node, reduced, keeps));
            let model = with(graph::zeros(self.node.dtype, self.node.shape())?)?;
            let leading = model.shape().len() - self.shape.len();
            let place = |axis| {
                leading + (0..axis).filter(|&earlier| keeps || !reduced.contains(earlier)).count()
            };
            let axes = vec![
                (0..rank).map(|axis| (!reduced.contains(axis)).then(|| place(axis))).collect(),
            ];
            let result = crate::primitive::ArrayType::new(model.dtype, model.shape());
            let inputs = [self.node].into_iter().collect();
            return crate::split::blockwise(
                "a median or a quantile",
                &result,
                inputs,
                axes,
                move |part| with(part[0].clone()),
            );
        }
        statistic(&self)
    }

    pub fn input_shape(&self) -> &[usize] {
        self.node.shape()
    }

    /// The neighbours at some positions. Their shape is `leading`, which the positions fill, followed
    /// by that of the reduction's result.
    pub fn neighbours(&self, positions: &[usize], leading: &[usize]) -> Result<Neighbours> {
        let is_real = self.node.dtype.kind() != Kind::Complex;
        if !(is_real && (1..=MAX_SELECTED_POSITIONS).contains(&positions.len())) {
            self.by_sorting(positions, leading)
        } else if self.len <= MAX_NETWORK_LEN && self.count() >= MIN_NETWORK_ROWS {
            self.by_network(positions, leading)
        } else {
            self.by_selection(positions, leading)
        }
    }

    /// The number of each row's elements that are not NaN, as `i64`, in the shape of the result.
    pub fn numbers(&self) -> Result<NodeRef> {
        let counts = nonzero_count(
            graph::unary(Op::LogicalNot, graph::unary(Op::Isnan, &self.node)),
            self.reduced,
        )?;
        self.shaped(&graph::cast(counts, DType::Int64), &[])
    }

    /// The sorted rows' elements at each of two nodes of positions, which are in range. Those have the
    /// shape of the result, after any leading axes.
    pub fn at_own_positions(&self, positions: [NodeRef; 2]) -> Result<[NodeRef; 2]> {
        let rows = sorted(self.matrix()?)?;
        let [lower, upper] = positions.map(|positions| {
            let shape = [positions.layout.len() / self.count().max(1), self.count()];
            let picks = [Pick::Axis(1), Pick::At(graph::reshape(&positions, &shape)?)];
            graph::reshape(&graph::gather(&rows, &picks, &shape)?, positions.shape())
        });
        Ok([lower?, upper?])
    }

    /// A node with one value for each position, which broadcasts against the neighbours.
    pub fn along_leading<T: Number>(&self, values: Vec<T>, leading: &[usize]) -> Result<NodeRef> {
        match leading {
            [] => Ok(graph::scalar(Scalar::new(values[0]))),
            _ => list_node(values, &[leading, &vec![1; self.shape.len()]].concat()),
        }
    }

    fn by_sorting(&self, positions: &[usize], leading: &[usize]) -> Result<Neighbours> {
        let rows = sorted(self.matrix()?)?;
        let at = |positions: Vec<i64>, leading: &[usize]| {
            let shape = [positions.len(), self.count()];
            let column = graph::reshape(&self.along_leading(positions, leading)?, &[shape[0], 1])?;
            self.shaped(&graph::gather(&rows, &[Pick::Axis(1), Pick::At(column)], &shape)?, leading)
        };
        let [lower, upper] = self.pairs(positions).map(|positions| at(positions, leading));
        // A sort puts every NaN last.
        let last = (!rows.dtype.is_integer()).then(|| at(vec![self.len as i64 - 1], &[]));
        Ok(Neighbours { lower: lower?, upper: upper?, last: last.transpose()? })
    }

    fn by_network(&self, positions: &[usize], leading: &[usize]) -> Result<Neighbours> {
        let element = |mut number: usize| {
            let slice = graph::view(&self.node, |layout| {
                Ok(self.reduced.iter().rev().fold(layout.clone(), |layout, axis| {
                    let index = number % layout.shape[axis];
                    number /= layout.shape[axis];
                    layout.narrowed(axis, index, 1)
                }))
            })?;
            self.shaped(&slice, &[])
        };
        let elements = (0..self.len).map(element).collect::<Result<Vec<_>>>()?;
        let [lower, upper] = self.pairs(positions).map(|positions| {
            let positions = self.along_leading(positions, leading)?;
            let arguments = [positions].into_iter().chain(elements.iter().cloned()).collect();
            graph::helper(NTH_SMALLEST, self.node.dtype, arguments)
        });
        Ok(Neighbours { lower: lower?, upper: upper?, last: None })
    }

    fn by_selection(&self, positions: &[usize], leading: &[usize]) -> Result<Neighbours> {
        let found = select(self.matrix()?, positions)?;
        let [lower, upper] = [0, 1].map(|which| {
            self.shaped(&graph::view(&found, |layout| Ok(layout.narrowed(1, which, 1)))?, leading)
        });
        Ok(Neighbours { lower: lower?, upper: upper?, last: None })
    }

    /// The positions of the lower neighbours, and of the upper ones.
    fn pairs(&self, positions: &[usize]) -> [Vec<i64>; 2] {
        [0, 1].map(|step| positions.iter().map(|at| (at + step).min(self.len - 1) as i64).collect())
    }

    /// The number of rows.
    fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// Moves the reduced axes to the end, and flattens the input to the shape `(count, len)`.
    fn matrix(&self) -> Result<NodeRef> {
        let kept = (0..self.node.shape().len()).filter(|&axis| !self.reduced.contains(axis));
        let order: Dims = kept.chain(self.reduced.iter()).collect();
        let moved = graph::view(&self.node, |layout| layout.permuted(&order))?;
        graph::reshape(&moved, &[self.count(), self.len])
    }

    fn shaped(&self, node: &NodeRef, leading: &[usize]) -> Result<NodeRef> {
        graph::reshape(node, &[leading, &self.shape].concat())
    }
}
