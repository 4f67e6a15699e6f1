//! The arithmetic of one kernel, flattened into straight-line code.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Function, Helper, Op, Reducer, WindowBody, WindowFunction};
use crate::dtype::DType;

/// The result of an earlier instruction, by its place on the tape.
pub(crate) type Register = u16;

/// What a kernel computes for each element. The tape of `a * 2.0 + b` is:
///
/// ```text
/// 0: Load             the first input, a
/// 1: Scalar           the first scalar, 2.0
/// 2: Multiply(0, 1)
/// 3: Load             the second input, b
/// 4: Add(2, 3)        results = [4]
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Tape {
    pub instructions: Vec<Instruction>,
    /// The register that is stored to each output.
    pub results: SmallVec<[Register; 4]>,
    /// An instruction that is run for what it writes through an address, as in a scatter. A tape that
    /// has one has no results.
    pub effect: Option<Register>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Instruction {
    pub opcode: Opcode,
    pub dtype: DType,
    pub arguments: SmallVec<[Register; 4]>,
}

/// What an instruction does. Those that read an input or a scalar take the kernel's in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Opcode {
    /// The current element of the next input.
    Load,
    /// The position of the current element of the next input, which has no memory behind it.
    Iota,
    /// The address of the next input.
    Address,
    /// The next input, for `Window` instructions to read. It has no value of its own.
    Halo,
    /// The next scalar.
    Scalar,
    /// Converts its argument to the instruction's type. Casting a number to a string or a record gives
    /// one that is all zeros.
    Cast,
    /// The part of a record at this offset.
    Field(u32),
    /// The second argument where the first is true, else the third.
    Select,
    Op(Op),
    Helper(&'static Helper),
    /// One output of a user's function. Calls that differ only in the output run it once.
    Call(Arc<Function>, u16),
    /// Combines its argument over the kernel's whole row.
    Reduce(Reducer),
    /// Combines its argument over the row, up to the current element.
    Scan(Reducer),
    /// Combines its arguments within one thread. It is a short reduction that has been unrolled.
    Fold(Reducer),
    /// A function of the current window of its first argument, which is a `Halo`. The others are
    /// addresses.
    Window(Arc<WindowFunction>),
}

impl Opcode {
    pub fn takes_input(&self) -> bool {
        matches!(self, Self::Load | Self::Iota | Self::Address | Self::Halo)
    }

    pub fn reducer(&self) -> Option<&Reducer> {
        match self {
            Self::Reduce(reducer) | Self::Scan(reducer) | Self::Fold(reducer) => Some(reducer),
            _ => None,
        }
    }

    /// Roughly the GPU instructions that one element takes, given the type of the first argument.
    #[inline(always)]
    pub fn cost(&self, operand: DType) -> u32 {
        match self {
            Self::Scalar | Self::Address | Self::Halo => 0,
            Self::Iota | Self::Cast | Self::Field(_) | Self::Select => 1,
            Self::Load => operand.size().clamp(4, 64) as u32,
            Self::Op(op) => op.cost(operand),
            Self::Helper(helper) => helper.cost,
            Self::Reduce(reducer) | Self::Scan(reducer) | Self::Fold(reducer) => reducer.cost(),
            Self::Call(function, _) => function.cost(),
            Self::Window(function) => function.cost,
        }
    }
}

impl Tape {
    pub fn push(
        &mut self,
        opcode: Opcode,
        dtype: DType,
        arguments: SmallVec<[Register; 4]>,
    ) -> Register {
        self.instructions.push(Instruction { opcode, dtype, arguments });
        (self.instructions.len() - 1) as Register
    }

    pub fn dtype(&self, register: Register) -> DType {
        self.instructions[usize::from(register)].dtype
    }

    /// Whether a value is converted from an integer.
    pub fn was_integer(&self, register: Register) -> bool {
        let Instruction { opcode, arguments, .. } = &self.instructions[usize::from(register)];
        *opcode == Opcode::Cast && self.dtype(arguments[0]).is_integer()
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().filter(|instruction| instruction.opcode.takes_input())
    }

    /// The number of the input that the instruction at a register reads.
    pub fn input_number(&self, register: Register) -> usize {
        let earlier = &self.instructions[..usize::from(register)];
        earlier.iter().filter(|instruction| instruction.opcode.takes_input()).count()
    }

    /// The numbers of the inputs that are read by windows.
    pub fn halos(&self) -> impl Iterator<Item = usize> {
        let inputs = self.inputs().enumerate();
        inputs.filter(|(_, input)| input.opcode == Opcode::Halo).map(|(number, _)| number)
    }

    pub fn windows(&self) -> impl Iterator<Item = (Register, &WindowFunction)> {
        (0..).zip(&self.instructions).filter_map(|(register, step)| match &step.opcode {
            Opcode::Window(function) => Some((register, &**function)),
            _ => None,
        })
    }

    /// The number of the input that the effect writes, which is the effect's first argument.
    pub fn effect_target(&self) -> Option<usize> {
        Some(self.input_number(self.instructions[usize::from(self.effect?)].arguments[0]))
    }

    pub fn output_types(&self) -> impl Iterator<Item = DType> {
        self.results.iter().map(|&register| self.dtype(register))
    }

    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.instructions.iter().filter_map(|instruction| match &instruction.opcode {
            Opcode::Call(function, _) => Some(&**function),
            Opcode::Window(window) => match &window.body {
                WindowBody::Rust(function) => Some(&**function),
                _ => None,
            },
            opcode => opcode.reducer()?.function(),
        })
    }

    pub fn helpers(&self) -> impl Iterator<Item = &'static Helper> {
        self.instructions.iter().filter_map(|instruction| match instruction.opcode {
            Opcode::Helper(helper) => Some(helper),
            _ => None,
        })
    }

    /// The effect's [`Helper::block_cache`].
    pub fn block_cache(&self) -> Option<&'static str> {
        self.effect.and_then(|_| self.helpers().find_map(|helper| helper.block_cache))
    }

    /// Whether some reduction, scan or fold of `f32` may keep more precision than its elements have.
    pub fn accumulates_f32_widely(&self) -> bool {
        self.instructions.iter().any(|step| {
            let is_wide = match &step.opcode {
                Opcode::Fold(reducer) => *reducer == Reducer::Deviation,
                Opcode::Reduce(reducer) | Opcode::Scan(reducer) => {
                    matches!(reducer, Reducer::Sum | Reducer::Deviation | Reducer::ExpSum)
                }
                Opcode::Window(function) => function.body == WindowBody::Reduce(Reducer::Sum),
                _ => false,
            };
            is_wide && step.dtype.real() == DType::Float32
        })
    }

    /// The reducers of the reductions and scans along the kernel's rows. Folds are left out.
    pub fn reducers(&self) -> impl Iterator<Item = &Reducer> {
        self.along_rows().filter_map(|instruction| instruction.opcode.reducer())
    }

    fn along_rows(&self) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().filter(|i| matches!(i.opcode, Opcode::Reduce(_) | Opcode::Scan(_)))
    }

    pub fn folds(&self) -> bool {
        self.instructions.iter().any(|instruction| matches!(instruction.opcode, Opcode::Fold(_)))
    }

    pub fn scans(&self) -> bool {
        self.instructions.iter().any(|instruction| matches!(instruction.opcode, Opcode::Scan(_)))
    }

    /// An upper bound on the size of all the accumulators of one row.
    pub fn state_bytes(&self) -> usize {
        let has_wide_alignment = self.along_rows().any(|i| self.dtype(i.arguments[0]).size() > 8);
        let bytes = |i: &Instruction| Some(i.opcode.reducer()?.bytes(self.dtype(i.arguments[0])));
        let unit = if has_wide_alignment { 16 } else { 8 };
        self.along_rows().filter_map(bytes).map(|bytes| bytes.next_multiple_of(unit)).sum()
    }

    /// Groups the reductions into passes over a row, each of which needs only the results of earlier
    /// passes. The scans, if there are any, form one more pass. In `(x - x.max()).exp().sum()`, the
    /// maximum is the first pass and the sum is the second.
    pub fn passes(&self) -> Vec<Vec<Register>> {
        let (mut passes, mut scans) = (Vec::<Vec<_>>::new(), Vec::new());
        let mut ready_after = Vec::with_capacity(self.instructions.len());
        for (instruction, register) in self.instructions.iter().zip(0..) {
            let arguments = instruction.arguments.iter().map(|&r| ready_after[usize::from(r)]);
            let mut ready = arguments.max().unwrap_or(0);
            match instruction.opcode {
                Opcode::Reduce(_) => {
                    passes.resize(passes.len().max(ready + 1), Vec::new());
                    passes[ready].push(register);
                    ready += 1;
                }
                Opcode::Scan(_) => scans.push(register),
                _ => {}
            }
            ready_after.push(ready);
        }
        passes.extend((!scans.is_empty()).then_some(scans));
        passes
    }

    /// For each instruction, whether computing `registers` needs it once the reductions and the
    /// windows' results are known.
    pub fn needed_for(&self, registers: impl IntoIterator<Item = Register>) -> Vec<bool> {
        let mut needed = vec![false; self.instructions.len()];
        registers.into_iter().for_each(|r| needed[usize::from(r)] = true);
        for (register, instruction) in self.instructions.iter().enumerate().rev() {
            if needed[register]
                && !matches!(instruction.opcode, Opcode::Reduce(_) | Opcode::Window(_))
            {
                instruction.arguments.iter().for_each(|&r| needed[usize::from(r)] = true);
            }
        }
        needed
    }

    /// Whether the kernel needs a place to report faults and printing.
    pub fn reports(&self) -> bool {
        self.functions().any(Function::reports) || self.helpers().any(|helper| helper.reports)
    }

    /// Whether computing an element touches nothing but that element of each operand, once the
    /// windows' results are known.
    pub fn is_pure(&self) -> bool {
        let is_address =
            |&at: &Register| self.instructions[usize::from(at)].opcode == Opcode::Address;
        let mut steps =
            self.instructions.iter().filter(|step| !matches!(step.opcode, Opcode::Window(_)));
        !self.reports() && !steps.any(|step| step.arguments.iter().any(is_address))
    }

    /// Roughly the GPU instructions that one element takes.
    pub fn cost(&self) -> u32 {
        let cost = |instruction: &Instruction| {
            let operand = instruction.arguments.first().map(|&first| self.dtype(first));
            instruction.opcode.cost(operand.unwrap_or(instruction.dtype))
        };
        self.instructions.iter().map(cost).sum()
    }
}
