//! Sending a whole array from one rank to others, who learn its shape from the sender.

use super::Comm;
use crate::array::{Array, IntoExpr};
use crate::dtype::{DType, Element};
use crate::error::{Result, bail, error};
use crate::exec;
use crate::graph::NodeRef;
use crate::layout::Dims;
use crate::ranks::Call;

pub(super) fn encode_shape(shape: &[usize]) -> Vec<u8> {
    bytemuck::cast_slice(shape).into()
}

pub(super) fn decode_shape(bytes: &[u8]) -> Dims {
    bytemuck::pod_collect_to_vec(bytes).into()
}

/// The first byte of a pair's payload says what each means to do, and any shape follows.
const SENDS: u8 = 1;
const RECEIVES: u8 = 2;

/// # Messages
impl Comm {
    /// The array of the rank `root`, on every rank. Only the root evaluates its `x`, so the others' may have any shape. It
    /// waits for all the ranks.
    ///
    /// See [`all_reduce`](Self::all_reduce) for an example.
    ///
    /// # Errors
    ///
    /// `Value` if there is no such rank, those of evaluating `x`, and those of any call that [communicates](Comm#errors).
    #[track_caller]
    pub fn broadcast<T: Element>(
        &self,
        x: impl IntoExpr<Element = T>,
        root: usize,
    ) -> Result<Array<T>> {
        self.call("broadcast", || {
            self.check_rank(root)?;
            let own = (self.rank() == root).then(|| self.contiguous(x)).transpose()?;
            let call = Call::new(format!("`broadcast` of {} from rank {root}", T::DTYPE), ());
            let shapes = self.group.share(
                &call,
                &own.as_ref().map_or_else(Vec::new, |own| encode_shape(own.shape())),
            )?;
            let array = own.map_or_else(|| self.allocate(T::DTYPE, &shapes[root]), Ok)?;
            let others =
                (0..self.size()).filter(|&rank| rank != root).map(|rank| (rank, array.clone()));
            match self.rank() == root {
                true => self.exchange(&call, others.collect(), Vec::new())?,
                false => self.exchange(&call, Vec::new(), vec![(root, array.clone())])?,
            }
            Ok(Array::new(array))
        })
    }

    /// Sends an ordinary array to another rank, and waits until that has [received](Self::receive) it. Ranks that all send
    /// before they receive would wait for each other, so they use [`send_receive`](Self::send_receive).
    ///
    /// ```
    /// use cupric::{self as cp, Device, distributed::Comm};
    ///
    /// Comm::threads(&[Device::current()?; 3], |comm| {
    ///     match comm.rank() {
    ///         0 => comm.send(cp::iota(3), 2)?,
    ///         2 => assert_eq!(comm.receive::<i64>(0)?.to_vec()?, [0, 1, 2]),
    ///         _ => {}
    ///     }
    ///     let (next, previous) = ((comm.rank() + 1) % 3, (comm.rank() + 2) % 3);
    ///     assert_eq!(comm.send_receive(comm.rank() as u8, next, previous)?.item()?, previous as u8);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), cp::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Value` if `to` is this rank or is none, those of evaluating `x`, and those of any call that
    /// [communicates](Comm#errors).
    #[track_caller]
    pub fn send<T: Element>(&self, x: impl IntoExpr<Element = T>, to: usize) -> Result<()> {
        self.call("send", || {
            self.pass("send", T::DTYPE, Some((to, self.contiguous(x)?)), None).map(drop)
        })
    }

    /// Waits for the array that another rank [sends](Self::send), of any shape.
    ///
    /// See [`send`](Self::send) for an example.
    ///
    /// # Errors
    ///
    /// `Value` if `from` is this rank or is none, and those of any call that [communicates](Comm#errors), as when the array
    /// has another type.
    #[doc(alias = "recv")]
    #[track_caller]
    pub fn receive<T: Element>(&self, from: usize) -> Result<Array<T>> {
        self.call("receive", || {
            Ok(Array::new(self.pass("receive", T::DTYPE, None, Some(from))?.expect("it receives")))
        })
    }

    /// Sends an array to one rank while it receives one from another, and waits for both. A rank that names itself twice
    /// gets its own array.
    ///
    /// See [`send`](Self::send) for an example.
    ///
    /// # Errors
    ///
    /// Those of `send` and [`receive`](Self::receive).
    #[doc(alias = "sendrecv")]
    #[track_caller]
    pub fn send_receive<T: Element>(
        &self,
        x: impl IntoExpr<Element = T>,
        to: usize,
        from: usize,
    ) -> Result<Array<T>> {
        self.call("send_receive", || match self.contiguous(x)? {
            own if [to, from] == [self.rank(); 2] => Ok(Array::new(own)),
            own => Ok(Array::new(
                self.pass("send_receive", T::DTYPE, Some((to, own)), Some(from))?
                    .expect("it receives"),
            )),
        })
    }

    fn check_rank(&self, rank: usize) -> Result<()> {
        if rank >= self.size() {
            bail!(Value, "there is no rank {rank} among {}", self.size());
        }
        Ok(())
    }

    fn contiguous(&self, x: impl IntoExpr) -> Result<NodeRef> {
        self.or_break(exec::evaluate_contiguous(&self.own_array(x)?))
    }

    fn allocate(&self, dtype: DType, shape: &[u8]) -> Result<NodeRef> {
        self.or_break(exec::allocate(dtype, &decode_shape(shape)))
    }

    /// Those that are received are new, and their senders have given their shapes.
    fn exchange(
        &self,
        call: &Call,
        mut sends: Vec<(usize, NodeRef)>,
        mut receives: Vec<(usize, NodeRef)>,
    ) -> Result<()> {
        [&mut sends, &mut receives]
            .into_iter()
            .for_each(|all| all.retain(|(_, array)| array.layout.len() != 0));
        // SAFETY: nobody else has the new arrays, and the ranks agree on their type and shapes.
        unsafe { exec::split::exchange(&self.group, call, &sends, &receives) }
    }

    /// Sends an array, receives one, or both.
    fn pass(
        &self,
        name: &str,
        dtype: DType,
        sent: Option<(usize, NodeRef)>,
        from: Option<usize>,
    ) -> Result<Option<NodeRef>> {
        let to = sent.as_ref().map(|&(to, _)| to);
        let mut peers = Vec::from_iter(to.into_iter().chain(from));
        peers.dedup();
        for &peer in &peers {
            self.check_rank(peer)?;
            if peer == self.rank() {
                bail!(Value, "rank {peer} would wait for itself");
            }
        }
        let call = Call::between_pairs(format!("`{name}` of {dtype}"), dtype.to_string());
        let roles = |peer| if to == Some(peer) { SENDS } else { 0 } | if from == Some(peer) { RECEIVES } else { 0 };
        let shape = sent.as_ref().map_or_else(Vec::new, |(_, array)| encode_shape(array.shape()));
        let answers =
            self.group.meet(&call, &peers, |peer| [&[roles(peer)], &shape[..]].concat())?;
        let mut receives = Vec::new();
        for (&peer, answer) in peers.iter().zip(&answers) {
            let (own, theirs) = (roles(peer), answer[0]);
            if (own & SENDS != 0, own & RECEIVES != 0)
                != (theirs & RECEIVES != 0, theirs & SENDS != 0)
            {
                let [own, theirs] = [own, theirs].map(|roles| {
                    ["sends", "receives", "sends and receives"][usize::from(roles) - 1]
                });
                let rank = self.rank();
                return self.or_break(Err(error!(
                    Communication,
                    "the ranks disagree: between them, rank {rank} {own}, and rank {peer} {theirs}"
                )));
            }
            if own & RECEIVES != 0 {
                receives.push((peer, self.allocate(dtype, &answer[1..])?));
            }
        }
        let received = receives.first().map(|(_, array)| array.clone());
        self.exchange(&call, sent.into_iter().collect(), receives).map(|()| received)
    }
}
