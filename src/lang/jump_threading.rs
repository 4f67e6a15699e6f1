//! Jump threading: a path that has just built an enum skips the tests of its variant that follow.
//!
//! `a.then(f).filter(g)?` builds and tests an `Option` three times. NVRTC keeps each one's flag in a register
//! and branches on it again. So where a path ends, the assignments after it are copied onto it, and it
//! jumps straight to the side that it would take.

use std::collections::{HashMap, HashSet};

use super::typed::{Block, Function, Line, Statement, Term, TermNode};

/// How far a path is followed, in statements.
const MAX_STEPS: usize = 48;

/// The variant that each variable is known to hold. A `bool` that tests one holds 0 or 1.
type Known = HashMap<usize, usize>;

/// A block that is being run.
#[derive(Clone, Copy)]
struct Frame<'a> {
    block: &'a Block,
    next: usize,
    label: Option<usize>,
    is_loop: bool,
}

impl<'a> Frame<'a> {
    fn of(block: &'a Block, label: Option<usize>) -> Self {
        Self { block, next: 0, label, is_loop: false }
    }
}

struct Threader<'a> {
    /// The variables that a reference may change.
    borrowed: HashSet<usize>,
    /// The blocks around the current statement, outermost first.
    frames: Vec<Frame<'a>>,
    /// The label at the start of each block that a new jump leads to. All such jumps go forwards.
    targets: HashMap<*const Block, (Line, usize)>,
    next_label: usize,
}

/// The function's own labels are below `first_label`.
pub(super) fn thread_jumps(function: &mut Function, first_label: usize) {
    let mut borrowed = HashSet::new();
    find_borrowed(&function.body, &mut borrowed);
    let (frames, targets) = Default::default();
    let mut threader = Threader { borrowed, frames, targets, next_label: first_label };
    function.body = threader.block(Frame::of(&function.body, None), Known::new());
}

/// The variable that a place is, or is a part of.
fn root(place: &Term) -> Option<usize> {
    match &*place.node {
        TermNode::Variable(variable) => Some(*variable),
        TermNode::Field(base, ..) | TermNode::Item(base, _) => root(base),
        _ => None,
    }
}

fn find_borrowed(block: &Block, borrowed: &mut HashSet<usize>) {
    for (_, statement) in block {
        let mut terms = statement.terms();
        while let Some(term) = terms.pop() {
            if let TermNode::Borrow(place) = &*term.node {
                borrowed.extend(root(place));
            }
            terms.extend(term.operands());
        }
        statement.blocks().into_iter().for_each(|inner| find_borrowed(inner, borrowed));
    }
}

fn evaluate(term: &Term, known: &Known) -> Option<usize> {
    match &*term.node {
        TermNode::Variable(variable) => known.get(variable).copied(),
        TermNode::Build(variant, _) if term.ty.is_enum() => Some(*variant),
        TermNode::Is(value, variant) => evaluate(value, known).map(|own| (own == *variant).into()),
        TermNode::Not(test) => evaluate(test, known).map(|holds| 1 - holds),
        _ => None,
    }
}

impl<'a> Threader<'a> {
    /// Updates what is known for a statement that has no blocks.
    fn learn(&self, statement: &Statement, known: &mut Known) {
        let (variable, value) = match statement {
            Statement::Set(variable, value) => (Some(*variable), Some(value)),
            Statement::Assign(place, value) => {
                (root(place), matches!(*place.node, TermNode::Variable(_)).then_some(value))
            }
            Statement::Call { result, .. } => (*result, None),
            Statement::Leave(_) | Statement::Report { is_fault: true, .. } => return known.clear(),
            _ => return,
        };
        let Some(variable) = variable.filter(|own| !self.borrowed.contains(own)) else { return };
        match value.and_then(|value| evaluate(value, known)) {
            Some(variant) => known.insert(variable, variant),
            None => known.remove(&variable),
        };
    }

    /// The new form of a block.
    fn block(&mut self, frame: Frame<'a>, mut known: Known) -> Block {
        let (old, mut new) = (frame.block, Block::new());
        self.frames.push(frame);
        if let Some(&(line, label)) = self.targets.get(&std::ptr::from_ref(old)) {
            known.clear();
            new.push((line, Statement::Labelled(label, Block::new())));
        }
        for next in 0..=old.len() {
            let depth = self.frames.len() - 1;
            self.frames[depth].next = next;
            if matches!(old.get(next), None | Some((_, Statement::Leave(_))))
                && let Some(shortcut) = self.shortcut(known.clone())
            {
                new.extend(shortcut);
                known.clear();
                continue;
            }
            let Some((line, statement)) = old.get(next) else { break };
            self.frames[depth].next = next + 1;
            new.push((*line, self.statement(statement, &mut known)));
        }
        self.frames.pop();
        new
    }

    fn statement(&mut self, statement: &'a Statement, known: &mut Known) -> Statement {
        match statement {
            Statement::If(test, then, otherwise) => {
                let then = self.block(Frame::of(then, None), known.clone());
                let otherwise = self.block(Frame::of(otherwise, None), std::mem::take(known));
                Statement::If(test.clone(), then, otherwise)
            }
            Statement::Labelled(label, block) => {
                let frame = Frame::of(block, Some(*label));
                Statement::Labelled(*label, self.block(frame, std::mem::take(known)))
            }
            Statement::Loop(block) => {
                known.clear();
                let frame = Frame { is_loop: true, ..Frame::of(block, None) };
                Statement::Loop(self.block(frame, Known::new()))
            }
            other => {
                self.learn(other, known);
                other.clone()
            }
        }
    }

    /// Statements that lead from here to past the last test that is decided, if there is one. They never
    /// enter a loop or start its next turn, which would give it a second entrance.
    fn shortcut(&mut self, mut known: Known) -> Option<Block> {
        let mut frames = if known.is_empty() { return None } else { self.frames.clone() };
        let (mut copied, mut furthest) = (Block::new(), None);
        for _ in 0..MAX_STEPS {
            let Some(frame) = frames.last_mut() else { break };
            let Some((line, statement)) = frame.block.get(frame.next) else {
                if frames.pop().is_some_and(|ended| ended.is_loop) {
                    break;
                }
                continue;
            };
            frame.next += 1;
            match statement {
                Statement::Assign(..) | Statement::Set(..) => {
                    self.learn(statement, &mut known);
                    copied.push((*line, statement.clone()));
                }
                Statement::Labelled(label, block) => frames.push(Frame::of(block, Some(*label))),
                Statement::Leave(label) => {
                    frames.truncate(frames.iter().rposition(|own| own.label == Some(*label))?);
                }
                Statement::If(test, then, otherwise) => {
                    let Some(holds) = evaluate(test, &known) else { break };
                    let side = if holds == 1 { then } else { otherwise };
                    frames.push(Frame::of(side, None));
                    furthest = Some((copied.len(), *line, std::ptr::from_ref(side)));
                }
                _ => break,
            }
        }
        let (len, line, side) = furthest?;
        self.next_label += 1;
        copied.truncate(len);
        let (_, label) = *self.targets.entry(side).or_insert((line, self.next_label));
        copied.push((line, Statement::Leave(label)));
        Some(copied)
    }
}
