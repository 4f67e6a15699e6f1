//! The elements of a vector that a generated function computes, and the values that they share.

use crate::dtype::DType;
use crate::ir::{Access, FusedKernel, Instruction, Op, Opcode, Register, RowCrossing, Traversal};

/// Which elements of its vectors a generated function computes.
pub(super) enum Elements {
    /// The one element whose number is in the C variable `element`. Its accumulators are `s`.
    Named,
    /// The first `count` elements. Their accumulators are in the array `s`.
    First {
        count: usize,
        /// Whether each element belongs to a row of its own.
        interleaved: bool,
        /// For each instruction, whether its value is the same for all the elements, so that it is
        /// computed once.
        is_shared: Vec<bool>,
    },
}

impl Elements {
    pub fn first(count: usize, kernel: &FusedKernel) -> Self {
        let interleaved = matches!(kernel.traversal, Traversal::Rows(rows) if rows.interleaved);
        let may_cross_rows =
            matches!(kernel.traversal, Traversal::Vectors { row_crossing: RowCrossing::Often, .. });
        let mut accesses = kernel.access.iter();
        let mut is_shared = Vec::new();
        for instruction in &kernel.tape.instructions {
            let access = instruction.opcode.takes_input().then(|| accesses.next()).flatten();
            is_shared.push(match instruction.opcode {
                _ if count == 1 => true,
                Opcode::Scalar | Opcode::Address | Opcode::Halo => true,
                Opcode::Load | Opcode::Iota => {
                    access == Some(&Access::Uniform)
                        || access == Some(&Access::Splat) && !may_cross_rows
                }
                Opcode::Reduce(_) => !interleaved,
                Opcode::Window(_) => false,
                // These may count, write or print, so they run for every element.
                Opcode::Scan(_) | Opcode::Helper(_) | Opcode::Call(..) | Opcode::Fold(_) => false,
                _ => instruction.arguments.iter().all(|&argument| is_shared[usize::from(argument)]),
            });
        }
        Self::First { count, interleaved, is_shared }
    }

    pub fn count(&self) -> usize {
        if let Self::First { count, .. } = self { *count } else { 1 }
    }

    /// How many times an instruction is computed: once if it is shared, or else for each element.
    pub fn count_for(&self, register: Register) -> usize {
        match self {
            Self::First { count, is_shared, .. } if !is_shared[usize::from(register)] => *count,
            _ => 1,
        }
    }

    /// The C variable that holds an instruction's value for an element.
    pub fn variable(&self, register: Register, element: usize) -> String {
        if self.count_for(register) == 1 {
            format!("r{register}")
        } else {
            format!("r{register}_{element}")
        }
    }

    /// The C expression for an element's index in its vector.
    pub fn index(&self, element: usize) -> String {
        if matches!(self, Self::Named) { "element".into() } else { element.to_string() }
    }

    /// The C expression for the accumulators of an element's row.
    pub fn state(&self, element: usize) -> String {
        match self {
            Self::Named => "s".into(),
            Self::First { interleaved: true, .. } => format!("s[{element}]"),
            Self::First { .. } => "s[0]".into(),
        }
    }

    /// Whether an instruction divides several floats by the same one, which `divide_vector` does
    /// with a single reciprocal.
    pub fn shares_divisor(&self, instruction: &Instruction) -> bool {
        instruction.opcode == Opcode::Op(Op::Divide)
            && matches!(instruction.dtype, DType::Float32 | DType::Float64)
            && self.count_for(instruction.arguments[0]) > 1
            && self.count_for(instruction.arguments[1]) == 1
    }
}
