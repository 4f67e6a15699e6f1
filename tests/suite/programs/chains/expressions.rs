//! Random expressions of a given shape, over a program's live arrays.

use cupric::{self as cp, prelude::*};

use super::exact::Exact;
use super::host::{Host, len_of};
use super::paired::{Paired, upload};
use super::program::{ARRAYS, Program};
use super::splitting::on_whole_if_refused;
use super::windows::{can_slice, fits};

fn with_extent(shape: &[usize], axis: usize, extent: usize) -> Vec<usize> {
    let mut shape = shape.to_vec();
    shape[axis] = extent;
    shape
}

impl<T: Exact> Program<T> {
    /// A number up to `most`. It is usually the same in each repeat of a step, so that some repeats
    /// have the same plan key, and others differ in only one place.
    pub fn usually(&mut self, most: usize) -> usize {
        let usual = self.form.fork().usize(..=most);
        if self.strays && self.detail.bool() { self.detail.usize(..=most) } else { usual }
    }

    pub fn axes(&mut self, rank: usize) -> Vec<usize> {
        let surely = self.form.usize(..rank.max(1));
        (0..rank).filter(|&axis| self.form.u8(..3) == 0 || axis == surely).collect()
    }

    /// New indices of a shape, for an axis of some extent. They repeat, and some are negative.
    pub fn indices(&mut self, shape: &[usize], extent: usize) -> (Array<i32>, Host) {
        let range = -(extent as i64)..extent as i64;
        let values = (0..len_of(shape)).map(|_| self.detail.i64(range.clone())).collect();
        let host = Host::new(shape, values);
        (upload(&host), host)
    }

    /// A list of indices for an axis, and its model in the shape of what it selects.
    pub fn index_list(
        &mut self,
        shape: &[usize],
        axis: usize,
        extent: usize,
    ) -> (Array<i32>, Host) {
        let (indices, host) = self.indices(&[shape[axis]], extent);
        let upright = with_extent(&vec![1; shape.len()], axis, shape[axis]);
        (indices, host.reshape(&upright).broadcast_to(shape))
    }

    pub fn scalar(&mut self, shape: &[usize]) -> Paired<T> {
        let value = T::from_parts(self.detail.i64(-9..100), self.detail.i64(-9..9));
        let host = Host::new(shape, vec![value; len_of(shape)]);
        Paired {
            device: cp::full(shape, T::of(value)),
            host,
            text: format!("full({:?})", T::of(value)),
        }
    }

    /// A view, of this shape, of one of the program's arrays or of its lazy expression.
    fn leaf(&mut self, shape: &[usize]) -> Paired<T> {
        let (whole, len) = (self.shape.clone(), len_of(shape));
        if len > 0 && len_of(&whole) == 0 {
            return self.scalar(shape);
        }
        if len > len_of(&whole) {
            let longest = (0..shape.len()).max_by_key(|&axis| shape[axis]).unwrap();
            return self.leaf(&with_extent(shape, longest, 1)).broadcast_to(shape);
        }
        let source = match (self.form.u8(..10), self.usually(ARRAYS)) {
            (0, _) => Paired { text: "lazy".into(), ..self.lazy.clone() },
            (1, _) => self.bytes.cast(),
            // The target gets two chances.
            (_, number) => self.read((self.target + number) % ARRAYS),
        };
        if can_slice(shape, &whole) {
            return source.slice(&self.window(&whole, shape));
        }
        let flat = [len_of(&whole)];
        source.reshape(&flat).slice(&self.window(&flat, &[len])).reshape(shape)
    }

    /// The sum of two slices of one array. Half of the time that array is the target.
    pub fn stencil(&mut self, shape: &[usize]) -> Paired<T> {
        let number = if self.detail.bool() { self.target } else { (self.target + 1) % ARRAYS };
        let source = self.read(number);
        let [a, b] = [(); 2].map(|()| source.slice(&self.window(&source.host.shape, shape)));
        a.binary(&b, 0)
    }

    /// A random expression of this shape, with up to `size` operations on its longest path.
    pub fn expression(&mut self, shape: &[usize], size: usize) -> Paired<T> {
        self.nodes += 1;
        let Some(size) = size.checked_sub(1) else { return self.leaf(shape) };
        let (rank, choice) = (shape.len(), self.form.usize(..60));
        let axis = self.form.usize(..rank.max(1));
        match self.form.u8(..19) {
            0 => self.expression(shape, size).unary(choice),
            1 => self.expression(shape, size).binary(&self.scalar(shape), choice),
            2..6 => {
                let (first, other_size) = (self.expression(shape, size), self.form.usize(..=size));
                first.binary(&self.expression(shape, other_size), choice)
            }
            6 => {
                let whole =
                    if can_slice(shape, &self.shape) { &self.shape } else { shape }.to_vec();
                self.expression(&whole, size).slice(&self.window(&whole, shape))
            }
            _ if rank == 0 => {
                let part = self.part();
                let all = Vec::from_iter(0..part.len());
                self.expression(&part, size).reduce(&all, choice).reshape(shape)
            }
            7 | 8 => {
                let (mut axes, mut before) = (Vec::from_iter(0..rank), shape.to_vec());
                axes.rotate_left(1);
                axes.swap(0, if choice % 2 == 0 { 0 } else { axis });
                axes.iter().zip(shape).for_each(|(&from, &extent)| before[from] = extent);
                self.expression(&before, size).permute(&axes)
            }
            9 => {
                let reversed = shape.iter().rev().copied().collect();
                let before = if choice % 2 == 0 { vec![len_of(shape)] } else { reversed };
                self.expression(&before, size).reshape(shape)
            }
            10 => self.expression(&with_extent(shape, axis, 1), size).broadcast_to(shape),
            11 | 12 => {
                let x = self.expression(shape, size);
                let rows = x.reduce(&self.axes(rank), choice).broadcast_to(shape);
                // Either `x` is a node that is read twice, or an array takes its place in one read.
                let x = if self.usually(3) == 0 { self.evaluated(&x) } else { x };
                x.binary(&rows, self.form.usize(..4))
            }
            13 => self.expression(shape, size).cumsum(axis),
            14 => self.expression(shape, size).roll(1 + choice % 3, axis),
            15 => {
                let first = [0, 1, shape[axis] / 2][choice % 3].min(shape[axis]);
                let head = self.expression(&with_extent(shape, axis, first), size);
                let tail = self.expression(&with_extent(shape, axis, shape[axis] - first), 0);
                head.append(&tail, axis)
            }
            16 => {
                // The operand has one more axis, which an integer index removes.
                let mut whole = shape.to_vec();
                let extent = if (1..1 << 16).contains(&len_of(shape)) { 2 } else { 1 };
                whole.insert(if len_of(shape) == 0 { rank } else { axis }, extent);
                self.expression(&whole, size).slice(&self.window(&whole, shape))
            }
            _ => self.gather(shape, axis, size),
        }
    }

    fn evaluated(&self, x: &Paired<T>) -> Paired<T> {
        x.then("eval()", x.device.eval().unwrap().into(), x.host.clone())
    }

    fn gather(&mut self, shape: &[usize], axis: usize, size: usize) -> Paired<T> {
        let extent = if fits(shape, &self.shape) { self.shape[axis] } else { shape[axis] };
        let x = self.expression(&with_extent(shape, axis, extent), size);
        let (name, device, indices) = if self.form.bool() {
            let (indices, host) = self.index_list(shape, axis, extent);
            ("take", on_whole_if_refused(x.expr(), |x| x.take(&indices, axis)), host)
        } else {
            let (indices, host) = self.indices(shape, extent);
            (
                "take_along_axis",
                on_whole_if_refused(x.expr(), |x| x.take_along_axis(&indices, axis)),
                host,
            )
        };
        x.gathered(&format!("{name}({} random, {axis})", shape[axis]), device, axis, &indices)
    }
}
