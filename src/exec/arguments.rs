//! The bytes of a generated kernel's one parameter, in the order that `codegen::map` declares them.

use std::ffi::c_void;

use smallvec::SmallVec;

use crate::dtype::Scalar;
use crate::ir::Walk;
use crate::plan::Schedule;

pub(super) struct Arguments {
    /// In units of the largest alignment, to which the struct's size is rounded up.
    storage: SmallVec<[u128; 16]>,
    len: usize,
    index_bytes: usize,
}

impl Arguments {
    /// `bases` has each operand's buffer address, or `None` for a counter. Only split rows have
    /// stages and partials.
    pub fn new(
        schedule: &Schedule,
        bases: &[Option<u64>],
        scalars: &[Scalar],
        report: Option<u64>,
        (stage, partials): (usize, u64),
    ) -> Self {
        let Schedule { kernel, nest, split, .. } = schedule;
        let index_bytes = if kernel.wide_index { 8 } else { 4 };
        let mut arguments = Self { storage: SmallVec::new(), len: 0, index_bytes };
        match kernel.walk {
            Walk::Packs { .. } => arguments.push_space(&nest.extents),
            Walk::Tiles(tile) => {
                arguments.push_space(&tile.counts(&nest.extents));
                nest.extents[nest.rank() - 2..]
                    .iter()
                    .for_each(|&extent| arguments.push_index(extent));
            }
            Walk::Rows(rows) => {
                let row_rank = usize::from(rows.row_rank);
                let (outer, inner) = nest.extents.split_at(if rows.across {
                    nest.rank() - row_rank
                } else {
                    row_rank
                });
                let spaces = if rows.across { [inner, outer] } else { [outer, inner] };
                spaces.into_iter().for_each(|extents| arguments.push_space(extents));
            }
        }
        if let Some(split) = split {
            [split.columns, split.count, stage]
                .into_iter()
                .for_each(|field| arguments.push_index(field));
            arguments.push(&partials.to_le_bytes());
        }

        report.inspect(|address| arguments.push(&address.to_le_bytes()));

        let dtypes =
            kernel.tape.inputs().map(|input| input.dtype).chain(kernel.tape.output_types());
        for (k, (dtype, base)) in dtypes.zip(bases).enumerate() {
            let offset = nest.offsets[k] as i64;
            let first = base.map_or(offset as u64, |base| {
                base.wrapping_add_signed(offset * dtype.size() as i64)
            });
            arguments.push(&first.to_le_bytes());
            if kernel.access[k].has_strides() {
                nest.strides(k).iter().for_each(|&stride| arguments.push_index(stride as usize));
                arguments.len = arguments.len.next_multiple_of(8);
            }
        }
        scalars.iter().for_each(|scalar| arguments.push(scalar.bytes()));
        arguments
    }

    fn push_space(&mut self, extents: &[usize]) {
        self.push_index(extents.iter().product());
        for (axis, &extent) in extents.iter().enumerate() {
            // The outermost coordinate is what remains, with no division.
            let (multiplier, shift) =
                if axis == 0 { (0, 0) } else { reciprocal(extent, self.index_bytes) };
            [extent, multiplier, shift].into_iter().for_each(|field| self.push_index(field));
        }
    }

    fn push_index(&mut self, value: usize) {
        self.push(&value.to_le_bytes()[..self.index_bytes]);
    }

    /// Every field is aligned to its size.
    fn push(&mut self, field: &[u8]) {
        let start = self.len.next_multiple_of(field.len());
        self.len = start + field.len();
        self.storage.resize(self.len.div_ceil(16), 0);
        bytemuck::cast_slice_mut(&mut self.storage)[start..self.len].copy_from_slice(field);
    }

    pub fn as_pointer(&mut self) -> *mut c_void {
        self.storage.as_mut_ptr().cast()
    }
}

/// Granlund and Montgomery's `m` and `s`, for which `n / divisor == (high_half(n * m) + n) >> s`.
fn reciprocal(divisor: usize, index_bytes: usize) -> (usize, usize) {
    let shift = divisor.next_power_of_two().ilog2() as usize;
    let excess = ((1 << shift) - divisor) as u128;
    (((excess << (8 * index_bytes)) / divisor as u128) as usize + 1, shift)
}

#[cfg(test)]
mod tests {
    #[test]
    fn multiplying_by_the_reciprocal_divides_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        for bytes in [4, 8] {
            let limit = 1usize << (8 * bytes - 1);
            for _ in 0..20_000 {
                let divisor = (random.usize(1..limit) >> random.u32(..8 * bytes as u32)).max(1);
                let (multiplier, shift) = super::reciprocal(divisor, bytes);
                let multiple = random.usize(..limit) / divisor * divisor;
                for n in [0, limit - 1, multiple, multiple.saturating_sub(1)] {
                    let high = ((n as u128 * multiplier as u128) >> (8 * bytes)) as usize;
                    assert_eq!((high + n) >> shift, n / divisor, "{n} / {divisor}");
                }
            }
        }
    }
}
